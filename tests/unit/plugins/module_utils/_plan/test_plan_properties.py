import json

import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.codec import decode, encode
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.plan import Plan
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from unit.builders import (
    Cluster,
    anti_affinity,
    cluster,
    cordoned,
    desired,
    lost,
    manifest_text,
    node,
    nodes,
    pod_patch,
    taint,
)
from unit.corefile_strategies import hostile_text

# A plan takes some tens of milliseconds.
few = hypothesis_settings(max_examples=12)


@st.composite
def clusters(draw):
    taints = st.lists(st.sampled_from(["gpu", "edge", "db"]).map(taint), max_size=2)
    agents = [
        node(f"agent{number + 1}", zone=draw(st.sampled_from(["", "a", "b"])), taints=draw(taints))
        for number in range(draw(st.integers(0, 6)))
    ]
    return cluster(nodes(draw(st.integers(1, 3)), 0) + agents, replicas=draw(st.integers(0, 20)))


variables = st.fixed_dictionaries(
    {"mode": st.sampled_from(["spread", "per_node"]), "k3s_disable_method": st.sampled_from(["skip_file", "config"])},
    optional={"replicas": st.integers(1, 9)},
)


@few
@given(clusters(), variables, st.data())
def test_the_order_of_nodes_and_servers_does_not_matter(stock, variables, data):
    shuffled = Cluster(stock.seen, data.draw(st.permutations(stock.servers)))
    shuffled = shuffled.seeing(nodes=data.draw(st.permutations(stock.seen.nodes)))
    plan, other = stock.takeover(**variables), shuffled.takeover(**variables)
    assert plan == other
    assert stock.converged(plan) == shuffled.converged(other)


@few
@given(clusters(), variables, st.data())
def test_cordoned_and_dead_nodes_never_change_the_plan(stock, variables, data):
    troubled = [data.draw(st.sampled_from([cordoned(each), lost(each), each])) for each in stock.seen.nodes]
    assert stock.seeing(nodes=troubled).takeover(**variables) == stock.takeover(**variables)


@few
@given(clusters(), variables)
def test_a_second_run_changes_nothing(stock, variables):
    ours = stock.taken_over(**variables)
    again = ours.takeover(**variables)
    assert again.files.hosts == set()
    assert ours.converged(again) == ours.seen.live


@few
@given(st.dictionaries(hostile_text, hostile_text, min_size=6, max_size=10))
def test_any_text_survives_the_manifest_and_the_trip_between_tasks(annotations):
    plan = cluster(nodes(1, 0)).takeover(patches=[{"kind": "Service", "metadata": {"annotations": annotations}}])
    assert annotations.items() <= desired(plan, names.SERVICE)["metadata"]["annotations"].items()
    assert list(yaml.safe_load_all(manifest_text(plan))) == plan.objects
    assert decode(Plan, json.loads(json.dumps(encode(plan)))) == plan


@few
@given(st.integers(2, 8), st.data())
def test_the_auto_strategy_can_always_move_and_always_leaves_a_pod(node_count, data):
    replicas = data.draw(st.integers(1, node_count))
    plan = cluster(nodes(1, node_count - 1)).takeover(replicas=replicas, patches=[pod_patch(affinity=anti_affinity())])
    rolling = desired(plan, names.DEPLOYMENT)["spec"]["strategy"]["rollingUpdate"]
    assert rolling["maxUnavailable"] > 0 or (rolling["maxSurge"] > 0 and replicas < node_count)
    assert rolling["maxUnavailable"] < replicas


@few
@given(st.integers(0, 30), st.integers(1, 30))
def test_a_floor_keeps_a_higher_count(live, floor):
    assert cluster(replicas=live).takeover(min_replicas=floor).replicas == max(live, floor)

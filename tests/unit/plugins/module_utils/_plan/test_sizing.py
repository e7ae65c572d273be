import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.sizing import pod_to_move
from unit.builders import (
    anti_affinity,
    cluster,
    cordoned,
    deployment,
    desired,
    lost,
    node,
    nodes,
    pod_patch,
    pods,
    taint,
)

AUTOSCALER = names.AUTOSCALER._replace(name="dns").new(
    spec={"scaleTargetRef": {"kind": "Deployment", "name": "coredns"}, "minReplicas": 2, "maxReplicas": 3}
)


@pytest.mark.parametrize(
    ("count", "cpu", "replicas"),
    [
        (1, "4", 1),
        (2, "4", 2),
        (5, "4", 5),
        (16, "4", 16),
        (256, "4", 16),
        (257, "4", 17),
        (500, "4", 32),
        (40, "128", 20),
        (3, "1024", 3),
        (6, "3500m", 6),
    ],
)
def test_the_default_count_follows_the_size_of_the_cluster(count, cpu, replicas):
    assert cluster(nodes(1, count - 1, cpu=cpu)).takeover().replicas == replicas


def test_only_nodes_that_the_pods_may_use_count():
    members = [
        node("server1", taints=[taint("node-role.kubernetes.io/master")]),
        node("agent1", labels={"kubernetes.io/os": "windows"}),
        node("agent2", taints=[taint("gpu")]),
    ]
    assert cluster(members).takeover().replicas == 1
    assert cluster(members).takeover(tolerations=[{"key": "gpu", "operator": "Exists"}]).replicas == 2


def test_a_selector_that_no_node_meets_is_refused():
    with pytest.raises(DnsError, match=r"No node could run CoreDNS.*dns=yes.*Correct cluster_dns_node_selector"):
        cluster().takeover(node_selector={"dns": "yes"})


def test_a_count_scaled_by_hand_is_kept_unless_replicas_is_set():
    assert cluster(replicas=15).takeover().replicas == 15
    assert cluster(replicas=15).takeover(replicas=2).replicas == 2


def test_the_count_returns_after_a_spell_in_per_node_mode():
    assert cluster(replicas=15).taken_over(mode="per_node").takeover().replicas == 15


@pytest.mark.parametrize(("variables", "floor"), [({}, 3), ({"replicas": 4}, 4)])
def test_an_autoscaler_keeps_the_count_and_gets_the_floor(variables, floor):
    scaled = cluster(replicas=7).seeing(neighbours=[AUTOSCALER])
    plan = scaled.takeover(**variables)
    bounds = desired(plan, ref_of(AUTOSCALER))["spec"]
    assert (bounds["minReplicas"], bounds["maxReplicas"]) == (floor, floor)
    assert scaled.converged(plan)[names.DEPLOYMENT]["spec"]["replicas"] == 7


@pytest.mark.parametrize(
    ("variables", "unavailable", "surge"),
    [
        ({}, 1, 1),
        ({"replicas": 1}, 0, 1),
        ({"max_surge": 0}, 1, 0),
        ({"max_unavailable": "0", "max_surge": "50%"}, 0, "50%"),
    ],
)
def test_the_strategy_never_stops_a_lone_replica_first(variables, unavailable, surge):
    strategy = desired(cluster().takeover(**variables), names.DEPLOYMENT)["spec"]["strategy"]
    assert strategy["rollingUpdate"] == {"maxUnavailable": unavailable, "maxSurge": surge}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"max_unavailable": 0}, "could never finish.*anti-affinity.*Set max_unavailable to 1"),
        ({"max_unavailable": "25%"}, "could never finish"),
        ({"replicas": 3}, "3 replicas can never be ready.*room for 2 pods"),
        ({"mode": "per_node"}, "starts beside the old one.*cluster_dns_max_surge to 0"),
    ],
)
def test_a_rollout_that_anti_affinity_would_block_is_refused(variables, message):
    with pytest.raises(DnsError, match=message):
        cluster(nodes(1, 1)).takeover(patches=[pod_patch(affinity=anti_affinity())], **variables)


@pytest.mark.parametrize("mode", ["spread", "per_node"])
@pytest.mark.parametrize("amount", ["100%", 5])
def test_a_strategy_that_stops_every_pod_at_once_is_refused(mode, amount):
    with pytest.raises(DnsError, match="could stop all"):
        cluster().takeover(mode=mode, max_unavailable=amount)


def test_a_replica_that_shares_its_node_moves_to_a_free_one():
    moved = pod_to_move(deployment(3), pods("server1", "server2", "server2"), nodes(3, 0))
    assert moved["spec"]["nodeName"] == "server2"


@pytest.mark.parametrize("closed", [cordoned, lost])
def test_no_replica_moves_to_a_closed_node(closed):
    assert pod_to_move(deployment(2), pods("server1", "server1"), [node("server1"), closed(node("server2"))]) is None

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.model import parse
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.selectors import selects
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.additions import supports_same_node_routing
from unit.builders import cluster, container, desired, manifest_text, node, nodes, pod_spec, stock_objects, taint

STOCK = stock_objects()
STOCK_POD = STOCK[names.DEPLOYMENT]["spec"]["template"]["spec"]


@pytest.fixture(scope="module")
def plan():
    return cluster().takeover()


def statements(corefile):
    return [" ".join(each.words) for each in parse(corefile).walk()]


@pytest.mark.parametrize(
    ("ref", "field"), [(names.CLUSTER_ROLE, "rules"), (names.ROLE_BINDING, "roleRef"), (names.ROLE_BINDING, "subjects")]
)
def test_access_is_stocks(plan, ref, field):
    assert desired(plan, ref)[field] == STOCK[ref][field]


def test_the_service_is_stocks_with_same_node_routing(plan):
    service = desired(plan, names.SERVICE)
    assert service["spec"] == STOCK[names.SERVICE]["spec"] | {"trafficDistribution": "PreferSameNode"}
    assert service["metadata"]["annotations"]["prometheus.io/port"] == "9153"


def test_the_pod_keeps_what_stock_gives(plan):
    for key in ("priorityClassName", "serviceAccountName", "dnsPolicy", "nodeSelector"):
        assert pod_spec(plan)[key] == STOCK_POD[key]
    for key in ("image", "args", "resources", "ports", "volumeMounts", "securityContext"):
        assert container(plan)[key] == STOCK_POD["containers"][0][key]
    assert [each for each in STOCK_POD["tolerations"] if each not in pod_spec(plan)["tolerations"]] == []
    assert STOCK_POD["volumes"][1] in pod_spec(plan)["volumes"]
    assert desired(plan, names.DEPLOYMENT)["spec"]["selector"] == STOCK[names.DEPLOYMENT]["spec"]["selector"]


def test_the_corefile_is_stocks_with_a_lameduck_and_a_bound(plan):
    ours, stock = (
        statements(obj["data"]["Corefile"]) for obj in (desired(plan, names.CONFIG_MAP), STOCK[names.CONFIG_MAP])
    )
    assert sorted(ours) == sorted([*stock, "lameduck 5s", "max_concurrent 1000"])


@pytest.mark.parametrize("mode", ["spread", "per_node"])
def test_the_file_holds_nothing_that_k3s_would_reset_or_recreate(mode):
    plan = cluster().takeover(mode=mode, replicas=3)
    assert "replicas" not in desired(plan, names.DEPLOYMENT)["spec"]
    assert "type" not in desired(plan, names.SERVICE)["spec"]
    assert "NodeHosts" not in desired(plan, names.CONFIG_MAP)["data"]
    assert "%{" not in manifest_text(plan)


def test_pods_start_before_anything_has_written_node_names(plan):
    assert pod_spec(plan)["volumes"][0]["configMap"] == {"name": "coredns"}


def test_spread_counts_neither_outgoing_pods_nor_dead_nodes(plan):
    constraints = pod_spec(plan)["topologySpreadConstraints"]
    assert {each["topologyKey"]: each["whenUnsatisfiable"] for each in constraints} == {
        "kubernetes.io/hostname": "DoNotSchedule",
        "topology.kubernetes.io/zone": "ScheduleAnyway",
    }
    assert all(
        each["matchLabelKeys"] == ["pod-template-hash"] and each["nodeTaintsPolicy"] == "Honor" for each in constraints
    )


def test_a_pod_leaves_a_lost_node_after_the_set_time():
    tolerations = pod_spec(cluster().takeover(node_loss_toleration_seconds=0))["tolerations"]
    assert {each["key"]: each["tolerationSeconds"] for each in tolerations if "tolerationSeconds" in each} == {
        "node.kubernetes.io/not-ready": 0,
        "node.kubernetes.io/unreachable": 0,
    }


def test_resources_merge_by_key_and_null_removes_one():
    plan = cluster().takeover(resources={"requests": {"cpu": 0.5}, "limits": {"memory": None}})
    assert container(plan)["resources"] == {"requests": {"cpu": "0.5", "memory": "70Mi"}}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"resources": {"requests": {"memory": "1Gi"}}}, r"request \(1Gi\) is above its limit \(170Mi\). Set both"),
        ({"resources": {"limits": {"cpu": "50m"}}}, "cpu request .* above its limit"),
        ({"resources": {"limits": {"memory": 512}}}, "with a unit"),
        ({"lameduck_seconds": 30}, "not shorter than.*Lower cluster_dns_lameduck_seconds"),
        ({"tolerations": [{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}]}, "dead nodes. Remove it"),
    ],
)
def test_a_pod_that_could_not_work_is_refused(variables, message):
    with pytest.raises(DnsError, match=message):
        cluster().takeover(**variables)


def test_one_node_gets_no_budget():
    assert cluster(nodes(1, 0)).takeover().desired(names.BUDGET) is None


def test_the_budget_blocks_no_drain_for_unready_or_per_node_pods():
    plan = cluster().takeover(mode="per_node")
    budget = desired(plan, names.BUDGET)["spec"]
    assert budget["unhealthyPodEvictionPolicy"] == "AlwaysAllow"
    assert selects(budget["selector"], {"k8s-app": "kube-dns", "pod-template-hash": "abc"})
    assert not selects(budget["selector"], desired(plan, names.DAEMON_SET)["spec"]["template"]["metadata"]["labels"])


def test_the_users_own_budget_gets_no_second_one():
    budget = names.BUDGET._replace(name="mine").new(spec={"selector": {"matchLabels": {"k8s-app": "kube-dns"}}})
    guarded = cluster().seeing(neighbours=[budget])
    assert guarded.takeover().desired(names.BUDGET) is None
    assert "cannot compute the PodDisruptionBudget mine" in str(guarded.takeover(mode="per_node").notes)


def test_per_node_mode_surges_first_and_names_the_taints_that_it_tolerates():
    plan = cluster([node("server1"), node("agent1", taints=[taint("gpu")])]).takeover(mode="per_node")
    assert desired(plan, names.DAEMON_SET)["spec"]["updateStrategy"]["rollingUpdate"] == {
        "maxUnavailable": 0,
        "maxSurge": 1,
    }
    assert {"key": "gpu", "operator": "Exists"} in pod_spec(plan)["tolerations"]
    assert all(each.get("key") for each in pod_spec(plan)["tolerations"])


def test_same_node_routing_waits_until_every_server_knows_it():
    old = {"version": "v1.33.5+k3s1"}
    assert supports_same_node_routing(cluster().seen)
    assert not supports_same_node_routing(cluster([node("server1"), node("server2", **old)]).seen)
    assert "trafficDistribution" not in desired(cluster().takeover(same_node_routing=False), names.SERVICE)["spec"]

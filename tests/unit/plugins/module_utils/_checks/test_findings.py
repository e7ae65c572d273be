import json
import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._checks.catalogue import SEVERITIES
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import addons, layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref, ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.pipeline import report_of_failure
from unit.builders import (
    anti_affinity,
    cluster,
    cordoned,
    failure,
    lost,
    node,
    nodes,
    probe,
    server,
    stock_manifest,
    taint,
    unread,
)
from unit.faults import ALL, FAULTS, HEALTHY, counting, crowded, kube_dns, with_log
from unit.sites import (
    COREFILE,
    LINEAR,
    RKE2,
    Audit,
    budget,
    chart,
    horizontal,
    k3s,
    keda,
    kops,
    kubeadm,
    kubeadm_config,
    kubespray,
    managed,
    members,
    older_annotations,
    proportional,
    rke2,
    rolling,
    system,
)

pytestmark = pytest.mark.usefixtures("no_pause")

STOCK = k3s().running("server1")
ROOMY = {"resources": {"limits": {"memory": "512Mi"}}}
POD = system("Pod", "coredns-0")
ZONED = [node("server1", "east"), node("server2", "east"), node("server3", "west")]
SAME_NODE = {"spec": {"trafficDistribution": "PreferSameNode"}}
LOCAL_ONLY = {"spec": {"internalTrafficPolicy": "Local"}}
# As 0.2.0 and its policy left a Corefile that the installer has tried to change.
KEPT_OUT = {"path": names.COREFILE_PATH, "was": COREFILE, "is": COREFILE.replace("errors", "errors\n    log")}
STATED = {
    "metadata": {"annotations": older_annotations([KEPT_OUT], {"data.Corefile": COREFILE.replace(" 30", " 31")})},
    "data": {"Corefile": KEPT_OUT["is"]},
}
UNREACHABLE = {"problem": "is unreachable"}


def asked(*failures, **fields):
    return HEALTHY.audit({"agent1": probe("agent1", *failures, **fields)})


def killed(site, container="coredns", pod=POD):
    state = {"name": container, "ready": True, "lastState": {"terminated": {"reason": "OOMKilled"}}}
    return site.edited(pod, {"status": {"containerStatuses": [state]}})


def reloads(failed):
    page = f"HTTP/1.1 200 OK\r\n\r\ncoredns_reload_failed_total {failed}\n".encode()
    return HEALTHY.but(listeners={(POD.name, 9153): lambda _request: page})


def unready(site):
    return site.edited(POD, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}})


def crashing(site):
    state = {"name": "coredns", "ready": False, "lastState": {"terminated": {"exitCode": 1}}}
    return unready(site).edited(POD, {"status": {"containerStatuses": [state]}})


def unbound(site):
    return site.without(*(ref for ref in site.objects if ref.kind == names.POLICY_KINDS[1]))


def budgeted(site, *places, **spec):
    return site.having(budget("mine", **spec)).running(*(places or ("server1", "server2")))


# For each id, an audit that must find it, and what its objects, message and remedy must say.
CASES = {
    "dns-missing": (lambda: kubeadm().without(names.DEPLOYMENT).audit(), "No CoreDNS was found"),
    "service-failing": (lambda: asked(failure("service")), "^Node agent1: .*DNS Service fail.*timed out"),
    "replica-failing": (lambda: asked(failure("replica", "server2")), "^Node agent1, Node server2: "),
    "cache-failing": (lambda: asked(failure("cache")), "from agent1 to the node-local cache"),
    "outside-failing": (lambda: asked(failure("outside")), "outside name.*upstream"),
    "node-names-failing": (lambda: asked(failure("node_name")), "own node name"),
    "loopback-resolver": (lambda: asked(loopback=True), "resolv.conf of agent1.*cluster_dns_upstreams"),
    "name-failing": (lambda: asked(failure("name", about="the stub zone a")), "from agent1 for the stub zone a fail"),
    "expected-name-failing": (lambda: asked(failure("expected", about="db A")), "for db A fail.*cluster_dns_expect"),
    "first-tries-failing": (lambda: asked(first_tries=24, failed_first_tries=7), "^Node agent1: 7 of 24.*kube-proxy"),
    "resolvers-differ": (lambda: asked(resolvers=[["198.51.100.1"]]), "^Node agent1: .*198.51.100.1 on agent1"),
    "crash-looping": (lambda: crashing(HEALTHY).audit(), "^Pod kube-system/coredns-0: CoreDNS is crash-looping"),
    "oom-killed": (lambda: killed(HEALTHY).audit(), "coredns-0: .*1 pod; its limit is 170Mi.*cluster_dns_resources"),
    "run-failed": (lambda: Audit(report_of_failure("audit", "east", "It broke."), [], []), "^east: It broke"),
    "variable-forgotten": (lambda: kubeadm().after(block_aaaa=True).audit(), "would stop.*block_aaaa was true"),
    "node-not-ready": (lambda: HEALTHY.but(nodes=[*nodes(), lost(node("agent3"))]).audit(), "^Node agent3: "),
    "nothing-probed": (lambda: HEALTHY.audit(dict.fromkeys(ALL, UNREACHABLE)), "No query.*server1 is unreachable"),
    "node-not-probed": (lambda: HEALTHY.audit({"server3": UNREACHABLE}), "^Node server3: .*server3 is unreachable"),
    "pod-not-probed": (
        lambda: HEALTHY.diagnose(
            pods={"agent1": {"problem": "It was denied.", "expected_node": "agent1", "from_pod": True}}
        ),
        "^Node agent1: .*It was denied",
    ),
    **{name: (diagnosis, words) for name, (diagnosis, _hop, words) in FAULTS.items()},
    "earlier-errors": (
        lambda: with_log("[ERROR] plugin/file: no such zone", seconds_ago=300).diagnose(),
        "have stopped. 1 time in coredns-0: plugin/file: no such zone",
    ),
    "search-list-misses": (lambda: counting(NXDOMAIN=7500, NOERROR=2500).diagnose(), "75% are misses.*ndots"),
    "too-few-lookups": (
        lambda: HEALTHY.diagnose(pods={node: {"path": {"samples": []}} for node in ALL}),
        "Too few lookups went through the Service",
    ),
    "not-coredns": (lambda: kube_dns().audit(), "not CoreDNS: Deployment kube-system/kube-dns runs .*k8s-dns-kube-dns"),
    "memory-tight": (lambda: crowded(HEALTHY, 800).audit(), "80,000 endpoints.*170Mi, which leaves little room"),
    "not-node-redundant": (STOCK.audit, "If server1 is lost, all lookups fail.*Run site.yml"),
    "single-node": (lambda: kubeadm(members(1, 0)).audit(), "Add a node"),
    "replicas-share-node": (lambda: HEALTHY.running("agent1", "agent1", "agent2").audit(), "^Node agent1: "),
    "replicas-share-zone": (lambda: kubeadm(ZONED).audit(), "in the zone east"),
    "thin-zone": (
        lambda: kubeadm(ZONED).edited(names.SERVICE, SAME_NODE).running("server1", "server3").audit(),
        "Zone east has several nodes but one replica",
    ),
    "no-same-node-routing": (lambda: kubeadm(version="v1.33.5").audit(), "needs Kubernetes 1.34"),
    "routing-not-in-effect": (lambda: asked(locality="remote"), "from agent1 went to other nodes"),
    "node-without-replica": (
        lambda: HEALTHY.running(*ALL[:4]).audit(),
        "^Node agent2: .* 20% of all.* 5.0% of all.*cluster_dns_mode: per_node",
    ),
    "local-only-routing": (lambda: kubeadm().edited(names.SERVICE, LOCAL_ONLY).audit(), "Node agent1.*no DNS at all"),
    "no-failover": (lambda: kubeadm(members(1, 2)).audit(), "^Node server1: .*three servers"),
    "slow-replacement": (STOCK.audit, "after 300 s"),
    "no-budget": (lambda: kubeadm().audit(), "Parallel drains"),
    "budget-blocks-drain": (lambda: budgeted(kubeadm(), minAvailable=2).audit(), "mine: .*allows no disruption"),
    "unready-pod-blocks-drain": (lambda: budgeted(kubeadm(), maxUnavailable=1).audit(), "mine: .*AlwaysAllow"),
    "rollout-unfinished": (lambda: unready(HEALTHY).audit(), "pod coredns-0 on server1 is not ready"),
    "rollout-deadlock": (
        lambda: rke2(nodes(1, 1)).edited(RKE2, rolling(0, "10%")).audit(),
        "could never finish.*Set max_unavailable to 1",
    ),
    "rollout-outage": (STOCK.audit, "stops every replica"),
    "no-lameduck": (STOCK.audit, "^ConfigMap kube-system/coredns: "),
    "reload-failed": (lambda: reloads(2).audit(), "^Pod kube-system/coredns-0: "),
    "server-unconfigured": (
        lambda: HEALTHY.but(nodes=nodes(4, 2), servers=[*HEALTHY.servers, server("server4")]).audit(),
        "^Node server4: At its next start",
    ),
    "server-unchecked": (
        lambda: HEALTHY.but(servers=[*HEALTHY.servers[:2], unread("server3")]).audit(),
        "^Node server3: ",
    ),
    "settings-reset": (
        lambda: kubespray().after(**ROOMY).with_container(resources={"limits": {"memory": "300Mi"}}).audit(**ROOMY),
        "memory is 300Mi instead of 512Mi",
    ),
    "patch-file-missing": (
        lambda: kubeadm().after().with_patch_directory("server2", checksums={}).audit(),
        "^Node server2: .*finds no patch",
    ),
    "pending-change": (lambda: HEALTHY.audit(**ROOMY), "site.yml would update Deployment kube-system/coredns"),
    "upgrade-resets": (STOCK.audit, "Each start of k3s resets"),
    "two-scalers": (lambda: kops().having(horizontal(2, 4)).audit(), "coredns-autoscaler, HorizontalPodAutoscaler"),
    "no-metrics-api": (
        lambda: kubeadm().having(horizontal(2, 4)).but(has_metrics=False).audit(),
        "Install metrics-server",
    ),
    "image-lags": (
        lambda: HEALTHY.with_servers(staged=stock_manifest("1.13.1")).audit(),
        "runs .*:1.12.3, but this k3s bundles .*:1.13.1",
    ),
    "changes-carried": (
        lambda: k3s().with_container(resources={"limits": {"memory": "400Mi"}}).running("server1").audit(),
        "site.yml would carry.*limits.memory 400Mi",
    ),
    "not-planned": (lambda: kubeadm().audit(hold=True), "site.yml would stop.*cluster_dns_hold is true"),
    "hold-not-in-effect": (lambda: unbound(kubeadm().with_policy_api().after()).audit(), "did not hold Deployment"),
    "upgrade-refused": (lambda: kubeadm().with_container(image="coredns:v1.9.1-corp.1").audit(), "v1.9.1-corp.1"),
    "installer-change-waiting": (
        lambda: kops().with_policy_api().after(log_queries=True).edited(names.CONFIG_MAP, STATED).audit(),
        r"by its installer: - cache 30; \+ cache 31",
    ),
}
# test_drill.py has these.
OF_A_DRILL = ("lookups-lost", "event-failed", "drill-inconclusive", "not-observed")


@pytest.mark.parametrize("name", [name for name in SEVERITIES if name not in OF_A_DRILL])
def test_each_finding_names_its_objects_its_cause_and_a_remedy(name):
    make, words = CASES[name]
    audit = make()
    assert re.search(words, audit.text(name))
    assert all(each["remedy"] for each in audit.report["findings"])


@pytest.mark.parametrize(
    "audit",
    [
        HEALTHY.audit,
        reloads(0).audit,
        lambda: k3s(cluster().taken_over(mode="per_node")).running(*ALL, ref=names.DAEMON_SET).audit(mode="per_node"),
        lambda: killed(HEALTHY, "sidecar").audit(),
    ],
    ids=["spread", "no failed reload", "per node", "only a sidecar was killed"],
)
def test_a_healthy_cluster_has_no_finding(audit):
    assert audit().findings == {}


@pytest.mark.parametrize("build", [kubeadm, kubespray, kops])
def test_after_a_run_only_the_next_upgrade_is_left_to_know_of(build):
    assert list(build().after().running(*ALL).audit().findings) == ["upgrade-resets"]


@pytest.mark.parametrize("site", [STOCK, HEALTHY, kops(), rke2()], ids=["stock", "adopted", "kops", "rke2"])
def test_an_audit_writes_nothing(site):
    assert site.audit(replicas=4).written == []


@pytest.mark.parametrize(
    ("site", "home"),
    [
        (chart(Ref("Deployment", "dns", "dns")), "the release's values"),
        (managed(), "the tool that installed it"),
    ],
)
def test_where_site_yml_does_not_serve_the_remedies_say_where_the_settings_belong(site, home):
    audit = killed(site, pod=next(ref for ref in site.objects if ref.kind == "Pod")).audit()
    assert audit.findings.keys() - {"upgrade-resets"} == {
        "no-same-node-routing",
        "no-budget",
        "slow-replacement",
        "oom-killed",
    }
    assert [name for name in audit.findings if home not in audit.text(name)] == []


def test_a_missing_service_is_told_from_missing_pods():
    assert "No Service on port 53" in kubeadm().without(names.SERVICE).audit().text("dns-missing")


def test_a_deployment_at_zero_fails_the_audit_without_a_node_to_ask_from():
    audit = kubeadm().running().but(nodes=[]).audit()
    assert "no DNS pod is ready" in audit.text("service-failing")
    assert (audit.report["passed"], audit.report["queries"]) == (False, {"sent": 0, "failed": 0})


def test_a_kubeadm_upgrade_without_the_patch_shows_as_drift_until_a_run_repairs_it():
    upgraded = kubeadm().after(**ROOMY).having(*(kubeadm().objects[ref] for ref in (names.DEPLOYMENT, names.SERVICE)))
    assert "memory is 170Mi instead of 512Mi" in upgraded.audit(**ROOMY).text("settings-reset")
    assert upgraded.after(**ROOMY).running(*ALL).audit(**ROOMY).report["passed"]


def test_a_reset_list_item_is_named_by_its_field():
    after = kubeadm().with_pod(topologySpreadConstraints=[]).after()
    assert "topologySpreadConstraints is unset instead of" in after.with_pod(
        topologySpreadConstraints=None
    ).audit().text("settings-reset")


@pytest.mark.parametrize(("floor", "reset"), [(6, False), (4, True)])
def test_an_autoscaler_that_its_owner_has_tuned_is_reset_only_if_the_floor_fell(floor, reset):
    parameters = {"data": {"linear": json.dumps({**LINEAR, "nodesPerReplica": 8, "min": floor})}}
    tuned = [
        kops().after().edited(system("ConfigMap", "coredns-autoscaler"), parameters),
        kubeadm().having(horizontal(1, 9)).after().edited(ref_of(horizontal(1, 9)), {"spec": {"minReplicas": floor}}),
    ]
    assert ["settings-reset" in site.audit().findings for site in tuned] == [reset, reset]


def test_objects_that_k3s_has_taken_back_are_named():
    taken = HEALTHY.edited(
        names.CONFIG_MAP, {"metadata": {"labels": {addons.HASH_LABEL: addons.owner_hash("coredns")}}}
    )
    assert taken.audit().findings["settings-reset"]["objects"] == [str(names.CONFIG_MAP)]


@pytest.mark.parametrize("files", [{layout.MANIFEST_FILE: "older"}, {layout.MANIFEST_SKIP_FILE: "held"}])
def test_a_server_with_a_stale_file_is_named(files):
    site = HEALTHY.with_servers("server2", checksums=HEALTHY.servers[1].checksums | files)
    assert site.audit().findings["server-unconfigured"]["objects"] == ["Node server2"]


def test_a_node_that_an_unready_replica_shares_is_named():
    site = unready(HEALTHY.running("agent1", "agent1", "agent2"))
    assert "Replicas share agent1 " in site.audit().text("replicas-share-node")


@pytest.mark.parametrize(("agents", "is_enough"), [(13, True), (14, False)])
def test_a_run_is_advised_for_a_node_without_a_replica_as_long_as_it_would_bring_one(agents, is_enough):
    text = HEALTHY.but(nodes=nodes(3, agents)).audit().text("node-without-replica")
    assert ("run site.yml" in text, "cluster_dns_mode: per_node" in text) == (is_enough, True)


def test_where_no_second_node_is_open_the_remedy_is_not_a_run():
    site = kubeadm([node("server1"), cordoned(node("agent1"))]).running("server1", "server1")
    assert "uncordon" in site.audit().text("not-node-redundant")
    assert "replicas-share-node" not in site.audit().findings


def test_with_one_usable_node_a_budget_is_not_asked_for_and_blocks_the_drain():
    site = kubeadm([node("server1"), node("agent1", taints=[taint("gpu")])]).running("server1", "server1")
    assert "no-budget" not in site.audit().findings
    blocked = budgeted(site, "server1", "server1", maxUnavailable=1).audit()
    assert re.search("no other node could take.*Delete the budget", blocked.text("budget-blocks-drain"))


def test_two_budgets_or_one_that_cannot_be_computed_block_drains():
    assert "several budgets" in budgeted(kops(), maxUnavailable=1).audit().text("budget-blocks-drain")
    failed = {"status": {"conditions": [{"type": "DisruptionAllowed", "reason": "SyncFailed"}]}}
    assert "cannot be computed" in HEALTHY.edited(names.BUDGET, failed).audit().text("budget-blocks-drain")


@pytest.mark.parametrize(
    ("toleration", "words"),
    [
        ({"operator": "Exists"}, "never replaced"),
        ({"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}, "never replaced"),
        ({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 600}, "after 600 s"),
        ({"operator": "Exists", "effect": "NoSchedule"}, "after 300 s"),
    ],
)
def test_tolerations_are_read_as_kubernetes_reads_them(toleration, words):
    assert words in managed().with_pod(tolerations=[toleration]).audit().text("slow-replacement")


@pytest.mark.parametrize(("amount", "outage"), [(1, False), ("51%", True), (2, True)])
def test_a_daemon_set_that_stops_all_its_pods_at_once_is_found(amount, outage):
    strategy = {"spec": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": amount}}}}
    assert ("rollout-outage" in managed(names.DAEMON_SET).edited(names.DAEMON_SET, strategy).audit().findings) is outage


def test_recreate_is_an_outage_and_no_deadlock():
    recreate = {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}}
    found = (
        kubeadm(members(1, 1)).with_pod(affinity=anti_affinity()).edited(names.DEPLOYMENT, recreate).audit().findings
    )
    assert [name for name in found if name.startswith("rollout")] == ["rollout-outage"]


@pytest.mark.parametrize(
    ("site", "absent"),
    [
        (managed(), "no-failover"),
        (kubeadm().having(keda(2, 4)).but(has_metrics=False), "no-metrics-api"),
        (kubeadm().having(horizontal(2, 4), *proportional("twin", "coredns-secondary")), "two-scalers"),
        (kops().after(autoscale=True), "two-scalers"),
        (HEALTHY.with_servers(staged=stock_manifest("1.9.4")), "image-lags"),
        (kubeadm(version="v1.30.14").after(), "patch-file-missing"),
        (kubeadm().edited(names.CONFIG_MAP, {"data": {"Corefile": COREFILE.replace("5s", "500ms")}}), "no-lameduck"),
    ],
)
def test_what_only_resembles_a_fault_is_not_reported(site, absent):
    assert absent not in site.audit().findings


@pytest.mark.parametrize(
    ("site", "stops"),
    [
        (kubeadm(members(2, 1)), True),
        (kubeadm(members(2, 1)).having(kubeadm_config(etcd="external")), False),
        (HEALTHY.but(nodes=[lost(node("server1")), *nodes()[1:]]), True),
    ],
    ids=["two stacked members", "external etcd", "one of three is lost already"],
)
def test_the_control_plane_fails_over_only_with_a_quorum_to_spare(site, stops):
    assert ("no-failover" in site.audit().findings) is stops


def remedies(audit):
    return {each["id"]: each["remedy"] for each in audit.report["findings"]}


def test_site_yml_is_no_remedy_where_it_would_change_nothing_or_stop():
    lone = kubeadm().after(replicas=1).running("server1")
    assert "site.yml would change nothing" in remedies(lone.audit(replicas=1))["not-node-redundant"]
    assert "would stop now. cluster_dns_hold" in remedies(lone.audit(hold=True))["not-node-redundant"]
    assert "site.yml" not in remedies(crashing(HEALTHY).audit())["rollout-unfinished"]

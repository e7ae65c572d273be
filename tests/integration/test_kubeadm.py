"""kubeadm, with the real kubeadm's upgrade phase; and a cluster of no known distribution."""

import pytest
from lab.kube import SYSTEM

from integration.audits import audit
from integration.playbooks import ALL_IS_BACK

SHAPE = {"flavour": "kubeadm", "servers": 3, "agents": 0}
pytestmark = pytest.mark.usefixtures("lab")

PATCHES = "/etc/kubernetes/patches"
USERS_PATCH = "corednsdeployment+strategic.yaml"
SETTINGS = {"resources": {"limits": {"memory": "0.5Gi"}}, "max_unavailable": "40%", "max_surge": 3, "canary": False}


def patch_files(lab):
    return [lab.exec(["ls", "-A", PATCHES], server).stdout.split() for server in lab.servers]


def routing(dns):
    return dns.get(f"{SYSTEM}/services/kube-dns")["spec"].get("trafficDistribution")


def assert_has_the_settings(dns):
    assert dns.container["resources"]["limits"] == {"memory": "512Mi"}
    assert dns.spec["strategy"]["rollingUpdate"] == {"maxUnavailable": "40%", "maxSurge": 3}
    assert len(dns.spec["template"]["spec"]["topologySpreadConstraints"]) == 2


def test_with_only_a_kubeconfig_a_change_that_takes_dns_from_a_nodes_pods_is_undone(lab, run, dns):
    node, spec = min(set(lab.nodes) - set(dns.placement)), dns.spec
    with lab.bridge_unfiltered(node):
        message = run.refusal("-i", "localhost,", kubeconfig=str(lab.kubeconfig), canary=False)
        assert all(lab.query(node, "example.com", from_pod=True).records for _query in range(10)), message
    assert f"halted, since pods on {node} lost" in message
    assert ALL_IS_BACK.search(message)
    assert (dns.spec, dns.leftovers) == (spec, set())


def test_failed_change_is_undone_and_reaches_no_disk(lab, run, dns):
    spec, others = dns.spec, dns.names("configmaps,pdb,leases")
    with dns.no_lookup_lost():
        message = run.refusal(image="coredns:0.0.0-missing", canary=False, timeout_seconds=15)
    assert "The last good state is back" in message
    assert (dns.spec, routing(dns), dns.names("configmaps,pdb,leases")) == (spec, None, others)
    assert patch_files(lab) == [[]] * 3


# Starting five pods on each node at once takes all the processors. The next test goes on from this one.
@pytest.mark.alone
def test_fifteen_replicas_a_limit_and_a_strategy_outlast_an_upgrade(lab, run, dns):
    for server in lab.servers:
        lab.node(server).write(f"{PATCHES}/{USERS_PATCH}", "spec: {minReadySeconds: 1}\n")
    corefile = dns.corefile
    with dns.no_lookup_lost():
        summary = run.site(replicas=15, **SETTINGS).summary
        assert not run.site(replicas=15, **SETTINGS).changed
        assert routing(dns) == "PreferSameNode"
        tag = lab.upgrade(patches=PATCHES)
        dns.wait_for_rollout()
    assert f"--patches {PATCHES}" in summary
    assert "routing needs a run of site.yml after an upgrade" in summary
    assert dns.container["image"].endswith(tag)
    assert_has_the_settings(dns)
    assert dns.placement == dict.fromkeys(lab.nodes, 5)
    assert (dns.spec["minReadySeconds"], dns.corefile, routing(dns)) == (1, corefile, None)
    assert dns.names("pdb") == {"poddisruptionbudget.policy/coredns-ha"}

    template = dns.spec["template"]
    run.site(replicas=3, **SETTINGS)
    assert (dns.spec["template"], routing(dns)) == (template, "PreferSameNode")


@pytest.mark.alone
@pytest.mark.thorough
def test_upgrade_without_the_flag_shows_as_drift_and_is_repaired_and_then_restored(lab, run, dns):
    lab.upgrade()
    dns.wait_for_rollout()
    assert dns.container["resources"]["limits"] == {"memory": "170Mi"}
    stock = dns.spec
    assert stock["strategy"]["rollingUpdate"] == {"maxUnavailable": 1, "maxSurge": "25%"}
    assert not any(ours in str(stock) for ours in ("topologySpreadConstraints", "tolerationSeconds"))
    assert (dns.container["readinessProbe"]["periodSeconds"], routing(dns), len(dns.names("pdb"))) == (10, None, 1)
    assert "settings-reset" in audit(run, **SETTINGS).errors
    with dns.no_lookup_lost():
        run.kill_at("site", ["Apply the change", "Send real queries"], **SETTINGS)
        dns.kubectl("delete", "lease/coredns-ha")
        with lab.behind_jump_host():
            run.site(**SETTINGS)
        assert not dns.leftovers
        assert_has_the_settings(dns)

        summary = run.restore(canary=False).summary
    assert "3 of 3 replicas ready" in summary
    assert (dns.spec, routing(dns), dns.names("pdb")) == (stock, None, set())
    assert patch_files(lab) == [[USERS_PATCH]] * 3
    assert "clusterdns" not in str(lab.get("deployment/coredns", "service/kube-dns"))
    assert "configmap/coredns-ha-backup" not in dns.names("configmaps")
    assert not run.restore().changed


@pytest.mark.thorough
def test_pinned_image_returns_to_kubeadms_present_one_and_their_budget_stays(lab, run, dns):
    dns.kubectl("create", "pdb", "coredns-ha", "--selector=k8s-app=kube-dns", "--max-unavailable=1")
    budget = lab.get("pdb/coredns-ha")["spec"]
    pinned = dns.container["image"].rpartition(":")[0] + ":v1.11.1"
    run.site(image=pinned, canary=False)
    tag = lab.upgrade(patches=PATCHES)
    dns.wait_for_rollout()
    assert dns.container["image"] == pinned
    summary = run.restore(canary=False).summary
    assert dns.container["image"] == pinned.replace("v1.11.1", tag)
    assert "as kubeadm set it" not in summary
    assert lab.get("pdb/coredns-ha")["spec"] == budget
    dns.kubectl("delete", "pdb/coredns-ha")


def test_disabled_add_on_is_left_alone_by_an_upgrade_and_needs_no_patch(lab, run, dns):
    lab.kubeadm.disable_dns()
    summary = run.site(**SETTINGS).summary
    spec = dns.spec
    lab.upgrade()
    assert (dns.spec, routing(dns)) == (spec, "PreferSameNode")
    assert "upgrades leave DNS alone" in summary
    assert not any("clusterdns" in name for names in patch_files(lab) for name in names)


def test_unknown_cluster_is_served_once_it_is_named(run, dns):
    dns.kubectl("delete", "configmap/kubeadm-config")
    spec = dns.spec
    assert "set cluster_dns_distribution to other" in run.refusal()
    assert dns.spec == spec
    summary = run.site(distribution="other", min_replicas=4, **SETTINGS).summary
    assert "would hold through upgrades with a MutatingAdmissionPolicy" in summary
    assert sum(dns.placement.values()) == 4


@pytest.mark.thorough
def test_older_kubeadm_with_only_a_kubeconfig(keeper, run, dns):
    lab = keeper.fresh(flavour="kubeadm", servers=1, agents=0, kubernetes="1.30")
    variables = {"replicas": 3, "resources": SETTINGS["resources"], "kubeconfig": str(lab.kubeconfig)}
    with dns.no_lookup_lost():
        summary = run.site("-i", "localhost,", **variables).summary
    assert "Run site.yml again after each upgrade" in summary
    assert "5 of 5 TCP queries to the replicas, through the API's port-forward" in summary
    assert dns.container["resources"]["limits"] == {"memory": "512Mi"}
    lab.upgrade()
    assert (dns.spec["replicas"], dns.container["resources"]["limits"]) == (3, {"memory": "170Mi"})
    assert '+            memory: "512Mi"' in run.site("-i", "localhost,", "--check", "--diff", **variables).output

"""kubespray and kOps, both stand-ins, and the proportional autoscaler that owns their count."""

import json

import pytest
from lab.waiting import wait_for
from lab.worker import set_nameservers

from integration.audits import audit
from integration.scaling import bounds, never_below, parameters

SHAPE = {"flavour": "kubespray", "servers": 1, "agents": 1}
pytestmark = pytest.mark.usefixtures("lab")

MEMORY = {"limits": {"memory": "400Mi"}}


def poll(lab, times=3):
    for _poll in range(times):
        assert lab.autoscaler.poll_now()["errors"] == []


def assert_is_as_after_an_upgrade(dns):
    pod = dns.spec["template"]["spec"]
    assert dns.container["resources"]["limits"] == MEMORY["limits"]
    assert [each.get("tolerationSeconds") for each in pod["tolerations"]][-2:] == [30, 30]
    assert ["matchLabelKeys" in each for each in pod["topologySpreadConstraints"]] == [True, True]
    assert dns.spec["strategy"]["rollingUpdate"] == {"maxUnavailable": 1, "maxSurge": "10%"}
    assert dns.container["readinessProbe"]["timeoutSeconds"] == 5


class TestKubespray:
    def test_stuck_rollout_on_two_nodes_is_freed_and_the_next_upgrade_finishes(self, lab, run, dns):
        lab.kubespray.run(before_2_24=True, leave_kube_dns=True)
        unused = lab.get("service/kube-dns")
        wait_for(lambda: any("Unschedulable" in str(pod["status"]) for pod in dns.pods), "a stuck pod")
        found = audit(run)
        assert {"rollout-unfinished", "rollout-deadlock"} <= found.errors
        assert found.report["queries"]["failed"] == 0

        with dns.no_lookup_lost():
            summary = run.site(resources=MEMORY).summary
            assert (dns.placement, len(dns.pods)) == (dict.fromkeys(lab.nodes, 1), 2)
            assert not run.site(resources=MEMORY).changed
            assert "would stick again" in summary

            lab.kubespray.run(**run.export("kubespray.yml"), coredns_pod_disruption_budget=True)
            tag = lab.upgrade()
            dns.wait_for_rollout()
        assert dns.container["image"].endswith(tag)
        assert_is_as_after_an_upgrade(dns)
        assert len(dns.names("pdb")) == 2
        assert lab.get("service/coredns")["spec"]["trafficDistribution"] == "PreferSameNode"
        assert lab.get("service/kube-dns") == unused

    def test_floor_changes_only_the_minimum_and_leaves_one_budget(self, lab, run, dns):
        before = parameters(lab, "dns-autoscaler")["linear"]
        run.site(min_replicas=3, canary=False)
        poll(lab)
        assert parameters(lab, "dns-autoscaler") == {"linear": {**before, "min": 3}}
        assert dns.spec["replicas"] == 3
        assert len(dns.names("pdb")) == 1
        assert dns.container["resources"]["limits"] == MEMORY["limits"], "the limit is kubespray's own by now"

    def test_a_stub_zone_comes_with_its_own_setting_and_reaches_the_cache(self, run):
        summary = run.site("--check", stub_zones={"corp.example": "192.0.2.53"}).summary
        assert "set coredns_external_zones in kubespray's inventory" in summary
        assert "A run would update ConfigMap kube-system/nodelocaldns." in summary

    def test_module_alone_sets_the_floor_of_a_ladder(self, lab, run, dns):
        ladder = {"nodesToReplicas": [[1, 1], [2, 2], [50, 9]], "includeUnschedulableNodes": True}
        dns.patch("configmap/dns-autoscaler", {"data": {"linear": None, "ladder": json.dumps(ladder)}})
        poll(lab, 1)
        assert dns.spec["replicas"] == 2
        result = run.module("coredns_deployment", min_replicas=3)[0]
        poll(lab)
        assert (result["autoscaler"], dns.spec["replicas"]) == ("Deployment kube-system/dns-autoscaler", 3)
        assert parameters(lab, "dns-autoscaler") == {"ladder": {**ladder, "nodesToReplicas": [[1, 3], [2, 3], [50, 9]]}}

    @pytest.mark.thorough
    def test_autoscale_is_refused_until_the_steps_that_it_names_are_taken(self, lab, run, dns):
        variables = {"autoscale": True, "min_replicas": 3, "canary": False}
        assert "enable_dns_autoscaler: false and coredns_replicas: 3" in run.refusal(**variables)
        with never_below(lab, 3):
            lab.kubespray.run(enable_dns_autoscaler=False, coredns_replicas=3)
            run.site(**variables)
            lab.kubespray.run()
        assert bounds(lab) == {"coredns-ha": (3, 6)}
        assert lab.get("deployment/dns-autoscaler")["spec"]["replicas"] == 0

    def test_the_running_kubelets_decide_between_two_services(self, lab, run):
        lab.kubespray.run(leave_kube_dns=True)
        assert run.module("coredns_info")[0]["service"]["name"] == "coredns"
        for node in lab.cluster.members:
            set_nameservers(lab.cluster, node, lab.get("service/kube-dns")["spec"]["clusterIPs"])
        assert run.module("coredns_info")[0]["service"]["name"] == "kube-dns"


@pytest.fixture(scope="module")
def kops(lab):
    lab.reset(flavour="kops")
    return {"kubeconfig": str(lab.kubeconfig)}


@pytest.mark.thorough
class TestKops:
    def test_four_replicas_hold_against_the_autoscaler_and_an_upgrade(self, lab, run, dns, kops):
        before, budgets = parameters(lab, "coredns-autoscaler")["linear"], dns.names("pdb")
        with dns.no_lookup_lost():
            run.site("-i", "localhost,", replicas=4, resources=MEMORY, **kops)
        assert not run.site("-i", "localhost,", replicas=4, resources=MEMORY, **kops).changed
        with never_below(lab, 4):
            lab.kops.update(**run.export("kops.yaml", **kops)["spec"]["kubeDNS"])
            poll(lab)
            dns.wait_for_rollout()
        assert parameters(lab, "coredns-autoscaler") == {"linear": {**before, "min": 4, "max": 4}}
        assert (dns.spec["replicas"], dns.names("pdb")) == (4, budgets)
        assert_is_as_after_an_upgrade(dns)
        assert lab.get("service/kube-dns")["spec"]["trafficDistribution"] == "PreferSameNode"

    def test_autoscale_replaces_the_autoscaler_for_good_and_gives_way_again(self, lab, run, dns, kops):
        variables = {"min_replicas": 2, "canary": False, **kops}
        with never_below(lab, 2):
            summary = run.site(autoscale=True, **variables).summary
            lab.upgrade()
            assert lab.get("deployment/coredns-autoscaler")["spec"]["replicas"] == 0
            assert bounds(lab) == {"coredns-ha": (2, 4)}
            assert "no working metrics API" in summary

            run.site(**variables)
            dns.wait_for_rollout("deployment/coredns-autoscaler")
            # Left with one node that counts, it would go down to one replica.
            dns.kubectl("cordon", "server1")
            poll(lab)
        assert (bounds(lab), dns.spec["replicas"]) == ({}, 2)

    def test_restore_gives_the_autoscaler_its_own_parameters_back(self, lab, run, dns, kops):
        run.restore(canary=False, **kops)
        dns.kubectl("cordon", "server1")
        poll(lab, 1)
        assert "min" not in parameters(lab, "coredns-autoscaler")["linear"]
        assert dns.spec["replicas"] == 1
        assert "matchLabelKeys" not in str(dns.spec)

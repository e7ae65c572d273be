"""Admission policies against the real kubeadm, and against the stand-ins for kubespray and kOps."""

import json

import pytest
from lab import node_cache

from integration import holding
from integration.audits import audit
from integration.holding import POLICIES, VARIABLES, rows

SHAPE = {"flavour": "kubeadm", **holding.SHAPE}
pytestmark = pytest.mark.usefixtures("lab")
HELD_BY = "clusterdns.coredns/held-by"


class TestKubeadm:
    @pytest.mark.thorough
    def test_an_undone_change_leaves_no_policy(self, run, dns):
        assert "The last good state is back" in run.refusal(image="coredns:0-missing", canary=False, timeout_seconds=10)
        assert (dns.names(POLICIES), HELD_BY in str(dns.deployment)) == (set(), False)

    def test_every_row_lasts(self, lab, run, dns):
        holding.assert_two_upgrades_keep_every_row(lab, run, dns)
        assert not run.site(**VARIABLES).changed
        assert "cluster_dns_hold=false" in dns.service["metadata"]["annotations"][HELD_BY]

    def test_an_operators_commands_go_through(self, lab, dns):
        def tried(*command):
            return json.loads(dns.kubectl(*command, "--dry-run=server", "--output=json"))["spec"]

        surge = '{"spec": {"strategy": {"rollingUpdate": {"maxSurge": 7}}}}'
        assert tried("patch", "deployment/coredns", "--patch", surge)["strategy"]["rollingUpdate"]["maxSurge"] == 7
        assert "300Mi" in str(tried("set", "resources", "deployment/coredns", "--limits=memory=300Mi"))
        before = rows(dns)
        editor = {"KUBE_EDITOR": "sed -i s/512Mi$/600Mi/"}
        lab.exec(["kubectl", "edit", "--namespace=kube-system", "deployment/coredns"], env=editor, check=True)
        dns.kubectl("scale", "deployment/coredns", "--replicas=2")
        dns.kubectl("annotate", "deployment/coredns", "--field-manager=some-controller", "unrelated=true")
        assert rows(dns) == before | {"resources": "600Mi", "count": 2}
        dns.kubectl("rollout", "undo", "deployment/coredns")
        dns.kubectl("scale", "deployment/coredns", "--replicas=3")
        assert rows(dns) == before
        dns.wait_for_rollout()

    def test_a_pin_and_autoscaling_last(self, lab, run, dns):
        holding.assert_a_pin_and_autoscaling_last(lab, run, dns)

    def test_a_dropped_variable_is_released_and_gets_kubeadms_present_value(self, lab, run, dns):
        run.site(**VARIABLES)
        assert dns.container["image"].endswith(lab.kubeadm.tag)
        tag = lab.upgrade()
        assert dns.container["image"].endswith(tag)
        dns.wait_for_rollout()

    def test_the_hold_and_the_record_outlast_an_undo_to_the_revision_before_ours(self, lab, run, dns):
        (stock,) = (each for each in lab.get("replicasets")["items"] if "clusterdns" not in str(each["metadata"]))
        revision = stock["metadata"]["annotations"]["deployment.kubernetes.io/revision"]
        dns.kubectl("rollout", "undo", "deployment/coredns", f"--to-revision={revision}")
        assert (dns.container["resources"]["limits"]["memory"], HELD_BY in str(dns.deployment)) == ("170Mi", True)
        lab.upgrade()
        assert rows(dns)["strategy"]["maxSurge"] == 3
        dns.wait_for_rollout()
        assert "maxSurge 3 → 25%" in run.restore("--check").summary
        run.site(**VARIABLES)

    def test_without_the_policy_the_audit_shows_the_reset(self, lab, run, dns):
        holding.assert_reset_without_the_policy(lab, dns)
        dns.wait_for_rollout()
        message = audit(run, **VARIABLES).findings["settings-reset"]["message"]
        assert "maxSurge is 25% instead of 3" in message
        assert "memory is 170Mi instead of 512Mi" in message


class TestKubespray:
    def test_every_row_lasts(self, lab, run, dns):
        lab.reset(flavour="kubespray")
        holding.assert_two_upgrades_keep_every_row(lab, run, dns)
        assert "nas.home:53" in lab.get("configmap/nodelocaldns")["data"]["Corefile"]
        assert lab.query("agent1", "nas.home", server=node_cache.ADDRESS, from_pod=True).records == ["192.0.2.7"]

    def test_its_own_addition_to_a_list_and_its_other_fields_move(self, lab, dns):
        before, extra = dns.spec["template"]["spec"]["tolerations"], {"key": "theirs", "operator": "Exists"}
        lab.kubespray.run(dns_extra_tolerations=[extra], dns_cpu_requests="77m", dns_memory_limit="222Mi")
        assert sorted(dns.spec["template"]["spec"]["tolerations"], key=str) == sorted([*before, extra], key=str)
        assert (dns.container["resources"]["requests"]["cpu"], rows(dns)["resources"]) == ("77m", "512Mi")
        dns.wait_for_rollout()

    def test_a_pin_and_autoscaling_last_and_nothing_without_the_policy(self, lab, run, dns):
        lab.kubespray.run(enable_dns_autoscaler=False, coredns_replicas=3)
        holding.assert_a_pin_and_autoscaling_last(lab, run, dns)
        holding.assert_reset_without_the_policy(lab, dns)


class TestKops:
    def test_every_row_lasts_and_none_without_the_policy(self, lab, run, dns):
        lab.reset(flavour="kops")
        holding.assert_two_upgrades_keep_every_row(lab, run, dns, kubeconfig=str(lab.kubeconfig))
        holding.assert_a_pin_and_autoscaling_last(lab, run, dns, kubeconfig=str(lab.kubeconfig))
        holding.assert_reset_without_the_policy(lab, dns)

"""Corefile settings and per-node mode where the objects stay the installer's, with no admission policy."""

import difflib
import re

import pytest

from integration.audits import audit
from integration.planting import resolv_conf_on
from integration.playbooks import ALL_IS_BACK

SHAPE = {"flavour": "kubeadm", "servers": 1, "agents": 1}
pytestmark = pytest.mark.usefixtures("lab")
HOSTS = {"static_hosts": {"*.apps.example": "192.0.2.80", "db.apps.example": "192.0.2.81"}}


def changed_lines(before, after):
    return [line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]


@pytest.mark.parametrize("access", ["inventory", "kubeconfig"])
def test_a_wildcard_over_a_search_domain_is_refused(lab, run, dns, access):
    corefile = dns.corefile
    with resolv_conf_on(lab, ["agent1"], f"nameserver {lab.upstream.address}\nsearch lan.apps.example\n"):
        if access == "kubeconfig":
            message = run.refusal("-i", "localhost,", kubeconfig=str(lab.kubeconfig), **HOSTS)
        else:
            message = run.refusal(**HOSTS)
    assert "*.apps.example covers lan.apps.example, a search domain of agent1" in message
    assert (dns.corefile, dns.leftovers) == (corefile, set())


def test_an_edit_gives_a_lameduck_outlasts_an_upgrade_and_goes_without_a_later_one_of_theirs(lab, run, dns):
    theirs = re.sub(r"health \{[^}]*\}", "health # ours", dns.corefile)
    dns.patch("configmap/coredns", {"data": {"Corefile": theirs}})
    dns.restart_rollout()
    with dns.no_lookup_lost():
        summary = run.site(**HOSTS).summary
        edited = dns.corefile
        lab.upgrade()
        dns.wait_for_rollout()
    assert (dns.corefile, "lameduck 5s" in edited) == (edited, True)
    assert [line for line in changed_lines(theirs, edited) if line[0] == "-"] == ["-     health # ours"]
    assert "objects to template in the Corefile" in summary
    answers = [lab.query("agent1", name, from_pod=True).records for name in ("a.b.apps.example", "db.apps.example")]
    assert answers == [["192.0.2.80"], ["192.0.2.81"]]

    dns.patch("configmap/coredns", {"data": {"Corefile": edited.replace("cache 29", "cache 28 # later")}})
    with dns.no_lookup_lost():
        run.restore(canary=False)
    assert dns.corefile == theirs.replace("cache 29", "cache 28 # later")
    assert not lab.query("agent1", "db.apps.example").records


def test_one_upstream_outlasts_an_upgrade_that_would_take_the_corefile_for_a_default(lab, run, dns):
    lab.reset()
    dns.patch("configmap/coredns", {"data": {"Corefile": dns.corefile.replace("cache 29", "cache 30")}})
    resolver = lab.add_upstream({"only.example": "192.0.2.44", "example.com": "192.0.2.10"})
    run.site(upstreams=[resolver.address], canary=False)
    lab.upgrade()
    assert resolver.address in dns.corefile
    dns.wait_for_rollout()
    assert lab.query("agent1", "only.example", from_pod=True).records == ["192.0.2.44"]
    lab.reset()


def test_a_bad_edit_is_undone(run, dns):
    corefile, spec = dns.corefile, dns.spec
    with dns.no_lookup_lost():
        message = run.refusal(upstreams=["172.30.0.250"], canary=False, mode="per_node")
    assert ALL_IS_BACK.search(message)
    assert (dns.corefile, dns.spec, dns.names("daemonsets"), dns.leftovers) == (corefile, spec, set(), set())


def test_per_node_mode_outlasts_an_upgrade_and_the_next_run_follows_its_image(lab, run, dns):
    with dns.no_lookup_lost():
        run.site(mode="per_node", canary=False)
        pods, tag = dns.pod_names, lab.upgrade()
        assert (dns.spec["replicas"], dns.pod_names, dns.placement) == (0, pods, dict.fromkeys(lab.nodes, 1))
        assert tag in audit(run, mode="per_node").findings["image-lags"]["message"]
        run.site(mode="per_node", canary=False)
        assert {pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in dns.pods} == {tag}
        run.site(canary=False)
    assert (dns.spec["replicas"], dns.names("daemonsets")) == (2, set())


@pytest.mark.thorough
@pytest.mark.parametrize("flavour", ["kops", "kubespray"])
def test_in_per_node_mode_the_installers_autoscaler_stays_idle_and_its_budget_blocks_no_drain(lab, run, dns, flavour):
    lab.reset(flavour=flavour)
    variables = {"kubeconfig": str(lab.kubeconfig), "canary": False}
    with dns.no_lookup_lost():
        run.site(mode="per_node", **variables)
        lab.upgrade()
        assert dns.spec["replicas"] == 0
        assert {pod["spec"]["nodeName"] for pod in dns.pods} == set(lab.nodes)
        assert "autoscaler" not in dns.kubectl("get", "pods", "--output=name")
        dns.kubectl("drain", "agent1", "--ignore-daemonsets", "--dry-run=server")
        run.restore(**variables)
    assert (dns.spec["replicas"], "daemonset.apps/coredns" in dns.names("daemonsets")) == (2, False)

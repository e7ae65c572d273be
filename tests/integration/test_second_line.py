"""Admission policies on k3s, against a server without our files."""

import pytest
from lab.kube import Client

from integration import holding
from integration.audits import audit
from integration.dns_state import DEPLOYMENT
from integration.holding import POLICIES, VARIABLES, rows

SHAPE = holding.SHAPE
pytestmark = pytest.mark.usefixtures("lab")
FILES = ("coredns-ha.yaml", "coredns.yaml.skip")


def test_every_row_lasts_and_a_later_change_goes_through(lab, run, dns):
    with dns.no_lookup_lost():
        assert "As a second line" in run.site(**VARIABLES).summary
        stale = lab.exec(["cat", f"{lab.k3s.manifests}/{FILES[0]}"], "server1").stdout
        run.site(log_queries=True, **VARIABLES)
        before, corefile, pods = rows(dns), dns.corefile, dns.pod_names
        for _upgrade in 1, 2:
            lab.upgrade()
        lab.node("server1").write(f"{lab.k3s.manifests}/{FILES[0]}", stale)
        lab.restart("server1")
    assert (rows(dns), dns.corefile, dns.pod_names) == (before, corefile, pods)
    assert "log" in corefile.split()


@pytest.mark.parametrize("tool", ["kubectl-client-side-apply", "dashboard", "rancher", "k9s", "kubectl.exe"])
def test_a_persons_change_goes_through_with_any_tool(lab, dns, tool):
    restart = {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"}}}
    patch = {"spec": {"paused": True, "replicas": 7, "template": restart}}
    api = Client(lab.kubeconfig, f"{tool}/v1", lab.cluster.hub.network)
    for options in "dryRun=All", f"dryRun=All&fieldManager={tool}":
        spec = api.patch(f"{DEPLOYMENT}?{options}", patch)["spec"]
        assert (spec.get("paused"), spec["replicas"], "restartedAt" in str(spec["template"])) == (True, 7, True)


def test_a_server_that_joins_without_our_files_replaces_no_pod(lab, run, dns):
    before, corefile, pods = rows(dns), dns.corefile, dns.pod_names
    with dns.no_lookup_lost():
        lab.k3s.wait_for_pass(lab.join("server"), started_after=0)
        assert (rows(dns), dns.corefile, dns.pod_names) == (before, corefile, pods)
        assert "server-unconfigured" in audit(run, log_queries=True, **VARIABLES).errors
        run.site(log_queries=True, **VARIABLES)
        assert dns.owners == {"coredns-ha"}
        run.restore(canary=False)
    assert (dns.owners, dns.names(POLICIES)) == ({"coredns"}, set())
    assert dns.container["resources"]["limits"] == {"memory": "170Mi"}


@pytest.mark.thorough
def test_a_restart_of_k3s_repairs_a_corefile_that_was_broken_by_hand(lab, run, dns):
    run.site(canary=False)
    corefile = dns.corefile
    dns.patch("configmap/coredns", {"data": {"Corefile": corefile + "}"}})
    lab.restart("server1")
    assert dns.corefile == corefile


def test_a_pin_and_autoscaling_last_by_the_manifest_alone(lab, run, dns):
    holding.assert_a_pin_and_autoscaling_last(lab, run, dns, hold=False)

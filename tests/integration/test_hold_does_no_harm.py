"""Chart upgrades that move more than the image, under the hold, judged by real queries."""

import pytest
from lab.plain.helm import program
from lab.waiting import wait_for

from integration import holding
from integration.audits import audit

SHAPE = {"flavour": "helm", "chart_values": holding.QUICK_CHART, **holding.SHAPE}
API_NAME = "kubernetes.default.svc.cluster.local"
LIMIT = 128 * 1024


@pytest.fixture
def variables(lab):
    hosts = {"nas.home": "192.0.2.7"}
    return {"distribution": "helm", "kubeconfig": str(lab.kubeconfig), "static_hosts": hosts, "canary": False}


def upgrade(lab, port, *plugins):
    servers = program.default_values()["servers"]
    servers[0] |= {"port": port, "plugins": [*servers[0]["plugins"], *plugins]}
    lab.upgrade(lab.helm.tag, values={"servers": servers})


def all_answer(lab, name):
    return all(lab.query(node, name, from_pod=True).records for node in lab.nodes for _try in range(10))


def test_dns_follows_the_chart_to_another_port_and_the_next_run_puts_the_host_back(lab, run, dns, variables):
    run.site(**variables)
    upgrade(lab, 1053)
    dns.wait_for_rollout()
    wait_for(lambda: all_answer(lab, API_NAME), "DNS on the new port", 30, 1)
    assert (dns.spec["replicas"], dns.service["spec"]["trafficDistribution"]) == (2, "PreferSameNode")
    message = audit(run, **variables).findings["settings-reset"]["message"]
    assert ("lets an installer's change win" in message, "- 192.0.2.7 nas.home" in message) == (True, True)
    dns.wait_for_old_pods()
    with dns.no_lookup_lost():
        run.site(**variables | {"canary": True}, stub_zones={"corp.example": lab.upstream.address})
    assert ("corp.example:1053 {" in dns.corefile, all_answer(lab, "nas.home")) == (True, True)


def test_an_upgrade_repairs_a_count_of_0(lab, dns):
    dns.kubectl("scale", f"deployment/{dns.name}", "--replicas=0")
    lab.helm.upgrade(lab.helm.tag, force_conflicts=True)
    assert dns.spec["replicas"] == 2
    dns.wait_for_rollout()
    wait_for(lambda: all_answer(lab, "nas.home"), "DNS to come back", 30, 1)


@pytest.mark.thorough
def test_a_corefile_at_the_limit_is_held_and_fails_no_upgrade(lab, run, dns, variables):
    comment = "# " + "x" * 53 + "\n"
    upgrade(lab, 1053, {"name": "hosts", "configBlock": comment * (LIMIT // 64 - 10) + "fallthrough"})
    assert LIMIT - 1024 < len(dns.corefile) <= LIMIT
    theirs = dns.corefile
    dns.wait_for_rollout()
    run.site(log_queries=True, **variables)
    run.site(**variables)
    lab.upgrade()
    dns.wait_for_rollout()
    wait_for(lambda: all_answer(lab, "nas.home"), "the host", 30, 1)
    run.restore(**variables)
    assert dns.corefile == theirs


@pytest.mark.thorough
def test_in_per_node_mode_the_charts_own_pods_start_when_its_port_moves(lab, run, dns, variables):
    """The DaemonSet's pods follow only when they have reloaded the Corefile."""
    # The hold starts as many as there were, and the chart states one.
    dns.kubectl("scale", f"deployment/{dns.name}", "--replicas=2")
    dns.wait_for_rollout()
    run.site(mode="per_node", **variables)
    upgrade(lab, 5353)
    assert dns.spec["replicas"] == 2
    dns.wait_for_rollout()
    wait_for(lambda: all_answer(lab, API_NAME), "DNS on the new port", 180, 1)
    assert "settings-reset" in audit(run, mode="per_node", **variables).errors
    run.site(mode="per_node", **variables)
    dns.wait_for_old_pods()
    assert (dns.spec["replicas"], all_answer(lab, "nas.home")) == (0, True)

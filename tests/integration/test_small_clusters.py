"""One node, and the cluster that grows from it."""

import pytest

from integration.dns_state import DROP_IN

SHAPE = {"servers": 1, "agents": 0}
pytestmark = pytest.mark.usefixtures("lab")

RESOURCES_PATCH = {
    "spec": {"template": {"spec": {"containers": [{"name": "coredns", "resources": {"limits": {"memory": "512Mi"}}}]}}},
}
SETTINGS = {"patches": [RESOURCES_PATCH], "static_hosts": {"nas.home": "192.0.2.7"}, "cache": {"seconds": 90}}


def test_one_node_gets_one_pod_and_the_plain_truth(run, dns):
    with dns.no_lookup_lost():
        summary = run.site().summary
    assert "not node-redundant" in summary
    assert [pod["status"]["phase"] for pod in dns.pods] == ["Running"]
    assert dns.spec["strategy"]["rollingUpdate"] == {"maxUnavailable": 0, "maxSurge": 1}
    assert not dns.names("pdb")
    dns.drain("server1")
    dns.kubectl("uncordon", "server1")
    dns.wait_for_rollout()


@pytest.mark.usefixtures("adopted")
def test_patch_hosts_and_cache_time_outlast_two_restarts(lab, run, dns):
    dns.wait_for_answer("server1", "example.com", "192.0.2.10")
    with dns.no_lookup_lost():
        run.site(**SETTINGS)
    pods = dns.pod_names
    lab.restart("server1")
    lab.restart("server1")
    assert dns.container["resources"] == {"limits": {"memory": "512Mi"}, "requests": {"cpu": "100m", "memory": "70Mi"}}
    assert "cache 90" in dns.corefile
    assert lab.query("server1", "nas.home").records == ["192.0.2.7"]
    assert (dns.owners, dns.pod_names) == ({"coredns-ha"}, pods)


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_replicas_that_share_a_node_move_when_the_cluster_grows(lab, run, dns):
    variables = {**SETTINGS, "replicas": 3}
    run.site(**variables, canary=False)
    assert dns.placement == {"server1": 3}
    agents = [lab.join("agent"), lab.join("agent")]
    template = dns.spec["template"]
    with dns.no_lookup_lost():
        summary = run.site(**variables).summary
    assert dns.placement == dict.fromkeys(lab.nodes, 1)
    assert dns.spec["template"] == template
    created = sorted(pod["metadata"]["creationTimestamp"] for pod in dns.pods)
    assert len(set(created)) == 3, "the pods were not moved one at a time"
    assert ("no lookup fails" in summary, "fail over" in summary) == (True, False)
    # With a skip file, k3s goes on keeping node names.
    assert agents[1] in lab.get("configmap/coredns")["data"]["NodeHosts"]
    assert "NodeHosts" not in lab.node("server1").read(f"{lab.k3s.manifests}/coredns-ha.yaml").replace("/NodeHosts", "")

    with dns.no_lookup_lost():
        dns.drain(agents[0])
        dns.wait_for_rollout()
        assert not run.site(**variables).changed, "a cordoned node changed the plan"
        dns.kubectl("uncordon", agents[0])
        run.site(**variables)
    assert dns.placement == dict.fromkeys(lab.nodes, 1)
    dns.wait_for_answer("server1", agents[1], lab.node(agents[1]).address, 120)


@pytest.mark.thorough
def test_cluster_that_started_without_dns_gets_it_and_node_names(lab, run, dns):
    lab.reset(disable="coredns")
    assert not dns.names("deployments")
    summary = run.site().summary
    assert lab.query("server1", "server1").records == [lab.node("server1").address]
    assert "pinned" in summary
    assert "Run site.yml after a join" in summary
    assert lab.exec(["test", "-e", DROP_IN], "server1").returncode != 0

    agent = lab.join("agent")
    assert agent not in lab.get("configmap/coredns")["data"]["NodeHosts"]
    run.site()
    for node in lab.nodes:
        dns.wait_for_answer(node, agent, lab.node(agent).address)

    message = run.attempt("restore", allow_restart=True).failure
    assert "/etc/systemd/system/k3s.service, line" in message

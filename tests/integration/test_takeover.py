"""From stock k3s to our manifest, and on through restarts, upgrades and new servers."""

import pytest
import yaml
from lab.waiting import wait_for

from integration.dns_state import IMAGE

SHAPE = {"servers": 3, "agents": 2}
pytestmark = pytest.mark.usefixtures("lab")

SETTINGS = {"resources": {"limits": {"memory": "512Mi"}}, "max_surge": "2", "tolerations": [{"key": "gpu"}]}


def node_configuration(lab, dns):
    """Every place where a timing of Kubernetes could be set, and the k3s process that would have to restart for it."""
    command = "grep -r '' /etc/rancher /etc/systemd/system; systemctl show --property=MainPID k3s"
    return {
        node: (lab.exec(command, node).stdout, dns.get(f"/api/v1/nodes/{node}/proxy/configz")) for node in lab.nodes
    }


def test_stock_keeps_a_count_through_a_restart_but_resets_the_rest(lab, dns):
    dns.patch("deployment/coredns", {"spec": {"replicas": 2, "strategy": {"rollingUpdate": {"maxUnavailable": 0}}}})
    lab.restart("server2")
    assert (dns.spec["replicas"], dns.spec["strategy"]["rollingUpdate"]["maxUnavailable"]) == (2, 1)
    dns.kubectl("scale", "deployment/coredns", "--replicas=1")
    wait_for(lambda: len(dns.pods) == sum(dns.placement.values()) == 1, "one pod")


def test_check_mode_shows_the_change_and_writes_nothing(run, dns):
    before = dns.snapshot()
    outcome = run.site("--check", "--diff")
    assert outcome.changed
    for shown in ("+  replicas: 5", "lameduck 5s", "coredns.yaml.skip", "coredns-ha.yaml", "PodDisruptionBudget"):
        assert shown in outcome.output
    assert dns.snapshot() == before


def test_takeover_loses_no_lookup_and_leaves_the_timings_of_kubernetes_alone(lab, run, dns):
    uid, stock_corefile = dns.service_uid, dns.corefile
    configuration = node_configuration(lab, dns)
    with dns.no_lookup_lost():
        summary = run.site().summary

    assert dns.service_uid == uid
    assert dns.placement == dict.fromkeys(lab.nodes, 1)
    assert len(dns.pods) == 5
    assert dns.owners == {"coredns-ha"}
    assert dns.manifest_checksums() == {lab.get("addon/coredns-ha")["spec"]["checksum"]}
    assert not dns.leftovers
    assert "5 of 5 replicas ready" in summary
    assert "from 5 nodes were answered correctly" in summary
    assert "Same-node routing is in effect on agent1, agent2, server1, server2, server3" in summary
    assert "coredns-ha-backup" in summary
    saved = yaml.safe_load_all(lab.get("configmap/coredns-ha-backup")["data"]["objects.yaml"])
    assert next(each for each in saved if each["kind"] == "ConfigMap")["data"]["Corefile"] == stock_corefile
    assert lab.query("agent1", "server2").records == [lab.node("server2").address]
    assert lab.query("agent1", "example.com").records == ["192.0.2.10"]
    assert node_configuration(lab, dns) == configuration


@pytest.mark.usefixtures("adopted")
def test_second_run_changes_nothing_and_shows_no_secret(lab, run, dns, monkeypatch):
    monkeypatch.setenv("K8S_AUTH_HOST", "https://127.0.0.1:1")  # Might be another cluster's, so it must be ignored.
    before = dns.snapshot()
    outcome = run.site("-vvv")
    assert not outcome.changed
    assert dns.snapshot() == before
    user = yaml.safe_load(lab.node("server1").read("/etc/rancher/k3s/k3s.yaml"))["users"][0]["user"]
    assert user["client-key-data"][40:100] not in outcome.output
    assert "lab-join-token" not in outcome.output
    assert "********" not in outcome.output.split("Summary]")[1].split("\n", 1)[1].split("PLAY RECAP")[0]


@pytest.mark.usefixtures("adopted")
def test_inventory_without_known_groups_reaches_every_node_and_no_stranger(lab, run, tmp_path, monkeypatch):
    # Like most inventories, this one leaves Ansible to find Python.
    lines = lab.inventory("xanmanning").read_text().splitlines(keepends=True)
    inventory = tmp_path / "inventory.yml"
    inventory.write_text("".join(line for line in lines if "ansible_python_interpreter" not in line))
    monkeypatch.setenv("ANSIBLE_PYTHON_INTERPRETER", "auto_silent")
    strangers = tmp_path / "strangers.ini"
    strangers.write_text("[bastions]\nbastion ansible_connection=must_not_be_used\n")
    outcome = run.site("-i", str(inventory), "-i", str(strangers), kubeconfig=str(lab.kubeconfig))
    assert not outcome.changed
    assert "from 5 nodes" in outcome.summary
    assert "bastion" not in outcome.summary


@pytest.mark.usefixtures("adopted")
def test_settings_and_a_count_scaled_by_hand_outlast_restarts_and_an_upgrade(lab, run, dns):
    run.site(**SETTINGS, canary=False)
    dns.kubectl("scale", "deployment/coredns", "--replicas=15")
    dns.wait_for_rollout()
    spec, corefile, pods = dns.spec, dns.corefile, dns.pod_names
    assert spec["strategy"]["rollingUpdate"] == {"maxUnavailable": 1, "maxSurge": 2}
    assert dns.container["resources"]["limits"] == {"memory": "512Mi"}

    with dns.no_lookup_lost():
        for server in lab.servers:
            lab.restart(server)
        tag = lab.upgrade()
        assert (dns.spec, dns.corefile, dns.pod_names) == (spec, corefile, pods)
        service, budget = lab.get("service/kube-dns", "pdb/coredns-ha")["items"]
        assert (service["spec"]["trafficDistribution"], budget["spec"]["maxUnavailable"]) == ("PreferSameNode", "20%")
        run.site(**SETTINGS)
    assert dns.container["image"] == f"{IMAGE}:{tag}"
    assert dns.placement == dict.fromkeys(lab.nodes, 3)


@pytest.mark.usefixtures("adopted")
def test_explicit_count_is_enforced_and_a_listed_server_without_k3s_joins_harmlessly(lab, run, dns):
    server = lab.join("server", install=False)
    assert f"k3s has not started on {server}" in run.site("-e", "cluster_dns_replicas=3", **SETTINGS).summary
    assert list(dns.placement.values()) == [1, 1, 1]
    spec, pods = dns.spec, dns.pod_names
    with dns.no_lookup_lost():
        lab.install(server)
    assert lab.k3s.last_pass(server)["errors"] == []
    assert (dns.owners, dns.spec, dns.pod_names) == ({"coredns-ha"}, spec, pods)
    assert len(dns.manifest_checksums()) == 1

"""From a k3s that has been lived in to our manifest, and on through restarts, upgrades and new servers."""

import re

import pytest
import yaml
from lab.waiting import wait_for

from integration.dns_state import IMAGE

SHAPE = {"servers": 3, "agents": 2}
pytestmark = pytest.mark.usefixtures("lab")

SETTINGS = {"resources": {"limits": {"memory": "512Mi"}}, "max_surge": "2", "tolerations": [{"key": "gpu"}]}

SIDECAR = {
    "name": "tap",
    "image": "busybox:1.36",
    "command": ["sh", "-c", "trap exit TERM; sleep 86400 & wait"],
    "volumeMounts": [{"name": "socket", "mountPath": "/socket"}],
}


def node_configuration(lab, dns):
    """Every place where a timing of Kubernetes could be set, and the k3s process that would have to restart for it."""
    command = "grep -r '' /etc/rancher /etc/systemd/system; systemctl show --property=MainPID k3s"
    return {
        node: (lab.exec(command, node).stdout, dns.get(f"/api/v1/nodes/{node}/proxy/configz")) for node in lab.nodes
    }


def live_in(lab, dns):
    """What operators do to k3s's CoreDNS: a host, a stub zone, a key, a selector, a limit, a sidecar and a label."""
    office = lab.add_upstream({"db.corp.example": "192.0.2.70"})
    corefile = dns.corefile.replace("ttl 60", "192.0.2.61 app.dev.example\n      ttl 60")
    corefile += f"# The office\ncorp.example:53 {{\n    forward . {office.address}\n}}\n"
    dns.patch("configmap/coredns", {"data": {"Corefile": corefile, "notes.txt": "Ask the network team."}})
    dns.kubectl("label", "nodes", "--all", "site=home")
    dns.kubectl("label", "service/kube-dns", "team=network")
    containers = [{"name": "coredns", "resources": {"limits": {"memory": "400Mi"}}}, SIDECAR]
    pod = {"nodeSelector": {"site": "home"}, "containers": containers, "volumes": [{"name": "socket", "emptyDir": {}}]}
    dns.patch("deployment/coredns", {"spec": {"template": {"spec": pod}}})
    dns.wait_for_rollout()
    dns.wait_for_answer("agent1", "app.dev.example", "192.0.2.61")
    wait_for(lambda: len(dns.all_pods) == 1, "the old pod to go")


def assert_is_still_lived_in(lab, dns):
    for node in lab.nodes:
        assert lab.query(node, "app.dev.example").records == ["192.0.2.61"]
        assert lab.query(node, "db.corp.example").records == ["192.0.2.70"]
    for pod in dns.pods:
        assert [each["name"] for each in pod["spec"]["containers"]] == ["coredns", "tap"]
        assert pod["spec"]["nodeSelector"]["site"] == "home"
    manifest = lab.node("server1").read(f"{lab.k3s.manifests}/coredns-ha.yaml")
    assert all(text in manifest for text in ("notes.txt: Ask the network team.", "team: network", "# The office"))


def test_the_preview_on_stock_fits_a_review(run):
    output = run.site("--check", "--diff", resources={"limits": {"memory": "512Mi"}}).output
    opening = output.partition("--- before")[0].splitlines()[-1]
    assert opening.startswith("The change: replicas 1 → 5; all pods are replaced; ")
    assert "memory limit 170Mi → 512Mi" in opening
    assert len(output.splitlines()) <= 200, output
    assert (output.count("+  replicas: 5"), output.count("+            lameduck 5s")) == (1, 1)
    assert not re.search(r"objectset|clusterdns\.coredns/", output)


def test_stock_keeps_a_count_through_a_restart_but_resets_the_rest(lab, dns):
    dns.patch("deployment/coredns", {"spec": {"replicas": 2, "strategy": {"rollingUpdate": {"maxUnavailable": 0}}}})
    lab.restart("server2")
    assert (dns.spec["replicas"], dns.spec["strategy"]["rollingUpdate"]["maxUnavailable"]) == (2, 1)
    dns.kubectl("scale", "deployment/coredns", "--replicas=1")
    wait_for(lambda: len(dns.pods) == sum(dns.placement.values()) == 1, "one pod")


@pytest.fixture(scope="module")
def pasted(tmp_path_factory):
    """The variables that check mode prints."""
    return tmp_path_factory.mktemp("pasted") / "variables.yml"


def test_check_mode_shows_the_change_and_writes_nothing(lab, run, dns, pasted):
    live_in(lab, dns)
    before = dns.snapshot()
    outcome = run.site("--check", "--diff")
    assert outcome.changed
    for shown in ("+  replicas: 5", "lameduck 5s", "coredns.yaml.skip", "coredns-ha.yaml", "PodDisruptionBudget"):
        assert shown in outcome.output
    assert dns.snapshot() == before
    pasted.write_text(re.search(r"^# What is carried.*?(?=^ok:)", outcome.output, re.DOTALL | re.MULTILINE).group())
    assert yaml.safe_load(pasted.read_text())["cluster_dns_node_selector"] == {"site": "home"}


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
    assert_is_still_lived_in(lab, dns)
    assert dns.container["resources"]["limits"] == {"memory": "400Mi"}
    assert all(word in summary for word in ("app.dev.example", "corp.example", "400Mi", "site home", "[tap]"))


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
    assert "********" not in outcome.summary
    assert outcome.last_task == "Result"
    assert "All is well. Nothing was changed." in outcome.summary


def test_pasting_the_printed_variables_changes_nothing(run, pasted):
    assert not run.site("--extra-vars", f"@{pasted}").changed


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
    assert_is_still_lived_in(lab, dns)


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


@pytest.mark.usefixtures("adopted")
def test_restore_leaves_the_changes_that_k3s_leaves_and_names_the_others(run, dns):
    with dns.no_lookup_lost():
        summary = run.restore(canary=False).summary
    assert re.search(r"does not keep these changes of yours: .*app\.dev\.example", summary)
    assert [each["name"] for each in dns.spec["template"]["spec"]["containers"]] == ["coredns", "tap"]
    assert (dns.owners, [name for name in dns.names("configmaps") if "coredns-ha" in name]) == ({"coredns"}, [])

"""Bad input stops the run before any change, with one message. The unit tests cover each value."""

from base64 import b64encode

import pytest
import yaml

from integration.playbooks import write_play

SHAPE = {"servers": 2, "agents": 0}


@pytest.fixture(autouse=True)
def nothing_changes(lab, dns):
    before = dns.snapshot()
    yield
    assert dns.snapshot() == before


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("cluster_dns_replicas=0", ["cluster_dns_replicas", "from 1"]),
        ("cluster_dns_replcias=3", ["Did you mean cluster_dns_replicas"]),
        ('{"cluster_dns_resources": {"requests": {"memory": "1Gi"}}}', ["above its limit", "170Mi"]),
        ('{"cluster_dns_patches": [{"kind": "Deployment", "spec": {"minReadySecs": 3}}]}', ["minReadySecs"]),
    ],
)
def test_impossible_value(run, option, words):
    message = run.refusal("-e", option)
    assert all(word in message for word in words), message


def test_values_that_differ_between_servers(run, tmp_path):
    (tmp_path / "more.ini").write_text("server2 cluster_dns_replicas=2\n")
    assert "cluster_dns_replicas differs" in run.refusal("-i", str(run.inventory), "-i", str(tmp_path / "more.ini"))


def test_server_left_out_by_limit(run):
    message = run.refusal("--limit", "server1")
    assert "server2 is left out by --limit" in message
    assert "cluster_dns_absent_servers" in message


def test_server_missing_from_the_inventory(run, tmp_path):
    inventory = yaml.safe_load(run.inventory.read_text())
    del inventory["k3s_cluster"]["children"]["server"]["hosts"]["server2"]
    (tmp_path / "partial.yml").write_text(yaml.safe_dump(inventory))
    assert "server2 is a server of this cluster" in run.refusal("-i", str(tmp_path / "partial.yml"))


def test_unreachable_first_server(lab, run):
    lab.node("server1").systemctl("stop", "ssh")
    lab.exec("rm -f $ANSIBLE_SSH_CONTROL_PATH_DIR/*")
    message = run.refusal()
    lab.node("server1").systemctl("start", "ssh")
    assert "server1 is unreachable" in message


def test_servers_of_two_clusters(lab, run):
    """Labs cannot reach each other, so one server is given a kubeconfig that names another authority."""
    path = "/etc/rancher/k3s/k3s.yaml"
    own = lab.node("server2").read(path)
    other = yaml.safe_load(own)
    other["clusters"][0]["cluster"]["certificate-authority-data"] = b64encode(
        lab.upstream.ca_certificate.encode()
    ).decode()
    lab.node("server2").write(path, yaml.safe_dump(other), 0o600)
    message = run.refusal()
    lab.node("server2").write(path, own, 0o600)
    assert "server1 and server2 are servers of different clusters" in message


def test_dns_that_helm_owns(run, dns):
    dns.kubectl("annotate", "deployment/coredns", "meta.helm.sh/release-name=my-dns")
    message = run.refusal()
    dns.kubectl("annotate", "deployment/coredns", "meta.helm.sh/release-name-")
    assert "the Helm release my-dns" in message


def test_serial_play(run, tmp_path):
    play = write_play(tmp_path, hosts="server", serial=1, roles=["clusterdns.coredns.cluster_dns"])
    assert "serial" in run.attempt(play).failure


@pytest.mark.parametrize("role", ["k3s_addon", "k3s_manifest", "kubeadm_patch"])
def test_step_role_used_directly(run, tmp_path, role):
    play = write_play(tmp_path, hosts="server1", roles=[f"clusterdns.coredns.{role}"])
    assert "Use clusterdns.coredns.cluster_dns instead" in run.attempt(play).failure


def test_unreachable_api(lab, run):
    message = run.refusal(api_url=f"https://{lab.node('server1').address}:6444")
    assert "cannot be reached" in message
    assert "cluster_dns_api_url" in message

"""The audit on k3s, and the ways in which operators reach a cluster."""

import base64
import os
import sys
from pathlib import Path

import pytest
import yaml

from integration import accounts, caches
from integration.audits import audit
from integration.playbooks import Playbooks

SHAPE = {"servers": 3, "agents": 0}
pytestmark = pytest.mark.usefixtures("lab")


def files_holding(secret, directory):
    return [path for path in Path(directory).rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


def test_stock_fails_the_audit_which_writes_nothing(lab, run, dns, monkeypatch):
    monkeypatch.setenv("ANSIBLE_SHOW_CUSTOM_STATS", "true")
    before, earlier = dns.snapshot(), len(lab.api_requests())
    found = audit(run)
    assert found.errors == {"not-node-redundant", "rollout-outage"}
    assert {"no-lameduck", "upgrade-resets"} <= found.findings.keys()
    (holder,) = dns.placement
    assert found.report["nodes"][holder]["if_lost"] == "all lookups fail for about 350 s"
    assert found.report["queries"]["sent"] >= 12
    assert '"id": "not-node-redundant"' in found.outcome.output.partition("CUSTOM STATS")[2]
    assert dns.snapshot() == before
    writes = [each for each in lab.api_requests()[earlier:] if each["verb"] not in ("get", "list")]
    assert [each["requestURI"] for each in writes if "dryRun=All" not in each["requestURI"]] == []


def test_run_through_a_jump_host_as_a_sudo_user_leaves_no_secret(lab, run, dns, tmp_path, monkeypatch):
    for variable in ("TMPDIR", "HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    key = yaml.safe_load(lab.node("server1").read("/etc/rancher/k3s/k3s.yaml"))["users"][0]["user"]["client-key-data"]
    secrets = [key[40:100], base64.b64decode(key).decode().splitlines()[1]]
    with lab.behind_jump_host(), dns.no_lookup_lost():
        assert lab.exec(["kubectl", "version", "--request-timeout=2s"]).returncode != 0
        # A dead proxy, inside the lab. The tunnel must not go through it.
        monkeypatch.setenv("HTTPS_PROXY", f"http://{lab.node('server1').address}:3128")
        output = run.site("-vvv").output
        monkeypatch.delenv("HTTPS_PROXY")
    assert (dns.owners, dns.placement) == ({"coredns-ha"}, dict.fromkeys(lab.nodes, 1))
    assert len(dns.manifest_checksums()) == 1
    assert r"\"endpoint\": \"ssh://server1\"" in output
    for secret in secrets:
        assert secret not in output
        assert files_holding(secret, tmp_path) == []
    assert output.count("\nskipping: ") <= 3


@pytest.mark.usefixtures("adopted")
def test_audit_passes_after_the_run(lab, run):
    found = audit(run, fail_on="info")
    assert found.findings == {}
    assert {each["if_lost"] for each in found.report["nodes"].values()} == {"no lookup fails"}


@pytest.mark.usefixtures("adopted")
def test_attached_credential_that_may_only_read_is_used_when_asked_for(lab, run, dns, tmp_path, monkeypatch):
    token = accounts.token_of_shipped_roles(lab, "audit")
    (tmp_path / "ca.crt").write_text(lab.cluster.authority.certificate)
    credential = {"HOST": lab.cluster.api_url, "API_KEY": token, "SSL_CA_CERT": str(tmp_path / "ca.crt")}
    for name, value in credential.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", value)

    assert "or give cluster_dns_kubeconfig" in run.attempt("audit", "-i", "localhost,").failure
    found = audit(run, "-vvv", "-i", "localhost,", use_k8s_auth=True)
    assert found.report["queries"] == {"sent": 5, "failed": 0}
    assert found.findings.keys() == {"node-not-probed", "server-unchecked"}
    assert token[-40:] not in found.outcome.output


def test_missing_library_is_named_with_the_remedy(lab, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/kubernetes.py").write_text("raise ImportError('not installed')\n")
    run = Playbooks(lab, PYTHONPATH=os.pathsep.join([str(tmp_path / "lib"), caches.ENVIRONMENT["PYTHONPATH"]]))
    assert f"{sys.executable} -m pip install 'kubernetes>=" in run.refusal()


@pytest.mark.usefixtures("adopted")
def test_audit_names_a_shared_node_a_broken_replica_and_an_unconfigured_server(lab, run, dns):
    lab.exec(f"rm {lab.k3s.manifests}/coredns.yaml.skip", "server3", check=True)
    dns.drain("server3")
    dns.wait_for_rollout()
    dns.kubectl("uncordon", "server3")
    pod = next(pod for pod in dns.pods if pod["spec"]["nodeName"] == "server2")
    block = ["OUTPUT", "--destination", pod["status"]["podIP"], "--jump", "REJECT"]
    lab.exec(["iptables", "--insert", *block], "server1", check=True)
    found = audit(run, fail_on="never")
    lab.exec(["iptables", "--delete", *block], "server1", check=True)
    assert found.errors == {"replicas-share-node", "replica-failing", "pod-network-failing", "server-unconfigured"}
    assert found.findings["server-unconfigured"]["objects"] == ["Node server3"]
    assert found.findings["replica-failing"]["objects"] == ["Node server1", "Node server2"]
    assert found.report["passed"]

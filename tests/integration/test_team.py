"""A cluster that several people and a pipeline look after: revisions, the shipped roles, a fleet, and Flux."""

import json
import re

import pytest
import yaml
from lab.machine import CHECKOUT

from integration import accounts
from integration.audits import assert_sound, audit, diagnose

SHAPE = {"servers": 1, "agents": 1}
pytestmark = pytest.mark.usefixtures("lab")

WIKI, NAS = ("wiki.corp.example", "192.0.2.41"), ("nas.home", "192.0.2.7")


@pytest.fixture(scope="module")
def variables(lab):
    return {
        "stub_zones": {"corp.example": [lab.add_upstream(dict([WIKI])).address]},
        "static_hosts": dict([NAS]),
        "resources": {"limits": {"memory": "512Mi"}},
    }


def answers(lab):
    return [lab.query("agent1", name).records == [address] for name, address in (WIKI, NAS)]


def test_a_forgotten_variable_stops_the_run_and_a_revision_brings_back_what_was_emptied(lab, run, dns, variables):
    assert "the stub zone corp.example is added" in run.site(**variables).summary.splitlines()[0]
    before = dns.snapshot()
    refusal = run.refusal(forgetful=True)
    assert set(re.findall(r"cluster_dns_(\w+) was", refusal)) == set(variables)
    assert ("512Mi" in refusal, dns.snapshot(), answers(lab)) == (True, before, [True, True])

    with dns.no_lookup_lost():
        first = run.site(**variables | {"stub_zones": ""}).summary.splitlines()[0]
        assert "the stub zone corp.example is removed" in first
        assert answers(lab) == [False, True]
        assert "stored as revision 3" in run.site(revision="previous", forgetful=True).summary
    assert answers(lab) == [True, True]

    output = run.attempt("status").succeeded().output
    assert re.findall(r"^(\d) +\d{4}-\S+Z +\S+@", output, re.MULTILINE) == ["3", "2", "1"]
    pasted = re.search(r"# The variables of revision 3:\n(.*?)\n(Note|ok):", output, re.DOTALL)[1]
    assert yaml.safe_load(pasted) == {f"cluster_dns_{name}": value for name, value in variables.items()}
    key = yaml.safe_load(lab.node("server1").read("/etc/rancher/k3s/k3s.yaml"))["users"][0]["user"]["client-key-data"]
    assert key[40:100] not in dns.kubectl("get", "configmaps", "-ojson")


def test_the_shipped_roles_are_enough_and_a_reader_finds_drift(lab, run, dns, tmp_path):
    reader = {"kubeconfig": accounts.kubeconfig_of_shipped_roles(lab, tmp_path, "audit")}
    assert audit(run, **reader).faults == ["no-failover"]
    dns.kubectl("set", "env", "deployment/coredns", "GOGC=50")
    dns.wait_for_rollout()
    dns.wait_for_old_pods()
    assert audit(run, **reader).faults == ["no-failover", "pending-change"]
    granted = [each for each in lab.api_requests(accounts.USER) if each["responseStatus"]["code"] != 403]
    assert {each["objectRef"]["resource"] for each in granted if each["verb"] not in ("get", "list")} <= {
        "subjectaccessreviews"
    }

    accounts.token_of_shipped_roles(lab, "diagnose")
    assert_sound(diagnose(run, "-i", "localhost,", **reader))
    denied = [each["requestURI"] for each in lab.api_requests(accounts.USER) if each["responseStatus"]["code"] == 403]
    assert [each for each in denied if not re.search("dryRun=All|/proxy/configz", each)] == []


def test_a_fleet_is_changed_in_order_until_one_cluster_fails(lab, run, dns, tmp_path):
    """Its clusters are a stand-in: contexts for one cluster, which only the first of them changes."""
    dns.kubectl("set", "env", "deployment/coredns", "GOGC=50")
    dns.wait_for_rollout()
    away = f"cluster_dns_api_url=https://{lab.node('agent1').address}:1"
    clusters = {"west": "cluster_dns_revision=1", "east": "cluster_dns_revision=1", "north": away, "south": ""}
    inventory = ["-i", str(accounts.as_fleet(lab, tmp_path, clusters))]
    outcome = run.attempt("site", *inventory, fleet=True, forgetful=True, canary=False)
    assert outcome.failure.endswith("Done: west, east. Not begun: south.")
    rows = re.findall(r"^(\w+) +(changed|unchanged|failed|not begun)\b", outcome.output, re.MULTILINE)
    assert rows == [("west", "changed"), ("east", "unchanged"), ("north", "failed"), ("south", "not begun")]

    outcome = run.attempt("audit", *inventory, report_file=str(tmp_path / "fleet.json"))
    reports = json.loads((tmp_path / "fleet.json").read_text())["clusters"]
    assert [(each["cluster"], each["passed"]) for each in reports] == [(name, name != "north") for name in clusters]
    assert (outcome.status, "1 of 4 clusters fail: north." in outcome.output) == (2, True)


@pytest.mark.thorough
def test_under_flux_the_export_takes_dns_to_per_node_mode_and_back_with_no_lookup_lost(keeper, run, dns, tmp_path):
    """Flux is a stand-in: its label, and a kubectl apply of the kustomization."""
    lab = keeper.fresh(flavour="kubeadm", **SHAPE)
    dns.kubectl("label", "deployment/coredns", "configmap/coredns", "kustomize.toolkit.fluxcd.io/name=dns")
    variables = {"static_hosts": dict([NAS]), "mode": "per_node", "render_dir": str(tmp_path / "dns")}
    assert "export.yml writes" in run.refusal(**variables)
    assert "the host nas.home is added" in run.site("--check", "--diff", **variables).summary
    assert "export.yml" in audit(run).text("no-budget")

    def commit(**changes):
        before = dns.spec, dns.corefile, dns.names("configmaps,pdb,daemonsets")
        summary = run.attempt("export", **variables | changes).succeeded().summary
        assert (dns.spec, dns.corefile, dns.names("configmaps,pdb,daemonsets")) == before
        dns.kubectl("apply", "--kustomize", variables["render_dir"])
        dns.wait_for_rollout()
        return summary

    with dns.no_lookup_lost():
        assert "export again" in commit()
        dns.wait_for_rollout("daemonset/coredns")
        commit()
        dns.wait_for_rollout("daemonset/coredns")
        assert (dns.spec["replicas"], answers(lab)[1]) == (0, True)
        assert not run.site("--check", **variables).changed
        assert "export again" in commit(mode="spread")
        assert "no longer has DaemonSet" in commit(mode="spread")
        dns.kubectl("delete", "daemonset/coredns")
    assert not run.site("--check", **variables | {"mode": "spread"}).changed


def test_no_shipped_role_may_change_dns_or_read_a_secret():
    rules = [
        rule
        for path in CHECKOUT.glob("rbac/*")
        for each in yaml.safe_load_all(path.read_text())
        for rule in each.get("rules", [])
    ]
    written = {name for rule in rules if set(rule["verbs"]) - {"get", "list"} for name in rule["resources"]}
    assert written == {"pods", "pods/portforward", "subjectaccessreviews"}
    assert not {"*", "secrets", "nodes/proxy"} & {name for rule in rules for name in rule["resources"]}

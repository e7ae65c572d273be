import json

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._checks.catalogue import LEVELS
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.audit import audit_verdict
from unit.builders import cluster, failure, nodes, probe
from unit.sites import k3s, kubeadm, members

ALL = [each.name for each in nodes()]
WORST = {
    "error": k3s().running("server1"),
    "warning": kubeadm(),
    "info": kubeadm().after().running(*ALL),
    "none": k3s(cluster().taken_over()).running(*ALL),
}


@pytest.mark.parametrize(
    ("fail_on", "failing"),
    [(None, ["error"]), ("warning", ["error", "warning"]), ("info", ["error", "warning", "info"]), ("never", [])],
)
def test_an_audit_fails_at_the_chosen_severity_and_above(fail_on, failing):
    reports = {worst: site.audit(fail_on=fail_on).report for worst, site in WORST.items()}
    assert [worst for worst, report in reports.items() if not report["passed"]] == failing
    assert [worst for worst, report in reports.items() if "fails" in audit_verdict(report)] == failing


def test_the_failure_names_only_the_findings_that_cause_it():
    assert audit_verdict(WORST["error"].audit().report).endswith(": not-node-redundant, rollout-outage.")


def test_the_report_is_plain_data_with_the_worst_first():
    report = WORST["error"].audit({"agent1": probe("agent1", failure("outside"))}).report
    assert json.loads(json.dumps(report)) == report
    assert (report["distribution"], report["queries"]) == ("k3s", {"sent": 50, "failed": 1})
    severities = [each["severity"] for each in report["findings"]]
    assert severities == sorted(severities, key=LEVELS.index)


def test_without_dns_the_table_has_only_that_to_say():
    audit = kubeadm().without(names.DEPLOYMENT).audit()
    assert (list(audit.findings), audit.report["nodes"]) == (["dns-missing"], {})
    assert audit.table == ["Distribution: kubeadm, v1.34.3."]


def test_a_large_cluster_gets_a_short_table_and_a_whole_report():
    large = members(3, 497)
    audit = kubeadm(large).audit({each.name: probe(each.name, failure("service"), locality="") for each in large[100:]})
    assert len(audit.table) < 25
    assert max(map(len, audit.table)) < 250
    assert (len(audit.report["nodes"]), len(audit.findings["service-failing"]["objects"])) == (500, 400)


def test_a_large_cluster_is_probed_from_a_sample_unless_the_nodes_are_named():
    large = kubeadm(members(3, 117))
    assert large.audit().report["queries"]["sent"] == 50 * 10
    assert len(large.audit().findings["node-not-probed"]["objects"]) == 70
    assert large.audit(probe_hosts="all").report["queries"]["sent"] == 120 * 10

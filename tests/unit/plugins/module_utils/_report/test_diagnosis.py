import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.diagnosis import diagnosis_verdict
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import tracing
from unit.builders import NO_SERVICE, failure, probe
from unit.faults import ALL, FAULTS, HEALTHY, counting, policy, resolver, seen_by_agent
from unit.sites import chart, k3s, kubeadm, managed, rke2

TO_DNS = {"ports": [{"protocol": "UDP", "port": 53}]}


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(tracing, "LOAD_SECONDS", 0.01)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_gives_its_own_finding_at_its_hop_and_no_other(name):
    diagnose, hop, _words = FAULTS[name]
    report = diagnose().report
    assert ([each["id"] for each in report["findings"]], report["first_failing_hop"]) == ([name], hop)
    assert not report["passed"]
    assert f" is the {hop}. {report['findings'][0]['message']}" in diagnosis_verdict(report)


@pytest.mark.parametrize(
    "diagnose",
    [
        *(site.diagnose for site in (HEALTHY, k3s().running("server1"), kubeadm(), rke2(), chart(), managed())),
        HEALTHY.having(*policy(egress=[TO_DNS])).diagnose,
        HEALTHY.having(*policy(policyTypes=["Ingress"])).diagnose,
        HEALTHY.having(*policy("kube-system")).diagnose,
        HEALTHY.but(cluster_dns={"agent1": ["10.43.0.10"]}).diagnose,
        lambda: seen_by_agent(unfiltered_bridge="cni0"),
        lambda: seen_by_agent(path={"conntrack": [100, 131072], "proxy_health": 0, **resolver()}),
        lambda: counting(NOERROR=990, SERVFAIL=10).diagnose(),
    ],
)
def test_where_lookups_work_nothing_is_found(diagnose):
    report = diagnose().report
    assert (report["findings"], diagnosis_verdict(report)) == ([], "Nothing was found broken.")


def test_a_failure_without_a_known_cause_is_still_a_finding():
    assert list(seen_by_agent(*NO_SERVICE).findings) == ["service-failing"]


def test_of_two_faults_both_are_found_and_the_earlier_hop_is_named():
    path = {"search": {"lan": {"answers": ["192.0.2.9"]}}}
    found = seen_by_agent(failure("replica", "server2"), path=path)
    assert (list(found.findings), found.report["first_failing_hop"]) == (
        ["search-wildcard", "pod-network-failing"],
        "pod",
    )


def test_a_hop_that_no_query_took_is_not_called_sound():
    denied = {node: {"problem": "It was denied.", "expected_node": node, "from_pod": True} for node in ALL}
    assert diagnosis_verdict(HEALTHY.diagnose(pods=denied).report).endswith("These hops were not tested: pod.")


def test_the_figures_of_each_node_and_replica_are_shown():
    lossy = probe("agent1", first_tries=24, failed_first_tries=1, path={"latency": {"median": 2, "worst": 31}})
    found = counting(NOERROR=99, SERVFAIL=1).diagnose({"agent1": lossy})
    assert "agent1 1 of 24 2 ms 31 ms" in [" ".join(line.split()) for line in found.table]
    replica = found.report["replicas"]["coredns-0"]
    assert (replica["servfail_share"], replica["restarts"], replica["queries_per_second"] > 0) == (0.01, 0, True)


def test_the_audit_finds_a_cause_that_needs_no_pod():
    found = HEALTHY.audit({"agent1": probe("agent1", path=resolver("timed out"))})
    assert (list(found.findings), found.report["passed"], found.written) == (["upstream-failing"], False, [])

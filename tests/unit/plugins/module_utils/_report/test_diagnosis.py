import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.diagnosis import diagnosis_verdict
from unit.builders import NO_SERVICE, OUTSIDE_KEY, cluster, failure, probe, samples
from unit.faults import (
    ALL,
    FAULTS,
    HEALTHY,
    LATE,
    NO_OUTSIDE_NAME,
    RESOLVER,
    answering,
    counting,
    kube_dns,
    policy,
    resolver,
    seen_by_agent,
    with_log,
)
from unit.sites import COREFILE, chart, k3s, kubeadm, managed, rke2

TO_DNS = {"ports": [{"protocol": "UDP", "port": 53}]}
RELAYED = {"cache": {"serve_stale_seconds": 60}}
KUBE_PROXY = Ref("Pod", "kube-proxy-x", "kube-system").new(
    metadata={"ownerReferences": [{"kind": "DaemonSet", "name": "kube-proxy"}]}, spec={"hostNetwork": True}
)
HARMLESS = [
    '[INFO] 10.42.0.7:4711 - 1 "A IN error.failed.example. udp 50 false 512" NXDOMAIN qr,aa,rd 143 0.0001s',
    "[WARNING] No files matching import glob pattern: /etc/coredns/custom/*.server",
    "W0101 10:00:00.000001       1 warnings.go:70] v1 Endpoints is deprecated in v1.33+",
    '[INFO] plugin/kubernetes: Trace[1]: ---"Objects listed" error:<nil> 10001ms',
]


pytestmark = pytest.mark.usefixtures("no_pause")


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
        lambda: k3s(cluster().taken_over(**RELAYED)).running(*ALL).diagnose(**RELAYED),
        HEALTHY.having(*policy(egress=[TO_DNS])).diagnose,
        HEALTHY.having(*policy(policyTypes=["Ingress"])).diagnose,
        HEALTHY.having(*policy("kube-system")).diagnose,
        HEALTHY.but(cluster_dns={"agent1": ["10.43.0.10"]}).diagnose,
        lambda: seen_by_agent(unfiltered_bridge="cni0"),
        lambda: seen_by_agent(path={"conntrack": [100, 131072], "proxy_health": 0, **resolver()}),
        lambda: counting(NOERROR=9000, NXDOMAIN=1000).diagnose(),
        lambda: answering(HEALTHY.having(LATE), late=["10.43.7.7"]).diagnose(),
        lambda: HEALTHY.having(KUBE_PROXY).diagnose(),
        lambda: with_log(*HARMLESS).diagnose(),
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
    found = HEALTHY.diagnose({"agent1": probe("agent1", path={"samples": samples()})}, denied)
    assert diagnosis_verdict(found.report) == "No lookup has failed. These hops were not tested: pod."


@pytest.mark.parametrize("protocol", ["udp", "tcp"])
@pytest.mark.parametrize(("way", "hops"), [("service", ["pod", "Service", "replica"]), (OUTSIDE_KEY, ["upstream"])])
def test_a_hop_needs_enough_lookups_by_each_protocol_to_show_a_loss_of_one_in_ten(way, hops, protocol):
    def untested(count):
        few = [
            each | {"sent": count} if (each["way"], each["protocol"]) == (way, protocol) else each for each in samples()
        ]
        pods = {node: {"path": {"samples": few if node == "agent1" else []}} for node in ALL}
        return [hop for hop, state in HEALTHY.diagnose(pods=pods).report["hops"].items() if state == "not tested"]

    enough = next(count for count in range(100) if 0.9**count <= 0.01)
    assert (untested(enough - 1), untested(enough)) == (hops, [])


@pytest.mark.parametrize(
    "line",
    [
        "E0101 10:00:00.000001       1 reflector.go:138] pkg/mod/k8s.io/client-go/reflector.go:167: it broke",
        "[INFO] plugin/kubernetes: failed to list *v1.Service: Unauthorized",
        "[ERROR] plugin/kubernetes: Failed to watch",
        'time="10:00" level=error msg="no lease"',
        "[WARNING] plugin/health: Local health request failed: context deadline exceeded",
        "panic: runtime error: index out of range",
    ],
)
@pytest.mark.parametrize("seconds_ago", [0, 60])
def test_a_recent_error_in_any_format_is_a_finding(line, seconds_ago):
    found = with_log(line, seconds_ago=seconds_ago).diagnose()
    assert (list(found.findings), found.report["passed"]) == (["unexplained-errors"], False)
    assert line.split()[-1] in found.text("unexplained-errors")


@pytest.mark.parametrize(
    "counter",
    [
        "coredns_panics_total",
        'coredns_new_plugin_lookup_failures_total{zone="."}',
        'coredns_kubernetes_rest_client_requests_total{code="<error>"}',
        'coredns_dns_responses_total{rcode="SERVFAIL"}',
    ],
)
def test_an_error_counter_that_rises_is_a_finding(counter):
    found = counting(others={counter: 1}, NOERROR=100).diagnose()
    assert list(found.findings) == ["unexplained-errors"]
    assert counter.partition("{")[0] in found.text("unexplained-errors")


@pytest.mark.parametrize(("address", "more"), [(RESOLVER, []), ("198.51.100.7:53", ["unexplained-errors"])])
def test_an_error_belongs_only_to_the_finding_that_names_its_resolver(address, more):
    site = with_log(f"[ERROR] plugin/errors: 2 a.example. HINFO: read udp 10.42.0.5:4711->{address}: i/o timeout")
    found = seen_by_agent(
        NO_OUTSIDE_NAME, site=counting(site, {f'coredns_proxy_x{{to="{RESOLVER}"}}': 0}), path=resolver("timed out")
    )
    assert list(found.findings) == ["upstream-failing", *more]


@pytest.mark.parametrize(
    ("lost", "name", "hop", "words"),
    [
        (samples(12, server1=0, agent1=0), "lookups-dropped", "pod", "Few or none of those sent straight"),
        (samples(12, server1=0, agent1=9), "lookups-dropped", "replica", "to the replica on agent1 are lost"),
        (samples(1, server1=0, agent1=0), "first-tries-failing", "Service", "1 of"),
    ],
)
def test_a_loss_is_laid_only_where_it_was_measured(lost, name, hop, words):
    found = seen_by_agent(pods={"failed_first_tries": lost[0]["lost"], "path": {"samples": lost}})
    assert (list(found.findings), found.report["first_failing_hop"]) == ([name], hop)
    assert words in found.text(name)


@pytest.mark.parametrize(
    ("answered", "words"),
    [(["10.0.0.1"], "lacks 10.0.0.2 in db"), (["10.0.0.1", "10.0.0.2", "10.0.0.3"], "still answers 10.0.0.3 for db")],
)
def test_the_audit_compares_the_newest_endpoints_and_creates_nothing(answered, words):
    endpoints = [{"addresses": [f"10.0.0.{n}"], "conditions": {"ready": n < 3}} for n in (1, 2, 3)]
    site = HEALTHY.having(
        Ref("Service", "db", "default").new(spec={"clusterIP": "None"}),
        Ref("EndpointSlice", "db-1", "default").new(
            metadata={"labels": {"kubernetes.io/service-name": "db"}}, addressType="IPv4", endpoints=endpoints
        ),
    )
    found = answering(site, db=answered).audit()
    assert (list(found.findings), found.written) == (["stale-view"], [])
    assert words in found.text("stale-view")
    assert answering(site, db=["10.0.0.2", "10.0.0.1"]).audit().findings == {}


def test_a_service_that_the_corefile_leaves_out_is_no_stale_view():
    narrowed = {"data": {"Corefile": COREFILE.replace("pods insecure", "namespaces shop")}}
    assert "stale-view" not in answering(kubeadm().having(LATE).edited(names.CONFIG_MAP, narrowed)).audit().findings
    assert "stale-view" in answering(kubeadm().having(LATE)).audit().findings


def test_a_dns_that_is_not_coredns_is_judged_by_its_answers():
    sampled = {"agent1": probe("agent1", path={"samples": samples()})}
    found = kube_dns().diagnose(sampled)
    assert (list(found.findings), found.report["passed"], found.report["hops"]["Service"]) == (
        ["not-coredns"],
        True,
        "ok",
    )
    assert "is not CoreDNS" in diagnosis_verdict(found.report)
    assert "service-failing" in kube_dns().diagnose({"agent1": probe("agent1", *NO_SERVICE)}).findings


def test_the_figures_of_each_node_and_replica_are_shown():
    lossy = probe("agent1", first_tries=24, failed_first_tries=1, path={"latency": {"median": 2, "worst": 31}})
    found = counting(NOERROR=99, SERVFAIL=1).diagnose({"agent1": lossy})
    assert "agent1 1 of 24 2 ms 31 ms" in [" ".join(line.split()) for line in found.table]
    replica = found.report["replicas"]["coredns-0"]
    assert (replica["servfail_share"], replica["restarts"], replica["queries_per_second"] > 0) == (0.01, 0, True)


def test_the_audit_finds_a_cause_that_needs_no_pod():
    found = HEALTHY.audit({"agent1": probe("agent1", path=resolver("timed out"))})
    assert (list(found.findings), found.report["passed"], found.written) == (["upstream-failing"], False, [])


def test_one_failed_tcp_query_in_the_log_is_no_resolver_without_tcp():
    site = with_log(f"[ERROR] plugin/errors: 2 a.example. HINFO: read tcp 10.42.0.5:4711->{RESOLVER}: i/o timeout")
    assert list(site.diagnose().findings) == ["unexplained-errors"]


def test_what_could_not_be_read_is_said():
    notes = " ".join(HEALTHY._traced("diagnose", {}, {})[1].notes)
    assert all(
        words in notes
        for words in ("No kubelet could be asked", "logs could not be read", "counters could not", "were not compared")
    )
    readable = answering(with_log("CoreDNS-1.13.1"))
    readable = readable.but(listeners=readable.listeners | counting().listeners, cluster_dns={"server1": []})
    assert readable._traced("diagnose", {}, {})[1].notes == []

"""The alerts, as Prometheus's own promtool evaluates them."""

import os

import pytest
import yaml
from lab import tools
from lab.commands import run
from unit.alert_rules import rule_file, rules

pytestmark = pytest.mark.lab

TOO_FEW = "ClusterDnsTooFewReplicas"
ONE_NODE = "ClusterDnsOnOneNode"
RELOAD = "ClusterDnsReloadFailed"
SERVFAIL = "ClusterDnsServfailRateHigh"
SLOW = "ClusterDnsLatencyHigh"
MEMORY = "ClusterDnsMemoryLow"


def series(metric, values, node, pod=None, job="coredns-ha", **labels):
    labels = {"job": job, "node": node, "pod": pod or f"coredns-{node}", **labels}
    return [{"series": metric + "{" + ",".join(f'{k}="{v}"' for k, v in labels.items()) + "}", "values": values}]


def up(node, values="1x30", **labels):
    return series("up", values, node, **labels)


def failed_reloads(values, **labels):
    return series("coredns_reload_failed_total", values, "a", **labels)


def answers(node, good, failed, rcode="SERVFAIL", **labels):
    """Counts are per minute."""
    return [
        *series("coredns_dns_responses_total", f"0+{good}x30", node, rcode="NOERROR", **labels),
        *series("coredns_dns_responses_total", f"0+{failed}x30", node, rcode=rcode, **labels),
    ]


def durations(node, fast, slow, **labels):
    metric = "coredns_dns_request_duration_seconds"
    buckets = {"0.004": fast, "1.024": fast, "2.048": fast + slow, "+Inf": fast + slow}
    found = series(f"{metric}_count", f"0+{fast + slow}x30", node, **labels)
    for bound, count in buckets.items():
        found += series(f"{metric}_bucket", f"0+{count}x30", node, le=bound, **labels)
    return found


def holding(mebibytes, released=0):
    """Under a limit of 170Mi."""
    values = " ".join(f"{each << 20}x14" for each in mebibytes)
    return series("go_memstats_sys_bytes", values, "a") + series(
        "go_memstats_heap_released_bytes", f"{released << 20}x30", "a"
    )


HEALTHY = up("a") + up("b")
OTHER = {"job": "coredns"}
# Series with one sample a minute, and the alerts that fire at minute 30 if two replicas are wanted. No other may.
CASES = {
    "healthy": (HEALTHY + failed_reloads("0x30") + answers("a", 600, 0) + durations("a", 600, 0), {}),
    "nothing scraped": ([], {TOO_FEW: {}}),
    "every scrape fails": (up("a", "0x30") + up("b", "0x30"), {TOO_FEW: {}}),
    "replica lost": (up("a") + up("b", "1x5 stale"), {TOO_FEW: {}, ONE_NODE: {}}),
    "replica lost a moment ago": (up("a") + up("b", "1x24 0x5"), {}),
    "replicas share a node": (up("a") + up("a", pod="second"), {ONE_NODE: {}}),
    "one pod with two addresses": (up("a", instance="v4") + up("a", instance="v6"), {TOO_FEW: {}, ONE_NODE: {}}),
    "another monitor adds no replica": (up("a") + up("a", **OTHER) + up("b", **OTHER), {TOO_FEW: {}, ONE_NODE: {}}),
    "reload failed long ago": (HEALTHY + failed_reloads("0 1x29"), {RELOAD: {"node": "a", "pod": "coredns-a"}}),
    "pod replaced after a failed reload": (HEALTHY + failed_reloads("0 1x20 stale"), {}),
    "6% SERVFAIL on a quiet node": (HEALTHY + answers("a", 94, 6) + answers("b", 9000, 0), {SERVFAIL: {"node": "a"}}),
    "4% SERVFAIL": (HEALTHY + answers("a", 96, 4), {}),
    "much NXDOMAIN": (HEALTHY + answers("a", 20, 80, rcode="NXDOMAIN"), {}),
    "SERVFAIL with next to no queries": (HEALTHY + answers("a", 2, 2), {}),
    "2% slow on a quiet node": (HEALTHY + durations("a", 98, 2) + durations("b", 9000, 0), {SLOW: {"node": "a"}}),
    "0.5% slow": (HEALTHY + durations("a", 995, 5), {}),
    "slow with next to no queries": (HEALTHY + durations("a", 2, 2), {}),
    "a pod that could not start again": (HEALTHY + holding([90, 90]), {MEMORY: {"node": "a", "pod": "coredns-a"}}),
    "memory that was given back": (HEALTHY + holding([120, 120], released=60), {}),
    "the peak of a start": (HEALTHY + holding([120, 50]), {}),
    "another monitor's troubles": (
        HEALTHY + failed_reloads("1x30", **OTHER) + answers("a", 0, 99, **OTHER) + durations("a", 0, 99, **OTHER),
        {},
    ),
}


@pytest.fixture(scope="module")
def program():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("fetching promtool needs root")
    return tools.unpacked("prometheus") / "usr/bin/promtool"


@pytest.fixture
def promtool(program, tmp_path):
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(rule_file(least_replicas=2)))
    return lambda *arguments: run([program, *arguments], cwd=tmp_path).stdout


@pytest.fixture
def evaluate(promtool, tmp_path):
    def test_rules(**test):
        tests = {"rule_files": ["rules.yml"], "tests": [{"interval": "1m", **test}]}
        (tmp_path / "test.yml").write_text(yaml.safe_dump(tests))
        return promtool("test", "rules", "test.yml")

    return test_rules


def test_rules_are_valid(promtool):
    assert "SUCCESS: 6 rules found" in promtool("check", "rules", "--lint-fatal", "rules.yml")


def test_every_alert_has_a_case_that_fires_it():
    assert {alert for _series, firing in CASES.values() for alert in firing} == rules().keys()


@pytest.mark.parametrize("case", CASES)
def test_alerts_fire_when_they_should(evaluate, case):
    given, firing = CASES[case]
    expected = [
        {"labels": "{" + ",".join(f'{k}="{v}"' for k, v in {"alertname": alert, **labels}.items()) + "}", "value": 1}
        for alert, labels in firing.items()
    ]
    query = 'count by (alertname, node, pod) (ALERTS{alertstate="firing"})'
    check = {"expr": query, "eval_time": "30m", "exp_samples": expected}
    assert "SUCCESS" in evaluate(input_series=given, promql_expr_test=[check])


@pytest.mark.parametrize(
    ("case", "alert", "values"),
    [
        ("nothing scraped", TOO_FEW, {"$value": "0"}),
        ("reload failed long ago", RELOAD, {"$labels.pod": "coredns-a"}),
        ("6% SERVFAIL on a quiet node", SERVFAIL, {"$value | humanizePercentage": "6%", "$labels.node": "a"}),
        ("2% slow on a quiet node", SLOW, {"$labels.node": "a"}),
    ],
)
def test_descriptions_are_filled_in(evaluate, case, alert, values):
    given, firing = CASES[case]
    rule = rules()[alert]
    for field, value in values.items():
        rule["annotations"]["description"] = rule["annotations"]["description"].replace(f"{{{{ {field} }}}}", value)
    expected = {"exp_labels": rule["labels"] | firing[alert], "exp_annotations": rule["annotations"]}
    check = {"alertname": alert, "eval_time": "30m", "exp_alerts": [expected]}
    assert "SUCCESS" in evaluate(input_series=given, alert_rule_test=[check])

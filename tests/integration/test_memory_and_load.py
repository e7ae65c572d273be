"""Memory and CPU limits, which the lab enforces, under a large cluster's endpoints and under a flood."""

import re
import time

import pytest
from lab import crowd, dnsperf

from integration.audits import assert_sound, audit, diagnose, diagnosis, sole_fault
from integration.planting import rule_at_upstream

SHAPE = {"servers": 1, "agents": 1}
pytestmark = pytest.mark.usefixtures("adopted")

SERVICE = "10.43.0.10"
KNOWN = ["kubernetes.default.svc.cluster.local", "example.com"]
MISSING = [f"db{number}.default.svc.cluster.local" for number in range(5000)]


def restarts(dns):
    return sum(each["restartCount"] for pod in dns.pods for each in pod["status"]["containerStatuses"])


def test_a_busy_cluster_gives_no_finding(lab, run):
    with dnsperf.running(lab.node("agent1"), SERVICE, KNOWN, 300, rate=500):
        result = diagnose(run)
    assert_sound(result)
    assert result.findings == {}
    assert max(each["queries_per_second"] for each in result.report["replicas"].values()) > 300


@pytest.mark.parametrize("access", ["inventory", pytest.param("kubeconfig", marks=pytest.mark.thorough)])
def test_a_flood_of_names_that_do_not_exist_is_named_with_who_asks(lab, run, access):
    with dnsperf.running(lab.node("agent1"), SERVICE, MISSING, 300, rate=500):
        text = sole_fault(diagnosis(lab, run, access), "replica-flooded", "replica")
    asker = "Pod lab-clients/client-agent1 on agent1" if access == "inventory" else "they come from agent1"
    assert re.search(f"(99|100)% are NXDOMAIN.*{asker}.*ndots", text)


def test_a_flood_while_the_resolver_is_down_kills_no_pod(lab, dns):
    names = (f"name{number}.example" for number in range(30_000))
    with (
        rule_at_upstream(lab, "--protocol udp --jump DROP"),
        dnsperf.running(lab.node("agent1"), SERVICE, names, 10, rate=3000, in_flight=30_000) as load,
    ):
        time.sleep(8)
    assert (restarts(dns), load.sent > 15_000) == (0, True)


@pytest.mark.thorough
def test_a_replica_at_its_cpu_limit_is_named_and_the_remedy_frees_it(lab, run, dns):
    run.site(canary=False, resources={"requests": {"cpu": "20m"}, "limits": {"cpu": "50m"}})
    with dnsperf.running(lab.node("agent1"), SERVICE, KNOWN, 300, rate=3000, in_flight=20):
        assert "of its CPU limit of 50m" in sole_fault(diagnose(run), "replica-throttled", "replica")
    run.site(canary=False, resources={"limits": {"cpu": None}})
    dns.wait_for_old_pods()
    with dnsperf.running(lab.node("agent1"), SERVICE, KNOWN, 300, rate=3000, in_flight=20):
        assert_sound(diagnose(run))
    run.site(canary=False)


def test_a_limit_that_no_pod_fits_is_refused(run, dns):
    before = dns.snapshot()
    assert "48Mi in your variables is too low" in run.refusal(resources={"limits": {"memory": "48Mi"}})
    assert dns.snapshot() == before


def test_the_limit_grows_with_the_cluster_before_a_pod_is_killed_and_then_stays(lab, run, dns):
    crowd.grow_to(lab.cluster, 1250, 100)
    result = audit(run)
    assert "With 1,252 Services and 125,003 endpoints" in result.text("memory-too-low")
    assert result.report["nodes"]["agent1"]["if_drained"] == "its new pod may be killed for lack of memory"

    with dns.no_lookup_lost():
        assert "The memory limit goes up to 512Mi" in run.site().summary
    assert (dns.container["resources"]["limits"], restarts(dns)) == ({"memory": "512Mi"}, 0)
    page = dns.kubectl("get", "--raw", f"/api/v1/namespaces/kube-system/pods/{min(dns.pod_names)}:9153/proxy/metrics")
    # Only a newer Go has this setting.
    assert {float(each) for each in re.findall(r"^go_gc_gomemlimit_bytes (\S+)", page, re.MULTILINE)} <= {512 << 20}
    assert not audit(run).errors

    crowd.remove(lab.cluster)
    assert not run.site().changed

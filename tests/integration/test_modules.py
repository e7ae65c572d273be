"""The public modules, used alone on a cluster that the role has never touched."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab.waiting import wait_for

from integration.dns_state import DEPLOYMENT, IMAGE

SHAPE = {"servers": 1, "agents": 1}
pytestmark = pytest.mark.usefixtures("lab")

APART = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"k8s-app": "kube-dns"}}}
        ]
    }
}


def enforce(run, *options, **arguments):
    return run.module("coredns_deployment", *options, **arguments)[0]


def get_stuck(dns, new_affinity):
    """Two nodes, two pods that repel each other, and no pod that may stop first."""
    pod = {"spec": {"affinity": APART, "topologySpreadConstraints": None}}
    strategy = {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 1}}
    dns.patch("deployment/coredns", {"spec": {"replicas": 2, "strategy": strategy, "template": pod}})
    dns.wait_for_rollout()
    pod = {"metadata": {"annotations": {"round": str(time.time())}}, "spec": {"affinity": new_affinity}}
    dns.patch("deployment/coredns", {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 0}}, "template": pod}})
    wait_for(lambda: any("Unschedulable" in str(pod["status"]) for pod in dns.pods), "a stuck pod")


def test_info_reads_stock(run, dns):
    info = run.module("coredns_info")[0]
    assert (info["changed"], info["addon"], info["replicas"], info["rollout_complete"]) == (False, "coredns", 1, True)
    assert (info["image"], info["corefile"]) == (dns.container["image"], dns.corefile)
    assert info["service"]["uid"] == dns.service_uid
    assert {pod["name"] for pod in info["pods"]} == dns.pod_names


def test_probe_checks_the_answer(run):
    result = run.module("dns_probe", host="agent1", servers=["10.43.0.10"], expect=["10.43.0.1"], count=3)[0]
    assert (result["sent"], result["lost"], result["failed"]) == (6, 0, False)
    result = run.module("dns_probe", host="agent1", servers=["10.43.0.10"], expect=["10.43.0.2"])[0]
    assert (result["lost"], result["failed"]) == (2, True)
    assert "answered 10.43.0.1 instead of 10.43.0.2" in result["msg"]


def test_check_mode_shows_a_diff_and_writes_nothing(run, dns):
    before = dns.spec
    result, outcome = run.module("coredns_deployment", "--check", "--diff", replicas="4")
    assert result["changed"]
    assert '+    "replicas": 4' in outcome.output
    assert dns.spec == before


def test_only_count_and_strategy_change_even_against_another_writer(lab, run, dns):
    before = dns.spec
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(enforce, run, replicas=4, max_unavailable="25%", max_surge=2)
        for round_ in range(600):
            lab.cluster.api.patch(DEPLOYMENT, {"metadata": {"labels": {"round": str(round_)}}})
            time.sleep(0.1)
            if running.done():
                break
    assert (running.result()["changed"], running.result()["ready_replicas"]) == (True, 4)
    strategy = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%", "maxSurge": 2}}
    assert dns.spec == {**before, "replicas": 4, "strategy": strategy}
    again = enforce(run, min_replicas=2, max_unavailable="25%")
    assert (again["changed"], again["replicas"]) == (False, 4)


def test_time_out_names_the_pod_and_the_reason_while_old_pods_serve(lab, run, dns):
    enforce(run, replicas=2, max_unavailable=0, max_surge=1)
    image = dns.container["image"]
    dns.patch("deployment/coredns", {"spec": {"template": {"spec": {"topologySpreadConstraints": None}}}})
    dns.wait_for_rollout()
    with dns.no_lookup_lost():
        dns.kubectl("set", "image", "deployment/coredns", f"coredns={IMAGE}:0.0.0-missing")
        started = time.monotonic()
        result = enforce(run, wait_timeout=10)
        assert time.monotonic() - started < 10 + 30
    (waiting,) = (pod["metadata"]["name"] for pod in dns.pods if pod["status"]["phase"] == "Pending")
    assert result["failed"]
    assert waiting in result["msg"]
    assert "ImagePull" in result["msg"]
    dns.kubectl("set", "image", "deployment/coredns", f"coredns={image}")


def test_stuck_rollout_is_freed_and_the_strategy_behind_it_refused(run, dns):
    get_stuck(dns, APART)
    refused = enforce(run, max_unavailable=0)
    assert refused["failed"]
    assert "could never finish: required anti-affinity" in refused["msg"]
    freed = enforce(run)
    assert (freed["changed"], freed["max_unavailable"], freed["ready_replicas"]) == (True, 1, 2)
    assert len(dns.pods) == 2


def test_old_pods_rule_is_passed_once(run, dns):
    get_stuck(dns, None)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(enforce, run, max_unavailable=0)
        while not running.done():
            assert dns.placement, "no pod was ready"
            time.sleep(0.3)
    assert (running.result()["changed"], running.result()["ready_replicas"]) == (True, 2)
    assert dns.spec["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert not any("affinity" in pod["spec"] for pod in dns.pods)

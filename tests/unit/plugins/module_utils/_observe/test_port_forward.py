import re
import time

import dns.message
import dns.rcode
import dns.rrset
import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._checks import verdict
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.client import cluster_question, look_up
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.port_forward import (
    MOST_ASKED_FOR_NAMES,
    MOST_REPLICAS,
    connected,
    probe_through_api,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.probing import THROUGH_API
from unit.fake_api import FakeApi

API_ADDRESS = "10.96.0.1"


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _seconds: None)


def replica(address=API_ADDRESS, outside=dns.rcode.NXDOMAIN):
    def answer(sent):
        message = dns.message.make_response(dns.message.from_wire(sent[2:]))
        name = message.question[0].name.to_text()
        if name == "kubernetes.default.svc.corp.example.":
            message.answer.append(dns.rrset.from_text(name, 5, "IN", "A", address))
        else:
            message.set_rcode(outside)
        return message.to_wire(prepend_length=True)

    return answer


def silent(_sent):
    return b""


def probe(*listeners, outside_name="auto"):
    """None stands for a pod to which the API forwards nothing."""
    api = FakeApi()
    api.listeners = {(f"pod{index}", 1053): each for index, each in enumerate(listeners) if each}
    replicas = [
        {
            "pod": ["Pod", f"pod{index}", "kube-system"],
            "node": f"node{index}",
            "address": f"10.244.0.{index}",
            "port": 1053,
        }
        for index in range(len(listeners))
    ]
    outside = {"name": "*.invalid", "rcodes": ["NXDOMAIN"], "kind": "outside"}
    questions = [outside] * (outside_name != "none")
    request = {"replicas": replicas, "domain": "corp.example", "api_address": API_ADDRESS, "questions": questions}
    return probe_through_api(api, request), api.tunnels


def failed(result):
    return [(each.kind, each.replica_node) for each in verdict.failures({"api": result})]


@pytest.mark.parametrize(("outside_name", "queries"), [("auto", 4), ("none", 2)])
def test_healthy_replicas_pass(outside_name, queries):
    result, _tunnels = probe(replica(), replica(), outside_name=outside_name)
    assert (result["node"], result["queries"], result["failures"]) == (THROUGH_API, queries, [])


@pytest.mark.parametrize("broken", [silent, replica("192.0.2.9")], ids=["silent", "wrong answer"])
def test_one_failing_replica_is_named_and_is_no_outage(broken):
    assert failed(probe(replica(), replica(), broken)[0]) == [("replica", "node2")]


@pytest.mark.parametrize(
    ("mishaps", "error"),
    [
        ([None], ""),
        ([BrokenPipeError("Broken pipe"), None], ""),
        ([None] * 3, "the reply is cut short"),
        ([TimeoutError("timed out")], "timed out"),
    ],
)
def test_a_connection_that_was_closed_behind_a_slow_api_is_no_lost_lookup(mishaps, error):
    api, left = FakeApi(), list(mishaps)

    def listener(sent):
        if not left:
            return replica()(sent)
        if mishap := left.pop(0):
            raise mishap
        return b""

    api.listeners["pod", 53] = listener
    with connected(api, Ref("Pod", "pod", "kube-system"), 53) as send:
        assert look_up(send, cluster_question("corp.example", API_ADDRESS), 1)["error"] == error


def test_a_dead_upstream_is_not_laid_to_the_replica():
    assert failed(probe(replica(outside=dns.rcode.SERVFAIL))[0]) == [("outside", "")]


@pytest.mark.parametrize(("listeners", "cause"), [([], "no DNS pod is ready"), ([silent], "cut short")])
def test_without_a_replica_that_answers_dns_is_down(listeners, cause):
    assert cause in verdict.outage({"api": probe(*listeners)[0]})


def test_a_forbidden_port_forward_is_no_verdict_on_dns_and_is_soon_given_up():
    result, tunnels = probe(*[None] * 100)
    assert list(result) == ["problem"]
    assert re.fullmatch(r"cannot be used \(The API could not forward a port of Pod \S+: Forbidden\)", result["problem"])
    assert len(tunnels) == MOST_REPLICAS


def test_a_pod_that_the_api_cannot_reach_does_not_stop_the_others_queries():
    result, _tunnels = probe(None, replica(), outside_name="none")
    assert (result["queries"], result["failures"]) == (1, [])


def test_the_queries_are_bounded():
    assert len(probe(*[replica()] * 100)[1]) == MOST_REPLICAS + MOST_ASKED_FOR_NAMES

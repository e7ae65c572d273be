"""A change meets nodes that do not follow it, and faults that only a pod can see."""

import re
import time

import pytest
from lab.waiting import wait_for

from integration.playbooks import finish, resume

SHAPE = {"servers": 1, "agents": 2}
pytestmark = pytest.mark.usefixtures("lab")
# The canary is asked through the API, and so from its own loopback address.
NOT_FOR_PODS = {"corefile_lines": "acl {\n    allow net 127.0.0.0/8\n    block\n}"}
NAMES_THE_NODE = re.compile(r"Pods on agent1 .*kube-proxy")


def test_a_stopped_proxy_stops_the_first_run_before_any_change(lab, run, dns):
    before, pods = dns.snapshot(), dns.pod_names
    with lab.kube_proxy_stopped("agent1"), dns.no_lookup_lost():
        message = run.refusal(timeout_seconds=20)
    assert NAMES_THE_NODE.search(message), message
    assert (dns.snapshot(), dns.pod_names, dns.leftovers) == (before, pods, set())


@pytest.mark.thorough
def test_a_run_straight_after_the_api_was_away_loses_nothing(lab, run, dns):
    with lab.api_away():
        time.sleep(60)
    # Kubelets that lag would hold up the new pods, and so hide that the proxies do.
    lab.reconnect_nodes(proxies=False)
    with dns.no_lookup_lost():
        run.site()
    lab.reconnect_nodes()


@pytest.mark.usefixtures("adopted")
@pytest.mark.parametrize("mode", [pytest.param("per_node", marks=pytest.mark.thorough), "spread"])
def test_a_node_whose_proxy_stops_during_the_run_keeps_its_pod_through_the_undo(lab, run, dns, mode):
    run.site(mode=mode)
    (needed,) = (pod["metadata"]["name"] for pod in dns.pods if pod["spec"]["nodeName"] == "agent1")
    variables = {"mode": mode, "cache": {"seconds": 41}, "timeout_seconds": 20}
    with dns.no_lookup_lost():
        with run.paused_before(["Apply the change"], **variables) as process, lab.kube_proxy_stopped("agent1"):
            message = finish(process).failure
            assert NAMES_THE_NODE.search(message), message
            assert (needed in dns.pod_names, dns.leftovers <= {needed}, "cache 41" in dns.corefile) == (
                True,
                True,
                False,
            )
            time.sleep(3)
        summary = run.site(**variables).summary
    assert re.search(r"^0 of [\d,]{3,} lookups were lost during the change\.", summary, re.MULTILINE), summary
    assert (dns.placement, dns.leftovers) == (dict.fromkeys(lab.nodes, 1), set())


@pytest.mark.usefixtures("adopted")
def test_a_canary_that_answers_no_pod_harms_nobody(lab, run, dns):
    before, pods = dns.snapshot(), dns.pod_names
    with dns.no_lookup_lost():
        message = run.refusal(**NOT_FOR_PODS)
    assert re.search("canary.*a pod on .*REFUSED", message), message
    assert (dns.snapshot(), dns.pod_names, dns.leftovers) == (before, pods, set())


@pytest.mark.usefixtures("adopted")
def test_without_a_canary_a_bad_pod_harms_one_node_for_seconds(lab, run, dns):
    with lab.probe() as probe:
        message = run.refusal(canary=False, **NOT_FOR_PODS)
    harmed = [node for node, each in probe.result.nodes.items() if each.lost]
    assert (len(harmed) <= 1, probe.result.seconds_affected < 10) == (True, True), probe.result.nodes
    assert re.search(r"change was not made: .*pods on \w+ lost \d+ lookup", message), message
    assert (dns.placement, dns.leftovers) == (dict.fromkeys(lab.nodes, 1), set())


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_lost_lookups_halt_the_rollout(lab, run, dns):
    old = dns.pod_names
    with run.paused_before(["Apply the change"], cache={"seconds": 42}) as process:
        resume(process)
        wait_for(lambda: dns.pod_names - old, "the first new pod", interval=0.1)
        # Replies from a replica on the same node no longer reach its pods.
        with lab.bridge_unfiltered("agent2"):
            wait_for(lambda: "cache 42" not in dns.corefile, "the undo", 60, 0.2)
        message = finish(process).failure
    assert re.search(r"halted, since pods on agent2 lost \d+ lookup", message), message
    assert (dns.placement, dns.leftovers) == (dict.fromkeys(lab.nodes, 1), set())

"""No pod stops while a node depends on it, one node comes first, and a watch runs throughout."""

import itertools
import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError, Interrupted
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import labels_of, name_of
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from unit.builders import cluster, lost, nodes
from unit.simulation import DEAD_UPSTREAM
from unit.sites import k3s, kubeadm, members

SITES = {"k3s": k3s(cluster(nodes(2, 1))), "kubeadm": kubeadm(members(2, 1))}
K3S, KUBEADM = SITES.values()
NAMES_THE_NODE = "Pods on agent1 .*kube-proxy"
ROOMY = {"resources": {"limits": {"memory": "512Mi"}}}


def closing_words(dns, **variables):
    try:
        return dns.run(**variables).closing_words()
    except DnsError as error:
        return f"FAILED: {error}"


def at_second(dns, second, action):
    """Once, so many seconds from now."""
    due = [dns.clock.elapsed + second]
    dns.clock.every(1, lambda: due and dns.clock.elapsed >= due[0] and (due.clear(), action()))


def is_roomy(pod):
    return pod["spec"]["containers"][0]["resources"]["limits"]["memory"] == "512Mi"


@pytest.mark.parametrize("site", SITES)
def test_a_proxy_that_has_stopped_stops_the_run_before_any_change(live, site):
    dns = live(SITES[site])
    before, pods = dns.snapshot(), dns.pods
    dns.proxies.stop("agent1")
    assert re.match(f"FAILED: {NAMES_THE_NODE}", closing_words(dns))
    assert (dns.snapshot(), dns.pods) == (before, pods)


def test_a_proxy_that_lags_for_two_minutes_is_waited_for(live):
    dns = live(K3S)
    dns.proxies.stop("agent1", seconds=120)
    assert re.search(r"^0 of \d+ lookups were lost during the change\.$", closing_words(dns), re.MULTILINE)
    assert (dns.cut_off, dns.leftovers) == ([], [])


def test_a_node_whose_pods_have_no_dns_anyway_holds_up_nothing(live):
    dns = live(K3S)
    dns.proxies.stop("agent1")
    dns.has_no_dns = lambda node: node == "agent1"
    assert not dns.run().problems


def test_nor_does_one_that_is_not_ready(live):
    dns = live(K3S)
    dns.proxies.stop("agent1")
    not_ready = K3S.but(nodes=[*K3S.nodes[:2], lost(K3S.nodes[2])]).api().find("Node")
    at_second(dns, 20, lambda: list(map(dns.replace, not_ready)))
    started = dns.clock.elapsed
    assert (dns.run().problems, dns.clock.elapsed - started < 100) == ([], True)


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(
    site=st.sampled_from(list(SITES)),
    first=st.sampled_from([None, {}, {"mode": "per_node"}, {"replicas": 1}, {"replicas": 5}]),
    second=st.sampled_from(
        [{}, {"mode": "per_node"}, {"replicas": 2}, {"upstreams": [DEAD_UPSTREAM], "canary": False}]
    ),
    moment=st.integers(0, 45),
    lag=st.sampled_from([10, 100, 1000]),
    is_local=st.booleans(),
)
def test_whenever_a_proxy_stops_no_pod_that_it_asks_does(live, site, first, second, moment, lag, is_local):
    dns = live(SITES[site])
    assert first is None or not dns.run(**first).problems
    dns.settle()
    dns.proxies.routes_locally = lambda _node: is_local
    at_second(dns, moment, lambda: dns.proxies.stop("agent1", lag))
    words = closing_words(dns, **ROOMY, **second)
    assert (dns.cut_off, dns.fewest_serving > 0, "Undoing it failed" in words) == ([], True, False), words
    if "upstreams" not in second:
        assert not words.startswith("FAILED") or (lag == 1000 and re.search(NAMES_THE_NODE, words)), words
        dns.clock.sleep(50)
        dns.proxies.start("agent1")
        assert not dns.run(**ROOMY, **second).problems
        assert (dns.cut_off, dns.leftovers, all(map(is_roomy, dns.pods))) == ([], [], True)


def test_an_undo_names_the_pods_that_stay_and_removes_the_others(live):
    dns = live(K3S)
    dns.run()
    play = dns.start(**ROOMY).through("mask")
    (needed,) = (name_of(pod) for pod in dns.serving if pod["spec"]["nodeName"] == "agent1")
    dns.proxies.stop("agent1")
    assert re.search(f"{NAMES_THE_NODE}.*stay for them: {needed}. .*last good state is back", play.to_the_end().failure)
    assert ([ref.name for ref in dns.leftovers], len(dns.serving)) == ([needed], 4)


def test_without_probe_pods_an_old_pod_stays_for_as_long_as_it_is_asked(live):
    dns = live(K3S)
    dns.denial = lambda pod: "no bare pods" * (labels_of(pod).get(names.TEMPORARY_LABEL) == names.PROBE)
    dns.proxies.stop("agent1")
    dns.clock.every(1, lambda: dns.proxies.deliver("agent1", 53, "A"))
    words = closing_words(dns)
    assert ("still asked" in words, "kube-proxy" in words, dns.cut_off) == (True, True, []), words


def test_a_pod_that_is_asked_at_its_own_address_does_not_stay_for_ever(live):
    dns = live(K3S)
    old = name_of(dns.serving[0])
    dns.clock.every(1, lambda: dns.proxies.queries.update([(old, "A")]))
    assert (dns.run().problems, dns.leftovers) == ([], [])


@pytest.mark.parametrize("canary", [True, False])
@pytest.mark.parametrize("mode", ["spread", "per_node"])
def test_a_fault_that_shows_only_in_the_service_harms_one_node_and_changes_nothing(live, mode, canary):
    dns = live(K3S)
    dns.run(mode=mode)
    before, pods, turns = dns.snapshot(), dns.pods, itertools.count()
    dns.is_faulty = is_roomy
    # Both tries of a lookup may well go to the same pod.
    dns.proxies.turns = (turn // 3 for turn in turns)
    words = closing_words(dns, mode=mode, canary=canary, **ROOMY)
    assert re.search(r"change was not made: .*pods on \w+ lost \d lookup", words), words
    assert (dns.snapshot(), dns.pods, dns.cut_off) == (before, pods, [])


def test_a_node_that_was_losing_lookups_before_does_not_halt_the_run_that_may_mend_it(live):
    dns = live(KUBEADM)
    dns.has_no_dns = lambda node: node == "agent1"
    assert re.search(r"^Warning: [1-9]\d* of \d+ lookups were lost during", closing_words(dns), re.MULTILINE)


def test_in_an_undo_the_failed_pods_leave_the_service_before_their_successors_are_ready(live):
    dns = live(KUBEADM)
    dns.run()
    dns.is_faulty = lambda pod: is_roomy(pod) and "canary" not in name_of(pod)
    dns.proxies.turns = (turn // 3 for turn in itertools.count())
    harmed = []
    dns.clock.every(1, lambda: harmed.extend([dns.clock.elapsed] * any(map(dns.is_faulty, dns.serving))))
    words = closing_words(dns, **ROOMY)
    assert ("halted" in words, words.endswith("DNS answers."), len(harmed) <= 4) == (True, True, True), (words, harmed)


@pytest.mark.parametrize("mode", ["spread", "per_node"])
@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize("variables", [ROOMY, {"upstreams": [DEAD_UPSTREAM], "canary": False}], ids=["kept", "undone"])
def test_a_run_that_is_killed_while_it_holds_the_rollout_back_leaves_no_trace_of_that(live, site, mode, variables):
    def after(is_killed):
        dns = live(SITES[site])
        dns.run(mode=mode)
        create = dns.create

        def killing(obj, dry_run=False):
            written = create(obj, dry_run)
            if names.PACED_ANNOTATION in obj["metadata"].get("annotations", {}):
                del dns.create
                raise Interrupted("killed")
            return written

        if is_killed:
            dns.create = killing
            assert "killed" in closing_words(dns, mode=mode, **ROOMY | variables)
            dns.settle()
        closing_words(dns, mode=mode, **ROOMY | variables)
        assert (dns.cut_off, dns.leftovers, len(dns.serving)) == ([], [], 3)
        workloads = [dns.snapshot().get(ref, {}).get("spec", {}) for ref in (names.DEPLOYMENT, names.DAEMON_SET)]
        return [each | {"template": None} for each in workloads]

    assert after(is_killed=True) == after(is_killed=False)


def test_ten_times_the_nodes_cost_much_less_than_ten_times_the_waiting_and_the_requests(live):
    def cost(agents):
        dns, requests = live(k3s(cluster(nodes(3, agents)))), itertools.count()

        def counted(call):
            return lambda *arguments, **options: (next(requests), call(*arguments, **options))[1]

        for verb in "get", "find", "create", "patch_status", "delete", "log", "tunnel":
            setattr(dns, verb, counted(getattr(dns, verb)))
        started = dns.clock.elapsed
        assert not dns.run().problems
        return dns.clock.elapsed - started, next(requests)

    (few_seconds, few_requests), (seconds, requests) = cost(2), cost(47)
    print(f"{few_seconds:.0f} s and {few_requests} requests on 5 nodes, {seconds:.0f} s and {requests} on 50")
    assert (seconds < 3 * few_seconds, requests < 4 * few_requests) == (True, True)

import contextlib

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._checks import node_faults, verdict
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.client import NEW, ONLY_COMPARED
from unit.builders import NO_SERVICE, failure, probe


def probes(**failures):
    return {name: probe(name, *failures.get(name, [])) for name in ("a", "b", "c")}


def blamed(before, after):
    return [(each.node, each.kind) for each in verdict.regressions(before, after)]


@pytest.mark.parametrize(
    "fault", [failure("service"), failure("outside"), failure("node_name"), failure("replica", "b")]
)
def test_only_a_new_fault_is_laid_to_the_change(fault):
    assert blamed(probes(), probes(a=[fault])) == [("a", fault["kind"])]
    assert blamed(probes(a=[fault]), probes(a=[fault])) == []


def test_a_dead_upstream_does_not_excuse_a_broken_service():
    assert blamed(probes(a=[failure("outside")]), probes(a=[failure("outside"), failure("service")])) == [
        ("a", "service")
    ]


def test_a_new_replica_on_a_node_that_was_broken_before_is_excused():
    before = probes(c=[failure("service")])
    assert blamed(before, probes(a=[failure("replica", "c")], c=[failure("service"), failure("replica", "a")])) == []


def test_one_broken_node_does_not_excuse_the_replicas_that_it_could_not_reach():
    broken = [failure("service"), failure("replica", "a"), failure("replica", "b")]
    assert blamed(probes(c=broken), probes(b=[failure("replica", "a")], c=broken)) == [("b", "replica")]


def test_a_node_that_dies_during_the_run_is_excused():
    after = probes(a=[failure("replica", "c")]) | {"c": {"problem": "is unreachable", "expected_node": "c"}}
    assert blamed(probes(), after) == []


def test_it_is_an_outage_only_if_no_node_gets_an_answer():
    down = NO_SERVICE
    assert verdict.outage(probes(a=down, b=down)) == verdict.outage({}) == ""
    assert "from a, b, c to the DNS Service fail" in verdict.outage(probes(a=down, b=down, c=down))


def test_a_node_with_only_a_loopback_resolver_gets_no_replica_unless_upstreams_are_set():
    found = probes() | {"c": probe("c", loopback=True)}
    with pytest.raises(DnsError, match=r"resolv\.conf of c names a loopback"):
        node_faults.refuse_loopback(dict.fromkeys("abc", ()), ["a"], found)
    node_faults.refuse_loopback({}, ["a"], found)


@pytest.mark.parametrize("other", [{"protocol": "tcp"}, {"family": "IPv6"}, {"key": "another name"}])
def test_a_fault_excuses_only_its_like(other):
    earlier, later = failure("name"), failure("name", **other)
    assert blamed(probes(a=[earlier]), probes(a=[earlier, later])) == [("a", "name")]


@pytest.mark.parametrize("way", [{"protocol": "tcp"}, {"family": "IPv6"}])
def test_a_way_that_failed_everywhere_before_is_no_outage_and_excuses_no_other(way):
    def everywhere(*failures):
        return {name: probe(name, *failures, protocols=["udp"]) for name in "ab"}

    before = everywhere(failure("service", **way))
    assert (verdict.outage(before), blamed(before, before)) == ("", [])
    assert blamed(before, everywhere(failure("service", **way), failure("name"))) == [("a", "name"), ("b", "name")]


def pod_on(node, *failures):
    return {f"pod {node}": probe(node, *failures, from_pod=True)}


def test_a_node_that_answers_does_not_speak_for_its_pods_nor_they_for_it():
    (harm,) = verdict.describe(verdict.regressions(probes() | pod_on("a"), probes() | pod_on("a", *NO_SERVICE)))
    assert harm.startswith("Queries from pods on a to the DNS Service fail")
    before = probes() | pod_on("a", *NO_SERVICE)
    assert blamed(before, before | probes(a=[failure("service")])) == [("a", "service")]


def test_a_name_need_not_have_records_but_must_keep_them():
    lacking = probes(a=[failure("name", rule=ONLY_COMPARED)])
    assert (verdict.failures(lacking), blamed(lacking, lacking)) == ([], [])
    assert blamed(probes(), lacking) == [("a", "name")]


def test_a_new_name_must_reach_the_pods():
    assert len(verdict.regressions(pod_on("a"), pod_on("a", failure("name", rule=NEW)))) == 1


def test_many_failing_names_make_a_short_message():
    many = verdict.failures(probes(a=[failure("name", about=f"zone {number}") for number in range(50)]))
    assert verdict.describe(many)[-1] == f"{50 - verdict.MOST_DESCRIBED} more checks fail."


def test_the_node_with_another_resolver_is_named_with_it():
    found = probes() | {"c": probe("c", resolvers=[["127.0.0.53"], ["198.51.100.1"]])}
    odd, problem = node_faults.differing_resolvers("abc", found)
    assert odd == ["c"]
    assert "192.0.2.53 on a, b; 198.51.100.1 on c" in problem.cause
    assert node_faults.differing_resolvers("ab", found) == ([], None)


@pytest.mark.parametrize(
    ("places", "serving", "pods", "refused"),
    [
        ("abc", "a", pod_on("c"), True),
        ("abc", "a", {}, True),
        ("ab", "a", pod_on("c"), False),
        ("abc", "a", pod_on("c", *NO_SERVICE), False),
        ("abc", "b", pod_on("b") | pod_on("c"), False),
        ("abc", "b", pod_on("b", *NO_SERVICE) | pod_on("c"), True),
    ],
    ids=["at risk", "check mode", "gets none", "nothing to lose", "shown harmless", "shown harmful"],
)
def test_no_replica_goes_where_an_unfiltered_bridge_would_cut_the_pods_off(places, serving, pods, refused):
    unfiltered = {"c", serving} - {"a"}
    found = {name: probe(name, unfiltered_bridge="cni0" * (name in unfiltered)) for name in "abc"} | pods
    with pytest.raises(DnsError, match=r"On c, .* cni0 bypasses") if refused else contextlib.nullcontext():
        node_faults.refuse_unfiltered_bridge(places, serving, found)

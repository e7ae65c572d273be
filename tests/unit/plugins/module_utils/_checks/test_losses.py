"""Which names are compared, and what counts as a loss. test_real_names.py tries this on the real CoreDNS."""

import itertools

from ansible_collections.clusterdns.coredns.plugins.module_utils._checks.losses import (
    MOST_COMPARED,
    Comparison,
    lost_names,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.client import Question
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.results import Check, Route
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.published import Published
from unit.builders import settings
from unit.sites import COREFILE, service

ROUTE, NAME = Route("pod", "tcp"), Question("www.example", needs_records=True)
STUB = "corp.example {\n    forward . 192.0.2.1\n}\n"


def answering(*pattern):
    """A server that has the records, or lacks them, by turns."""
    turns = itertools.cycle(pattern)
    return lambda questions: [Check(ROUTE, each, "" if next(turns) else "NXDOMAIN") for each in questions]


def all_but_invalid(name):
    return [] if name.endswith(".invalid") else ["192.0.2.9"]


def compared(published, new=COREFILE + STUB, records=all_but_invalid, **variables):
    comparison = Comparison(settings(**variables), "cluster.local", {"Corefile": COREFILE}, {"Corefile": new})

    def old(questions):
        return [Check(ROUTE, each, "", answers=records(each.name)) for each in questions]

    return comparison.names_to_keep(published, [], old)


def large_cluster():
    services = [
        service(Ref("Service", f"web{number}", "shop"), address=f"10.96.{number // 250}.{number % 250 + 1}")
        for number in range(5000)
    ]
    hosts = [*(f"site{number}.example" for number in range(5000)), "wiki.corp.example"]
    return Published(services, [], hosts, [])


def test_a_large_cluster_is_sampled_from_every_kind_and_what_the_change_touches_is_always_in():
    asked = compared(large_cluster())
    assert MOST_COMPARED < len(asked) <= 2 * MOST_COMPARED
    assert {each.type for each in asked} >= {"A", "AAAA", "PTR", "SRV", "TXT"}
    assert "wiki.corp.example" in {each.name for each in asked}


def test_names_that_may_be_lost_are_not_compared():
    assert not [each for each in compared(large_cluster(), may_lose=["corp.example"]) if "corp.example" in each.name]


def test_what_a_resolver_makes_up_for_any_name_need_not_be_kept():
    def parking(name):
        return ["192.0.2.9"] if name == "wiki.corp.example" else ["192.0.2.66"]

    asked = compared(Published([], [], ["wiki.corp.example", "gone.example"], []), records=parking)
    assert {each.name for each in asked} == {"wiki.corp.example"}


def test_a_name_is_lost_only_if_the_new_never_has_it_and_the_old_always():
    def is_lost(new, *old):
        return bool(lost_names([NAME], new, old, lambda _seconds: None))

    assert is_lost(answering(False), answering(True), answering(True))
    assert not is_lost(answering(False, False, True), answering(True))
    assert not is_lost(answering(False), answering(True), answering(True, False))


def test_a_record_of_the_clusters_own_is_lost_without_a_wait():
    pauses, own = [], Question("web.shop.svc.cluster.local", any_of=["10.96.0.7"])
    assert lost_names([own], answering(False), [answering(True)], pauses.append)
    assert not any(pauses)

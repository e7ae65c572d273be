import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.client import Question
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.results import Check, Route
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.search_list import examine_search_list
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.wire import Reply

KNOWN = Check(Route("10.43.0.10", "udp"), Question("wiki.example", needs_records=True), "")
SOUND = {"wiki.example A": Reply("NOERROR", ["192.0.2.1"]), "wiki.example AAAA": Reply("NOERROR", [])}


def stumbles(replies):
    def send(question):
        reply = (SOUND | replies).get(f"{question.name} {question.type}", Reply("NXDOMAIN", []))
        if reply is None:
            raise TimeoutError("timed out")
        return reply

    return [tuple(each.values()) for each in examine_search_list(send, ["cluster.local", "lan"], [KNOWN])["stumbles"]]


@pytest.mark.parametrize(
    ("step", "reply", "words"),
    [
        ("wiki.example.lan A", Reply("SERVFAIL", []), "SERVFAIL"),
        ("wiki.example.cluster.local A", Reply("REFUSED", []), "REFUSED"),
        ("wiki.example.lan AAAA", None, "no answer"),
        ("wiki.example AAAA", Reply("NXDOMAIN", []), "NXDOMAIN"),
        ("wiki.example AAAA", Reply("SERVFAIL", []), "SERVFAIL"),
    ],
)
def test_a_step_at_which_a_resolver_stops_or_stalls_is_named(step, reply, words):
    assert stumbles({step: reply}) == [(*step.split(), words)]


@pytest.mark.parametrize(
    "replies", [{}, {"wiki.example.lan AAAA": Reply("NOERROR", [])}], ids=["plain", "AAAA blocked"]
)
def test_a_walk_that_both_resolvers_finish_has_none(replies):
    assert stumbles(replies) == []


def test_musl_stops_at_a_name_without_records_unless_one_type_denies_it():
    empty = {f"wiki.example.lan {each}": Reply("NOERROR", []) for each in ("A", "AAAA")}
    assert stumbles(empty) == [("wiki.example.lan", "A", "NOERROR with no record")]
    assert stumbles(empty | {"wiki.example.lan AAAA": Reply("NXDOMAIN", [])}) == []

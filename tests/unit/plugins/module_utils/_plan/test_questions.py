import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.client import NEW, ONLY_COMPARED
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.questions import MOST_OWN_NAMES, plan_questions
from unit.builders import render_corefile, settings

STOCK = render_corefile(settings(), (1, 12))
LIVED_IN = {
    "stub_zones": {"corp.example": ["192.0.2.1"]},
    "static_hosts": {"nas.lan": ["192.0.2.7", "2001:db8::7"]},
    "rewrites": [{"from": "git.lan", "to": "git.tools.svc.cluster.local"}],
}


def corefile(**variables):
    return render_corefile(settings(**variables), (1, 12))


def asked(live, planned, files=None, **variables):
    found = plan_questions(settings(**variables), live, planned, files or {}, "cluster.local", ["server1"])
    return [each for each in found if each.kind != "outside" and "search list" not in each.about]


def test_every_zone_host_and_rewrite_is_asked_with_no_variable():
    text = corefile(**LIVED_IN)
    assert {(each.name, each.type, *each.expect, each.rule) for each in asked(text, text)} == {
        ("*.corp.example", "A", ""),
        ("corp.example", "SOA", ONLY_COMPARED),
        ("nas.lan", "A", "192.0.2.7", ""),
        ("nas.lan", "AAAA", "2001:db8::7", ""),
        ("git.lan", "A", ""),
        ("git.lan", "A", ONLY_COMPARED),
    }


def test_what_a_change_removes_is_not_asked_and_what_it_adds_must_pass():
    assert asked(corefile(**LIVED_IN), STOCK) == []
    added = {each.name for each in asked(STOCK, corefile(**LIVED_IN)) if each.rule == NEW}
    assert added == {"*.corp.example", "git.lan", "nas.lan"}


def test_what_a_killed_run_has_added_is_still_new():
    variables = LIVED_IN | {"block_aaaa": True, "expect": ["wiki.corp.example"]}
    text, given = corefile(**variables), settings(**variables)
    resumed = plan_questions(given, text, text, {}, "cluster.local", last_good=STOCK)
    assert resumed == plan_questions(given, STOCK, text, {}, "cluster.local")
    assert {each.name for each in resumed if each.rule == NEW} == {
        "*.corp.example",
        "*.invalid",
        "git.lan",
        "nas.lan",
        "wiki.corp.example",
    }


def test_a_zone_that_moves_must_answer_and_its_new_resolver_is_named():
    moved = asked(corefile(**LIVED_IN), corefile(stub_zones={"corp.example": ["192.0.2.2"]}))
    assert {(each.about, each.rule) for each in moved} == {
        ("the stub zone corp.example (at 192.0.2.2:53)", rule) for rule in (NEW, ONLY_COMPARED)
    }


def test_imported_files_count_but_the_nodes_own_names_do_not():
    files = {
        "lab.server": "lab.example:53 {\r\n\tforward . 192.0.2.3 # ours\r\n}",
        "NodeHosts": "10.0.0.1 server1\n192.0.2.8 printer\n",
    }
    assert {each.name for each in asked(STOCK, STOCK, files)} == {"*.lab.example", "lab.example", "printer"}


def test_a_sample_has_every_kind_and_all_that_changes_and_is_the_same_each_time():
    hosts = {f"host{number}.lan": "192.0.2.7" for number in range(1000)}
    live = corefile(**LIVED_IN | {"static_hosts": hosts})
    planned = corefile(**LIVED_IN | {"static_hosts": hosts | {"host999.lan": "192.0.2.8"}})
    sample = asked(live, planned)
    assert len({each.about for each in sample}) == MOST_OWN_NAMES
    assert {"host999.lan", "*.corp.example", "git.lan"} <= {each.name for each in sample}
    assert sample == asked(live, planned)


def test_an_outside_name_that_has_an_address_must_keep_it():
    found = plan_questions(settings(outside_name="example.org"), STOCK, STOCK, {}, "cluster.local")
    assert any(each.name == "example.org" and each.needs_records and each.rule == ONLY_COMPARED for each in found)


def test_an_expected_name_is_searched_as_by_a_pod_and_is_the_changes_to_serve_if_its_way_changes():
    expect = ["db.shop", {"name": "a.corp.example.", "answers": "192.0.2.9"}]
    short, full = (each for each in asked(STOCK, corefile(**LIVED_IN), expect=expect) if each.kind == "expected")
    assert (short.search[1], short.rule) == ("svc.cluster.local", "")
    assert (full.search, full.expect, full.rule) == ([], ["192.0.2.9"], NEW)


@pytest.mark.parametrize(
    ("expect", "words"),
    [
        ([{"name": "a", "type": "MX"}], r"\[0\]\.type"),
        ([{"name": "a", "answers": ["192.0.2.1", "::1"]}], "each address family an entry"),
        ([{"name": "a", "answer": "192.0.2.1"}], "answer"),
        ([{"type": "A"}], r"\[0\]\.name"),
        (["a b;c"], r"\[0\]\.name"),
        (["a"] * 51, "50"),
    ],
)
def test_a_bad_expectation_is_refused_by_its_place(expect, words):
    with pytest.raises(DnsError, match=words):
        settings(expect=expect)

import html.parser
import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError, DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.sightings import SIGNS, Sighting
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import labels_of, name_of, ref_of
from hypothesis import given
from hypothesis import strategies as st
from unit.builders import TEMPLATES, cluster, nodes
from unit.simulated_play import Play
from unit.sites import k3s, kubeadm, members

KUBEADM = kubeadm(members(2, 1))


def between(dns, start, end):
    now = dns.clock.elapsed
    return lambda: now + start <= dns.clock.elapsed < now + end


def out_of_reach(dns, monkeypatch, is_cut):
    """The way through the API to the pods on some nodes."""
    answer = dns._pass_on

    def passing_on(sent, node, port):
        if is_cut(node):
            raise TimeoutError
        return answer(sent, node, port)

    monkeypatch.setattr(dns, "_pass_on", passing_on)


def found(outcome):
    return {each["id"]: each["message"] for each in outcome.report["findings"]}


@pytest.mark.parametrize("site", [KUBEADM, KUBEADM.but(servers=[]), k3s(cluster(nodes(2, 1)))])
def test_by_default_it_measures_for_a_minute_and_changes_nothing(live, site):
    dns = live(site)
    before, pods = dns.snapshot(), dns.serving
    outcome = dns.drill()
    assert re.fullmatch(r"All is well\. 0 of \d{3} lookups were lost during the drill\.", *outcome.result["summary"])
    assert (outcome.report["seconds"], found(outcome), outcome.result["changed"]) == (60, {}, False)
    assert (dns.snapshot(), dns.serving, dns.leftovers, {ref.kind for ref in dns.written}) == (
        before,
        pods,
        [],
        {"Pod"},
    )


def test_a_lost_lookup_fails_it_and_is_laid_to_its_node_and_its_seconds(live):
    dns = live(KUBEADM)
    is_down = between(dns, 20, 30)
    dns.has_no_dns = lambda node: node == "agent1" and is_down()
    outcome = dns.drill()
    affected = {node: each["seconds_affected"] for node, each in outcome.report["nodes"].items()}
    assert affected == {"agent1": pytest.approx(10, abs=1), "server1": 0, "server2": 0}
    assert (outcome.report["passed"], "Pods on agent1 lost" in found(outcome)["lookups-lost"]) == (False, True)


@pytest.mark.parametrize(
    ("cut", "finding", "passes"),
    [({"agent1"}, "not-observed", True), ({"agent1", "server1", "server2"}, "drill-inconclusive", False)],
)
def test_time_that_it_cannot_see_is_neither_success_nor_loss(live, monkeypatch, cut, finding, passes):
    dns = live(KUBEADM)
    is_away = between(dns, 20, 30)
    out_of_reach(dns, monkeypatch, lambda node: node in cut and is_away())
    report = (outcome := dns.drill()).report
    assert (list(found(outcome)), report["passed"], report["lost"], report["failed"]) == ([finding], passes, 0, 0)
    assert report["nodes"]["agent1"]["seconds_unobserved"] == pytest.approx(10, abs=1)
    assert "not observed" in outcome.result["summary"][0]


def test_a_probe_pod_that_a_drain_evicts_comes_back(live):
    dns = live(KUBEADM)
    is_due, evicted = between(dns, 20, 60), []

    def drain():
        for pod in dns.pods if is_due() and not evicted else ():
            if labels_of(pod).get(names.TEMPORARY_LABEL) and pod["spec"]["nodeName"] == "agent1":
                evicted.append(pod["metadata"]["ownerReferences"][0]["controller"])
                dns.delete(ref_of(pod), gracePeriodSeconds=1)

    dns.clock.every(1, drain)
    assert re.fullmatch(r"\.+\?{1,8}\.{20,}", dns.drill().report["nodes"]["agent1"]["timeline"])
    assert evicted == [True]


@pytest.mark.parametrize(("events", "replaced"), [("rollout", 2), ("evict", 1), ("evict, rollout", 2)])
def test_an_event_touches_nothing_but_the_dns_pods(live, events, replaced):
    dns = live(KUBEADM)
    before, pods = dns.snapshot(), set(map(name_of, dns.serving))
    outcome = dns.drill(drill=events)
    after = dns.snapshot()
    after[names.DEPLOYMENT]["spec"]["template"]["metadata"].pop("annotations", None)
    assert (after, len(pods - set(map(name_of, dns.serving))), len(dns.serving)) == (before, replaced, 2)
    assert (found(outcome), outcome.result["changed"], dns.leftovers) == ({}, True, [])
    assert any(each["text"].endswith("is stopping.") for each in outcome.report["events"])


def test_a_rollout_that_sticks_is_reported_and_taken_back(live):
    dns = live(KUBEADM)
    before = dns.snapshot()[names.DEPLOYMENT]["spec"]["template"]["spec"]
    dns.obstacle = lambda _pod: "Insufficient cpu"
    assert "Insufficient cpu" in found(dns.drill(drill="rollout", timeout_seconds=20))["event-failed"]
    template = dns.objects[names.DEPLOYMENT]["spec"]["template"]
    assert (template["spec"], template["metadata"].get("annotations")) == (before, None)


def test_an_eviction_that_a_budget_refuses_is_reported(live, monkeypatch):
    def refuse(_pod):
        raise ApiError(429, "It would violate the pod's disruption budget.")

    dns = live(KUBEADM)
    monkeypatch.setattr(dns, "evict", refuse)
    assert "disruption budget" in found(dns.drill(drill=["evict", "rollout"]))["event-failed"]
    assert names.DEPLOYMENT not in dns.written


@pytest.mark.parametrize("obstacle", ["losing", "unwatched", "check mode", "paused"])
def test_no_event_is_caused(live, obstacle):
    dns = live(KUBEADM.edited(names.DEPLOYMENT, {"spec": {"paused": obstacle == "paused"}}))
    is_losing = between(dns, 3, 60)
    dns.has_no_dns = lambda _node: obstacle == "losing" and is_losing()
    dns.denial = lambda _pod: "no bare pods" * (obstacle == "unwatched")
    try:
        outcome = dns.drill(check_mode=obstacle == "check mode", drill="rollout")
        words = " ".join([*outcome.lines, *outcome.result["summary"]])
    except DnsError as error:
        words = str(error)
    causes = {"losing": "lost already", "unwatched": "no bare pods", "check mode": "would start", "paused": "is paused"}
    assert (causes[obstacle] in words, names.DEPLOYMENT in dns.written, dns.leftovers) == (True, False, []), words


def test_a_run_leaves_the_pods_of_a_drill_alone(live):
    dns = live(KUBEADM)
    drill = Play(dns, "drill", False, {}).through("start")
    pods = list(dns.leftovers)
    dns.clock.sleep(40)
    assert (dns.run().problems, dns.leftovers, drill.to_the_end().outcome().report["passed"]) == ([], pods, True)


def test_names_from_the_cluster_stay_text_on_the_page(live):
    dns, evil = live(KUBEADM), '"><script>alert(1)</script>{{ 7*7 }}'
    outcome = dns.drill(drill="evict")
    values = outcome.page | {"report": outcome.report, "clusters": [outcome.report]}
    values |= {"verdict": evil, "facts": [evil], "rows": [[evil]], "lanes": {evil: []}}
    values["moments"][0]["texts"].append(evil)
    tags, texts, parser = set(), [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed(TEMPLATES.page("drill.html", values))
    assert (tags & {"script", "src", "link"}, "".join(texts).count(evil)) == (set(), 5)


@given(st.lists(st.tuples(st.floats(0, 12), st.sampled_from(SIGNS))), st.integers(1, 10))
def test_a_second_is_called_good_only_if_all_its_lookups_were_seen_to_be(outcomes, seconds):
    seen = Sighting.of(outcomes, seconds)
    for second, sign in enumerate(seen.timeline):
        signs = {each for moment, each in outcomes if min(int(moment), seconds - 1) == second}
        assert ((sign == ".") == (signs == {"."}), (sign == "L") == ("L" in signs)) == (True, True)
    signs = [sign for _moment, sign in outcomes]
    assert (seen.lookups, seen.lost) == (len(signs) - signs.count("?"), signs.count("L"))

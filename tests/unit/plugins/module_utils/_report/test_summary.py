import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.status import assess
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.plan import Plan
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.failure import refuse_failed
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.summary import placement, summarize
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.state import Change, Intent, Probing, State
from unit.builders import NO_SERVICE, deployment, failure, lost, node, nodes, pods, probe

NO_LOSS = "no lookup fails"


def run_on(members, places=None, same_node=True, probes=(), is_sampled=False, intent=None, **fields):
    places = [each.name for each in members if each.ready] if places is None else places
    service = {"spec": {"trafficDistribution": "PreferSameNode"} if same_node else {}}
    status = assess(deployment(len(places)), service, pods(*places), members)
    probing = Probing([], {}, dict.fromkeys(probes), is_sampled, of_hosts=dict(probes))
    return Change("k3s", status, None, probing, [], [], [], Plan(None, len(places)), intent or Intent([]), **fields)


def judge(probes, *changes):
    refuse_failed(State("site", run=run_on(nodes(1, 0), probes=probes, intent=Intent(list(changes)))))


def summary(members, places=None, same_node=True, **results):
    run = run_on(members, places, same_node)
    measured = run.status.placement if same_node else ()
    probes = {
        each.name: probe(each.name, locality="local" if each.name in measured else "") for each in members if each.ready
    }
    return "\n".join(summarize(run_on(members, places, same_node, probes | results)))


def test_a_healthy_cluster_is_told_what_runs_where_and_that_a_loss_costs_nothing():
    text = summary(nodes())
    assert "5 of 5 replicas ready, on agent1, agent2, server1, server2, server3" in text
    assert "50 of 50 UDP and TCP queries from 5 nodes" in text
    assert NO_LOSS in text
    assert "Note:" not in text


def test_one_node_is_not_redundant():
    text = summary(nodes(1, 0))
    assert "not node-redundant" in text
    assert "Add a node" in text


def test_replicas_on_one_node_are_not_redundant_either():
    assert "not node-redundant: if server1 is lost" in summary(nodes(), ["server1", "server1"])


def test_an_old_cluster_is_told_that_lookups_still_fail():
    text = summary(nodes(), same_node=False)
    assert "will still fail until Kubernetes notices" in text
    assert NO_LOSS not in text


@pytest.mark.parametrize(
    ("locality", "words"), [("remote", "not in effect on agent1"), ("unknown", "not be measured on agent1")]
)
def test_same_node_routing_is_never_inferred_from_the_spec(locality, words):
    text = summary(nodes(), agent1=probe("agent1", locality=locality))
    assert words in text
    assert NO_LOSS not in text


def test_nodes_without_a_replica_are_named():
    text = summary(nodes(), ["server1", "server2", "server3"])
    assert "No replica runs on agent1, agent2" in text
    assert "lookups from agent1, agent2 will fail" in text


def test_a_zone_that_leans_on_one_replica_is_named():
    members = [node("server1", "east"), node("server2", "east"), node("server3", "west")]
    assert "Zone east has several nodes but one replica" in summary(members, ["server1", "server3"])


@pytest.mark.parametrize(
    ("members", "warned"),
    [(nodes(1, 1), True), (nodes(2, 0), True), (nodes(3, 0), False), (nodes(2, 0, roles=["control-plane"]), False)],
    ids=["one server", "two etcd servers", "three etcd servers", "two servers on a database"],
)
def test_a_control_plane_that_cannot_fail_over_is_warned_of(members, warned):
    assert ("cannot fail over" in summary(members, same_node=False)) is warned


def test_where_no_lookup_fails_nothing_is_said_of_failing_over():
    text = summary(nodes(1, 1))
    assert (NO_LOSS in text, "fail over" in text) == (True, False)


def test_a_sample_of_the_nodes_is_called_one_and_proves_nothing_of_the_rest():
    text = "\n".join(summarize(run_on(nodes(), is_sampled=True, probes={"server1": probe("server1")})))
    assert ("are a sample" in text, "was not measured" in text, NO_LOSS in text) == (True, True, False)


def test_a_dead_agent_is_named():
    assert "neither waited for nor probed: agent1" in summary([*nodes(3, 0), lost(node("agent1"))])


def test_a_fault_that_was_there_before_is_reported():
    text = summary(nodes(), agent1=probe("agent1", failure("outside")))
    assert "49 of 50" in text
    assert "from agent1 for an outside name fail" in text


def test_a_large_cluster_gets_a_short_summary():
    assert len(summary(nodes(3, 497), ["server1", "server2"])) < 1500


def test_check_mode_says_what_a_run_would_do():
    probes = {each.name: probe(each.name) for each in nodes()}
    run = run_on(nodes(), probes=probes, is_preview=True, intent=Intent(["update X"], "In words."))
    first = "This preview has no warnings. In words."
    assert summarize(run) == [first, "A run would update X.", f"Now: {placement(run.status)}"]


@pytest.mark.parametrize(
    ("text", "opening"),
    [
        (lambda: summary(nodes()), "All is well."),
        (lambda: summary(nodes(), agent1={"problem": "is unreachable", "expected_node": "agent1"}), "All is well, as"),
        (lambda: summary(nodes(), agent1=probe("agent1", *NO_SERVICE)), "Not all is well: 2 of 50 queries failed."),
        (lambda: summary(nodes(), agent1=probe("agent1", locality="remote")), "Not all is well, though"),
        (lambda: summary(nodes(), agent1=probe("agent1", first_tries=9, failed_first_tries=1)), "Not all is well, th"),
        (lambda: summary(nodes(1, 0)), "Not all is well, though"),
        (lambda: summary(nodes(), ["server1", "server2"]), "Not all is well, though"),
        (lambda: "\n".join(summarize(run_on(nodes()))), "Not all is well: no query could be sent."),
    ],
    ids=["sound", "a gap", "failures", "routing", "retries", "one node", "nodes without", "no query"],
)
def test_the_first_line_says_whether_all_is_well_and_what_is_wrong_comes_next(text, opening):
    first, *rest = text().splitlines()
    labels = [line.partition(": ")[0] if line.startswith(("Warning: ", "Note: ")) else "" for line in rest]
    assert first.startswith(opening)
    assert ("Warning" in labels) == opening.startswith("Not")
    assert labels == sorted(labels, key=["Warning", "", "Note"].index)


def test_a_run_with_nothing_to_mend_fails_if_dns_is_down():
    judge({"server1": probe("server1")})
    with pytest.raises(DnsError, match="Cluster DNS does not answer"):
        judge({"server1": probe("server1", *NO_SERVICE)})


def test_queries_that_only_a_retry_saved_are_shown():
    text = summary(nodes(), agent1=probe("agent1", first_tries=24, failed_first_tries=7))
    assert "7 of 24 queries from agent1 failed at the first try." in text


@pytest.mark.parametrize(
    ("fault", "words"),
    [(failure("service"), "no query over UDP"), (failure("expected", about="db.lan A"), r"for db\.lan A fail")],
)
def test_a_change_that_did_no_harm_is_kept_but_is_no_success_while_pods_lack_what_they_need(fault, words):
    with pytest.raises(DnsError, match=f"The change is kept.*{words}"):
        judge({"server1": probe("server1", fault)}, "update X")

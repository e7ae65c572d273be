from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.client import Question, cluster_question
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.prober import Sender, probe
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.results import Check, route_to, tally

CLUSTER, OUTSIDE = cluster_question("cluster.local", "10.43.0.1"), Question("*.invalid", kind="outside")
UDP, TCP = route_to("10.43.0.10", "udp", repeats=4), route_to("10.43.0.10", "tcp", repeats=2)
REPLICA = route_to("10.42.0.5", "udp", "replica")._replace(replica_node="node1")


def failing_on(*dead):
    def send(route, questions):
        return [Check(route, each, "timed out" if route in dead else "") for each in questions]

    return Sender(send, most_at_once=4)


def asked_outside(found):
    return [each.route for each in found.checks if each.question == OUTSIDE]


def test_names_are_asked_only_where_the_service_answers():
    found = probe(failing_on(UDP), CLUSTER, [UDP, TCP, REPLICA], [OUTSIDE])
    assert (found.working, asked_outside(found), [each.route for each in found.repeats]) == (
        [TCP, REPLICA],
        [TCP],
        [TCP, TCP],
    )
    assert tally("node1", found.checks)["protocols"] == ["tcp"]


def test_a_replica_that_answers_does_not_speak_for_the_service():
    result = tally("node1", probe(failing_on(UDP, TCP), CLUSTER, [UDP, TCP, REPLICA], [OUTSIDE]).checks)
    assert (result["protocols"], [each["kind"] for each in result["failures"]]) == ([], ["service", "service"])


def test_the_limits_count_the_routes_that_work():
    dead = route_to("fd00::a", "udp")
    found = probe(failing_on(dead), CLUSTER, [dead, UDP, TCP], [OUTSIDE], most_asked=1, most_repeated=1)
    assert (asked_outside(found), len(found.repeats)) == ([UDP], 4)


def test_lost_repeats_are_counted_and_are_no_failures():
    found = probe(failing_on(), CLUSTER, [UDP, TCP], [], repeater=failing_on(UDP))
    result = tally("node1", found.checks, found.repeats)
    assert (result["failures"], result["failed_first_tries"], result["first_tries"]) == ([], 4, 8)


def test_only_the_clusters_own_name_is_laid_to_a_replica():
    found = probe(failing_on(REPLICA), CLUSTER, [REPLICA], [], also=[(REPLICA, [OUTSIDE])])
    blamed = [(each["kind"], each["replica_node"]) for each in tally("node1", found.checks)["failures"]]
    assert blamed == [("replica", "node1"), ("outside", "")]


def test_many_questions_are_shared_out_and_each_is_asked_once():
    questions, shares = [Question(f"name{index}") for index in range(20)], []
    Sender(lambda _route, share: shares.append(share) or [], most_at_once=1, per_call=8).ask([(TCP, questions)])
    assert sorted(map(len, shares)) == [6, 7, 7]
    assert {each for share in shares for each in share} == set(questions)

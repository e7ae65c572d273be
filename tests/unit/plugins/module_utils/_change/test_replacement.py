import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._change.replacement import Replacer
from ansible_collections.clusterdns.coredns.plugins.module_utils._change.waiting import Waiter
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import name_of
from unit.builders import cordoned, node, pod_patch
from unit.simulation import MISSING_IMAGE
from unit.sites import COREFILE, kubeadm, members, rolling

SITE = kubeadm(members(2, 1))
PLAN = SITE.plan()
ABRUPT = SITE.edited(names.CONFIG_MAP, {"data": {"Corefile": COREFILE.replace("lameduck 5s", "")}})


def image(name):
    return pod_patch(containers=[{"name": "coredns", "image": name}])


def count(replicas):
    return {"spec": {"replicas": replicas}}


def replacer(dns):
    return Replacer(dns, Waiter(20), PLAN.refs, dns.retirer(PLAN, Waiter(20)))


def converge(dns, patch):
    replacer(dns).converge(names.DEPLOYMENT, lambda live: merge(live, patch))


@pytest.mark.parametrize(("patch", "left"), [(image("coredns:2"), 2), (count(1), 1)], ids=["rollout", "fewer"])
def test_pods_without_lameduck_leave_the_service_after_the_new_are_ready_and_before_they_stop(live, patch, left):
    dns = live(ABRUPT)
    converge(dns, patch)
    assert (len(dns.serving), dns.fewest_serving, dns.cut_off, dns.leftovers) == (left, left, [], [])


def test_a_lone_replica_serves_until_its_successor_is_ready_whatever_the_strategy(live):
    dns = live(SITE.edited(names.DEPLOYMENT, count(1)))
    converge(dns, image("coredns:2"))
    assert (dns.fewest_serving, [pod["spec"]["containers"][0]["image"] for pod in dns.serving]) == (1, ["coredns:2"])


def test_detached_pods_go_on_serving_when_the_new_ones_never_start(live):
    dns = live(ABRUPT)
    with pytest.raises(DnsError, match="ImagePullBackOff"):
        converge(dns, image(MISSING_IMAGE))
    assert dns.fewest_serving == 2


def test_a_detached_pod_gives_up_the_place_that_a_new_one_needs(live):
    dns = live(ABRUPT.edited(names.DEPLOYMENT, rolling(0, 1)))
    dns.obstacle = lambda _pod: (
        "didn't match pod anti-affinity rules" * (sum("nodeName" in pod["spec"] for pod in dns.pods) >= 3)
    )
    converge(dns, image("coredns:2"))
    assert (len(dns.serving), dns.cut_off, dns.leftovers) == (2, [], [])
    assert dns.fewest_serving >= 1


def doubled_up(dns):
    for pod in dns.pods:
        pod["spec"]["nodeName"] = "server1"
    return dns


def test_a_replica_that_shares_a_node_serves_until_it_has_moved(live):
    dns = doubled_up(live(ABRUPT))
    assert replacer(dns).rebalance() == []
    assert (sorted(dns.placement.values()), dns.fewest_serving, dns.cut_off) == ([1, 1], 2, [])


@pytest.mark.parametrize(
    ("third", "moves"),
    [
        (node("agent1", "west"), 1),
        (node("agent1", "east"), 0),
        (node("agent1"), 0),
        (cordoned(node("agent1", "west")), 0),
    ],
)
def test_one_replica_leaves_a_zone_that_has_them_all_and_a_note_says_if_it_came_back(live, third, moves):
    """The simulator's scheduler knows nothing of zones."""
    dns = live(kubeadm([node("server1", "east"), node("server2", "east"), third]))
    before = set(map(name_of, dns.serving))
    notes = replacer(dns).rebalance()
    assert (len(before - set(map(name_of, dns.serving))), dns.fewest_serving) == (moves, 2)
    assert ["the zone east" in note for note in notes] == [True] * moves


def test_a_replica_that_finds_no_other_place_stays_and_is_named(live):
    dns = doubled_up(live(SITE))
    dns.obstacle = lambda _pod: "Insufficient cpu"
    (note,) = replacer(dns).rebalance()
    assert "stays on server1" in note
    assert "Insufficient cpu" in note
    assert (dns.placement, dns.fewest_serving, dns.leftovers) == ({"server1": 2}, 2, [])

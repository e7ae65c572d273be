import re
from dataclasses import replace

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._change.lock import Lock
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError, DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.limits import HOST_SECONDS
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import name_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.probing import MOST_WHEN_UNCHANGED
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.planning import plan_change
from unit.builders import cluster, nodes
from unit.simulation import DEAD_UPSTREAM, MISSING_IMAGE
from unit.sites import k3s, kubeadm, members

K3S, KUBEADM = k3s(cluster(nodes(2, 1))), kubeadm(members(2, 1))
everywhere = pytest.mark.parametrize("site", [K3S, KUBEADM], ids=["k3s", "kubeadm"])
BAD_IMAGE = {"image": MISSING_IMAGE, "canary": False, "timeout_seconds": 20}
BAD_UPSTREAM = {"upstreams": [DEAD_UPSTREAM], "canary": False}


def adopted(dns, **variables):
    assert not dns.run(**variables).problems
    dns.settle()
    return dns


@everywhere
def test_a_first_run_spreads_the_pods_cuts_off_none_and_leaves_only_the_backup(live, site):
    dns = live(site)
    assert not dns.run().problems
    assert dns.placement == {"server1": 1, "server2": 1, "agent1": 1}
    assert len([pod for pod in dns.pods if "k8s-app" in pod["metadata"]["labels"]]) == 3, "the old pods are gone"
    assert (dns.cut_off, dns.leftovers) == ([], [])
    assert dns.fewest_serving >= 1
    assert "tolerationSeconds" not in dns.objects[names.BACKUP]["data"]["objects.yaml"]


@everywhere
def test_a_restore_gives_back_the_pod_and_removes_all_of_ours(live, site):
    dns = live(site)
    before = dns.snapshot()
    assert not adopted(dns).run(restoring=True).problems
    before[names.DEPLOYMENT]["spec"]["replicas"] = 3
    assert dns.snapshot().keys() == before.keys()
    assert dns.objects[names.DEPLOYMENT]["spec"] == before[names.DEPLOYMENT]["spec"]
    assert dns.cut_off == []


@everywhere
def test_check_mode_writes_nothing(live, site):
    dns = live(site)
    play = dns.start(check_mode=True)
    assert (play.run.is_preview, bool(play.diffs), dns.written) == (True, True, [])


def test_a_run_with_nothing_to_change_takes_no_lock(live):
    dns = adopted(live(KUBEADM.but(servers=[])))
    assert (dns.run().run.intent.lines, dns.written) == ([], [])


@pytest.mark.parametrize(
    ("variables", "cause"),
    [({"image": MISSING_IMAGE}, "ImagePullBackOff"), ({"upstreams": [DEAD_UPSTREAM]}, "SERVFAIL")],
)
def test_a_failed_canary_changes_nothing_and_frees_the_lock(live, variables, cause):
    dns = live(K3S)
    before, pods = dns.snapshot(), dns.pods
    with pytest.raises(DnsError, match=f"canary pod failed.*{cause}"):
        dns.run(**variables)
    assert (dns.snapshot(), dns.pods) == (before, pods)


@everywhere
def test_a_failed_first_run_leaves_all_as_it_was(live, site):
    dns = live(site)
    before, count = dns.snapshot(), len(dns.serving)
    failure = dns.run(**BAD_IMAGE).failure
    assert "ImagePullBackOff" in failure
    assert "The last good state is back." in failure
    assert (dns.snapshot(), len(dns.serving), dns.cut_off, dns.leftovers) == (before, count, [], [])
    assert dns.fewest_serving >= 1


@pytest.mark.parametrize(
    ("earlier", "variables", "cause"),
    [
        ({}, {**BAD_IMAGE, "replicas": 6}, "ImagePullBackOff"),
        ({}, {**BAD_UPSTREAM, "autoscale": True}, "failed its verification"),
        ({"autoscale": True}, BAD_UPSTREAM, "failed its verification"),
        ({}, {**BAD_UPSTREAM, "mode": "per_node"}, "failed its verification"),
        ({"mode": "per_node"}, BAD_UPSTREAM, "failed its verification"),
        ({"mode": "per_node"}, {**BAD_IMAGE, "mode": "per_node"}, "ImagePullBackOff"),
    ],
    ids=["more replicas", "to an autoscaler", "from an autoscaler", "to per-node", "from per-node", "per-node"],
)
def test_a_failed_change_is_undone(live, earlier, variables, cause):
    dns = adopted(live(K3S), **earlier)
    before = dns.snapshot()
    assert cause in dns.run(**variables).failure
    assert (dns.snapshot(), len(dns.serving), dns.cut_off, dns.leftovers) == (before, 3, [], [])
    assert dns.fewest_serving >= 2


def test_a_fault_that_was_there_before_undoes_nothing(live):
    dns = live(KUBEADM)
    dns.edit(names.CONFIG_MAP, {"data": {"Corefile": dns.corefile.replace("/etc/resolv.conf", DEAD_UPSTREAM)}})
    assert not dns.run().problems
    assert len(dns.serving) == 3


def test_a_change_of_mode_keeps_the_old_pods_until_it_is_verified(live):
    dns = adopted(live(K3S))
    for mode in ("per_node", "spread"):
        play = dns.start(mode=mode).applied()
        assert len(dns.serving) == 6
        assert not play.to_the_end().problems
        assert (len(dns.serving), dns.fewest_serving, dns.cut_off) == (3, 3, [])
    assert names.DAEMON_SET not in dns.objects


def test_a_repaired_corefile_gets_new_pods_and_so_does_the_undo_of_that(live):
    dns = adopted(live(K3S))
    dns.edit(names.CONFIG_MAP, {"data": {"Corefile": dns.corefile.replace("cache 30", "cache 1")}})
    before, old = dns.snapshot(), {pod["metadata"]["name"] for pod in dns.serving}
    play = dns.start().applied()
    assert old.isdisjoint(pod["metadata"]["name"] for pod in dns.serving)
    play.failing().to_the_end()
    assert dns.snapshot() == before


def test_nothing_is_applied_after_a_server_has_failed_to_take_its_file(live):
    dns = live(K3S)
    before, play = dns.snapshot(), dns.start()
    dns.servers.failing["server2"] = "is read-only"
    assert play.applied().state.phase == "undo"
    assert "Nothing was changed" in play.to_the_end().failure
    assert dns.snapshot() == before


def test_an_undo_that_fails_says_so_keeps_the_record_and_frees_the_lock(live):
    dns = live(KUBEADM)
    play = dns.start(**BAD_IMAGE).applied()
    dns.obstacle = lambda _pod: "Insufficient memory"
    assert re.search(r"Undoing it failed too.*Insufficient memory.*coredns-ha-undo", play.to_the_end().failure)
    assert dns.leftovers == [names.UNDO]


def test_a_handover_that_does_not_finish_fails_the_run_and_frees_the_lock(live):
    dns = live(K3S)
    play = dns.start().applied()
    dns.servers.call = lambda _call: {}
    assert not play.through("keep").problems
    assert "k3s has not applied coredns-ha.yaml" in play.to_the_end().failure
    assert dns.leftovers == []


def test_a_run_whose_place_was_taken_writes_nothing_more(live):
    dns = live(KUBEADM)
    slow = dns.start(**BAD_IMAGE).applied()
    dns.start()
    dns.written.clear()
    for slow.state.phase in ("canary", "keep", "undo", "settle"):
        with pytest.raises(DnsError, match="another took its place"):
            slow.turn()
    assert dns.written == []


def test_a_plan_that_fails_after_the_wait_for_a_killed_run_frees_the_lock(live, monkeypatch):
    dns = live(KUBEADM)
    dns.start()
    killed = dns.objects[names.LOCK]

    def version():
        if dns.objects[names.LOCK] != killed:
            raise ApiError(403, "Forbidden")
        return KUBEADM.version

    monkeypatch.setattr(dns, "version", version)
    with pytest.raises(DnsError, match="Forbidden"):
        dns.start()
    assert dns.leftovers == []


@everywhere
@pytest.mark.parametrize("steps", [0, 1, 2, 3])
def test_the_next_run_finishes_the_work_of_a_killed_one(live, site, steps):
    dns = live(site)
    killed = dns.start()
    for phase in ("canary", "apply", "keep")[:steps]:
        killed.through(phase)
    assert not dns.run().problems
    assert (len(dns.serving), dns.cut_off, dns.leftovers) == (3, [], [])
    assert "tolerationSeconds" not in dns.objects[names.BACKUP]["data"]["objects.yaml"]


@pytest.mark.parametrize("kills", [1, 2])
def test_a_bad_change_that_was_killed_before_its_verification_is_undone_by_the_next_run(live, kills):
    dns = adopted(live(K3S))
    before = dns.snapshot()
    for _kill in range(kills):
        dns.start(**BAD_UPSTREAM, autoscale=True).applied()
    assert "failed its verification" in dns.run(**BAD_UPSTREAM).failure
    assert dns.snapshot() == before


@pytest.mark.parametrize(
    ("variables", "replaced"), [(BAD_UPSTREAM | {"mode": "per_node"}, True), (BAD_IMAGE | {"mode": "per_node"}, False)]
)
def test_an_undo_replaces_the_pods_that_may_have_reloaded_the_bad_corefile(live, variables, replaced):
    dns = adopted(live(K3S))
    before = set(map(name_of, dns.serving))
    assert "The last good state is back." in dns.run(**variables).failure
    assert before.isdisjoint(map(name_of, dns.serving)) is replaced
    assert (len(dns.serving), dns.cut_off, dns.leftovers) == (3, [], [])


@everywhere
def test_no_pod_of_an_outgoing_template_is_ever_started(live, site):
    dns = live(site)
    for variables in {}, {"log_queries": True}, {"restoring": True}:
        assert not dns.run(**variables).problems
    assert (dns.controllers.refills, dns.cut_off) == ([], [])


@pytest.mark.parametrize(("at_hand", "is_enough"), [(16, True), (11, False)])
def test_a_run_that_changes_nothing_asks_the_hosts_at_hand_if_they_are_enough(live, at_hand, is_enough):
    dns = live(kubeadm(members(1, 99)))
    dns.run()
    near = [f"agent{number}" for number in range(50, 50 + at_hand)]
    run, _diff = plan_change(dns, replace(dns.site._request(False, {}), at_hand=near, servers=dns.servers.surveyed()))
    assert (len(run.probing.hosts), run.probing.hosts.keys() <= set(near)) == (MOST_WHEN_UNCHANGED, is_enough)


def test_the_lock_outlasts_the_longest_that_many_hosts_can_take(live):
    dns = live(kubeadm(members(1, 99)))
    dns.start()
    dns.clock.elapsed += 20 * HOST_SECONDS
    with pytest.raises(DnsError, match="Another run is changing"):
        Lock(dns, "another controller").acquire()

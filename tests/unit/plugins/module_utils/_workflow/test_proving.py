"""A change is judged from pods, on the objects that were planned."""

import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._change import probe_pods
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.client import cluster_question
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.results import Check, replica_route, tally
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import labels_of, name_of, ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.pods import is_stopping
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import overseeing, proving
from unit.builders import cluster, lost, nodes, pod_patch
from unit.simulation import DEAD_UPSTREAM
from unit.sites import k3s, kubeadm, members, system

K3S, KUBEADM = k3s(cluster(nodes(2, 1))), kubeadm(members(2, 1))
BY_KUBECONFIG = KUBEADM.but(servers=[])
WITH_A_SHOP = KUBEADM.having(system("Namespace", "shop")._replace(namespace="").new())
ROOMY = {"resources": {"limits": {"memory": "512Mi"}}}


def is_probe(pod):
    return labels_of(pod).get(names.TEMPORARY_LABEL) == names.PROBE


def closing_words(dns, **variables):
    play = dns.start(**variables)
    return play.to_the_end().closing_words()


def temporary_pods(dns):
    return [name_of(pod) for pod in dns.pods if names.TEMPORARY_LABEL in labels_of(pod)]


def counting_probes(dns, room=1000):
    """How many probe pods were at work, each time that one was admitted."""
    counts = []

    def denial(pod):
        present = list(filter(is_probe, dns.pods))
        if is_probe(pod) and len(present) >= room:
            return "exceeded quota: pods"
        counts.extend([sum(not is_stopping(each) for each in present) + 1] * is_probe(pod))
        return ""

    dns.denial = denial
    return counts


@pytest.mark.parametrize(
    ("watched", "cause"),
    [
        (16, "halted, since pods on agent1 lost 1 lookup."),
        (0, "failed its verification. Queries from pods on agent1 to the DNS Service fail"),
    ],
    ids=["watched", "not in the sample"],
)
@pytest.mark.parametrize("site", [K3S, BY_KUBECONFIG], ids=["inventory", "kubeconfig"])
def test_a_change_that_takes_dns_from_one_nodes_pods_is_undone_though_the_node_itself_is_answered(
    live, monkeypatch, site, watched, cause
):
    monkeypatch.setattr(overseeing, "MOST_WATCHED", watched)
    dns = live(site)
    before = dns.snapshot()
    dns.has_no_dns = lambda node: node == "agent1" and dns.objects[names.DEPLOYMENT]["spec"]["replicas"] == 3
    words = closing_words(dns)
    assert cause in words
    assert words.endswith("The last good state is back. DNS answers.")
    assert (dns.snapshot(), dns.leftovers) == (before, [])


def test_an_undo_that_does_not_bring_dns_back_is_not_called_good(live):
    dns = live(KUBEADM)
    play = dns.start().applied()
    dns.has_no_dns = lambda node: node == "agent1"
    play.to_the_end()
    assert "The earlier objects are back. DNS does not answer as it should now. Queries from pods on agent1" in (
        play.closing_words()
    )


def test_after_an_undo_no_replica_stays_where_one_did_harm_though_retries_now_hide_that(live, monkeypatch):
    monkeypatch.setattr(overseeing, "MOST_WATCHED", 0)
    dns = live(KUBEADM)
    (free,) = {node.name for node in KUBEADM.nodes} - set(dns.placement)
    dns.has_no_dns = lambda node: node == free and dns.objects[names.DEPLOYMENT]["spec"]["replicas"] == 3
    play = dns.start().applied()
    make_pod, places = dns.controllers.make_pod, iter([{"nodeName": free}])
    dns.controllers.make_pod = lambda workload: make_pod(workload, **next(places, {"nodeName": "server1"}))
    play.to_the_end()
    assert (next(places, None), free in dns.placement) == (None, False)


def test_lookups_that_need_a_retry_after_an_undo_are_in_the_closing_words(live):
    play = live(KUBEADM).start(upstreams=[DEAD_UPSTREAM], canary=False)
    play.to_the_end()
    play.run.probing.of_pods["agent1"]["failed_first_tries"] = 2
    assert re.search(r"DNS answers, but 2 of \d+ queries from a pod on agent1 failed at the", play.closing_words())


def test_an_undo_replaces_pods_that_a_lagging_kubelet_has_started_on_the_failed_corefile(live):
    dns = live(K3S)
    dns.run()
    play = dns.start(upstreams=[DEAD_UPSTREAM], canary=False).applied()
    fresh_at = dns.clock.elapsed + 40

    def has_failed_corefile(name):
        return dns._born.get(name, 0) < fresh_at

    dns.log = lambda pod, _container, **_options: f"Running configuration MD5 = {has_failed_corefile(pod.name)}"
    play.to_the_end()
    assert ([has_failed_corefile(name_of(pod)) for pod in dns.serving], dns.cut_off) == ([False] * 3, [])


def test_pods_that_a_lagging_kubelet_has_started_on_the_old_corefile_are_replaced(live):
    dns = live(K3S)
    dns.run()
    fresh_at = dns.clock.elapsed + 100

    def has_new_corefile(name):
        return "canary" in name or dns._born.get(name, 0) >= fresh_at

    dns.log = lambda pod, _container, **_options: f"Running configuration MD5 = {has_new_corefile(pod.name)}"
    assert not dns.run(log_queries=True).problems
    assert [has_new_corefile(name_of(pod)) for pod in dns.serving] == [True] * 3


def test_pods_that_had_no_dns_before_block_no_change_and_are_reported(live):
    dns = live(KUBEADM)
    dns.has_no_dns = lambda node: node == "agent1"
    assert "Warning: Queries from pods on agent1 to the DNS Service fail" in closing_words(dns)


def test_what_a_killed_run_took_from_the_pods_is_no_earlier_fault(live):
    dns = live(KUBEADM)
    dns.has_no_dns = lambda node: node == "agent1" and dns.objects[names.DEPLOYMENT]["spec"]["replicas"] == 3
    dns.start().applied()
    assert "failed its verification" in closing_words(dns)
    assert dns.leftovers == []


@pytest.mark.parametrize("site", [K3S, KUBEADM], ids=["k3s", "kubeadm"])
def test_the_names_of_a_killed_runs_change_are_not_missed_once_it_is_undone(live, site):
    dns = live(site)
    bad = {"upstreams": [DEAD_UPSTREAM], "static_hosts": {"new.lan": "192.0.2.7"}, "canary": False}
    dns.start(**bad).applied()
    assert closing_words(dns, **bad).endswith("The last good state is back. DNS answers.")


def test_nor_is_the_address_that_only_its_rewrite_gave(live):
    dns = live(K3S)
    answer, name, target = dns.answer, b"\x03api\x03lan", b"\x0akubernetes\x07cluster"

    def rewriting(sent, corefile, fails):
        if name not in sent or "api.lan" not in corefile:
            return answer(sent, corefile, fails)
        message = answer(sent.replace(name, target), corefile, fails)[2:].replace(target, name)
        return len(message).to_bytes(2, "big") + message

    dns.answer = rewriting
    rewrite = {"from": "api.lan", "to": "kubernetes.default.svc.cluster.local"}
    bad = {"upstreams": [DEAD_UPSTREAM], "rewrites": [rewrite], "canary": False}
    dns.start(**bad).applied()
    assert closing_words(dns, **bad).endswith("The last good state is back. DNS answers.")


@pytest.mark.parametrize(
    ("kept", "room", "most"), [(100, 1000, 3), (0, 1000, 2), (100, 1, 1)], ids=["", "many", "quota"]
)
def test_every_node_is_asked_with_no_more_pods_at_once_than_may_be(live, monkeypatch, kept, room, most):
    monkeypatch.setattr(probe_pods, "BATCH", 2)
    monkeypatch.setattr(overseeing, "MOST_KEPT", kept)
    dns = live(KUBEADM)
    counts = counting_probes(dns, room)
    assert "Pods on 3 nodes got the right answer to 12 of 12 queries." in closing_words(dns)
    assert (len(counts) == 3, max(counts), dns.leftovers) == (most == 3, most, [])


def test_where_no_probe_pod_may_run_the_summary_says_what_is_not_proved(live):
    dns = live(KUBEADM)
    dns.denial = lambda pod: "denied by a policy" * is_probe(pod)
    words = closing_words(dns)
    assert "Not proved from a pod on agent1, server1, server2. denied by a policy. The nodes' own queries" in words
    assert "Pods on" not in words


def test_a_change_that_alters_no_nodes_path_makes_no_pod(live):
    dns = live(KUBEADM)
    dns.run()
    dns.delete(names.BUDGET)
    counts = counting_probes(dns)
    assert (bool(dns.run().run.intent.lines), counts) == (True, [])


def test_the_pods_of_a_killed_run_are_cleared_wherever_they_are(live):
    dns = live(WITH_A_SHOP)
    dns.start(probe_namespace="shop").applied()
    assert {pod["metadata"]["namespace"] for pod in dns.pods if is_probe(pod)} == {"shop"}
    assert not dns.run().problems
    assert dns.leftovers == []


@pytest.mark.parametrize("variables", [{}, {"upstreams": [DEAD_UPSTREAM], "canary": False}], ids=["kept", "undone"])
def test_no_pod_is_deleted_by_force(live, variables):
    dns = live(KUBEADM)
    dns.start(**variables).applied()
    dns.run(**ROOMY, **variables)
    assert (dns.forced, dns.leftovers) == ([], [])


@pytest.mark.parametrize("namespace", ["kube-system", "shop"])
@pytest.mark.parametrize("variables", [{}, {"upstreams": [DEAD_UPSTREAM], "canary": False}], ids=["kept", "undone"])
def test_a_run_ends_when_its_pods_are_gone(live, namespace, variables):
    dns = live(WITH_A_SHOP)
    dns.run(probe_namespace=namespace, **variables)
    assert temporary_pods(dns) == []


def test_a_pod_that_a_lost_node_never_stops_holds_up_no_change(live, monkeypatch):
    dns = live(KUBEADM)
    run_pod = dns._run_pod
    monkeypatch.setattr(dns, "_run_pod", lambda pod: (is_probe(pod) and is_stopping(pod)) or run_pod(pod))
    assert not dns.run().problems
    assert any(map(is_probe, dns.pods))


def test_a_missing_probe_namespace_is_refused_before_any_change(live):
    dns = live(KUBEADM)
    with pytest.raises(DnsError, match=r"namespace shop does not exist. Correct cluster_dns_probe_namespace"):
        dns.start(probe_namespace="shop")
    assert dns.written == []


def meddling(dns, monkeypatch, ref, times):
    """Another writer that puts the object back as it is now, a second after each change to it."""
    before, sleep, left = dns.get(ref), dns.clock.sleep, [times]

    def meanwhile(seconds):
        sleep(seconds)
        if left[0] and any(dns.get(ref).get(part) != before.get(part) for part in ("spec", "data")):
            left[0] -= 1
            dns.create(before)

    monkeypatch.setattr(dns.clock, "sleep", meanwhile)


@pytest.mark.parametrize(("site", "ref"), [(K3S, names.CONFIG_MAP), (K3S, names.SERVICE), (KUBEADM, names.DEPLOYMENT)])
def test_what_another_writer_puts_back_is_applied_again(live, monkeypatch, site, ref):
    dns = live(site)
    meddling(dns, monkeypatch, ref, times=1)
    assert f"Another writer changed {ref} during the run, so the plan was applied again." in closing_words(dns)
    assert str(ref) not in dns.start().run.touched


def test_a_bad_change_is_not_verified_on_the_old_state_that_another_writer_has_put_back(live, monkeypatch):
    dns = live(K3S)
    dns.run()
    meddling(dns, monkeypatch, names.CONFIG_MAP, times=1)
    assert "failed its verification" in closing_words(dns, upstreams=[DEAD_UPSTREAM], canary=False)


def test_a_writer_that_never_stops_fails_the_run(live, monkeypatch):
    dns = live(K3S)
    meddling(dns, monkeypatch, names.CONFIG_MAP, times=100)
    assert f"FAILED: Another writer keeps changing {names.CONFIG_MAP}" in closing_words(dns)


@pytest.mark.parametrize("has_rolled_out", [False, True])
def test_a_change_during_the_verification_voids_it(live, has_rolled_out):
    dns = live(KUBEADM)
    play = dns.start(**ROOMY).applied()
    dns.create(KUBEADM.objects[names.DEPLOYMENT])
    if has_rolled_out:
        dns.settle()
    assert "during the verification, so the queries prove nothing" in play.to_the_end().failure


def test_another_writer_that_takes_the_replicas_right_after_the_queries_gets_the_blame(live, monkeypatch):
    dns, ask = live(KUBEADM), proving.Prover.ask_pods_again
    play = dns.start(**ROOMY).applied()

    def ask_and_meddle(prover, **options):
        ask(prover, **options)
        dns.create(KUBEADM.objects[names.DEPLOYMENT])
        for pod in dns.serving:
            dns.delete(ref_of(pod))

    monkeypatch.setattr(proving.Prover, "ask_pods_again", ask_and_meddle)
    assert "during the verification, so the queries prove nothing" in play.through("keep").problems[0].cause


def test_a_change_after_the_verification_is_repaired_at_the_end(live):
    dns = live(KUBEADM)
    play = dns.start(**ROOMY).applied()
    assert not play.through("keep").problems
    dns.create(KUBEADM.objects[names.DEPLOYMENT])
    assert not play.to_the_end().problems
    assert {pod["spec"]["containers"][0]["resources"]["limits"]["memory"] for pod in dns.serving} == {"512Mi"}


def test_an_installers_corefile_that_changes_in_the_run_fails_it_and_stays(live):
    dns = live(KUBEADM)
    play, theirs = dns.start().applied(), dns.corefile.replace("cache 30", "cache 60")
    dns.edit(names.CONFIG_MAP, {"data": {"Corefile": theirs}})
    assert "Another writer has changed the Corefile" in play.to_the_end().failure
    assert dns.corefile == theirs


def test_pods_that_have_loaded_another_corefile_than_the_canary_are_replaced(live, monkeypatch):
    dns, stale = live(K3S), set()

    def log(pod, _container, **_options):
        if not stale and "canary" not in pod.name:
            stale.update(map(name_of, dns.serving))
        return f"[INFO] plugin/reload: Running configuration SHA512 = {'old' if pod.name in stale else 'new'}"

    monkeypatch.setattr(dns, "log", log)
    assert not dns.run().problems
    assert stale
    assert stale.isdisjoint(map(name_of, dns.serving))


@pytest.mark.parametrize("seconds_before_the_verification", [0, 3, 6, 30])
def test_an_edit_that_the_plan_has_no_say_in_is_no_deviation(live, seconds_before_the_verification):
    dns = live(KUBEADM)
    play = dns.start().applied()
    dns.edit(names.DEPLOYMENT, pod_patch(hostAliases=[{"ip": "192.0.2.1", "hostnames": ["a"]}]))
    for _second in range(seconds_before_the_verification):
        dns.clock.sleep(1)
    assert not play.to_the_end().problems


def test_a_replica_that_dies_with_its_node_in_the_verification_is_not_held_against_the_change(live, monkeypatch):
    dns = live(K3S)
    play = dns.start().applied()
    request, answers = play.run.probing.request, play._probes(list(play.run.probing.hosts))
    (dead,) = (each for each in request["replicas"] if each["node"] == "agent1")
    question = cluster_question(request["domain"], request["api_address"], "replica")
    answers["server1"]["failures"] = tally("", [Check(replica_route(dead, "udp"), question, "timed out")])["failures"]
    answers["agent1"] = {"problem": "cannot be reached", "expected_node": "agent1"}
    monkeypatch.setattr(play, "_probes", lambda _hosts: answers)
    for node in K3S.but(nodes=[*K3S.nodes[:2], lost(K3S.nodes[2])]).api().find("Node"):
        dns.replace(node)
    assert not play.through("keep").problems


def test_a_change_is_not_kept_if_its_last_replica_goes_right_after_the_queries(live, monkeypatch):
    dns, check = live(K3S), proving.Prover.check_incoming

    def check_without_replicas(prover):
        for pod in dns.serving:
            dns.delete(ref_of(pod))
        check(prover)

    monkeypatch.setattr(proving.Prover, "check_incoming", check_without_replicas)
    assert "no DNS pod is ready" in dns.run().failure


def test_with_only_a_kubeconfig_the_routing_is_measured_from_pods_and_cilium_is_named(live):
    dns = live(BY_KUBECONFIG.having(system("DaemonSet", "cilium").new(spec={"template": {"spec": {"containers": []}}})))
    dns.proxies.routes_locally = lambda node: node != "agent1"
    words = closing_words(dns)
    assert "in effect on server1, server2, as measured from pods" in words
    assert re.search(r"not in effect on agent1.*loadBalancer\.serviceTopology", words)

"""No serving pod is given up for one that cannot exist."""

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._change.detaching import detach, detached_pods
from ansible_collections.clusterdns.coredns.plugins.module_utils._change.waiting import Waiter
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError, DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import labels_of, name_of
from unit.builders import cluster, nodes
from unit.simulation import MISSING_IMAGE
from unit.sites import k3s, kubeadm, members, system

THREE = k3s(cluster(nodes(2, 1), replicas=3))
KUBEADM = kubeadm(members(2, 1))
ROOMY = {"resources": {"limits": {"memory": "512Mi"}}}


def quota(hard, used, **spec):
    return system("ResourceQuota", "tight").new(spec={"hard": hard, **spec}, status={"hard": hard, "used": used})


def with_room_for(dns, pods):
    dns.denial = lambda _pod: "exceeded quota: tight" * (len(dns.pods) >= pods)
    return dns


def is_roomy(pod):
    return pod["spec"]["containers"][0]["resources"]["limits"]["memory"] == "512Mi"


def test_a_template_that_would_not_be_admitted_stops_the_run_before_any_change(live):
    dns = live(KUBEADM)
    dns.denial = lambda pod: "maximum memory usage per Container is 200Mi" * is_roomy(pod)
    with pytest.raises(DnsError, match=r"would not be admitted. maximum memory usage"):
        dns.start(**ROOMY, canary=False)
    assert dns.written == []


def test_a_rule_that_only_people_meet_stops_nothing(live, monkeypatch):
    dns = live(KUBEADM)
    dns.denial = lambda pod: "only controllers make pods" * name_of(pod).endswith("-trial")
    monkeypatch.setattr(dns, "rehearse_as", lambda _user, _pod: None)
    assert not dns.run().problems


@pytest.mark.parametrize(
    ("hard", "used", "variables", "words"),
    [
        ({"pods": "3"}, {"pods": "3"}, {}, "room for 2 DNS pods, and this run needs 3"),
        ({"limits.memory": "1Gi"}, {"limits.memory": "340Mi"}, ROOMY, "room for 2 DNS pods, and this run needs 3"),
        ({"pods": "2"}, {"pods": "2"}, {"replicas": 2, "max_unavailable": 0}, "this run needs 3"),
    ],
)
def test_a_quota_that_the_result_would_not_fit_is_named(live, hard, used, variables, words):
    with pytest.raises(DnsError, match=f"ResourceQuota kube-system/tight .* {words}"):
        live(KUBEADM.having(quota(hard, used))).start(**variables)


def test_a_quota_for_other_pods_stops_nothing(live):
    assert live(KUBEADM.having(quota({"pods": "0"}, {"pods": "0"}, scopes=["BestEffort"]))).start().run.intent.lines


def test_a_request_that_no_node_could_meet_is_refused(live):
    with pytest.raises(DnsError, match="requests more memory than any node"):
        live(k3s(cluster(nodes(allocatable={"memory": "100Mi"})))).start(resources={"requests": {"memory": "150Mi"}})


@pytest.mark.parametrize("room", [3, 4])
def test_a_takeover_needs_no_more_room_than_an_ordinary_rollout(live, room):
    dns = with_room_for(live(THREE), room)
    assert not dns.run().problems
    assert (len(dns.serving), dns.cut_off, dns.leftovers) == (3, [], [])
    assert dns.fewest_serving >= 2


def test_under_a_quota_no_more_pods_are_given_up_while_a_new_one_does_not_start(live):
    dns = with_room_for(live(THREE), 4)
    assert "The last good state is back." in dns.run(image=MISSING_IMAGE, canary=False, timeout_seconds=30).failure
    assert (len(dns.serving), dns.leftovers) == (3, [])
    assert dns.fewest_serving >= 2


def test_an_undo_gives_detached_pods_back_when_no_others_can_be_had(live):
    dns = live(THREE)
    before, play = set(map(name_of, dns.serving)), dns.start(canary=False)
    dns.denial = lambda _pod: "a webhook denies every pod"
    failure = play.to_the_end().failure
    assert "a webhook denies every pod" in failure
    assert "The last good state is back." in failure
    assert {name_of(pod) for pod in dns.serving if pod["metadata"]["ownerReferences"]} == before
    assert (dns.fewest_serving, dns.leftovers) == (3, [])


@pytest.mark.parametrize("second", range(10))
def test_a_retiring_pod_keeps_its_label_to_the_end_whenever_the_kubelet_interferes(live, second):
    dns, labels = live(THREE), []
    dns.clock.sleep(second)
    detach(dns, dns.serving[:1])
    waiter = Waiter(10, lambda: labels.extend(labels_of(pod).get("k8s-app") for pod in dns.pods))
    dns.retirer(THREE.plan(), waiter).retire(detached_pods(dns))
    assert (set(labels), dns.cut_off, dns.leftovers) == ({"kube-dns"}, [], [])


def test_without_the_right_to_its_status_a_pod_leaves_the_service_by_its_label(live, monkeypatch):
    def forbidden(*_arguments):
        raise ApiError(403, "Forbidden")

    dns = live(THREE)
    monkeypatch.setattr(dns, "patch_status", forbidden)
    assert not dns.run().problems
    assert (dns.cut_off, dns.leftovers) == ([], [])


@pytest.mark.parametrize("site", [THREE, KUBEADM], ids=["k3s", "kubeadm"])
def test_a_service_port_that_leads_nowhere_is_mended_and_not_carried(live, site):
    dns = live(site.edited(names.SERVICE, {"spec": {"ports": [{"name": "dns", "targetPort": "dns-tcp"}]}}))
    run = dns.run()
    assert dns.objects[names.SERVICE]["spec"]["ports"][0]["targetPort"] == 53
    assert not getattr(run.run.plan, "carried", None)

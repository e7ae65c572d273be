import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.count import NO_METRICS
from unit.builders import anti_affinity, cordoned, desired, nodes, pod_patch
from unit.sites import LINEAR, horizontal, k3s, keda, kops, kubeadm, kubespray, members, proportional, system

THEIRS = system("HorizontalPodAutoscaler", "dns")
KOPS_SCALER = system("Deployment", "coredns-autoscaler")
anywhere = pytest.mark.parametrize("site", [kubeadm(), k3s().running("server1")], ids=["kubeadm", "k3s"])


def bounds(site, ref=names.AUTOSCALER):
    return site.spec(ref)["minReplicas"], site.spec(ref)["maxReplicas"]


def at(site, replicas):
    return site.edited(names.DEPLOYMENT, {"spec": {"replicas": replicas}})


@anywhere
def test_autoscale_adds_an_autoscaler_on_cpu_and_starts_at_its_floor(site):
    after = at(site, 0).after(autoscale=True, cpu_target_percent="60")
    assert (bounds(after), after.spec()["replicas"]) == ((5, 10), 5)
    assert after.spec(names.AUTOSCALER)["metrics"][0]["resource"] == {
        "name": "cpu",
        "target": {"type": "Utilization", "averageUtilization": 60},
    }


@anywhere
def test_the_count_does_not_dip_on_the_way_to_an_autoscaler_or_back(site):
    scaled = site.after(replicas=3).after(autoscale=True, min_replicas=3)
    assert scaled.spec()["replicas"] == 3
    busy = at(scaled, 8).after(autoscale=True, min_replicas=3)
    assert busy.objects == at(scaled, 8).objects
    back = busy.after(min_replicas=3)
    assert (back.spec()["replicas"], names.AUTOSCALER in back.objects) == (8, False)


def test_the_default_bounds_give_way_to_a_ceiling_and_to_the_room_for_pods():
    assert bounds(kubeadm().after(autoscale=True, max_replicas=3)) == (3, 3)
    assert bounds(kubeadm().with_pod(affinity=anti_affinity()).after(autoscale=True, min_replicas=3)) == (3, 5)


@anywhere
@pytest.mark.parametrize("autoscale", [False, True])
def test_an_existing_autoscaler_gets_the_floor_and_no_rival(site, autoscale):
    after = at(site, 7).having(horizontal(1, 9)).after(min_replicas=2, autoscale=autoscale)
    assert (bounds(after, THEIRS), after.spec()["replicas"]) == ((2, 9), 7)
    assert names.AUTOSCALER not in after.objects


def test_our_autoscaler_goes_when_the_user_brings_their_own():
    assert (
        names.AUTOSCALER not in kubeadm().after(autoscale=True).having(horizontal(2, 9)).after(autoscale=True).objects
    )


def test_an_exact_count_beside_a_horizontal_autoscaler_is_said_to_be_a_floor():
    assert f"only the floor of {THEIRS}" in " ".join(kubeadm().having(horizontal(1, 9)).plan(replicas=3).notes)


def test_an_autoscalers_bounds_return_with_the_restore():
    assert kubeadm().having(horizontal(1, 2)).after(replicas=4).after(restoring=True).objects[THEIRS] == horizontal(
        1, 2
    )


def test_a_ceiling_does_not_return_to_below_a_floor_that_the_owner_has_set_since():
    site = kubeadm().having(horizontal(1, 2)).after(replicas=5).edited(THEIRS, {"spec": {"minReplicas": 4}})
    assert bounds(site.after(restoring=True), THEIRS) == (4, 4)


def test_kedas_autoscaler_is_left_alone_unless_more_is_asked_for():
    site = kubeadm().having(keda(2, 9))
    assert site.after().objects[system("HorizontalPodAutoscaler", "keda-hpa-dns")] == keda(2, 9)
    with pytest.raises(DnsError, match="ScaledObject dns"):
        site.plan(min_replicas=3)


@pytest.mark.parametrize(
    "conflicting", [[horizontal(1, 2, "other")], proportional("other")], ids=["two", "one of each"]
)
def test_two_autoscalers_are_refused(conflicting):
    with pytest.raises(DnsError, match=r"kube-system/dns and .*kube-system/other all scale.*Remove all but one"):
        kubeadm().having(horizontal(1, 2), *conflicting).plan()


@anywhere
@pytest.mark.parametrize(("existing", "warned"), [([], True), ([horizontal(2, 9)], True), ([keda(2, 9)], False)])
def test_a_missing_metrics_api_is_a_note_for_an_autoscaler_that_needs_it(site, existing, warned):
    assert (
        f"Warning: {NO_METRICS}" in site.having(*existing).but(has_metrics=False).plan(autoscale=True).notes
    ) is warned


@anywhere
def test_a_tiny_request_is_warned_of(site):
    assert site.plan(autoscale=True).notes == []
    (note,) = site.plan(autoscale=True, resources={"requests": {"cpu": "10m"}}).notes
    assert "70% of a CPU request of 10m" in note


@pytest.mark.parametrize(
    ("cpu", "message"), [(None, "needs a CPU request"), (0, "needs a CPU request"), ("100 mc", "must be a quantity")]
)
def test_autoscale_without_a_usable_request_is_refused(cpu, message):
    patch = pod_patch(containers=[{"name": "coredns", "resources": {"requests": {"cpu": cpu}}}])
    with pytest.raises(DnsError, match=message):
        kubeadm().plan(autoscale=True, patches=[patch])


def test_a_sidecar_that_blinds_the_autoscaler_is_named():
    (note,) = kubeadm().plan(autoscale=True, patches=[pod_patch(containers=[{"name": "log", "image": "tail"}])]).notes
    assert "container log has no CPU request" in note


def test_a_floor_changes_only_the_proportional_autoscalers_minimum():
    after = at(kubespray(), 9).after(min_replicas=3)
    assert after.parameters("dns-autoscaler") == {"linear": {**LINEAR, "min": 3}}
    assert after.spec()["replicas"] == 9


def test_an_exact_count_is_pinned_and_unpinned_with_its_variable():
    pinned = at(kops(), 9).after(replicas=4)
    assert pinned.parameters("coredns-autoscaler") == {"linear": {**LINEAR, "min": 4, "max": 4}}
    assert pinned.spec()["replicas"] == 4
    assert pinned.after(min_replicas=2).parameters("coredns-autoscaler") == {"linear": {**LINEAR, "min": 2}}


@pytest.mark.parametrize(("variables", "count"), [({}, 3), ({"min_replicas": 4}, 4)])
def test_the_proportional_autoscalers_own_cap_gives_way_only_to_a_floor_that_is_asked_for(variables, count):
    site = kubespray().having(*proportional("dns-autoscaler", linear={**LINEAR, "max": 3}))
    assert site.after(**variables).parameters("dns-autoscaler") == {"linear": {**LINEAR, "min": count, "max": count}}


def test_cordoned_nodes_do_not_lower_the_floor():
    first, *others = members(0, 3)
    assert kops([first, *map(cordoned, others)]).after().parameters("coredns-autoscaler")["linear"]["min"] == 3


def test_a_stopped_proportional_autoscaler_owns_nothing():
    site = kops().edited(KOPS_SCALER, {"spec": {"replicas": 0}})
    assert site.after(replicas=4).parameters("coredns-autoscaler") == {"linear": LINEAR}


def test_on_kops_its_autoscaler_stops_before_ours_starts_and_returns_without_the_variable():
    scope = kops().plan(autoscale=True).scope
    assert scope.index(KOPS_SCALER) < scope.index(names.AUTOSCALER)
    after = kops().after(autoscale=True)
    assert after.spec(KOPS_SCALER)["replicas"] == 0
    assert after.after().objects[KOPS_SCALER] == kops().objects[KOPS_SCALER]


def test_a_kops_that_would_start_its_autoscaler_again_is_refused():
    owners = [{"manager": "kops", "fieldsV1": {"f:spec": {"f:replicas": {}}}}]
    with pytest.raises(DnsError, match=r"would start .*coredns-autoscaler again.*Use cluster_dns_min_replicas"):
        kops().edited(KOPS_SCALER, {"metadata": {"managedFields": owners}}).plan(autoscale=True)


@pytest.mark.parametrize("deleted", [[], [system("Deployment", "dns-autoscaler")]])
def test_on_kubespray_autoscale_is_refused_with_the_steps_until_its_own_is_switched_off(deleted):
    with pytest.raises(DnsError, match=r"enable_dns_autoscaler: false and coredns_replicas: 3 .*run kubespray"):
        kubespray().without(*deleted).plan(autoscale=True, min_replicas=3)


def test_the_autoscaler_that_kubespray_leaves_behind_is_stopped_for_ours():
    after = kubespray(autoscaler=False).having(*proportional("dns-autoscaler")).after(autoscale=True)
    assert (after.spec(system("Deployment", "dns-autoscaler"))["replicas"], bounds(after)) == (0, (5, 10))


@anywhere
def test_a_proportional_autoscaler_of_unknown_origin_is_not_replaced(site):
    with pytest.raises(DnsError, match=r"two autoscalers.*Remove Deployment kube-system/mine where it comes from"):
        site.having(*proportional("mine")).plan(autoscale=True)


def test_per_node_mode_stops_a_proportional_autoscaler():
    after = k3s().having(*proportional("mine")).after(mode="per_node")
    assert after.spec(system("Deployment", "mine"))["replicas"] == 0


def test_the_strategy_is_checked_against_the_count_that_an_autoscaler_has_reached():
    site = kubeadm(nodes(3, 0)).with_pod(affinity=anti_affinity()).having(horizontal(2, 3))
    plan = site.plan(min_replicas=2, max_unavailable=0)
    assert desired(plan, names.DEPLOYMENT)["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    with pytest.raises(DnsError, match=r"3 replicas .* could never finish"):
        at(site, 3).plan(min_replicas=2, max_unavailable=0)


def test_the_default_floor_gives_way_to_an_autoscaler_that_a_controller_keeps():
    theirs = horizontal(2, 9, labels={"kustomize.toolkit.fluxcd.io/name": "infra"})
    assert kubeadm().having(theirs).after().objects[THEIRS] == theirs

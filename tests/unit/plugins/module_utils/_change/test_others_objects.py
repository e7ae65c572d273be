"""An object is not ours because it has one of our names."""

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import addons, layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import ref_of
from unit.builders import cluster, nodes, pod
from unit.simulation import MISSING_IMAGE
from unit.sites import PROMETHEUS_OPERATOR, budget, coredns, horizontal, k3s, kubeadm, kubespray, members, system

K3S = k3s(cluster(nodes(2, 1))).but(optional_kinds=PROMETHEUS_OPERATOR)
KUBEADM = kubeadm(members(2, 1)).but(optional_kinds=PROMETHEUS_OPERATOR)
everywhere = pytest.mark.parametrize("site", [K3S, KUBEADM], ids=["k3s", "kubeadm"])
FAILING = {"image": MISSING_IMAGE, "canary": False, "timeout_seconds": 10}

BUDGET = budget("coredns-ha", minAvailable=1)
WEB_BUDGET = budget("coredns-ha", selector={"matchLabels": {"app": "web"}})
WEB_SCALER = merge(horizontal(1, 9, "coredns-ha"), {"spec": {"scaleTargetRef": {"name": "web"}}})
MONITOR, RULES = (ref.new(spec={"theirs": True}) for ref in names.MONITORING)
BACKUP, UNDO = (ref.new(data={"Corefile": "theirs"}) for ref in (names.BACKUP, names.UNDO))
LEASE = names.LOCK.new(spec={"holderIdentity": "keepalived", "renewTime": "2020-01-01T00:00:00Z"})
ADDON = addons.addon_ref(layout.ADDON).new(spec={"source": "/manifests/apps/coredns-ha.yml", "checksum": "theirs"})
DAEMON_SET = coredns(names.DAEMON_SET, {"app": "edge-dns"})


def label(value):
    return str(ref_of(value)) if isinstance(value, dict) and "kind" in value else ""


@everywhere
def test_a_run_an_undo_and_a_restore_leave_them_alone(live, site):
    theirs = [BUDGET, WEB_SCALER, MONITOR, RULES, system("ConfigMap", "coredns-ha-carried").new(data={"a": "b"})]
    dns = live(site.having(*theirs))
    assert dns.run(**FAILING).problems
    run = dns.run()
    assert not run.problems
    assert not [change for change in run.run.intent.lines for each in theirs if change.endswith(str(ref_of(each)))]
    assert "coredns-ha covers the DNS pods, so the run adds none" in " ".join(run.run.plan.notes)
    assert not dns.run(restoring=True).problems
    assert set(dns.written).isdisjoint(map(ref_of, theirs))


@everywhere
@pytest.mark.parametrize("variables", [{}, {"autoscale": True}])
def test_their_autoscaler_gets_a_floor_like_any_other_and_gives_it_back(live, site, variables):
    dns = live(site.having(horizontal(1, 9, "coredns-ha")))
    before = dns.snapshot()[names.AUTOSCALER]
    assert not dns.run(**variables).problems
    assert dns.objects[names.AUTOSCALER]["spec"] == before["spec"] | {"minReplicas": 3}
    assert not dns.run(restoring=True).problems
    assert dns.snapshot()[names.AUTOSCALER] == before


@everywhere
@pytest.mark.parametrize("obj", [BUDGET, WEB_SCALER, MONITOR, RULES, BACKUP, UNDO, LEASE, ADDON, DAEMON_SET], ids=label)
def test_a_restore_changes_nothing_on_a_cluster_that_was_never_adopted(live, site, obj):
    dns = live(site.having(obj))
    assert (dns.run(restoring=True).run.intent.lines, dns.written) == ([], [])


@pytest.mark.parametrize("check_mode", [False, True], ids=["run", "check"])
@pytest.mark.parametrize(
    ("site", "obj"),
    [
        *((site, obj) for site in (K3S, KUBEADM) for obj in (WEB_BUDGET, WEB_SCALER, MONITOR, BACKUP, UNDO, LEASE)),
        (K3S, ADDON),
        (K3S, merge(DAEMON_SET, {"spec": {"selector": {"matchLabels": {names.MODE_LABEL: "copied"}}}})),
    ],
    ids=label,
)
def test_a_name_that_the_run_needs_stops_it_before_any_change(live, site, obj, check_mode):
    dns = live(site.having(obj))
    with pytest.raises(DnsError, match=f"{ref_of(obj)} was not made by this collection"):
        dns.start(check_mode=check_mode, autoscale=True, monitoring=True)
    assert dns.written == []


def test_what_k3s_would_prune_in_the_name_of_our_addon_stops_the_run():
    left = merge(budget("web"), {"metadata": {"labels": {addons.HASH_LABEL: addons.owner_hash(layout.ADDON)}}})
    with pytest.raises(DnsError, match="k3s would delete PodDisruptionBudget kube-system/web"):
        K3S.having(left).plan()


def test_another_manifest_that_k3s_would_give_our_addons_name_stops_the_run():
    with pytest.raises(DnsError, match=r"apps/coredns-ha\.yml on server2.*Rename"):
        cluster().with_servers("server2", applied=["apps/coredns-ha.yml"]).takeover()


def test_our_file_on_a_server_proves_the_addon_when_every_object_is_gone():
    assert cluster().taken_over().seeing(live={}).takeover().objects


def test_a_restore_that_was_killed_at_its_very_end_still_knows_our_addon(live):
    dns = live(K3S)
    dns.run()
    dns.delete(names.BACKUP)
    dns.start(restoring=True).through("keep")
    assert not dns.run(restoring=True).problems
    assert ref_of(ADDON) not in dns.objects


@pytest.mark.parametrize("fails", [False, True], ids=["commit", "undo"])
@pytest.mark.parametrize("obj", [BUDGET, WEB_SCALER, MONITOR, BACKUP, DAEMON_SET], ids=label)
def test_one_that_takes_the_place_of_ours_during_a_run_is_left_alone(live, obj, fails):
    dns = live(K3S)
    dns.run(monitoring=True, **{"mode": "per_node"} if obj is DAEMON_SET else {"autoscale": True})
    play = dns.start(restoring=True).applied()
    dns.replace(obj)
    dns.written.clear()
    if fails:
        play.failing()
    play.to_the_end()
    assert ref_of(obj) not in dns.written


@pytest.mark.parametrize("obj", [BUDGET, UNDO], ids=label)
def test_one_that_appears_after_the_plan_is_neither_overwritten_nor_undone(live, obj):
    dns = live(KUBEADM)
    play = dns.start()
    dns.create(obj)
    theirs = dns.get(ref_of(obj))
    assert "was not made by this collection" in play.to_the_end().failure
    assert dns.get(ref_of(obj)) == theirs


@pytest.mark.parametrize("obj", [BUDGET, LEASE], ids=label)
def test_one_that_appears_between_the_look_and_the_deletion_stays(live, monkeypatch, obj):
    dns = live(KUBEADM)
    dns.run()
    delete = dns.delete

    def overtaken(ref, **options):
        if ref == ref_of(obj):
            dns.replace(obj)
        delete(ref, **options)

    monkeypatch.setattr(dns, "delete", overtaken)
    assert not dns.run(restoring=True).problems
    assert dns.objects[ref_of(obj)]["spec"] == obj["spec"]


def test_the_unmarked_lock_of_the_first_release_is_outwaited(live):
    spec = {"holderIdentity": "root@laptop (0a1b2c)", "leaseDurationSeconds": 40, "renewTime": "2026-01-01T00:00:00Z"}
    writers = [{"manager": "clusterdns.coredns", "operation": "Update"}]
    dns = live(KUBEADM.having(names.LOCK.new(metadata={"managedFields": writers}, spec=spec)))
    assert not dns.run().problems
    assert dns.leftovers == []


def test_a_pod_that_only_shares_the_label_is_not_touched(live):
    cache = merge(pod("cache", "agent1"), {"metadata": {"namespace": names.NAMESPACE, "ownerReferences": None}})
    dns = live(K3S)
    dns.create(merge(cache, {"spec": {"containers": [{"name": "node-cache", "image": "cache"}]}}))
    dns.edit(names.CONFIG_MAP, {"data": {"NodeHosts": None}})
    dns.settle()
    dns.start().applied()
    assert "NodeHosts" in dns.objects[names.CONFIG_MAP]["data"]
    assert system("Pod", "cache") not in dns.written


ARGO = {"metadata": {"labels": {"argocd.argoproj.io/instance": "dns"}}}
SYNCED = {"labels": {"app.kubernetes.io/instance": "dns"}, "managedFields": [{"manager": "argocd-controller"}]}


@pytest.mark.parametrize(
    ("mark", "owner"),
    [
        (ARGO, "Argo CD application dns"),
        ({"metadata": SYNCED}, "Argo CD application dns"),
        ({"metadata": {"labels": {"helm.toolkit.fluxcd.io/name": "dns"}}}, "Flux HelmRelease dns"),
    ],
)
@pytest.mark.parametrize(
    ("site", "ref"),
    [
        *((K3S, ref) for ref in names.STOCK),
        (KUBEADM, names.DEPLOYMENT),
        (KUBEADM, names.SERVICE),
        (KUBEADM.having(horizontal(1, 9)), system("HorizontalPodAutoscaler", "dns")),
        (kubespray(), system("ConfigMap", "dns-autoscaler")),
    ],
)
def test_what_a_tool_would_put_back_is_not_written(site, ref, mark, owner):
    with pytest.raises(DnsError, match=owner):
        site.edited(ref, mark).plan(min_replicas=3)


def test_a_tools_object_that_the_run_need_not_write_does_not_stop_it():
    site = KUBEADM.having(merge(horizontal(3, 9), ARGO), merge(BUDGET, ARGO)).edited(names.CONFIG_MAP, ARGO)
    assert site.edited(names.SERVICE, {"metadata": {"labels": SYNCED["labels"]}}).after().changes() == []

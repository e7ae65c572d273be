"""An undo takes back what a run wrote, and nothing that others have written since."""

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import ref_of
from unit.builders import cluster, nodes, pod_patch
from unit.simulation import DEAD_UPSTREAM, MISSING_IMAGE
from unit.sites import horizontal, k3s, kubeadm, members

K3S, KUBEADM = k3s(cluster(nodes(2, 1))), kubeadm(members(2, 1))
everywhere = pytest.mark.parametrize("site", [K3S, KUBEADM], ids=["k3s", "kubeadm"])
FAILING = {"image": MISSING_IMAGE, "canary": False, "timeout_seconds": 10}
ROOMY = {"resources": {"limits": {"memory": "512Mi"}}}
NEW_IMAGE = pod_patch(containers=[{"name": "coredns", "image": "coredns:2.0.0"}])


def upgrade(dns):
    """As kubeadm does without patches."""
    dns.create(merge(KUBEADM.objects[names.DEPLOYMENT], NEW_IMAGE))
    dns.settle()


@pytest.mark.parametrize("killed", [ROOMY, {"image": "coredns:2.0.0"}], ids=["any change", "the upgrade's own image"])
def test_a_killed_runs_record_is_not_rolled_over_an_upgrade(live, killed):
    dns = live(KUBEADM)
    dns.start(**killed).applied()
    upgrade(dns)
    upgraded = dns.snapshot()[names.DEPLOYMENT]
    assert "The last good state is back." in dns.run(**FAILING).failure
    assert dns.snapshot()[names.DEPLOYMENT] == upgraded


@everywhere
def test_of_a_killed_runs_object_only_its_own_writes_are_taken_back(live, site):
    dns = live(site)
    dns.run()
    expected = dns.snapshot()
    dns.start(**ROOMY).applied()
    dns.edit(names.DEPLOYMENT, NEW_IMAGE)
    dns.settle()
    assert dns.run(**FAILING).problems
    assert dns.snapshot() == expected | {names.DEPLOYMENT: merge(expected[names.DEPLOYMENT], NEW_IMAGE)}


@everywhere
def test_what_others_write_during_a_run_outlasts_its_undo(live, site):
    dns = live(site)
    before, play = dns.snapshot(), dns.start(**FAILING).applied()
    theirs = {"metadata": {"labels": {"team": "network"}}}
    for ref in (names.SERVICE, names.CONFIG_MAP, names.DEPLOYMENT):
        dns.edit(ref, theirs)
        before[ref] = merge(before[ref], theirs)
    play.to_the_end()
    assert dns.snapshot() == before


def test_a_field_of_the_change_that_another_writer_has_set_since_stays_and_is_named(live):
    dns = live(KUBEADM)
    play = dns.start(**FAILING).applied()
    dns.edit(names.DEPLOYMENT, NEW_IMAGE)
    assert f"but for what another writer has changed since in {names.DEPLOYMENT}" in play.to_the_end().failure
    assert dns.image == "coredns:2.0.0"


def test_an_autoscaler_that_its_owner_has_deleted_does_not_come_back(live):
    theirs = horizontal(1, 9)
    dns = live(KUBEADM.having(theirs))
    dns.start().applied()
    dns.delete(ref_of(theirs))
    assert dns.run(**FAILING).problems
    assert ref_of(theirs) not in dns.objects


def test_a_fault_is_not_laid_to_a_killed_run_of_which_nothing_is_in_place(live):
    dns = live(KUBEADM)
    dns.run()
    dns.start(**ROOMY).applied()
    upgrade(dns)
    dns.edit(names.CONFIG_MAP, {"data": {"Corefile": dns.corefile.replace("/etc/resolv.conf", DEAD_UPSTREAM)}})
    assert not dns.run(**ROOMY).problems


def as_the_first_release_left_it(dns):
    data = dns.objects[names.UNDO]["data"]
    dns.objects[names.UNDO]["data"] = {key: data[key] for key in ("objects.json", "made-backup", "healthy-nodes")}


def wrote(dns, manager, container, *annotations, **entry):
    """An entry of managedFields."""
    tree = {
        "f:metadata": {"f:annotations": {f"f:{key}": {} for key in annotations}},
        "f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"coredns"}': container}}}},
    }
    return {"manager": manager, "operation": "Update", "time": dns.clock.stamp(), "fieldsV1": tree, **entry}


def test_a_record_of_the_first_release_is_undone_whole_if_nobody_has_written_since(live):
    dns = live(KUBEADM)
    before = dns.snapshot()
    dns.start(resources={"limits": None}).applied()
    as_the_first_release_left_it(dns)
    status = wrote(dns, "kube-controller-manager", {}, subresource="status")
    dns.edit(names.DEPLOYMENT, {"metadata": {"managedFields": [status]}})
    assert dns.run(**FAILING).problems
    assert dns.snapshot() == before


def test_a_record_of_the_first_release_spares_the_fields_that_the_api_credits_to_others(live):
    dns = live(KUBEADM)
    dns.run()
    expected = merge(dns.snapshot()[names.DEPLOYMENT], NEW_IMAGE)
    dns.start(**ROOMY).applied()
    as_the_first_release_left_it(dns)
    ours = wrote(dns, "clusterdns.coredns", {"f:resources": {"f:limits": {"f:memory": {}}}}, names.CHANGES_ANNOTATION)
    writers = [ours, wrote(dns, "kubectl-set", {"f:image": {}})]
    dns.edit(names.DEPLOYMENT, NEW_IMAGE | {"metadata": {"managedFields": writers}})
    dns.settle()
    assert dns.run(**FAILING).problems
    assert dns.snapshot()[names.DEPLOYMENT] == expected

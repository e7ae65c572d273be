"""What letting go gives. Generated sequences on a real API server are in the lab's test_twins.py."""

import base64
import gzip
import json

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import Whole, merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import annotations_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.pods import image_of, image_path
from unit.builders import pod_patch
from unit.sites import COREFILE, chart, coredns, kops, kubeadm, older_annotations, system

PIN = "registry.k8s.io/coredns/coredns:v1.13.1"
ROOMY = {"resources": {"limits": {"memory": "512Mi"}}}


def released(site, version, status, image):
    manifest = merge(coredns(), pod_patch(containers=[{"name": "coredns", "image": image}]))
    packed = gzip.compress(json.dumps({"version": version, "manifest": json.dumps(manifest)}).encode())
    labels = {"owner": "helm", "name": "coredns", "status": status, "version": str(version)}
    secret = system("Secret", f"sh.helm.release.v1.coredns.v{version}").new(
        metadata={"labels": labels}, data={"release": base64.b64encode(base64.b64encode(packed)).decode()}
    )
    place = {"metadata": {"annotations": {"meta.helm.sh/release-namespace": names.NAMESPACE}}}
    return site.having(secret).edited(names.DEPLOYMENT, place)


def restored_image(site):
    return image_of(site.after(restoring=True).objects[names.DEPLOYMENT])


def test_helms_own_record_gives_the_value_that_ours_has_hidden():
    pinned = released(chart(), 1, "superseded", "coredns:1").after(distribution="helm", image=PIN)
    assert restored_image(released(pinned, 2, "deployed", "coredns:2")) == "coredns:2"
    assert restored_image(released(pinned, 2, "deployed", PIN)) == PIN


def test_an_upgrade_that_did_not_finish_says_nothing():
    pinned = chart().after(distribution="helm", image=PIN)
    assert restored_image(released(pinned, 2, "failed", "coredns:2")) == image_of(coredns())


def test_a_note_of_an_earlier_releases_policy_is_read_and_removed():
    change = {"path": image_path(coredns()), "was": "coredns:1", "is": PIN}
    annotations = older_annotations([change], {"spec.template.spec.containers[coredns].image": "coredns:2"})
    site = kops().with_container(image=PIN).edited(names.DEPLOYMENT, {"metadata": {"annotations": annotations}})
    migrated = site.after(image=PIN)
    assert (restored_image(site), restored_image(migrated)) == ("coredns:2", "coredns:2")
    assert list(annotations_of(migrated.objects[names.DEPLOYMENT])) == [names.CHANGES_ANNOTATION]


def undone_to(earlier, site):
    """As `kubectl rollout undo` does, with no policy."""
    revision = earlier.objects[names.DEPLOYMENT]
    entry = {"manager": "kubectl", "operation": "Update", "fieldsV1": {"f:spec": {"f:template": {}}}}
    metadata = {"annotations": Whole(annotations_of(revision)), "managedFields": [entry]}
    return site.edited(
        names.DEPLOYMENT, {"metadata": metadata, "spec": {"template": Whole(revision["spec"]["template"])}}
    )


@pytest.mark.parametrize("revision", [kubeadm(), kubeadm().after(max_surge=2, **ROOMY)], ids=["stock", "ours"])
def test_the_record_outlasts_a_rollout_undo(revision):
    restored = undone_to(revision, revision.after(max_surge=3, image=PIN)).after(restoring=True)
    assert restored.spec() | {"replicas": 2} == kubeadm().spec()


@pytest.mark.parametrize("restoring", [True, False], ids=["restore", "dropped variable"])
def test_a_field_that_a_person_has_set_since_stays_and_is_named(restoring):
    plan = kops().after(**ROOMY).with_container(resources={"limits": {"memory": "1Gi"}}).plan(restoring)
    assert "limits.memory stays 1Gi, where kOps has 170Mi" in " ".join(plan.notes)
    assert "DNS is as" not in " ".join(plan.description)


def with_corefile(size):
    return kops().edited(names.CONFIG_MAP, {"data": {"Corefile": COREFILE + "#" * (size - len(COREFILE))}})


def test_a_corefile_at_the_limit_adds_little_to_the_annotations_and_comes_back():
    site = with_corefile(128 * 1024)
    held = site.with_policy_api().after(log_queries=True)
    assert len(str(annotations_of(held.objects[names.CONFIG_MAP]))) < 2000
    assert held.after(restoring=True).objects == site.edited(names.DEPLOYMENT, {"spec": {"replicas": 5}}).objects


def test_a_corefile_over_the_limit_is_refused_only_for_a_variable():
    site = with_corefile(128 * 1024 + 1)
    with pytest.raises(DnsError, match="131073 bytes, which is over the limit of 131072"):
        site.plan(log_queries=True)
    assert site.after().seen.dns.corefile == site.seen.dns.corefile


def test_a_lost_annex_is_named_with_the_remedy():
    site = kops().after(log_queries=True)
    with pytest.raises(DnsError, match=r"with the earlier Corefile .* is gone\. Remove the annotation"):
        site.without(*(ref for ref in site.objects if "-record-" in ref.name)).plan()

"""The patch carries our record through an upgrade, and with it values that kubeadm no longer has."""

import re

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from unit.builders import container, pod_patch
from unit.role_files import operations
from unit.sites import kubeadm, system

STOCK = container(kubeadm().plan())["image"]
PINNED = {"image": "mirror.example/coredns:1.11.4"}
AS_SET = "DNS is as kubeadm set it"


def configured(site, time, **fields):
    text = yaml.safe_dump({"kind": "ClusterConfiguration", "imageRepository": "registry.k8s.io", **fields})
    metadata = {"managedFields": [{"manager": "kubeadm", "time": time}]}
    return site.having(
        system("ConfigMap", "kubeadm-config").new(metadata=metadata, data={"ClusterConfiguration": text})
    )


def adopted(**variables):
    site = configured(kubeadm(), "2026-01-01T00:00:00Z", kubernetesVersion="v1.34.3").after(**variables)
    return site.edited(names.BACKUP, {"metadata": {"creationTimestamp": "2026-02-01T00:00:00Z"}})


def upgraded(variables, **configuration):
    (operation,) = operations(kubeadm().plan(**variables).files.after)["server1"]
    fresh = kubeadm().with_pod(tolerations=None).with_container(image="theirs:new").objects[names.DEPLOYMENT]
    patched = merge(merge(fresh, {"spec": {"replicas": 5}}), yaml.safe_load(operation["content"]))
    configuration = {"kubernetesVersion": "v1.35.0"} | configuration
    return configured(adopted(**variables).having(patched), "2026-03-01T00:00:00Z", **configuration)


def image(site):
    return site.spec()["template"]["spec"]["containers"][0]["image"]


def words(plan):
    return " ".join([*plan.description, *plan.notes])


@pytest.mark.parametrize("restoring", [True, False], ids=["restore", "dropped variable"])
@pytest.mark.parametrize(
    ("configuration", "expected"),
    [
        ({}, "registry.k8s.io/coredns/coredns:v1.13.1"),
        ({"imageRepository": "corp.example/k8s"}, "corp.example/k8s/coredns:v1.13.1"),
        ({"dns": {"imageRepository": "corp.example/dns", "imageTag": "v1.14.0"}}, "corp.example/dns/coredns:v1.14.0"),
    ],
)
def test_the_image_returns_to_the_one_that_kubeadm_has_now(configuration, expected, restoring):
    after = upgraded(PINNED, **configuration).after(restoring)
    assert image(after) == expected
    assert after.changes(restoring) == []


@pytest.mark.parametrize(
    "variables", [{"image": STOCK}, {"patches": [pod_patch(containers=[{"name": "coredns", **PINNED}])]}]
)
def test_so_does_one_that_was_pinned_as_it_stood_or_by_a_patch(variables):
    site = upgraded(variables)
    assert site.changes(**variables) == []
    assert image(site.after(restoring=True)).endswith(":v1.13.1")


def test_a_pin_that_the_first_release_did_not_record_is_no_change_and_is_named_by_the_restore():
    assert f"update {names.DEPLOYMENT}" not in adopted().changes(image=STOCK)
    site = upgraded({}).with_container(image=STOCK)
    assert "kubeadm would now install registry.k8s.io/coredns/coredns:v1.13.1" in words(site.plan(restoring=True))


def test_an_image_that_somebody_has_set_since_stays():
    assert image(upgraded(PINNED).with_container(image="by-hand:1").after(restoring=True)) == "by-hand:1"


def test_without_an_upgrade_the_saved_values_are_the_right_ones():
    site = configured(kubeadm().with_container(image="by-hand:1").after(**PINNED), "2026-01-01T00:00:00Z")
    site = site.edited(names.BACKUP, {"metadata": {"creationTimestamp": "2026-02-01T00:00:00Z"}})
    assert image(site.after(restoring=True)) == "by-hand:1"
    assert AS_SET in words(site.plan(restoring=True))


@pytest.mark.parametrize("restoring", [True, False], ids=["restore", "dropped variable"])
def test_what_cannot_be_known_is_named_and_not_called_kubeadms(restoring):
    variables = PINNED | {"resources": {"limits": {"memory": "1Gi"}}}
    unknown = words(upgraded(variables, kubernetesVersion="v1.99.0").plan(restoring))
    assert AS_SET not in unknown
    assert re.search(r"cannot be known for (env, )?image, .*memory", unknown)
    assert re.search(r"cannot be known for (?!image).*memory", words(upgraded(variables).plan(restoring)))


def test_a_run_that_gives_nothing_back_has_nothing_to_doubt():
    assert "cannot be known" not in words(upgraded(PINNED).plan(**PINNED))


@pytest.mark.parametrize("restoring", [True, False], ids=["restore", "dropped variable"])
def test_a_corefile_that_an_upgrade_has_left_alone_is_not_called_kubeadms(restoring):
    assert "may be older than its own" in words(upgraded({"log_queries": True}).plan(restoring))
    assert "may be older than its own" not in words(upgraded({}).plan(restoring))


def test_past_the_table_a_restore_doubts_an_image_that_stays_unless_it_may_be_kubeadms():
    site = upgraded({}, kubernetesVersion="v1.36.0")
    doubt = f"The image stays {STOCK}, and this collection cannot tell which one kubeadm would now install."
    assert doubt in words(site.with_container(image=STOCK).plan(restoring=True))
    assert "image stays" not in words(site.with_container(image="coredns:v1.14.2").plan(restoring=True))

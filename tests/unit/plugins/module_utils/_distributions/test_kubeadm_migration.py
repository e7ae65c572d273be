import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.kubeadm.migration import (
    passes_for_default,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from unit.sites import COREFILE, kubeadm, kubeadm_config

OLD_DEFAULT = COREFILE.replace("ip6.arpa\n", "ip6.arpa\n       ttl 30\n").replace("reload", "loop\nreload\nloadbalance")
SUFFIX = [{"from": "a.test", "to": "b.test", "match": "suffix"}]


def warnings(site, **variables):
    return " ".join(note for note in site.plan(**variables).notes if "kubeadm upgrade" in note)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"image": "coredns:v1.9.1-corp.1"}, "whose tag is no version that it knows"),
        ({"image": "coredns:v1.14.2"}, "until it ships that CoreDNS"),
        ({"static_hosts": {"*.a.test": "192.0.2.1"}}, "objects to template"),
        ({"cache": {"serve_stale_seconds": 60}}, "objects to bind"),
        ({"static_hosts": {"a.test": "fd00::1"}}, "objects to hosts's fd00::1"),
        ({"corefile_lines": "any"}, "objects to any"),
    ],
)
def test_what_its_upgrade_would_refuse_is_warned_of(variables, words):
    assert words in warnings(kubeadm(), **variables)
    assert words in kubeadm().after(**variables).audit(**variables).text("upgrade-refused")
    assert not warnings(kubeadm().having(kubeadm_config("{disabled: true}")), **variables)


def test_the_usual_settings_are_not():
    hosts, zones = {"a.test": ["192.0.2.1", "2001:db8::1"]}, {"c.test": "192.0.2.1"}
    variables = {"rewrites": SUFFIX, "forward": {"policy": "sequential", "transport": "tcp"}, "log_queries": True}
    assert not warnings(kubeadm(), image="coredns:v1.11.3", static_hosts=hosts, stub_zones=zones, **variables)


def test_one_upstream_does_not_leave_a_corefile_that_it_would_replace_as_its_default():
    site = kubeadm().edited(names.CONFIG_MAP, {"data": {"Corefile": OLD_DEFAULT}})
    assert passes_for_default(site.plan().corefile)
    assert not passes_for_default(site.plan(upstreams="192.0.2.1").corefile)
    assert not site.after(upstreams="192.0.2.1").changes(upstreams="192.0.2.1")


CANNOT_TELL = "cannot tell whether kubeadm upgrade accepts the image"
OWN = "registry.k8s.io/coredns/coredns:v1.14.2"


def with_image(version, manager="kubeadm"):
    image = {"f:containers": {'k:{"name":"coredns"}': {"f:image": {}}}}
    entry = {"manager": manager, "operation": "Update", "fieldsV1": {"f:spec": {"f:template": {"f:spec": image}}}}
    site = kubeadm(version=version).with_container(image=OWN)
    return site.edited(names.DEPLOYMENT, {"metadata": {"managedFields": [entry]}})


@pytest.mark.parametrize("version", ["v1.30.1", "v1.36.0", "v1.99.0"])
def test_outside_the_table_a_newer_image_than_its_own_is_in_doubt(version):
    site, newer = with_image(version), {"image": "coredns:v1.15.0"}
    assert CANNOT_TELL in warnings(site, **newer)
    assert CANNOT_TELL in site.after(**newer).audit(**newer).text("upgrade-refused")


def test_so_is_one_that_was_set_by_hand():
    assert CANNOT_TELL in warnings(with_image("v1.36.0", "kubectl-set"))


@pytest.mark.parametrize("variables", [{}, {"image": OWN}, {"image": "mirror.example/coredns:v1.13.1"}])
def test_its_own_image_and_older_ones_are_not(variables):
    site = with_image("v1.36.0")
    assert warnings(site, **variables) == warnings(site.after(**variables), **variables) == ""

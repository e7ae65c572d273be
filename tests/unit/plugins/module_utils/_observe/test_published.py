"""The cluster's published names are read as far as the API gives them."""

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.published import read_published
from unit.sites import kubeadm

GATEWAYS, TRAEFIK = "gateway.networking.k8s.io/v1", "traefik.io/v1alpha1"
SITE = (
    kubeadm()
    .but(optional_kinds={GATEWAYS: {"HTTPRoute"}, TRAEFIK: {"IngressRoute"}})
    .having(
        Ref("HTTPRoute", "shop", "default", GATEWAYS).new(spec={"hostnames": ["shop.example", "*.apps.example"]}),
        Ref("IngressRoute", "git", "default", TRAEFIK).new(spec={"routes": [{"match": "Host(`git.example`)"}]}),
    )
)


def test_host_names_come_from_each_kind_of_route():
    published = read_published(SITE.api())
    assert (sorted(published.host_names), published.unread) == (
        ["any-name.apps.example", "git.example", "shop.example"],
        [],
    )


@pytest.mark.parametrize("status", [403, 500], ids=["denied", "dead conversion webhook"])
def test_a_kind_that_cannot_be_listed_is_named_and_the_others_are_read(monkeypatch, status):
    api = SITE.api()
    find = api.find

    def failing(kind, **options):
        if kind == "HTTPRoute":
            raise ApiError(status, "It fails.")
        return find(kind, **options)

    monkeypatch.setattr(api, "find", failing)
    published = read_published(api)
    assert (published.host_names, published.unread) == (["git.example"], ["HTTPRoute"])

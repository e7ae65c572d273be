import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref
from unit.builders import cluster, cluster_without_dns


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"metadata": {"annotations": {"meta.helm.sh/release-name": "dns"}}}, "Helm release dns.*export.yml"),
        ({"metadata": {"labels": {"app.kubernetes.io/managed-by": "Helm"}}}, "belongs to Helm"),
        ({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "infra"}}}, "Flux Kustomization infra"),
        ({"metadata": {"annotations": {names.FORMAT_ANNOTATION: "99"}}}, "newer release.*Upgrade"),
        ({"spec": {"selector": {"matchLabels": {"app": "dns"}}}}, "not k3s's CoreDNS"),
    ],
)
def test_a_deployment_that_is_somebody_elses_is_refused(edit, message):
    with pytest.raises(DnsError, match=message):
        cluster().edited(names.DEPLOYMENT, edit).takeover()


def test_another_service_on_the_dns_address_is_refused():
    service = Ref("Service", "dns", "infra").new(spec={"clusterIPs": ["10.43.0.10"]})
    with pytest.raises(DnsError, match="Service infra/dns holds the cluster's DNS address"):
        cluster_without_dns().seeing(other_services=[service]).takeover()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"conflicting": {"dns.yaml": "Service kube-system/kube-dns"}},
            "dns.yaml on server2 declares Service.*move that file",
        ),
        ({"checksums": {"coredns-ha.yaml": "theirs"}}, "not written by this collection"),
        ({"flags": {"disable": ["traefik", ""]}}, "empty entry.*Remove"),
        ({"applied": ["apps/coredns.yaml"]}, "apps/coredns.yaml on server2.*Rename"),
        ({"applied": ["coredns/extra.yaml"]}, "coredns/extra.yaml on server2.*Rename"),
        ({"drop_in_overridden_by": "zzz.yaml"}, r"zzz.yaml on server2.*Write disable\+"),
    ],
)
def test_files_that_would_fight_ours_or_fall_with_the_add_on_are_refused(fields, message):
    with pytest.raises(DnsError, match=message):
        cluster().with_servers("server2", **fields).takeover(k3s_disable_method="config")

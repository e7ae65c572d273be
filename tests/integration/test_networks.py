"""With no variables, the cluster's own addresses, families, domain, registry and data directory are kept."""

import pytest

from integration.dns_state import IMAGE

CUSTOM = {
    "cluster_domain": "k8s.example",
    "system_default_registry": "registry.example",
    "data_dir": "/var/lib/k3s-data",
}


def addressing(lab):
    spec = lab.get("service/kube-dns")["spec"]
    return spec["clusterIPs"], spec["ipFamilies"], spec["ipFamilyPolicy"]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"service_cidr": "10.99.0.0/16", **CUSTOM}, (["10.99.0.10"], ["IPv4"], "SingleStack")),
        (
            {"service_cidr": "fd00:43::/112,10.43.0.0/16", **CUSTOM},
            (["fd00:43::a", "10.43.0.10"], ["IPv6", "IPv4"], "RequireDualStack"),
        ),
        ({"service_cidr": "fd00:43::/112"}, (["fd00:43::a"], ["IPv6"], "SingleStack")),
    ],
    ids=["custom", "ipv6-first", "ipv6-only"],
)
def test_takeover_and_fresh_install_keep_the_network(keeper, run, dns, shape, expected):
    lab = keeper.fresh(servers=1, agents=0, **shape)
    name = f"kube-dns.kube-system.svc.{shape.get('cluster_domain', 'cluster.local')}"
    uid, image = dns.service_uid, dns.container["image"]

    def check():
        assert addressing(lab) == expected
        assert "%{" not in lab.node("server1").read(f"{lab.k3s.manifests}/coredns-ha.yaml")
        for address in expected[0]:
            assert lab.query("server1", name, "AAAA" if ":" in address else "A", address).records == [address]

    with dns.no_lookup_lost():
        run.site()
    assert (dns.service_uid, dns.container["image"]) == (uid, image)
    check()

    if len(expected[0]) > 1:
        lab.reset(disable="coredns")
        run.site()
        assert dns.container["image"].startswith(image.partition(IMAGE)[0] + IMAGE)
        check()


def test_older_cluster_goes_without_same_node_routing_and_says_so(keeper, run, dns):
    lab = keeper.fresh(servers=1, agents=1, kubernetes="1.31.4")
    with dns.no_lookup_lost():
        summary = run.site().summary
    assert "trafficDistribution" not in lab.get("service/kube-dns")["spec"]
    assert dns.placement == {"server1": 1, "agent1": 1}
    assert "will still fail until Kubernetes notices the loss" in summary

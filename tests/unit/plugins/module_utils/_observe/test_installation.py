import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.reading import cluster_domain
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref, ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.caches import cache_addresses
from unit.builders import cluster, cluster_without_dns
from unit.sites import (
    DNS_ADDRESS,
    RKE2,
    chart,
    coredns,
    k3s,
    kubeadm,
    kubespray,
    managed,
    node_cache,
    release,
    rke2,
    service,
    system,
)

ELSEWHERE = Ref("Deployment", "dns-coredns", "dns")
IDLE = {"spec": {"replicas": 0}}
MARKED = {"kubernetes.io/cluster-service": "true"}


def found(site):
    return [obj and ref_of(obj) for obj in site.seen.dns]


@pytest.mark.parametrize(
    ("site", "workload", "front"),
    [
        (kubeadm(), names.DEPLOYMENT, "kube-dns"),
        (kubeadm().edited(names.DEPLOYMENT, IDLE), names.DEPLOYMENT, "kube-dns"),
        (kubespray(), names.DEPLOYMENT, "coredns"),
        (rke2(), RKE2, RKE2.name),
        (chart(ELSEWHERE), ELSEWHERE, ELSEWHERE.name),
        (chart(Ref("DaemonSet", "coredns", "dns")), Ref("DaemonSet", "coredns", "dns"), "coredns"),
        (managed(names.DAEMON_SET), names.DAEMON_SET, "kube-dns"),
    ],
)
def test_dns_is_found_under_each_distributions_names(site, workload, front):
    assert found(site) == [workload, Ref("Service", front, workload.namespace), workload._replace(kind="ConfigMap")]
    assert len(site.seen.pods) == 2


def test_on_k3s_a_chart_at_another_address_is_not_the_clusters_dns():
    assert found(k3s(cluster_without_dns()).having(*release(ELSEWHERE, "coredns", "coredns", "10.43.7.7")))[0] is None


def test_in_per_node_mode_the_daemon_set_is_what_serves():
    assert found(k3s(cluster().taken_over(mode="per_node")))[0] == names.DAEMON_SET


@pytest.mark.parametrize("name", ["coredns", "external-coredns"])
def test_a_coredns_for_something_else_is_not_taken_for_rke2s(name):
    assert found(rke2().having(*release(system("Deployment", name), "coredns", "coredns", "10.96.7.7")))[0] == RKE2


@pytest.mark.parametrize(("app", "deleted"), [("kube-dns", []), ("coredns", [names.SERVICE])])
def test_a_deployment_left_at_zero_is_not_taken_for_its_successor(app, deleted):
    successor = system("Deployment", "dns-coredns")
    site = kubeadm().edited(names.DEPLOYMENT, IDLE).without(*deleted).having(*release(successor, "coredns", app))
    assert found(site)[0] == successor


def test_a_coredns_for_something_else_does_not_hide_an_outage():
    other = release(system("Deployment", "lan"), "coredns", "coredns", "10.96.7.7")
    assert found(kubeadm().having(*other).edited(names.DEPLOYMENT, IDLE))[0] == names.DEPLOYMENT
    assert found(kubeadm().having(*other).without(names.SERVICE))[:2] == [names.DEPLOYMENT, None]


@pytest.mark.parametrize(
    "other",
    [
        service(system("Service", "a-upstream"), address="10.96.7.7", labels=MARKED),
        service(system("Service", "a-headless"), address="None", labels=MARKED),
        merge(service(system("Service", "a-lan"), address="10.96.7.7"), {"spec": {"type": "LoadBalancer"}}),
        service(system("Service", "a-second"), address="10.96.7.7"),
    ],
    ids=lambda other: other["metadata"]["name"],
)
def test_another_service_of_the_same_pods_is_passed_over(other):
    assert found(kubespray().having(other))[1].name == "coredns"


@pytest.mark.parametrize(
    "spec",
    [
        {"type": "ExternalName", "clusterIP": None, "clusterIPs": None},
        {"selector": None},
        {"selector": {"k8s-app": "other"}},
        {"ports": None},
    ],
)
def test_a_service_that_leads_no_query_to_the_pods_is_none(spec):
    assert found(kubeadm().edited(names.SERVICE, {"spec": spec}))[1] is None


def test_a_corefile_in_a_projected_volume_is_found():
    sources = [{"secret": {"name": "keys"}}, {"configMap": {"name": "coredns"}}]
    volumes = [{"name": "tmp", "emptyDir": {}}, {"name": "config", "projected": {"sources": sources}}]
    assert found(kubeadm().with_pod(volumes=volumes))[2] == names.CONFIG_MAP


def test_a_cache_that_is_built_on_coredns_is_not_the_clusters_dns():
    container = {"name": "cache", "image": "coredns-node-cache", "args": ["-localip", "0.0.0.0"]}
    cache = coredns(system("DaemonSet", "cache"), containers=[container])
    assert found(kubeadm().without(names.DEPLOYMENT).having(cache))[0] is None


@pytest.mark.parametrize(
    ("arguments", "addresses"),
    [
        ([f"169.254.20.10, {DNS_ADDRESS}"], [DNS_ADDRESS, "169.254.20.10"]),
        (["169.254.20.10,fd00::a"], ["169.254.20.10", "fd00::a"]),
        (["__PILLAR__LOCAL__DNS__"], []),
        (["0.0.0.0"], []),
        ([f"169.254.20.10,{DNS_ADDRESS}", "-setupinterface=false"], []),
    ],
)
def test_a_cache_has_only_the_addresses_at_which_a_node_can_ask_it(arguments, addresses):
    assert cache_addresses([node_cache(*arguments), service(names.SERVICE)]) == addresses


@pytest.mark.parametrize(
    ("line", "domain"),
    [
        ("kubernetes Corp.Example. in-addr.arpa ip6.arpa {", "corp.example"),
        ("kubernetes 10.96.0.0/12 10.in-addr.arpa. corp.example", "corp.example"),
        ("kubernetes k8s.home.arpa in-addr.arpa ip6.arpa {", "k8s.home.arpa"),
        ("# kubernetes old.example\nkubernetes {", "cluster.local"),
    ],
)
def test_the_domain_is_the_first_forward_zone(line, domain):
    assert cluster_domain(f".:53 {{\n{line}\n}}") == domain

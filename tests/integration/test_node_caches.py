"""What the variables ask for reaches pods through both forms of NodeLocal DNSCache, which is a stand-in here."""

import pytest
from lab import node_cache
from lab.upstream import OUTSIDE_NAMES
from lab.waiting import wait_for

from integration.audits import audit, diagnose
from integration.playbooks import ALL_IS_BACK

SHAPE = {"flavour": "kubespray", "servers": 1, "agents": 1}
pytestmark = pytest.mark.usefixtures("lab")
API_NAME = "kubernetes.default.svc.cluster.local"


@pytest.fixture
def k3s(keeper, lab):
    keeper.fresh(servers=1, agents=1, admission_policies=True)


@pytest.fixture
def variables(lab):
    corp, other = lab.add_upstream({"wiki.corp.example": "192.0.2.41"}), lab.add_upstream({"example.com": "192.0.2.99"})
    return {
        "stub_zones": {"corp.example": corp.address, "10.in-addr.arpa": corp.address},
        "upstreams": [other.address],
        "static_hosts": {"nas.home": ["192.0.2.7", "2001:db8::7"]},
        "rewrites": [{"from": "api.home", "to": API_NAME}],
        "block_aaaa": True,
    }


def seen_by_pods(lab, server):
    questions = ["wiki.corp.example A", "example.com A", "nas.home A", "nas.home AAAA", "api.home A"]
    found = [
        [lab.query(node, *each.split(), server, from_pod=True).records for each in questions] for node in lab.nodes
    ]
    assert found[0] == found[1]
    return [address for records in found[0] for address in records]


def wanted(lab):
    return ["192.0.2.41", "192.0.2.99", "192.0.2.7", "2001:db8::7", lab.cluster.addresses.api_service]


def caches(lab):
    def reported():
        pods = lab.get("pods", "--selector=k8s-app=node-local-dns")["items"]
        return all("containerStatuses" in pod["status"] for pod in pods) and pods

    pods = wait_for(reported, "the kubelets to report the caches")
    return {(pod["metadata"]["uid"], pod["status"]["containerStatuses"][0]["restartCount"]) for pod in pods}


def corefile(lab, name):
    return lab.get(f"configmap/{name}")["data"]["Corefile"]


def set_corefile(lab, dns, text):
    dns.patch("configmap/nodelocaldns", {"data": {"Corefile": text}})
    dns.restart_rollout("daemonset/nodelocaldns")
    for node in lab.nodes:
        node_cache.wait_for_answer(lab.node(node))


@pytest.mark.thorough
def test_a_change_that_fails_behind_kubesprays_cache_is_undone_there_too(lab, run, dns):
    before = corefile(lab, "nodelocaldns"), caches(lab)
    with dns.no_lookup_lost(server=node_cache.ADDRESS):
        message = run.refusal(stub_zones={"dead.example": "172.30.0.250"}, canary=False)
    assert "the stub zone dead.example" in message
    assert ALL_IS_BACK.search(message)
    assert (corefile(lab, "nodelocaldns"), caches(lab)) == before


def test_a_name_that_only_the_caches_resolver_has_stops_the_change_before_it_begins(lab, run, dns):
    text, at_home = corefile(lab, "nodelocaldns"), lab.add_upstream(OUTSIDE_NAMES | {"shop.lan": "192.0.2.30"})
    set_corefile(lab, dns, text.replace("/etc/resolv.conf", at_home.address))
    lab.kubectl("create", "ingress", "shop", "--namespace=default", "--rule=shop.lan/=shop:80")
    before = dns.pod_names, dns.corefile, corefile(lab, "nodelocaldns")
    message = run.refusal(upstreams=[lab.upstream.address])
    assert "so the change was not made: Pods would lose 1 answer that they get now: shop.lan A (NXDOMAIN)" in message
    assert (dns.pod_names, dns.corefile, corefile(lab, "nodelocaldns")) == before
    lab.kubectl("delete", "ingress", "shop", "--namespace=default")
    set_corefile(lab, dns, text)


def test_pods_get_it_on_kubespray_and_a_cache_that_was_reset_is_named(lab, run, dns, variables):
    pods, text = caches(lab), corefile(lab, "nodelocaldns")
    with dns.no_lookup_lost(server=node_cache.ADDRESS):
        run.site(**variables)
    assert (seen_by_pods(lab, node_cache.ADDRESS), caches(lab)) == (wanted(lab), pods)

    set_corefile(lab, dns, text)
    assert "the static host nas.home" in audit(run, **variables).findings["cache-failing"]["message"]
    for access in (), ("-i", "localhost,", f"--extra-vars=cluster_dns_kubeconfig={lab.kubeconfig}"):
        result = diagnose(run, *access, expect=["nas.home"])
        assert (result.report["first_failing_hop"], result.errors) == ("node cache", {"cache-failing"})


@pytest.mark.usefixtures("k3s")
def test_a_cache_that_takes_the_services_address_on_k3s(lab, run, dns, variables):
    with lab.node_cache():
        pods, text = caches(lab), corefile(lab, "node-local-dns")
        with dns.no_lookup_lost():
            summary = run.site(**variables).summary
        assert seen_by_pods(lab, None) == wanted(lab)
        assert lab.query("agent1", "any.example", "AAAA", from_pod=True).status == "NOERROR"
        assert lab.query("agent1", "1.0.43.10.in-addr.arpa", "PTR", from_pod=True).records == [f"{API_NAME}."]
        assert lab.get("service/kube-dns-upstream")["spec"]["trafficDistribution"] == "PreferSameNode"
        assert "in effect on agent1, server1, as measured from pods" in summary

        lab.apply_node_cache()
        assert not run.site(**variables).changed, "the hold keeps the cache's installer from resetting it"

        with dns.no_lookup_lost():
            run.restore()
        assert (corefile(lab, "node-local-dns"), caches(lab)) == (text, pods)
        assert seen_by_pods(lab, None) == ["192.0.2.10"]
        assert "trafficDistribution" not in lab.get("service/kube-dns-upstream")["spec"]

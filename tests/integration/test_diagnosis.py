"""Each planted fault gives its own finding and no other, with an inventory and with only a kubeconfig."""

import json

import pytest
from lab import worker
from lab.upstream import OUTSIDE_NAMES
from lab.waiting import wait_for

from integration.audits import audit, diagnosis, sole_fault
from integration.planting import TO_THE_TCP_PORT, resolv_conf_on, rule_on

SHAPE = {"servers": 1, "agents": 1}
pytestmark = pytest.mark.usefixtures("lab")

NO_EGRESS = {
    "apiVersion": "networking.k8s.io/v1",
    "kind": "NetworkPolicy",
    "metadata": {"name": "no-egress", "namespace": "default"},
    "spec": {"podSelector": {}, "policyTypes": ["Egress"]},
}


@pytest.fixture(scope="module")
def corporate(lab):
    lab.upstream.remove()
    lab.upstream.create(OUTSIDE_NAMES | {"*.parked.example": "192.0.2.99"})
    return lab.add_upstream({"wiki.corp.example": "192.0.2.41"})


@pytest.fixture
def zone(corporate):
    return {"stub_zones": {"corp.example": [corporate.address]}}


@pytest.fixture
def adopted(run, dns, zone):
    if "corp.example" not in dns.corefile:
        run.site(canary=False, **zone)


@pytest.fixture(params=["inventory", pytest.param("kubeconfig", marks=pytest.mark.thorough)])
def found(request, lab, run, adopted):
    return lambda name, hop, **variables: sole_fault(diagnosis(lab, run, request.param, **variables), name, hop)


@pytest.mark.parametrize("access", ["inventory", "kubeconfig"])
def test_a_healthy_stock_cluster_has_no_finding_and_stays_as_it_is(lab, run, dns, access):
    before = dns.snapshot()
    result = diagnosis(lab, run, access, expect=["kubernetes.default", "example.org"])
    report = result.report
    assert (report["findings"], report["passed"]) == ([], True), result.outcome.output
    assert report["hops"] == {"pod": "ok", "node cache": "none", "Service": "ok", "replica": "ok", "upstream": "ok"}
    for node in lab.nodes:
        lookups = report["lookups"][f"a pod on {node}"]
        assert lookups["failed_first_tries"] == 0 < lookups["median_ms"] <= lookups["worst_ms"]
    assert (report["replicas"].keys(), list(report["upstreams"])) == (dns.pod_names, [f"{lab.upstream.address}:53"])
    assert (dns.snapshot(), dns.leftovers) == (before, set())


def test_a_dead_upstream_is_named_and_fails_the_audit_too(lab, run, found, zone):
    lab.upstream.stop()
    try:
        assert f"{lab.upstream.address}:53, for outside names" in found("upstream-failing", "upstream")
        assert audit(run, **zone).errors == {"upstream-failing"}
    finally:
        lab.upstream.start()


def test_a_dead_resolver_of_a_stub_zone_is_named(found, corporate):
    corporate.stop()
    try:
        assert f"{corporate.address}:53, for corp.example" in found("upstream-failing", "upstream")
    finally:
        corporate.start()


def test_the_lookup_in_question_is_followed_to_the_resolver_that_lacks_it(found, corporate):
    assert corporate.address in found("expected-name-failing", "upstream", expect=["wikki.corp.example"])


def test_blocked_pods_are_named_with_the_policies_that_select_them(lab, dns, found):
    """The lab enforces no NetworkPolicy, so a firewall rule does what this one says."""
    lab.kubectl("apply", "--filename=-", input=json.dumps(NO_EGRESS))
    replica = next(pod["status"]["podIP"] for pod in dns.pods if pod["spec"]["nodeName"] == "agent1")
    rule = f"PREROUTING --in-interface cni0 ! --source {replica} --dport 53 --jump DROP"
    try:
        with rule_on(lab, ["agent1"], rule.replace("--dport", "--protocol udp --dport")):
            text = found("pods-blocked", "pod", probe_namespace="default")
    finally:
        lab.kubectl("delete", "networkpolicy", "no-egress", "--namespace=default")
    assert "Pods on agent1 get" in text
    assert "NetworkPolicy default/no-egress" in text


def test_a_search_domain_with_a_wildcard_is_named(lab, found):
    with resolv_conf_on(lab, lab.nodes, f"nameserver {lab.upstream.address}\nsearch parked.example\n"):
        assert "below parked.example" in found("search-wildcard", "pod")


@pytest.mark.usefixtures("adopted")
@pytest.mark.parametrize("access", ["inventory", "kubeconfig"])
def test_routing_that_only_the_nodes_own_queries_obey_is_not_in_effect(lab, run, dns, access):
    remote = next(pod["status"]["podIP"] for pod in dns.pods if pod["spec"]["nodeName"] == "server1")
    # A stand-in for a network plugin that picks the replica for a pod's query itself.
    rule = f"PREROUTING --protocol udp --dport 53 --destination 10.43.0.10 --jump DNAT --to-destination {remote}"
    with rule_on(lab, ["agent1"], rule, table="nat"):
        found = diagnosis(lab, run, access)
    assert found.faults == ["routing-not-in-effect"]
    assert "queries from agent1 went to other nodes" in found.text("routing-not-in-effect")


def test_a_bridge_that_bypasses_iptables_is_named(lab, found):
    with lab.bridge_unfiltered("agent1"):
        assert "On agent1, " in found("bridge-cuts-off-pods", "pod")


def test_a_service_port_that_leads_nowhere_is_named(lab, dns, found):
    dns.kubectl("patch", "service/kube-dns", "--type=json", f"--patch={TO_THE_TCP_PORT}")
    wait_for(lambda: not lab.query("agent1", "example.com", from_pod=True).records, "UDP to fail")
    try:
        assert "dns-tcp" in found("service-port-mismatch", "Service")
    finally:
        dns.kubectl("patch", "service/kube-dns", "--type=json", "--patch", TO_THE_TCP_PORT.replace('"dns-tcp"', "53"))
        for node in lab.nodes:
            dns.wait_for_answer(node, "example.com", "192.0.2.10")


def test_stale_proxy_rules_are_named(lab, dns, found):
    replica = next(pod["metadata"]["name"] for pod in dns.pods if pod["spec"]["nodeName"] == "agent1")
    with lab.kube_proxy_stopped("agent1"):
        dns.kubectl("delete", "pod", replica)
        dns.wait_for_rollout()
        assert "On agent1, " in found("stale-proxy-rules", "Service")


@pytest.mark.thorough
def test_a_kubelet_that_tells_pods_another_address_is_named(lab, found):
    cluster, node = lab.cluster, lab.node("agent1")
    worker.set_nameservers(cluster, node, ["10.43.0.11"])
    try:
        wait_for(lambda: lab.kubectl("get", "--raw=/api/v1/nodes/agent1/proxy/configz", check=False).stdout, "kubelet")
        assert "Pods on agent1 are told to ask 10.43.0.11" in found("wrong-nameserver", "pod")
    finally:
        worker.set_nameservers(cluster, node, cluster.addresses.dns_service)
        wait_for(lambda: lab.kubectl("get", "--raw=/api/v1/nodes/agent1/proxy/configz", check=False).stdout, "kubelet")


@pytest.mark.thorough
def test_a_node_with_another_resolver_is_named(lab, dns, found):
    odd = lab.add_upstream({"example.com": "192.0.2.10"})
    with resolv_conf_on(lab, ["agent1"], f"nameserver {odd.address}\n"):
        dns.restart_rollout()
        text = found("resolvers-differ", "upstream")
    dns.restart_rollout()
    assert f"{odd.address}" in text


@pytest.mark.thorough
def test_pods_that_ask_a_former_resolver_are_named_and_then_replaced(lab, run, dns, found, zone):
    new = lab.add_upstream(OUTSIDE_NAMES)
    lab.upstream.stop()
    with resolv_conf_on(lab, lab.nodes, f"nameserver {new.address}\n"):
        text = found("stale-resolvers", "upstream")
        assert "The pods were replaced" in run.site(**zone).summary
        assert lab.query("agent1", "www.example.com", from_pod=True).records == ["192.0.2.11"]
        assert not run.site(**zone).changed
    lab.upstream.start()
    dns.restart_rollout()
    assert f"still ask {lab.upstream.address}:53" in text
    assert "must be replaced" in text

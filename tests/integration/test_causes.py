"""Faults that only measurement shows. Each is named alone, and is gone once its remedy has been followed."""

import json
import re
import time

import pytest
from lab import careless_resolver
from lab.upstream import OUTSIDE_NAMES

from integration.audits import assert_sound, audit, diagnosis, sole_fault
from integration.planting import resolv_conf_on, rule_at_upstream, rule_on

SHAPE = {"servers": 1, "agents": 1}
pytestmark = pytest.mark.usefixtures("adopted")

WITHOUT_SLICES = '[{"op": "remove", "path": "/rules/1"}]'
OWN_NETWORK = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "ingress", "namespace": "default"},
    "spec": {
        "hostNetwork": True,
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "idle", "image": "busybox:1.36", "command": ["sleep", "3600"]}],
    },
}


@pytest.fixture(params=["inventory", pytest.param("kubeconfig", marks=pytest.mark.thorough)])
def diagnose(request, lab, run):
    return lambda **variables: diagnosis(lab, run, request.param, **variables)


def replica_on(dns, node):
    pod = next(pod for pod in dns.pods if pod["spec"]["nodeName"] == node)
    return pod["metadata"]["name"], pod["status"]["podIP"]


def share_in(text):
    return int(re.search(r"\((\d+)%\)", text)[1])


def test_a_replica_that_has_lost_the_api_is_named_by_the_diagnosis_and_the_audit(lab, run, dns, diagnose):
    name, address = replica_on(dns, "agent1")
    with rule_on(lab, ["agent1"], f"FORWARD --destination {address} --protocol tcp --sport 6443 --jump DROP", "filter"):
        lab.kubectl("create", "service", "clusterip", "late", "--tcp=80", "--namespace=default")
        text = sole_fault(diagnose(expect=["late.default"]), "stale-view", "replica")
        assert f"{name} on agent1 is stale: it denies late.default.svc.cluster.local" in text
        assert audit(run).errors == {"stale-view"}
        lab.exec(text[text.index("kubectl") :], check=True)
    dns.wait_for_rollout()
    assert_sound(diagnose(expect=["late.default"]))
    lab.kubectl("delete", "service", "late", "--namespace=default")


def test_a_resolver_that_drops_a_third_of_its_queries_is_named_with_the_share(lab, diagnose):
    with rule_at_upstream(lab, "--protocol udp --match statistic --mode nth --every 3 --packet 0 --jump DROP"):
        text = sole_fault(diagnose(), "upstream-lossy", "upstream")
    assert f"The resolver {lab.upstream.address}:53 fails" in text
    # CoreDNS's own second try takes a turn too, so up to every other lookup meets the rule.
    assert 25 <= share_in(text) <= 55
    assert_sound(diagnose())


def test_a_node_whose_pods_lose_a_quarter_of_their_queries_is_named_and_no_false_cause(lab, diagnose):
    rule = "PREROUTING --in-interface cni0 --protocol udp --dport 53 --match statistic --mode nth --every 4 --packet 0"
    with rule_on(lab, ["agent1"], f"{rule} --jump DROP"):
        text = sole_fault(diagnose(), "lookups-dropped", "pod")
    assert "UDP lookups from a pod on agent1 are lost" in text
    assert not re.search("server1|proxy", text)
    assert 10 <= share_in(text) <= 50
    assert_sound(diagnose())


def test_a_search_domain_that_answers_every_name_with_no_records_is_named(lab, diagnose):
    lab.upstream.remove()
    lab.upstream.create(OUTSIDE_NAMES | {"*.parked.example": '"v=spf1 -all"'})
    with resolv_conf_on(lab, lab.nodes, f"nameserver {lab.upstream.address}\nsearch parked.example\n"):
        text = sole_fault(diagnose(), "search-step-failing", "pod")
    assert "parked.example gets NOERROR with no record. musl" in text
    assert_sound(diagnose())


def test_a_pod_on_its_nodes_network_is_named(lab, diagnose):
    def start(**spec):
        pod = OWN_NETWORK | {"spec": OWN_NETWORK["spec"] | spec}
        lab.kubectl("replace", "--force", "--grace-period=1", "--filename=-", input=json.dumps(pod))
        lab.kubectl("wait", "--for=condition=Ready", "pod/ingress", "--namespace=default")
        return (
            "search default.svc" in lab.kubectl("exec", "ingress", "-ndefault", "--", "cat", "/etc/resolv.conf").stdout
        )

    assert not start()
    text = sole_fault(diagnose(probe_namespace="default"), "host-network-dns", "pod")
    assert re.search("Pod default/ingress.*dnsPolicy: ClusterFirstWithHostNet", text)
    assert start(dnsPolicy="ClusterFirstWithHostNet")
    assert_sound(diagnose(probe_namespace="default"))
    lab.kubectl("delete", "pod", "ingress", "--namespace=default")


def test_an_answer_that_the_resolver_does_not_truncate_is_named_with_its_size(lab, run, diagnose):
    name = careless_resolver.LARGE_NAME
    with lab.upstream.careless():
        if lab.cluster.settings.coredns:
            pytest.skip("later releases of CoreDNS truncate such an answer themselves")
        text = sole_fault(diagnose(expect=[name]), "upstream-oversized", "upstream")
        assert re.search(f"answers {name} with 150 records in .* bytes.*cluster_dns_forward.transport to tcp", text)
        # The log has the name, and the first diagnosis has left no answer in the cache.
        assert name in sole_fault(diagnose(), "upstream-oversized", "upstream")
        run.site(canary=False, forward={"transport": "tcp"})
        assert_sound(diagnose(expect=[name]))
    run.site(canary=False)


def test_a_role_without_endpoint_slices_is_named_at_once_and_a_run_mends_it(lab, run, dns, diagnose):
    lab.kubectl("patch", "clusterrole", "system:coredns", "--type=json", f"--patch={WITHOUT_SLICES}")
    # The pods that run still have their watches.
    assert audit(run).errors >= {"api-access-denied"}
    dns.kubectl("delete", "pod", replica_on(dns, "agent1")[0])
    dns.wait_for_old_pods()
    text = sole_fault(diagnose(), "api-access-denied", "replica")
    assert "may not list and watch endpointslices. Its ClusterRole system:coredns lacks" in text
    assert "run site.yml" in text

    started = time.monotonic()
    assert "may not list and watch endpointslices" in run.module("coredns_deployment", replicas=3)[0]["msg"]
    assert time.monotonic() - started < 60

    run.site()
    dns.restart_rollout()
    dns.wait_for_old_pods()
    assert_sound(diagnose())

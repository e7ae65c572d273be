"""The diagnosis, the memory limit and the monitoring on the flavours other than k3s."""

import re

import pytest
from lab import crowd, dnsperf, node_cache
from lab.waiting import wait_for

from integration import holding
from integration.audits import assert_sound, diagnose, diagnosis, sole_fault
from integration.planting import define_monitoring_types, resolv_conf_on, rule_at_upstream

SMALL = {"servers": 1, "agents": 1}
CHART = {"chart_values": holding.QUICK_CHART}


def assert_sound_when_busy(lab, run):
    server = node_cache.ADDRESS if lab.flavour == "kubespray" else lab.cluster.addresses.dns_service[0]
    with dnsperf.running(lab.node("agent1"), server, ["kubernetes.default.svc.cluster.local"], 300, rate=300):
        result = diagnosis(lab, run, "kubeconfig")
    assert_sound(result)
    assert result.findings == {}, result.outcome.output


def test_on_kubeadm_a_loopback_resolver_is_named_and_upstreams_mend_it(keeper, run, dns):
    lab = keeper.fresh(flavour="kubeadm", **SMALL)
    assert_sound_when_busy(lab, run)
    with resolv_conf_on(lab, lab.nodes, "nameserver 127.0.0.1\n"):
        dns.kubectl("delete", "pods", "--selector=k8s-app=kube-dns")
        wait_for(lambda: dns.kubectl("get", "pods").count("CrashLoopBackOff") == 2, "the pods to crash", 90, 1)
        text = sole_fault(diagnose(run), "crash-looping", "replica")
        assert re.search("/etc/resolv.conf on .* leads back to CoreDNS.*cluster_dns_upstreams", text)
        run.site(upstreams=[lab.upstream.address])
        assert_sound(diagnose(run))


def test_on_kubespray_a_cache_that_forces_tcp_on_a_resolver_without_it_is_named(keeper, run, dns):
    lab = keeper.fresh(flavour="kubespray", **SMALL)
    assert_sound_when_busy(lab, run)
    text = lab.get("configmap/nodelocaldns")["data"]["Corefile"]

    def set_corefile(corefile):
        dns.patch("configmap/nodelocaldns", {"data": {"Corefile": corefile}})
        dns.restart_rollout("daemonset/nodelocaldns")
        for node in lab.nodes:
            node_cache.wait_for_answer(lab.node(node))

    set_corefile(text.replace("/etc/resolv.conf", "/etc/resolv.conf {\n        force_tcp\n    }"))
    with rule_at_upstream(lab, "--protocol tcp --jump REJECT --reject-with tcp-reset"):
        for access in "inventory", "kubeconfig":
            found = sole_fault(diagnosis(lab, run, access), "upstream-failing", "upstream")
            assert re.search(f"{lab.upstream.address}:53 takes no queries over TCP.*node-local cache.*force_tcp", found)
        set_corefile(text)
        assert lab.query("agent1", "www.example.com", server=node_cache.ADDRESS, from_pod=True).records
        sole_fault(diagnose(run), "upstream-no-tcp", "upstream")
    assert_sound(diagnose(run))


@pytest.mark.thorough
@pytest.mark.parametrize(("flavour", "options"), [("kops", {}), ("helm", CHART), ("rke2", CHART)])
def test_a_busy_cluster_gives_no_finding(keeper, run, flavour, options):
    assert_sound_when_busy(keeper.fresh(flavour=flavour, **SMALL, **options), run)


def test_on_a_chart_a_raised_limit_is_held_and_monitoring_needs_no_metrics_port(keeper, run, dns):
    lab = keeper.fresh(flavour="helm", admission_policies=True, **SMALL, **CHART)
    variables = {"distribution": "helm", "kubeconfig": str(lab.kubeconfig), "monitoring": True}
    define_monitoring_types(lab.cluster.api)
    crowd.grow_to(lab.cluster, 500, 100)
    assert "limit goes up to 256Mi" in run.site(**variables).summary

    (endpoint,) = lab.get("servicemonitor/coredns-ha")["spec"]["endpoints"]
    ports = {each["name"]: each["port"] for each in dns.service["spec"]["ports"]}
    assert (set(ports.values()), ports[endpoint["port"]]) == ({53}, 53)
    assert endpoint["relabelings"][-1]["replacement"] == "${1}:9153"

    crowd.remove(lab.cluster)
    lab.upgrade()
    dns.wait_for_rollout()
    assert dns.container["resources"]["limits"]["memory"] == "256Mi"
    assert not run.site(**variables).changed
    run.restore(**variables)
    assert (dns.container["resources"]["limits"]["memory"], dns.container.get("env")) == ("128Mi", None)

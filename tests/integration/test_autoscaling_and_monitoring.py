"""A HorizontalPodAutoscaler on k3s, and the monitoring objects. The lab has no metrics API and no Prometheus."""

import pytest
from lab.kube import SYSTEM
from unit.alert_rules import metric_names

from integration.planting import define_monitoring_types
from integration.scaling import bounds, never_below

SHAPE = {"servers": 2, "agents": 0}
pytestmark = pytest.mark.usefixtures("lab")


def test_missing_monitoring_types_are_a_note(run):
    summary = run.site(replicas=3, monitoring=True, canary=False).summary
    assert "no type ServiceMonitor or PrometheusRule" in summary


def test_hand_over_to_an_autoscaler_never_dips_and_monitoring_appears(lab, run, dns):
    define_monitoring_types(lab.cluster.api)
    label = {"kind": "ServiceMonitor", "metadata": {"labels": {"release": "prometheus"}}}
    variables = {"autoscale": True, "min_replicas": 3, "max_replicas": 8, "monitoring": True, "patches": [label]}
    pods = dns.pod_names
    with never_below(lab, 3):
        summary = run.site(**variables).summary
        lab.restart("server1")
        assert not run.site(**variables).changed
    assert (bounds(lab), dns.pod_names) == ({"coredns-ha": (3, 8)}, pods)
    assert "no working metrics API" in summary

    monitor, rules = lab.get("servicemonitor/coredns-ha", "prometheusrule/coredns-ha")["items"]
    service = dns.get(f"{SYSTEM}/services/kube-dns")
    assert monitor["metadata"]["labels"] == {"release": "prometheus"}
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    ports = {port["name"]: port["port"] for port in service["spec"]["ports"]}
    assert ports[monitor["spec"]["endpoints"][0]["port"]] == 9153
    exposed = dns.kubectl("get", "--raw", f"{SYSTEM}/pods/{min(pods)}:9153/proxy/metrics")
    assert metric_names(rules["spec"])
    assert metric_names(rules["spec"]) <= {line.split("{")[0].split()[0] for line in exposed.splitlines()}


def test_way_back_to_a_fixed_count_removes_what_is_no_longer_wanted(lab, run, dns):
    with never_below(lab, 3):
        run.site(replicas=3)
    assert not dns.names("hpa,servicemonitors,prometheusrules")


def test_users_autoscaler_gets_a_floor_and_keeps_its_count(lab, run, dns):
    dns.kubectl("scale", "deployment/coredns", "--replicas=5")
    dns.kubectl("autoscale", "deployment/coredns", "--name=mine", "--min=1", "--max=9")
    with never_below(lab, 5):
        summary = run.site(replicas=2).summary
        for server in lab.servers:
            lab.restart(server)
    assert bounds(lab) == {"mine": (2, 9)}
    assert "is only the floor of HorizontalPodAutoscaler kube-system/mine" in summary

    result = run.module("coredns_deployment", min_replicas=3)[0]
    assert (result["changed"], result["replicas"], bounds(lab)) == (True, 5, {"mine": (3, 9)})

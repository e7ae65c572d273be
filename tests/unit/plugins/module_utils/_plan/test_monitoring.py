import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.monitoring import Scraped, monitoring_objects
from unit.alert_rules import SERVICE, metric_names, rule_file, rules
from unit.builders import TEMPLATES


def objects(port=9153, **parts):
    return monitoring_objects(TEMPLATES, Scraped({**SERVICE, **parts}, port, 170 << 20), 2, True)


def monitor(**parts):
    return objects(**parts)[0]["spec"]


def test_objects_are_named_alike():
    found = [(obj["apiVersion"], obj["kind"], obj["metadata"]) for obj in objects()]
    metadata = {"name": "coredns-ha", "namespace": "kube-system"}
    assert found == [("monitoring.coreos.com/v1", kind, metadata) for kind in ("ServiceMonitor", "PrometheusRule")]


def test_service_is_selected_by_labels_that_outlast_a_takeover_and_an_upgrade():
    stable = {"k8s-app": "kube-dns", "app.kubernetes.io/name": "coredns"}
    passing = {"objectset.rio.cattle.io/hash": "abc", "helm.sh/chart": "coredns-1.39.0"}
    spec = monitor(metadata={"name": "coredns", "namespace": "dns", "labels": stable | passing})
    assert spec["selector"] == {"matchLabels": stable}
    assert spec["namespaceSelector"] == {"matchNames": ["dns"]}
    kept = {each["sourceLabels"][0]: each["regex"] for each in spec["endpoints"][0]["relabelings"] if "regex" in each}
    assert kept == {"__meta_kubernetes_service_name": "coredns", "__meta_kubernetes_pod_ready": "true"}


@pytest.mark.parametrize("port", [{"port": 9153, "targetPort": "metrics"}, {"port": 80, "targetPort": 9153}])
def test_metrics_port_is_found_under_any_name(port):
    ports = [{"name": "dns", "port": 53}, {"name": "tcp-9153", **port}]
    assert monitor(spec={"ports": ports})["endpoints"][0]["port"] == "tcp-9153"


@pytest.mark.parametrize(
    ("found", "scraped"), [("10.42.0.5:53", "10.42.0.5:9253"), ("[fd00:42::5]:53", "[fd00:42::5]:9253")]
)
def test_a_service_without_a_metrics_port_leads_prometheus_to_the_pods_own(found, scraped):
    (endpoint,) = monitor(port=9253, spec={"ports": [{"name": "udp-53", "port": 53}]})["endpoints"]
    (rule,) = (each for each in endpoint["relabelings"] if each.get("targetLabel") == "__address__")
    assert endpoint["port"] == "udp-53"
    assert rule["replacement"].replace("${1}", re.fullmatch(rule["regex"], found)[1]) == scraped


def test_a_corefile_without_metrics_is_refused():
    with pytest.raises(DnsError, match=r"could not scrape CoreDNS.*prometheus :9153"):
        monitor(port=None)


def test_pods_without_a_limit_get_no_alert_on_it():
    assert rules().keys() - rules(rule_file(limit=0)).keys() == {"ClusterDnsMemoryLow"}


def test_targets_get_the_labels_that_the_rules_read():
    written = {each.get("targetLabel"): each for each in monitor()["endpoints"][0]["relabelings"]}
    assert written["node"]["sourceLabels"] == ["__meta_kubernetes_pod_node_name"]
    assert all(f'job="{written["job"]["replacement"]}"' in rule["expr"] for rule in rules().values())


def test_single_node_is_not_told_that_it_is_one():
    assert rules().keys() - rules(rule_file(several_nodes=False)).keys() == {"ClusterDnsOnOneNode"}


def test_no_replica_is_always_too_few():
    assert rule_file(least_replicas=0) == rule_file(least_replicas=1)


def test_metrics_have_the_names_that_coredns_has_used_since_1_7():
    assert metric_names() == {
        "coredns_dns_request_duration_seconds_bucket",
        "coredns_dns_request_duration_seconds_count",
        "coredns_dns_responses_total",
        "coredns_reload_failed_total",
        "go_memstats_heap_released_bytes",
        "go_memstats_sys_bytes",
    }

"""Reads the generated alerts, for the tests that check them with promtool and against a running CoreDNS."""

import re
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.monitoring import Scraped, monitoring_objects
from unit.builders import TEMPLATES

SERVICE = {
    "metadata": {"name": "kube-dns", "namespace": "kube-system", "labels": {"k8s-app": "kube-dns"}},
    "spec": {"ports": [{"name": "dns", "port": 53}, {"name": "metrics", "port": 9153}]},
}


def rule_file(least_replicas: int = 2, several_nodes: bool = True, limit: int = 170 << 20) -> dict[str, Any]:
    return dict(monitoring_objects(TEMPLATES, Scraped(SERVICE, 9153, limit), least_replicas, several_nodes)[1]["spec"])


def rules(spec: dict[str, Any] | None = None) -> dict[str, dict[str, Any]]:
    """The alerts by name, from a PrometheusRule's spec or else from a generated one."""
    return {rule["alert"]: rule for group in (spec or rule_file())["groups"] for rule in group["rules"]}


def metric_names(spec: dict[str, Any] | None = None) -> set[str]:
    """The series that CoreDNS must export, a histogram's with their suffixes."""
    return {name for rule in rules(spec).values() for name in re.findall(r"\b(?:coredns|go)_\w+", rule["expr"])}

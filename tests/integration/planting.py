"""Faults and stand-ins that several test modules plant."""

import contextlib
from collections.abc import Iterator, Sequence

from lab import Lab
from lab.kube import Client, has_condition
from lab.waiting import wait_for

DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
TO_THE_TCP_PORT = '[{"op": "replace", "path": "/spec/ports/0/targetPort", "value": "dns-tcp"}]'


@contextlib.contextmanager
def rule_on(lab: Lab, nodes: Sequence[str], rule: str, table: str = "raw") -> Iterator[None]:
    for node in nodes:
        lab.exec(f"iptables --wait --table {table} --insert {rule}", node, check=True)
    try:
        yield
    finally:
        for node in nodes:
            lab.exec(f"iptables --wait --table {table} --delete {rule}", node, check=True)


@contextlib.contextmanager
def rule_at_upstream(lab: Lab, rule: str) -> Iterator[None]:
    """For the queries that come to the nodes' resolver."""
    words = ["INPUT", "--destination", lab.upstream.address, *rule.split()]
    lab.exec(["iptables", "--wait", "--insert", *words], check=True)
    try:
        yield
    finally:
        lab.exec(["iptables", "--wait", "--delete", *words], check=True)


@contextlib.contextmanager
def resolv_conf_on(lab: Lab, nodes: Sequence[str], text: str) -> Iterator[None]:
    originals = {node: lab.node(node).read("/etc/resolv.conf") for node in nodes}
    for node in nodes:
        lab.exec("cat >/etc/resolv.conf", node, input=text, check=True)
    try:
        yield
    finally:
        for node, original in originals.items():
            lab.exec("cat >/etc/resolv.conf", node, input=original, check=True)


def define_monitoring_types(api: Client) -> None:
    """Stand-ins for the Prometheus Operator's, without their schemas."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ("ServiceMonitor", "PrometheusRule"):
        name = f"{kind.lower()}s.monitoring.coreos.com"
        spec = {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        api.create(DEFINITIONS, {"metadata": {"name": name}, "spec": spec})
        wait_for(lambda name=name: has_condition(api.get(f"{DEFINITIONS}/{name}"), "Established"), name)

"""The objects for the Prometheus Operator."""

from __future__ import annotations

from typing import NamedTuple

from .._common.errors import DnsError
from .._common.text import warn_if
from .._kube import names
from .._kube.merge import put
from .._kube.nodes import eligible
from .._kube.objects import Obj, dig, labels_of, name_of, ref_of
from .._observe.vitals import metrics_port
from .inputs import PlanInput, Templates
from .memory import PROGRAM_BYTES, STARTING_FACTOR, in_units, limit_of
from .patches import apply_patches

# Labels of owners and versions change with a takeover or an upgrade. These do not.
_STABLE_LABELS = ("k8s-app", "kubernetes.io/name", "app.kubernetes.io/name", "app.kubernetes.io/instance")


class Scraped(NamedTuple):
    service: Obj
    # The pods' port for metrics, and their memory limit in bytes.
    port: int | None
    memory_limit: int


def plan_monitoring(
    given: PlanInput, service: Obj, template: Obj, corefile: str, least_replicas: int
) -> tuple[list[Obj], list[str]]:
    """The objects whose types exist, and a note on the others."""
    settings, seen = given.settings, given.seen
    if not settings.monitoring:
        return [], []
    several_nodes = least_replicas > 1 and len(eligible(seen.nodes, template["spec"])) > 1
    scraped = Scraped(service, metrics_port(corefile), limit_of(template["spec"]))
    objects = monitoring_objects(given.templates, scraped, least_replicas, several_nodes)
    lacking = [obj["kind"] for obj in objects if ref_of(obj) not in seen.monitoring_types]
    note = f"The cluster has no type {' or '.join(lacking)}, so none was made. Install the Prometheus Operator."
    served = [apply_patches(obj, settings.patches) for obj in objects if obj["kind"] not in lacking]
    return served, warn_if(lacking, note)


def monitoring_objects(templates: Templates, scraped: Scraped, least_replicas: int, several_nodes: bool) -> list[Obj]:
    service = scraped.service
    port_name, leads_to_metrics = _port_to_scrape(scraped)
    monitor, rules = templates.render(
        "cluster_dns/templates/monitoring.yaml.j2",
        service_name=name_of(service),
        service_namespace=ref_of(service).namespace or names.NAMESPACE,
        service_labels={key: value for key, value in labels_of(service).items() if key in _STABLE_LABELS},
        port_name=port_name,
        metrics_port=scraped.port,
        least_replicas=max(least_replicas, 1),
        memory_limit=in_units(scraped.memory_limit),
        most_held_bytes=int((scraped.memory_limit - PROGRAM_BYTES) / STARTING_FACTOR),
    ).values()
    if leads_to_metrics:
        del monitor["spec"]["endpoints"][0]["relabelings"][-1]
    for alert, applies in ("ClusterDnsOnOneNode", several_nodes), ("ClusterDnsMemoryLow", scraped.memory_limit):
        path = ["spec", "groups", {"name": names.ALERT_RULES.name}, "rules", {"alert": alert}]
        rules = rules if applies else put(rules, path, None)
    return [monitor, rules]


def _port_to_scrape(scraped: Scraped) -> tuple[str, bool]:
    """The name of the Service's port for metrics. If it has none, any other port shows Prometheus the pods too."""
    ports = [each for each in dig(scraped.service, "spec", "ports", default=[]) if each.get("name")]
    if not (scraped.port and ports):
        lacking = (
            f"Service {name_of(scraped.service)} a named port" if scraped.port else "the Corefile `prometheus :9153`"
        )
        raise DnsError("Prometheus could not scrape CoreDNS.", f"Give {lacking}, or turn cluster_dns_monitoring off.")
    own = [each for each in ports if scraped.port in (each.get("port"), each.get("targetPort"))]
    return str((own or ports)[0]["name"]), bool(own)

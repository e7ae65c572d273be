"""Refuses a pod template that could not work, whichever variables and patches made it."""

from __future__ import annotations

from decimal import Decimal

from .._common.errors import DnsError
from .._kube.nodes import LOST_NODE_TAINTS, Node
from .._kube.objects import Obj, dig, parse_quantity
from .._kube.pods import dns_container
from .._settings.pod_values import toleration
from .._settings.values import integer, reject

# The lists within an affinity, and the keys that their items need.
_AFFINITY_LISTS = {"nodeSelectorTerms": (), "matchExpressions": ("key", "operator"), "matchFields": ("key", "operator")}


def refuse_unworkable_pod(pod_spec: Obj, lameduck: float) -> None:
    _refuse_impossible_resources(dns_container(pod_spec).get("resources", {}))
    for index, given in enumerate(pod_spec.get("tolerations", [])):
        parsed = toleration(given, f"Toleration {index + 1} of the pod")
        if parsed["key"] in LOST_NODE_TAINTS and parsed.get("effect") != "NoExecute":
            raise DnsError(
                f"A toleration of {parsed['key']} without effect NoExecute would send replacements to dead nodes.",
                "Remove it, and use cluster_dns_node_loss_toleration_seconds.",
            )
    _refuse_malformed_affinity(pod_spec.get("affinity", {}), "affinity")
    grace = integer(0, 86400)(pod_spec.get("terminationGracePeriodSeconds", 30), "terminationGracePeriodSeconds")
    if lameduck and lameduck >= grace:
        raise DnsError(
            f"A lameduck of {lameduck:g} s is not shorter than the pod's termination grace of {grace} s, so CoreDNS "
            "would be killed while it answers.",
            "Lower cluster_dns_lameduck_seconds, or raise terminationGracePeriodSeconds with a patch.",
        )


def _refuse_malformed_affinity(value: object, path: str, required: tuple[str, ...] = ()) -> None:
    """The plan reads these rules before the API gets to check them."""
    name = f"The pod's {path} in cluster_dns_patches"
    if not isinstance(value, dict) or not all(isinstance(value.get(key), str) for key in required):
        reject(value, name, f"a mapping with {' and '.join(required)}" if required else "a mapping")
    for key, inner in value.items():
        terms = key.startswith("required") and not path.endswith("nodeAffinity")
        if terms or key in _AFFINITY_LISTS:
            if not isinstance(inner, list):
                reject(inner, f"{name}, at {key},", "a list; begin each item with a dash")
            for item in inner:
                _refuse_malformed_affinity(item, f"{path}.{key}", ("topologyKey",) if terms else _AFFINITY_LISTS[key])
        elif key.endswith(("Affinity", "Selector", "Labels")) or key.startswith("required"):
            _refuse_malformed_affinity(inner, f"{path}.{key}")


def _refuse_impossible_resources(resources: Obj) -> None:
    for name, limit in resources.get("limits", {}).items():
        request = dig(resources, "requests", name, default=0)
        if quantity(request, f"The {name} request") > quantity(limit, f"The {name} limit"):
            raise DnsError(
                f"The {name} request ({request}) is above its limit ({limit}).",
                "Set both in cluster_dns_resources, or remove the limit with null.",
            )


def quantity(value: object, what: str) -> Decimal:
    try:
        return parse_quantity(value)
    except ValueError:
        reject(value, what, "a quantity such as 100m or 512Mi")


def require_eligible_nodes(nodes: list[Node], template: Obj) -> None:
    if not nodes:
        wanted = ", ".join(f"{key}={value}" for key, value in template["spec"].get("nodeSelector", {}).items())
        raise DnsError(
            f"No node could run CoreDNS: none has the labels {wanted} and only tolerated taints.",
            "Correct cluster_dns_node_selector, or add to cluster_dns_tolerations.",
        )

"""Kubernetes objects as plain dictionaries."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

Obj = dict[str, Any]

# Known versions spare every module call the API's discovery requests.
KINDS = {
    **dict.fromkeys(
        ("ConfigMap", "Event", "Namespace", "Node", "Pod", "ResourceQuota", "Secret", "Service", "ServiceAccount"), "v1"
    ),
    **dict.fromkeys(("ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet"), "apps/v1"),
    **dict.fromkeys(("ClusterRole", "ClusterRoleBinding"), "rbac.authorization.k8s.io/v1"),
    **dict.fromkeys(("PrometheusRule", "ServiceMonitor"), "monitoring.coreos.com/v1"),
    "APIService": "apiregistration.k8s.io/v1",
    "EndpointSlice": "discovery.k8s.io/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "Lease": "coordination.k8s.io/v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "PodDisruptionBudget": "policy/v1",
}

_SERVER_METADATA = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")
_SERVER_ANNOTATIONS = ("deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation")


class Ref(NamedTuple):
    kind: str
    name: str
    namespace: str = ""
    # Only for a kind that is not in KINDS.
    api_version: str = ""

    @property
    def group_version(self) -> str:
        return KINDS.get(self.kind, self.api_version)

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    def new(self, **fields: Any) -> Obj:
        """An object of this kind and name. A `metadata` argument adds to the name."""
        metadata = {"name": self.name, **({"namespace": self.namespace} if self.namespace else {})}
        metadata.update(fields.pop("metadata", {}))
        return copy.deepcopy({"apiVersion": self.group_version, "kind": self.kind, "metadata": metadata, **fields})


def dig(value: Any, *keys: str, default: Any = None) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return default if value is None else value


def ref_of(obj: Obj) -> Ref:
    kind, namespace = obj.get("kind", ""), dig(obj, "metadata", "namespace", default="")
    return Ref(kind, name_of(obj), namespace, "" if kind in KINDS else obj.get("apiVersion", ""))


def name_of(obj: Obj) -> str:
    return str(dig(obj, "metadata", "name", default=""))


def labels_of(obj: Obj | None) -> dict[str, str]:
    return dict(dig(obj, "metadata", "labels", default={}))


def annotations_of(obj: Obj | None) -> dict[str, str]:
    return dict(dig(obj, "metadata", "annotations", default={}))


def writers_of(obj: Obj | None) -> set[str]:
    return {entry["manager"] for entry in dig(obj, "metadata", "managedFields", default=[])}


def condition(obj: Obj, kind: str) -> Obj:
    return next((each for each in dig(obj, "status", "conditions", default=[]) if each["type"] == kind), {})


def named(items: list[Obj], name: str) -> Obj:
    return next((item for item in items if item.get("name") == name), {})


def pod_spec_of(workload: Obj | None) -> Obj:
    return dict(dig(workload, "spec", "template", "spec", default={}))


def command_lines(workload: Obj) -> list[list[str]]:
    return [[*each.get("command", []), *each.get("args", [])] for each in pod_spec_of(workload)["containers"]]


def without_server_fields(obj: Obj) -> Obj:
    """A copy without what the API server maintains: fit to compare, to save and to apply again."""
    result = copy.deepcopy(obj)
    result.pop("status", None)
    for key in _SERVER_METADATA:
        result["metadata"].pop(key, None)
    annotations = result["metadata"].pop("annotations", {})
    kept = {key: value for key, value in annotations.items() if key not in _SERVER_ANNOTATIONS}
    if kept:
        result["metadata"]["annotations"] = kept
    return result


def parse_quantity(text: object) -> Decimal:
    # Imported here, because the client takes a second to import, and the action plugins have no use for it.
    from kubernetes.utils import parse_quantity as parse

    return Decimal(parse(text))

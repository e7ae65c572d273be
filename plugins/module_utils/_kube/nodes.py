"""What a Node offers to DNS pods."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from .objects import Obj, annotations_of, condition, dig, labels_of, name_of
from .selectors import meets, selects

HOST_LABEL = "kubernetes.io/hostname"
OS_LABEL = "kubernetes.io/os"
ZONE_LABEL = "topology.kubernetes.io/zone"
LOST_NODE_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")

# Taints that say what state a node is in, not what it is for. They must not change the plan.
_TEMPORARY_TAINT = re.compile(
    r"node\.kubernetes\.io/|node\.cloudprovider\.kubernetes\.io/|karpenter\.sh/|weave\.works/kured"
    r"|(ToBeDeleted|DeletionCandidateOf)(By)?ClusterAutoscaler|.*/agent-not-ready$"
)


@dataclass(frozen=True)
class Node:
    name: str
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Obj] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    external_addresses: list[str] = field(default_factory=list)
    hostname: str = ""
    ready: bool = True
    cordoned: bool = False
    cpu: str = "0"
    allocatable: dict[str, str] = field(default_factory=dict)
    version: str = ""
    images: list[str] = field(default_factory=list)
    annotations: dict[str, str] = field(default_factory=dict)
    # The reason that the network plugin has given for its condition.
    network_state: str = ""
    uid: str = ""

    @classmethod
    def of(cls, obj: Obj) -> Node:
        def addresses(kind: str) -> list[str]:
            return [each["address"] for each in dig(obj, "status", "addresses", default=[]) if each["type"] == kind]

        images = [name for image in dig(obj, "status", "images", default=[]) for name in image.get("names") or []]
        return cls(
            name=name_of(obj),
            labels=labels_of(obj),
            taints=[each for each in dig(obj, "spec", "taints", default=[]) if each["effect"] != "PreferNoSchedule"],
            addresses=addresses("InternalIP"),
            external_addresses=addresses("ExternalIP"),
            hostname=next(iter(addresses("Hostname")), ""),
            ready=condition(obj, "Ready").get("status") == "True",
            cordoned=dig(obj, "spec", "unschedulable", default=False),
            cpu=dig(obj, "status", "capacity", "cpu", default="0"),
            allocatable=dig(obj, "status", "allocatable", default={}),
            version=dig(obj, "status", "nodeInfo", "kubeletVersion", default=""),
            images=[name for name in images if "coredns" in name],
            annotations=annotations_of(obj),
            network_state=condition(obj, "NetworkUnavailable").get("reason", ""),
            uid=dig(obj, "metadata", "uid", default=""),
        )

    def has_role(self, role: str) -> bool:
        return f"node-role.kubernetes.io/{role}" in self.labels

    def matches_any(self, names: Iterable[str]) -> bool:
        """Whether one of these inventory names or addresses means this node."""
        own = {self.name, self.hostname, *self.addresses, *self.external_addresses}
        return any(name.lower() in own or name.lower().startswith(self.name + ".") for name in names if name)

    @property
    def permanent_taints(self) -> list[Obj]:
        return [taint for taint in self.taints if not _TEMPORARY_TAINT.match(taint["key"])]


def tolerates(tolerations: Iterable[Obj], taint: Obj) -> bool:
    return any(
        (each.get("effect") or taint["effect"]) == taint["effect"]
        and (each.get("key") or taint["key"]) == taint["key"]
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
        for each in tolerations
    )


def is_selected(node: Node, pod_spec: Obj) -> bool:
    required = dig(pod_spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    return selects({"matchLabels": pod_spec.get("nodeSelector")}, node.labels) and any(
        selects(term, node.labels)
        and all(meets(each, {"metadata.name": node.name}) for each in term.get("matchFields", []))
        for term in dig(required, "nodeSelectorTerms", default=[{}])
    )


def eligible(nodes: Iterable[Node], pod_spec: Obj) -> list[Node]:
    """The nodes that such a pod may use, whether or not they are cordoned or down just now."""
    tolerations = pod_spec.get("tolerations") or []
    return [
        node
        for node in nodes
        if is_selected(node, pod_spec) and all(tolerates(tolerations, taint) for taint in node.permanent_taints)
    ]


def schedulable_now(nodes: Iterable[Node], pod_spec: Obj) -> list[Node]:
    """The usable nodes that would take such a pod at this moment."""
    return [
        node
        for node in eligible(nodes, pod_spec)
        if node.ready and not node.cordoned and len(node.taints) == len(node.permanent_taints)
    ]


def minor_version(version: str) -> int:
    found = re.match(r"v?1\.(\d+)", version)
    return int(found.group(1)) if found else 0

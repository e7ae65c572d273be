"""Where DNS runs, and what that means when a node is lost."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .._kube import names
from .._kube import pods as pod_state
from .._kube.nodes import ZONE_LABEL, Node
from .._kube.objects import Obj, dig, name_of
from .._kube.progress import progress

CILIUM = "Cilium"
_POD_PROXIES = {"cilium": CILIUM, "anetd": CILIUM, "antrea-agent": "Antrea", "ovnkube-node": "OVN-Kubernetes"}


@dataclass(frozen=True)
class Status:
    mode: str
    wanted: int
    # Ready replicas by node.
    placement: dict[str, int]
    nodes: list[str]
    lost_nodes: list[str]
    # Zones of several nodes that have a single replica.
    thin_zones: list[str]
    # Whether etcd runs on the control plane nodes, without a role to show it.
    stacked_etcd: bool
    survives_server_loss: bool
    same_node_routing: bool
    # Whether the Service never sends a query to another node.
    local_only: bool
    obstacle: str
    # A network plugin that may route the pods' queries to a Service otherwise than the node's own.
    pod_proxy: str = ""

    @property
    def ready_nodes(self) -> set[str]:
        return set(self.nodes) - set(self.lost_nodes)

    @property
    def nodes_without_replica(self) -> set[str]:
        return self.ready_nodes - set(self.placement)


def find_pod_proxy(objects: Sequence[Obj], nodes: Sequence[Node]) -> str:
    by_name = (_POD_PROXIES.get(name_of(obj)) for obj in objects if obj["kind"] == "DaemonSet")
    return CILIUM if any(node.network_state == "CiliumIsUp" for node in nodes) else next(filter(None, by_name), "")


def wanted_pods(workload: Obj | None) -> int:
    per_node = dig(workload, "kind") == "DaemonSet"
    return int(dig(workload, *(("status", "desiredNumberScheduled") if per_node else ("spec", "replicas")), default=0))


def ready_replicas(pods: Sequence[Obj], nodes: Sequence[Node]) -> list[Obj]:
    alive = {node.name for node in nodes if node.ready}
    return [pod for pod in pods if pod_state.is_ready(pod) and pod_state.node_of(pod) in alive]


def assess(
    workload: Obj | None, service: Obj | None, pods: Sequence[Obj], nodes: Sequence[Node], stacked_etcd: bool = False
) -> Status:
    lost = [node.name for node in nodes if not node.ready]
    own = [pod for pod in pods if workload and pod_state.belongs_to(pod, workload)]
    placement = Counter(map(pod_state.node_of, ready_replicas(own, nodes)))
    rollout = progress(workload, own, lost) if workload else None
    zones = defaultdict(list)
    for node in nodes:
        if node.ready and ZONE_LABEL in node.labels:
            zones[node.labels[ZONE_LABEL]].append(placement[node.name])
    return Status(
        mode="per_node" if dig(workload, "kind") == "DaemonSet" else "spread",
        wanted=wanted_pods(workload),
        placement=dict(placement),
        nodes=[node.name for node in nodes],
        lost_nodes=lost,
        thin_zones=[zone for zone, counts in zones.items() if len(counts) > 1 and sum(counts) == 1],
        stacked_etcd=stacked_etcd,
        survives_server_loss=_survives_server_loss(nodes, stacked_etcd),
        same_node_routing=dig(service, "spec", "trafficDistribution") == names.SAME_NODE,
        local_only=dig(service, "spec", "internalTrafficPolicy") == "Local",
        obstacle=rollout.obstacle if rollout and not rollout.done else "",
    )


def _survives_server_loss(nodes: Sequence[Node], stacked_etcd: bool) -> bool:
    """A managed control plane has no Nodes, and an external database no members among them."""
    servers = [node.ready for node in nodes if node.has_role("control-plane")]
    members = servers if stacked_etcd else [node.ready for node in nodes if node.has_role("etcd")]
    return (not servers or sum(servers) > 1) and (not members or sum(members) - 1 > len(members) // 2)

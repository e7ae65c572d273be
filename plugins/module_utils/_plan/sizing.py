"""How many replicas a cluster needs, and which of them to move."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence

from .._kube import names
from .._kube import pods as pod_state
from .._kube.nodes import ZONE_LABEL, Node, schedulable_now
from .._kube.objects import Obj, annotations_of, parse_quantity

SMALL_CLUSTER = 16
NODES_PER_REPLICA = 16
CORES_PER_REPLICA = 256


def replicas_by_size(nodes: Sequence[Node]) -> int:
    """One on each node of a small cluster; beyond that, the ratios that other distributions use."""
    cores = sum(parse_quantity(node.cpu) for node in nodes)
    by_load = max(math.ceil(len(nodes) / NODES_PER_REPLICA), math.ceil(cores / CORES_PER_REPLICA))
    return min(len(nodes), max(SMALL_CLUSTER, by_load))


def spread_count(deployment: Obj | None) -> int:
    """The Deployment's count, or the one that it had before per-node mode set it to 0."""
    if deployment is None:
        return 0
    return int(deployment["spec"]["replicas"] or annotations_of(deployment).get(names.SPREAD_COUNT_ANNOTATION, 0))


def pod_to_move(deployment: Obj, pods: Sequence[Obj], nodes: Sequence[Node]) -> Obj | None:
    """A replica that shares its node while another node has none."""
    own = [pod for pod in pods if pod_state.belongs_to(pod, deployment) and pod_state.is_active(pod)]
    load = Counter(map(pod_state.node_of, own))
    free = [node for node in schedulable_now(nodes, deployment["spec"]["template"]["spec"]) if not load[node.name]]
    sharing = [pod for pod in own if pod_state.is_ready(pod) and load[pod_state.node_of(pod)] > 1]
    return max(sharing, key=lambda pod: load[pod_state.node_of(pod)], default=None) if free else None


def only_zone(holders: Collection[str], nodes: Sequence[Node], pod_spec: Obj) -> str | None:
    """The zone of all these nodes, if they are several and another zone could take a replica."""
    zones = {node.name: node.labels.get(ZONE_LABEL) for node in schedulable_now(nodes, pod_spec)}
    used = {zones.get(node) for node in holders}
    return used.pop() if len(holders) > 1 and len(used) == 1 and set(zones.values()) - used - {None} else None

"""Whether a rollout has truly finished. `Available=True` lasts all through a failing one, so counts decide."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

from . import pods as pod_state
from .objects import Obj, condition, dig

_USUAL_SECONDS = 30
# The scheduler's words for a place that an outgoing pod still has, as under RKE2's rule of one replica for each node.
_HELD_BY_OLD_PODS = re.compile("anti-affinity|free ports|topology spread")


@dataclass(frozen=True)
class Progress:
    done: bool
    # Grows as the rollout advances.
    advance: int
    obstacle: str
    # How long that obstacle may last when nothing is wrong.
    usual_seconds: float = 0


def progress(workload: Obj, pods: list[Obj], lost_nodes: Collection[str]) -> Progress:
    """Judge a Deployment or DaemonSet. Its pods on lost nodes cannot be waited for, and are left out."""
    status = workload.get("status", {})
    active = [pod for pod in pods if pod_state.is_active(pod)]
    reachable = [pod for pod in active if pod_state.node_of(pod) not in lost_nodes]
    unready = newest_unready(pods, lost_nodes)
    if workload["kind"] == "DaemonSet":
        wanted, updated = status.get("desiredNumberScheduled", 0), status.get("updatedNumberScheduled", 0)
        available = status.get("numberAvailable", 0)
        complete = wanted > 0 and updated == available == wanted == len(reachable)
    else:
        wanted, updated = workload["spec"]["replicas"], status.get("updatedReplicas", 0)
        available = status.get("availableReplicas", 0)
        complete = updated == wanted == status.get("replicas", 0) == len(active) and available >= len(reachable)
        complete = complete and (available > 0 or wanted == 0)
    seen = status.get("observedGeneration", 0) >= workload["metadata"]["generation"]

    if dig(workload, "spec", "paused"):
        obstacle, usual = "it is paused; `kubectl rollout resume` lets it go on", 0
    elif unready:
        obstacle, usual = pod_state.describe(unready), usual_start_seconds(unready)
    elif denial := condition(workload, "ReplicaFailure").get("message"):
        obstacle, usual = denial, 0
    else:
        obstacle, usual = f"{updated} of {wanted} pods are updated and {available} available", _USUAL_SECONDS
    return Progress(seen and complete and not unready, updated + available if seen else 0, obstacle, usual)


def usual_start_seconds(pod: Obj) -> int:
    """How long a sound pod may be as this one is. It is 0 if the pod is in trouble."""
    reason = pod_state.unschedulable_reason(pod)
    if pod_state.cannot_start(pod) or pod_state.restarts(pod) or (reason and not _HELD_BY_OLD_PODS.search(reason)):
        return 0
    container = pod_state.dns_container(pod.get("spec", {}))
    return _USUAL_SECONDS + int(dig(container, "readinessProbe", "initialDelaySeconds", default=0))


def newest_unready(pods: list[Obj], lost_nodes: Collection[str]) -> Obj | None:
    reachable = (pod for pod in pods if pod_state.is_active(pod) and pod_state.node_of(pod) not in lost_nodes)
    unready = (pod for pod in reachable if not pod_state.is_ready(pod))
    return max(unready, key=lambda pod: pod["metadata"]["creationTimestamp"], default=None)


def has_no_old_pods(workload: Obj) -> bool:
    """Whether all that it owns are of its present template."""
    status = workload.get("status", {})
    present = status.get("replicas", status.get("currentNumberScheduled", 0))
    updated = status.get("updatedReplicas", status.get("updatedNumberScheduled", 0))
    return bool(status.get("observedGeneration") == dig(workload, "metadata", "generation") and present == updated)

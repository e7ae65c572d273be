"""Rollout strategies, and which of them can finish."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import NamedTuple, Union

from .._common.errors import DnsError
from .._common.text import counted
from . import pods as pod_state
from .nodes import HOST_LABEL, Node, eligible
from .objects import Obj, dig, labels_of
from .selectors import selects

AUTO = "auto"
Amount = Union[int, str]

# The scheduler's words for a pod that other pods are in the way of.
_CROWDED_OUT = re.compile("anti-affinity|free ports|topology spread")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Strategy(NamedTuple):
    max_unavailable: Amount
    max_surge: Amount

    @classmethod
    def of(cls, deployment: Obj) -> Strategy:
        rolling = dig(deployment, "spec", "strategy", "rollingUpdate", default={})
        return cls(rolling.get("maxUnavailable", "25%"), rolling.get("maxSurge", "25%"))

    def as_spec(self) -> Obj:
        return {
            "type": "RollingUpdate",
            "rollingUpdate": {"maxUnavailable": self.max_unavailable, "maxSurge": self.max_surge},
        }

    def stoppable(self, replicas: int, round_up: bool = False) -> int:
        """How many pods may stop before their replacements are ready. A DaemonSet rounds a percentage up."""
        amount, rounded = self.max_unavailable, math.ceil if round_up else math.floor
        pods = rounded(replicas * int(amount[:-1]) / 100) if isinstance(amount, str) else amount
        return 1 if pods == 0 and is_zero(self.max_surge) else pods


def is_zero(amount: Amount | None) -> bool:
    return amount in (0, "0%")


def refuse_standstill(max_unavailable: Amount | None, max_surge: Amount | None) -> None:
    if is_zero(max_unavailable) and is_zero(max_surge):
        raise DnsError(
            "max_unavailable and max_surge are both 0, so a rollout could neither stop a pod nor start one.",
            "Raise one of them, or set both to auto.",
        )


def for_deployment(replicas: int, max_unavailable: Amount = AUTO, max_surge: Amount = AUTO) -> Strategy:
    """Fill in `auto`: 1 and 1, which no placement rule can deadlock, but never stop a lone replica first."""
    if max_unavailable == AUTO:
        max_unavailable = 1 if replicas > 1 or is_zero(max_surge) else 0
    return Strategy(max_unavailable, 1 if max_surge == AUTO else max_surge)


def for_daemon_set(max_unavailable: Amount = AUTO, max_surge: Amount = AUTO) -> Strategy:
    """Fill in `auto`. A DaemonSet either surges or stops pods first; Kubernetes rejects a mix."""
    if max_unavailable == AUTO:
        max_unavailable = 1 if is_zero(max_surge) else 0
    if max_surge == AUTO:
        max_surge = 1 if is_zero(max_unavailable) else 0
    if not is_zero(max_unavailable) and not is_zero(max_surge):
        raise DnsError(
            "In per_node mode only one of max_unavailable and max_surge can be above 0.",
            "Leave max_unavailable at auto, so that each new pod is ready before the old one stops.",
        )
    return Strategy(max_unavailable, max_surge)


class Room(NamedTuple):
    """The most pods of a template that can run at once, and the rule that limits them."""

    places: int
    rule: str


def room_for(template: Obj, nodes: Iterable[Node]) -> Room | None:
    spec = template["spec"]
    required = dig(spec, "affinity", "podAntiAffinity", _REQUIRED, default=[])
    rules = {
        term["topologyKey"]: "required anti-affinity"
        for term in required
        if selects(term.get("labelSelector"), labels_of(template))
    }
    if any(port.get("hostPort") or spec.get("hostNetwork") for port in pod_state.container_ports(spec)):
        rules[HOST_LABEL] = "a host port"
    candidates = eligible(nodes, spec)
    limits = [
        Room(len({node.labels[key] for node in candidates}), f"{rule} allows one pod for each {key}")
        for key, rule in rules.items()
        if all(key in node.labels for node in candidates)
    ]
    return min(limits, default=None)


def without_repulsion(workload: Obj) -> Obj:
    """A patch of the pod's spec, against the required anti-affinity that keeps its pods off each other's nodes."""
    template = workload["spec"]["template"]
    terms = dig(template, "spec", "affinity", "podAntiAffinity", _REQUIRED, default=[])
    kept = [
        term
        for term in terms
        if term["topologyKey"] != HOST_LABEL or not selects(term.get("labelSelector"), labels_of(template))
    ]
    return {"affinity": {"podAntiAffinity": {_REQUIRED: kept or None}}} if kept != terms else {}


def deadlocks(strategy: Strategy, replicas: int, room: Room | None) -> bool:
    return room is not None and replicas >= room.places and strategy.stoppable(replicas) == 0


def refuse_unfinishable(strategy: Strategy, replicas: int, room: Room | None) -> None:
    refuse_standstill(*strategy)
    if room is None:
        return
    limit = f"{room.rule}, which leaves room for {counted(room.places, 'pod')}"
    if replicas > room.places:
        raise DnsError(f"{replicas} replicas can never be ready: {limit}.", "Ask for fewer, or relax the rule.")
    if deadlocks(strategy, replicas, room):
        raise DnsError(
            f"A rollout of {counted(replicas, 'replica')} with max_unavailable {strategy.max_unavailable} could never "
            f"finish: {limit}, so a new pod has nowhere to go until an old one stops.",
            "Set max_unavailable to 1, add a node, or relax the rule.",
        )


def is_crowded_out(pods: list[Obj]) -> bool:
    """Whether a pod waits for a place that another has, while DNS could spare one."""
    blocked = any(pod_state.is_active(pod) and _CROWDED_OUT.search(pod_state.unschedulable_reason(pod)) for pod in pods)
    return blocked and sum(map(pod_state.is_ready, pods)) > 1


def refuse_outage(strategy: Strategy, replicas: int, round_up: bool = False) -> None:
    if strategy.stoppable(replicas, round_up) >= replicas > 1:
        raise DnsError(
            f"With max_unavailable {strategy.max_unavailable}, a rollout could stop all {replicas} replicas at once.",
            "Lower it, or set it to auto.",
        )

"""Finds places for new pods, while the detached ones still have theirs."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.nodes import schedulable_now
from .._kube.objects import Obj, dig, ref_of
from .._observe.reading import read_nodes
from .._observe.status import wanted_pods
from .retirement import Retirer

# The scheduler's words. For each node it names only the first obstacle, and it looks at anti-affinity last.
_FULL = re.compile("Insufficient|Too many pods|free ports|topology spread")
_REPELLED = "anti-affinity"


class RoomMaker:
    def __init__(self, api: Api, retirer: Retirer) -> None:
        self._api, self._retirer = api, retirer
        # How many served before the last one was given up.
        self._serving = 0

    def make_room(self, workload: Obj, attached: Sequence[Obj], quota_is_full: bool, may_give_up: bool) -> bool:
        """Whether it has done something."""
        # For a nominated pod, the scheduler is making room itself.
        waiting = [pod for pod in attached if pod_state.is_active(pod) and not dig(pod, "status", "nominatedNodeName")]
        blocked = [pod for pod in waiting if pod_state.unschedulable_reason(pod) and not pod_state.node_of(pod)]
        if not (blocked or quota_is_full):
            return False
        if quota_is_full and self._retirer.followers.pods.give_way():
            return True
        reasons, detached = " ".join(map(pod_state.unschedulable_reason, blocked)), self._retirer.detached()
        if quota_is_full or _FULL.search(reasons):
            return may_give_up and self._give_up_one(workload, attached, detached, "free ports" in reasons)
        return _REPELLED in reasons and self._place_beside(blocked, attached, detached)

    def _place_beside(self, blocked: Sequence[Obj], attached: Sequence[Obj], detached: Sequence[Obj]) -> bool:
        """A rule that keeps the replicas apart is met again as soon as the old pod there has gone."""
        usable = {node.name for node in schedulable_now(read_nodes(self._api), blocked[0]["spec"])}
        places = usable.intersection(map(pod_state.node_of, detached)).difference(map(pod_state.node_of, attached))
        free = [(pod, node) for pod in blocked for node in sorted(places) if pod_state.pinned_node(pod) in ("", node)]
        for pod, node in free[:1]:
            self._api.bind(ref_of(pod), node)
        return bool(free)

    def _give_up_one(self, workload: Obj, attached: Sequence[Obj], detached: Sequence[Obj], for_port: bool) -> bool:
        """The next goes only when that has brought a new pod. The last goes only if it holds the port of a node."""
        taken = set(map(pod_state.node_of, attached))
        order = sorted(detached, key=lambda pod: (pod_state.is_ready(pod), pod_state.node_of(pod) in taken))
        serving = sum(map(pod_state.is_ready, [*attached, *detached]))
        is_spare = serving >= min(self._serving, wanted_pods(workload)) and (serving > 1 or for_port)
        is_starting = any(pod_state.node_of(pod) and not pod_state.is_ready(pod) for pod in attached)
        if not order or is_starting or (pod_state.is_ready(order[0]) and not is_spare):
            return False
        if pod_state.is_ready(order[0]):
            self._serving = serving
            if serving == 1:
                # Lookups must be lost now, and an undo would only lose more.
                self._retirer.followers.oversight.steady.clear()
        self._retirer.retire(order[:1])
        return True

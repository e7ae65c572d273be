"""Waits for a workload's rollout, and frees one that is stuck."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

from .._common.clock import seconds_since, timestamp
from .._common.errors import ApiError, DnsError
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.marks import delete_if
from .._kube.nodes import Node
from .._kube.objects import Obj, Ref, condition, name_of, ref_of
from .._kube.progress import Progress, has_no_old_pods, newest_unready, progress
from .._kube.selectors import as_query
from .._kube.strategy import Strategy, is_crowded_out, room_for
from .._observe.reading import read_nodes
from .stalls import Stall
from .waiting import Waiter

NODE_POLL_SECONDS = 5
# A pod is often unschedulable for a moment, while the one that it replaces is stopping.
STUCK_SECONDS = 8
RETRY_SECONDS = 1
STOP_SECONDS = 30


class Rollout:
    def __init__(self, api: Api, ref: Ref, waiter: Waiter, helps: bool = True) -> None:
        self._api, self._ref, self._waiter, self._helps = api, ref, waiter, helps
        self._nodes: list[Node] = []
        self._lost_nodes: set[str] = set()
        self._nodes_read = float("-inf")
        self._crowded_since: float | None = None
        self._suspended_strategy: Strategy | None = None

    @property
    def was_freed(self) -> bool:
        return self._suspended_strategy is not None

    def wait(self, watch: Callable[[Obj, list[Obj]], None] = lambda *_seen: None, for_old_pods: bool = False) -> None:
        """`watch` sees the workload and its pods at each look. `for_old_pods` waits for the outgoing ones too."""

        stall = Stall(self._api)

        def look() -> Progress:
            workload, pods = self._read()
            out_of_reach = self._out_of_reach(workload, pods)
            watch(workload, [pod for pod in pods if pod_state.node_of(pod) not in out_of_reach])
            if self._helps:
                self._free_if_stuck(workload, pods)
                self._reschedule_repelled(workload, pods)
            found = progress(workload, pods, out_of_reach)
            if found.done and for_old_pods and any(map(self._is_leaving, pods)):
                return Progress(False, found.advance, "old pods are still stopping", STOP_SECONDS)
            return stall.explained(found, newest_unready(pods, out_of_reach))

        try:
            self._waiter.until(look, f"The rollout of {self._ref}")
        finally:
            if self._suspended_strategy:
                self._api.patch(self._ref, {"spec": {"strategy": self._suspended_strategy.as_spec()}})

    def _read(self) -> tuple[Obj, list[Obj]]:
        if time.monotonic() - self._nodes_read > NODE_POLL_SECONDS:
            self._nodes = read_nodes(self._api)
            self._lost_nodes = {node.name for node in self._nodes if not node.ready}
            self._nodes_read = time.monotonic()
        workload = self._api.get(self._ref)
        if workload is None:
            raise DnsError(f"{self._ref} was deleted during its rollout.", "Find out what deleted it, and run again.")
        pods = self._api.find("Pod", self._ref.namespace, _selector_of(workload))
        return workload, [pod for pod in pods if pod_state.belongs_to(pod, workload)]

    def _out_of_reach(self, workload: Obj, pods: list[Obj]) -> set[str]:
        """The lost nodes. Once the others have no room left, the pods without a node are waiting for those too."""
        room = room_for(workload["spec"]["template"], [node for node in self._nodes if node.ready])
        placed = [
            pod for pod in pods if pod_state.is_active(pod) and pod_state.node_of(pod) not in {"", *self._lost_nodes}
        ]
        is_full = self._lost_nodes and room and has_no_old_pods(workload) and len(placed) >= room.places
        return self._lost_nodes | ({""} if is_full else set())

    def _is_leaving(self, pod: Obj) -> bool:
        return pod_state.stops_soon(pod) and pod_state.node_of(pod) not in self._lost_nodes

    def _free_if_stuck(self, workload: Obj, pods: list[Obj]) -> None:
        """Old pods can repel new ones by a rule that the new template no longer has. Let one stop first, this once."""
        if workload["kind"] != "Deployment" or not is_crowded_out(pods):
            self._crowded_since = None
            return
        self._crowded_since = self._crowded_since or time.monotonic()
        strategy, replicas = Strategy.of(workload), workload["spec"]["replicas"]
        if (
            replicas > 1
            and strategy.stoppable(replicas) == 0
            and time.monotonic() - self._crowded_since > STUCK_SECONDS
        ):
            self._suspended_strategy = strategy
            self._api.patch(self._ref, {"spec": {"strategy": strategy._replace(max_unavailable=1).as_spec()}})

    def _reschedule_repelled(self, workload: Obj, pods: list[Obj]) -> None:
        """When the pod whose rule repelled another is gone, the scheduler may not try again for five minutes."""
        is_rolling = workload["kind"] == "Deployment" and not has_no_old_pods(workload)
        is_held_up = is_rolling and not Strategy.of(workload).stoppable(workload["spec"]["replicas"])
        if is_held_up or any(map(self._is_leaving, pods)):
            return
        for pod in pods:
            repelled = "existing pods anti-affinity" in pod_state.unschedulable_reason(pod)
            if repelled and seconds_since(pod["metadata"]["creationTimestamp"]) > STUCK_SECONDS:
                # It has never run, and its successor is tried at once.
                delete_if(self._api, ref_of(pod), lambda now: bool(pod_state.unschedulable_reason(now)))


class Denials:
    """Follows a rollout whose ReplicaSet is denied its pods, by a quota or an admission rule."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.message = ""
        self._pods: set[str] = set()
        self._since = self._retried = time.monotonic()

    def watch(self, workload: Obj, pods: list[Obj]) -> float:
        """For how long a denial has been all that the rollout waits for."""
        now, seen = time.monotonic(), set(map(name_of, pods))
        self.message = condition(workload, "ReplicaFailure").get("message", "")
        if not self.message or seen != self._pods or not all(map(pod_state.is_ready, pods)):
            self._since = now
        self._pods = seen
        if self.message and now - self._retried > RETRY_SECONDS:
            self._retried = now
            self._retry(workload)
        return now - self._since

    def restart(self) -> None:
        self._since = time.monotonic()

    def _retry(self, workload: Obj) -> None:
        """A ReplicaSet backs off for up to a quarter of an hour, but any change makes it try at once."""
        with contextlib.suppress(ApiError):
            for each in self._api.find("ReplicaSet", ref_of(workload).namespace, _selector_of(workload)):
                if condition(each, "ReplicaFailure"):
                    touch(self._api, each)


def touch(api: Api, obj: Obj) -> None:
    api.patch(ref_of(obj), {"metadata": {"annotations": {names.REFRESH_ANNOTATION: timestamp()}}})


def _selector_of(workload: Obj) -> str:
    return as_query(workload["spec"]["selector"])

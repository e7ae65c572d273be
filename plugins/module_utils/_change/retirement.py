"""Stops detached pods, once every node reaches the others and they are no longer asked.

A pod leaves the Service by being marked not ready. It keeps its label k8s-app to the end, because NetworkPolicies let
queries in by that.
"""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Collection, Sequence

from .._common.errors import ApiError, DnsError, Problem
from .._common.text import listing
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.marks import delete_if, is_marked
from .._kube.objects import Obj, Ref, labels_of, name_of, ref_of
from .._kube.progress import Progress
from .._kube.services import sends_to_unready
from .._observe.reading import read_pods, read_ready_node_names, read_ready_replicas
from .._observe.vitals import read_counters
from .._plan.plan import Plan
from .detaching import detach, detached_pods, has_owner, relabel
from .followers import Followers, not_following
from .temporary import GRACE_SECONDS
from .waiting import Waiter

# For the queries that are on their way, and for a proxy that follows to forget a pod.
DRAIN_SECONDS = 3
_QUIET_SECONDS = 2
# Queries that go on for longer come from a node that lags, or are sent to the pod's own address.
_LINGER_SECONDS = 15
_MOST_RETURNS = 3


def set_ready(api: Api, pod: Obj, is_ready: bool) -> bool:
    """Whether the API allowed it. The kubelet puts the status right every ten seconds, unless the pod has our gate."""
    gates = [each for each in pod["spec"].get("readinessGates", []) if each["conditionType"] == names.GATE]
    kinds = ["Ready", *[names.GATE] * len(gates)]
    others = [each for each in pod["status"]["conditions"] if each["type"] not in kinds]
    with contextlib.suppress(ApiError):
        api.patch_status(ref_of(pod), {"conditions": others + [{"type": x, "status": str(is_ready)} for x in kinds]})
        return True
    return False


class Retirer:
    def __init__(self, api: Api, waiter: Waiter, plan: Plan, followers: Followers) -> None:
        self._api, self._waiter, self._plan, self._refs, self.followers = api, waiter, plan, plan.refs, followers
        # In an undo: the pods from before the change, and those that have had to stay, each with the reason.
        self._good_pods: Collection[str] | None = None
        self.kept: dict[str, Problem] = {}

    def turn_back(self, good_pods: Collection[str]) -> None:
        """From now on, a node that does not follow stops nothing. It keeps the pods that it asks."""
        self._good_pods = good_pods

    def detached(self) -> list[Obj]:
        return [pod for pod in detached_pods(self._api, self._refs) if name_of(pod) not in self.kept]

    def withdraw_failed(self) -> None:
        """In an undo, the pods of the change need not serve until their successors do, if earlier ones still can."""
        if self._good_pods:
            serving = list(filter(pod_state.is_ready, read_pods(self._api, self._refs)))
            failed = [pod for pod in serving if name_of(pod) not in self._good_pods]
            for pod in failed if len(failed) < len(serving) else ():
                if not has_owner(pod):
                    set_ready(self._api, pod, False)

    def retire(self, pods: Sequence[Obj]) -> None:
        if not pods:
            return
        detach(self._api, pods)
        alive = read_ready_node_names(self._api)
        reachable = [pod for pod in pods if pod_state.is_active(pod) and pod_state.node_of(pod) in alive]
        self._stop([pod for pod in pods if pod not in reachable])
        # A proxy may stop between the check and the pod's leaving. Then the queries go on.
        asked = self._unneeded(self._drain(self._unneeded(reachable), _LINGER_SECONDS))
        if asked and (unknown := self.followers.unknown):
            cause = f"Old DNS pods are still asked, and no probe pod could show that the pods on {listing(unknown)} "
            remedy = "See that kube-proxy runs there, let probe pods run, and run again."
            self._keep(self._drain(asked, self._waiter.lag_seconds), Problem(cause + "reach the new ones.", remedy))
        else:
            self._stop(asked)

    def _unneeded(self, pods: list[Obj]) -> list[Obj]:
        if not pods:
            return []
        outgoing = set(map(name_of, pods))
        others = [pod for pod in read_ready_replicas(self._api, self._refs) if name_of(pod) not in outgoing]
        if not (lagging := self.followers.lagging(list(filter(has_owner, others)) or others)):
            return pods
        needed = pods if self._good_pods is None else self.followers.asked_by(lagging, pods, len(others))
        self._keep(needed, not_following(lagging))
        return [pod for pod in pods if pod not in needed]

    def _keep(self, pods: list[Obj], reason: Problem) -> None:
        for pod in pods:
            if self._good_pods is None:
                raise DnsError(*reason)
            self.kept[name_of(pod)] = reason
            # The other nodes must not go on asking a pod of the failed change.
            if name_of(pod) not in self._good_pods:
                relabel(self._api, pod, dict.fromkeys(self._refs.pod_labels))

    def _stop(self, pods: Sequence[Obj]) -> None:
        for pod in pods:
            delete_if(self._api, ref_of(pod), gracePeriodSeconds=GRACE_SECONDS)

    def _drain(self, pods: Sequence[Obj], most_seconds: float) -> list[Obj]:
        """Stops each pod when it has left the Service and is quiet. Returns those that are still asked at the end.

        A pod leaves as not ready. It keeps its label, by which NetworkPolicies let its last queries in. If the kubelet
        brings it back, its wait begins again.
        """
        if not pods:
            return []
        api, refs = self._api, self._refs
        waiting, services = {ref_of(pod): pod for pod in pods}, api.find("Service", refs.namespace)
        due: dict[Ref, float] = {}
        returns: Counter[Ref] = Counter()
        counted: dict[Ref, float] = {}
        still_asked: list[Obj] = []
        last_moment = time.monotonic() + DRAIN_SECONDS + most_seconds

        def serves(pod: Obj) -> bool:
            labelled = refs.pod_labels.items() <= labels_of(pod).items()
            return labelled and (pod_state.is_ready(pod) or sends_to_unready(services, labels_of(pod)))

        def look() -> Progress:
            remaining = {ref_of(pod): pod for pod in detached_pods(api, refs) if ref_of(pod) in waiting}
            for ref, pod in remaining.items():
                if serves(pod):
                    if not (pod_state.is_ready(pod) and returns[ref] < _MOST_RETURNS and set_ready(api, pod, False)):
                        relabel(api, pod, dict.fromkeys(refs.pod_labels))
                    due[ref], returns[ref] = time.monotonic() + DRAIN_SECONDS, returns[ref] + 1
            # TCP queries say nothing, since a connection outlasts the proxy's rule.
            counters = read_counters(api, list(remaining), self._plan.corefile)
            for ref in remaining:
                now, count = time.monotonic(), counters.get(ref.name, {}).get("udp", counted.get(ref, 0))
                is_asked, counted[ref] = count != counted.get(ref, count), count
                due[ref] = max(due.get(ref, now + DRAIN_SECONDS), now + _QUIET_SECONDS if is_asked else 0)
                if is_asked and now > last_moment:
                    still_asked.append(waiting.pop(ref))
                elif now >= due[ref]:
                    delete_if(
                        api, ref, lambda pod: is_marked(pod) and not serves(pod), gracePeriodSeconds=GRACE_SECONDS
                    )
            return Progress(not remaining, 0, "they are leaving the Service", 4 * DRAIN_SECONDS)

        # This takes a bounded time by itself, so the user's timeout does not apply.
        self._waiter.lasting(most_seconds + 10 * DRAIN_SECONDS * _MOST_RETURNS).until(look, "Stopping the old pods")
        return still_asked

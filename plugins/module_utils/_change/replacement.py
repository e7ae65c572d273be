"""Replaces DNS pods without dropping their queries: the old ones are detached, the new ones start, the old ones go.

All new pods start beside the old ones, whatever the strategy says, which is for rollouts by others. The old ones leave
the Service only when every ready node reaches the new ones. An undo and a restore go the same way.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from .._common.errors import DnsError, Problem
from .._common.text import warn_if, warning
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.dns_refs import DnsRefs
from .._kube.marks import is_marked
from .._kube.nodes import Node
from .._kube.objects import Obj, Ref, dig, name_of, pod_spec_of, ref_of
from .._kube.progress import has_no_old_pods
from .._observe.reading import read_nodes, read_pods
from .._plan.sizing import only_zone, pod_to_move
from .detaching import Change, Detacher, detach, parts_of, reattach
from .retirement import Retirer
from .rollout import Denials, Rollout
from .room import RoomMaker
from .waiting import Waiter

MOVE_SECONDS = 60
MOST_RESTARTS = 3
# How long a denial must last until room is made, and until the rollout is given up.
FULL_SECONDS = 3
DENIED_SECONDS = 20
_ADMIT = "Raise that quota or change that rule, and run again."


class Replacer:
    def __init__(self, api: Api, waiter: Waiter, refs: DnsRefs, retirer: Retirer) -> None:
        self._api, self._waiter, self._refs, self._retirer = api, waiter, refs, retirer

    def converge(self, ref: Ref, change: Change) -> None:
        """Write a workload and see its rollout through."""
        # A ReplicaSet of their template would adopt earlier orphans, and stop them.
        detach(self._api, self._retirer.detached())
        detacher = Detacher(self._api, self._waiter, self._refs)
        live, target = self._api.update(ref, change, dry_run=True)
        if live and target:
            detacher.detach_outgoing(live, target, change)
        self._api.update(ref, change)
        self.wait(ref)
        self.retire_detached()
        detacher.restore_history()

    def remove_daemon_set(self) -> None:
        if (daemon_set := self._api.get(self._refs.daemon_set)) and is_marked(daemon_set):
            Detacher(self._api, self._waiter, self._refs).remove([daemon_set])
            self.retire_detached()

    def wait(self, ref: Ref, waiter: Waiter | None = None) -> None:
        """With a `waiter`, the rollout is only a try, for which no detached pod is given up."""
        earlier, denials = set(map(ref_of, read_pods(self._api, self._refs))), Denials(self._api)
        room = RoomMaker(self._api, self._retirer)

        def watch(workload: Obj, pods: list[Obj]) -> None:
            self._retirer.withdraw_failed()
            for pod in pods:
                lasting = ref_of(pod) not in earlier or (pod_state.is_crashing(pod) and has_no_old_pods(workload))
                if lasting and pod_state.restarts(pod) >= MOST_RESTARTS:
                    cause = f"The rollout of {ref} cannot finish: {pod_state.describe(pod)}"
                    raise DnsError(cause, "Correct what makes it crash, and run again.")
            denied = denials.watch(workload, pods)
            full = denied > FULL_SECONDS and "exceeded quota" in denials.message
            if room.make_room(workload, pods, full, may_give_up=waiter is None):
                denials.restart()
            elif denied > DENIED_SECONDS:
                raise DnsError(f"The rollout of {ref} cannot finish: {denials.message}", _ADMIT)

        Rollout(self._api, ref, waiter or self._waiter).wait(watch)

    def take_back_detached(self) -> bool:
        """Gives the Deployment those detached pods that have its present template, if there are any."""
        prefixes = [f"{name_of(each)}-" for each in parts_of(self._api, self._api.get(self._refs.deployment) or {})]
        own = [pod for pod in self._retirer.detached() if dig(pod, "metadata", "generateName") in prefixes]
        if own:
            self._give_back(self._refs.deployment, own)
        return bool(own)

    def rebalance(self) -> list[str]:
        """Move replicas that share a node to free ones, one at a time. Returns notes on what could not be moved."""
        deployment, nodes = self._api.get(self._refs.deployment) or {}, read_nodes(self._api)
        for _move in range(min(len(nodes), deployment["spec"]["replicas"])):
            pod = pod_to_move(deployment, read_pods(self._api, self._refs), nodes)
            if pod is None:
                break
            if obstacle := self._replace(self._refs.deployment, [pod]):
                return [warning(f"A replica stays on {pod_state.node_of(pod)}, beside another. {obstacle}")]
        return self._leave_only_zone(nodes, pod_spec_of(deployment))

    def _leave_only_zone(self, nodes: list[Node], pod_spec: Obj) -> list[str]:
        """When the count falls, pods go without regard to zones. The spread by zone is soft, so one move is tried."""
        ref = self._refs.deployment

        def crowded() -> str | None:
            return only_zone(set(map(pod_state.node_of, self._pods_of(ref))), nodes, pod_spec)

        if not crowded():
            return []
        obstacle = self._replace(ref, self._pods_of(ref)[:1]) or "The scheduler chose no other for a new one."
        return warn_if(zone := crowded(), f"All replicas stay in the zone {zone}. {obstacle}")

    def renew(self, is_outdated: Callable[[Obj], bool]) -> None:
        """Replace outdated pods, if there is room.

        A kubelet gives a new pod the ConfigMap that it last saw, so this repeats for as long as one may lag.
        """
        deadline = time.monotonic() + self._waiter.lag_seconds
        for ref in self._refs.workloads:
            while outdated := list(filter(is_outdated, self._pods_of(ref))):
                if self._replace(ref, outdated) or time.monotonic() > deadline:
                    break

    def _replace(self, ref: Ref, pods: list[Obj]) -> Problem | None:
        """If no new pods come up, the old ones go back to their controller."""
        Detacher(self._api, self._waiter, self._refs).detach(pods)
        try:
            self.wait(ref, self._waiter.lasting(MOVE_SECONDS))
        except DnsError as error:
            self._give_back(ref, pods)
            return error.problem
        self.retire_detached()
        return None

    def _give_back(self, ref: Ref, pods: list[Obj]) -> None:
        reattach(self._api, pods, self._refs)
        self.wait(ref, self._waiter)

    def retire_detached(self) -> None:
        self._retirer.retire(self._retirer.detached())

    def _pods_of(self, ref: Ref) -> list[Obj]:
        workload = self._api.get(ref)
        if workload is None or (ref == self._refs.daemon_set and not is_marked(workload)):
            return []
        pods = read_pods(self._api, self._refs)
        return [pod for pod in pods if pod_state.belongs_to(pod, workload) and pod_state.is_ready(pod)]

"""Replaces DNS pods without dropping their queries."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection

from .._common.errors import DnsError, Problem
from .._corefile.reading import lameduck_seconds
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import CATCH_UP_SECONDS, Api
from .._kube.marks import delete_if, is_marked
from .._kube.merge import put
from .._kube.objects import Obj, Ref, annotations_of, dig, name_of, ref_of
from .._kube.progress import Progress, has_no_old_pods
from .._kube.strategy import Strategy, deadlocks, is_crowded_out, room_for
from .._observe.reading import read_nodes, read_pods
from .._plan.plan import Plan
from .._plan.sizing import pod_to_move
from . import retirement
from .rollout import Denials, Rollout
from .waiting import Waiter

MOVE_SECONDS = 60
SCALE_DOWN_SECONDS = 15
MOST_RESTARTS = 3
# How long a denial must last until a detached pod makes room, and until the rollout is given up.
FULL_SECONDS = 3
DENIED_SECONDS = 20

Change = Callable[["Obj | None"], "Obj | None"]


class Replacer:
    """A pod is retired in two moves: it leaves its ReplicaSet but goes on serving; later it leaves the Service."""

    def __init__(self, api: Api, waiter: Waiter, plan: Plan, old_pods: Collection[str]) -> None:
        """`old_pods` are from before the change, and may have started before the Corefile got a lameduck."""
        self._api, self._waiter, self._plan, self._refs = api, waiter, plan, plan.refs
        self._old_pods = old_pods

    def converge(self, ref: Ref, change: Change) -> None:
        """Write a workload and see its rollout through."""
        if ref == self._refs.deployment:
            live, target = self._api.update(ref, change, dry_run=True)
            unsafe = self._unsafe_to_stop(live, target) if live and target else []
            retirement.detach(self._api, unsafe)
            rolls = dig(live, "spec", "template") != dig(target, "spec", "template")
            if unsafe and rolls and not self._lameduck():
                self._drop_old_replica_sets(change)
        else:
            # A DaemonSet's pods cannot be kept beside their successors.
            self.let_nodes_catch_up()
        self._api.update(ref, change)
        self.wait(ref)
        self.retire_detached()

    def let_nodes_catch_up(self) -> None:
        if (lag := self._api.caught_up_at - time.time()) > 0:
            self._waiter.report_progress("Waiting for the nodes to catch up with the API")
            self._waiter.sleep(lag)

    def wait_out_lag(self) -> None:
        """Give the nodes time to catch up, even if this run has seen no absence of the API."""
        if self._api.caught_up_at < time.time():
            self._api.caught_up_at = time.time() + CATCH_UP_SECONDS
        self.let_nodes_catch_up()

    def _drop_old_replica_sets(self, change: Change) -> None:
        """An old ReplicaSet replaces detached pods at once. Without a lameduck, its new ones must never serve."""
        api, ref = self._api, self._refs.deployment

        def released() -> Progress:
            owned = any(pod["metadata"].get("ownerReferences") for pod in retirement.detached_pods(api, self._refs))
            return Progress(not owned, 0, "the old pods still belong to their ReplicaSet")

        def emptied() -> Progress:
            return Progress(has_no_old_pods(api.get(ref) or {}), 0, "the old ReplicaSet has pods")

        at_once = Strategy("100%", 1).as_spec()
        waiter = self._waiter.lasting(SCALE_DOWN_SECONDS)
        # If that takes long, the rollout goes on with the planned strategy.
        with contextlib.suppress(DnsError):
            waiter.until(released, "The start of the rollout")
            if not self._pods_of(api.get(ref) or {}):
                api.update(ref, lambda live: put(change(live) or {}, ["spec", "strategy"], at_once))
                waiter.until(emptied, "The start of the rollout")

    def _lameduck(self) -> float:
        """A running pod reloads its Corefile, so what counts is the one that is there now."""
        return lameduck_seconds(dig(self._api.get(self._refs.config), "data", "Corefile", default=""))

    def remove_daemon_set(self) -> None:
        """Its pods may have reloaded a Corefile without lameduck, so they leave the Service before they stop."""
        if (daemon_set := self._api.get(self._refs.daemon_set)) and is_marked(daemon_set):
            pods = read_pods(self._api, self._refs)
            retirement.detach(self._api, (pod for pod in pods if pod_state.belongs_to(pod, daemon_set)))
            delete_if(self._api, self._refs.daemon_set, propagationPolicy="Orphan")
            self.retire_detached()

    def _unsafe_to_stop(self, live: Obj, target: Obj) -> list[Obj]:
        """The pods that an ordinary rollout would stop while queries still come to them."""
        count, template = target["spec"]["replicas"], live["spec"]["template"]
        rolls = target["spec"]["template"] != template
        # A lone replica stops before its successor is ready, as under stock's strategy, unless it must make room.
        lone = rolls and 0 < count <= Strategy.of(target).stoppable(count)
        if lone and not deadlocks(Strategy(0, 1), count, room_for(template, read_nodes(self._api))):
            return self._pods_of(live)
        # No lameduck is long enough for a proxy that has lost touch with the API.
        lameduck = self._lameduck() and time.time() > self._api.caught_up_at
        stops_pods = rolls or count < live["spec"]["replicas"]
        pods = self._pods_of(live)
        return [pod for pod in pods if stops_pods and not (lameduck and self._started_with_corefile(pod))]

    def _started_with_corefile(self, pod: Obj) -> bool:
        if self._plan.owns_corefile:
            return names.COREFILE_ANNOTATION in annotations_of(pod)
        return self._plan.had_lameduck or name_of(pod) not in self._old_pods

    def wait(self, ref: Ref, waiter: Waiter | None = None) -> None:
        """With a `waiter`, the rollout is only a try, for which no detached pod is given up."""
        earlier, denials = set(map(ref_of, read_pods(self._api, self._refs))), Denials(self._api)

        def watch(workload: Obj, pods: list[Obj]) -> None:
            for pod in pods:
                lasting = ref_of(pod) not in earlier or (pod_state.is_crashing(pod) and has_no_old_pods(workload))
                if lasting and pod_state.restarts(pod) >= MOST_RESTARTS:
                    raise DnsError(f"The rollout of {ref} cannot finish: {pod_state.describe(pod)}")
            denied = denials.watch(workload, pods)
            full = denied > FULL_SECONDS and "exceeded quota" in denials.message
            blocked = full or any(map(pod_state.unschedulable_reason, pods))
            if waiter is None and blocked and self._make_room(pods, full):
                denials.restart()
            elif denied > DENIED_SECONDS:
                raise DnsError(f"The rollout of {ref} cannot finish: {denials.message}")

        Rollout(self._api, ref, waiter or self._waiter).wait(watch)

    def rebalance(self) -> list[str]:
        """Move replicas that share a node to free ones, one at a time. Returns notes on what could not be moved."""
        deployment, nodes = self._api.get(self._refs.deployment) or {}, read_nodes(self._api)
        for _move in range(min(len(nodes), deployment["spec"]["replicas"])):
            pod = pod_to_move(deployment, read_pods(self._api, self._refs), nodes)
            if pod is None:
                break
            if obstacle := self._replace([pod]):
                return [f"A replica stays on {pod_state.node_of(pod)}, beside another. {obstacle}"]
        return []

    def renew(self, is_outdated: Callable[[Obj], bool]) -> None:
        """Replace the Deployment's outdated pods, if there is room."""
        # A kubelet gives a new pod the ConfigMap that it last saw, so this repeats while the nodes may lag.
        may_lag = True
        while may_lag and (deployment := self._api.get(self._refs.deployment)):
            may_lag = time.time() < self._api.caught_up_at
            outdated = list(filter(is_outdated, self._pods_of(deployment)))
            if not outdated or self._replace(outdated):
                return

    def _replace(self, pods: list[Obj]) -> Problem | None:
        """If no new pods come up, the old ones go back to their ReplicaSet."""
        retirement.detach(self._api, pods)
        try:
            self.wait(self._refs.deployment, self._waiter.lasting(MOVE_SECONDS))
        except DnsError as error:
            retirement.reattach(self._api, pods, self._refs)
            self.wait(self._refs.deployment)
            return error.problem
        self.retire_detached()
        return None

    def retire_detached(self) -> None:
        retirement.retire(self._api, self._waiter, retirement.detached_pods(self._api, self._refs), self._refs)

    def _make_room(self, attached: list[Obj], quota_is_full: bool) -> bool:
        """A detached pod can take up the place that a new one needs. The last that serves is never given up."""
        detached = sorted(retirement.detached_pods(self._api, self._refs), key=pod_state.is_ready)
        spare = sum(map(pod_state.is_ready, attached + detached)) > 1
        if needed := bool(detached) and (spare if quota_is_full else is_crowded_out(attached + detached)):
            retirement.retire(self._api, self._waiter, detached[:1], self._refs)
        return needed

    def _pods_of(self, workload: Obj) -> list[Obj]:
        pods = read_pods(self._api, self._refs)
        return [pod for pod in pods if pod_state.belongs_to(pod, workload) and pod_state.is_ready(pod)]

"""A change of the live objects: applied, then either committed or rolled back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from .._common.clock import timestamp
from .._common.errors import DnsError
from .._common.text import listing, note_if
from .._kube import names
from .._kube import pods as pod_state
from .._kube.annex import is_annex
from .._kube.api import Api
from .._kube.marks import delete_if, is_marked, marked, takes_our_name
from .._kube.merge import put
from .._kube.nodes import Node
from .._kube.objects import Obj, Ref, dig, name_of, ref_of, without_server_fields
from .._kube.strategy import without_repulsion
from .._observe.reading import read_nodes, read_objects, read_pods
from .._plan.plan import Plan
from . import records
from .cache_reload import await_reload
from .detaching import Change
from .deviations import deviates, has_variables, have_other_corefile, loaded_corefile, loaded_corefiles
from .followers import Followers
from .replacement import Replacer
from .retirement import Retirer
from .rollout import Rollout, touch
from .undo import Health, Undo
from .waiting import Waiter, judged

MOST_REPAIRS = 2


def _is_policy(ref: Ref) -> bool:
    return ref.kind in names.POLICY_KINDS


class Before(NamedTuple):
    """The pods from before the change, the checksums of the Corefiles that they had loaded, and the canary's."""

    pods: Collection[str]
    corefiles: Collection[str]
    tried_corefile: str


class Transaction:
    def __init__(self, api: Api, waiter: Waiter, plan: Plan, followers: Followers, before: Before) -> None:
        self._api, self._waiter, self._plan, self._refs = api, waiter, plan, plan.refs
        self.retirer = Retirer(api, waiter, plan, followers)
        self._replacer = Replacer(api, waiter, plan.refs, self.retirer)
        self._restart_time, self._resumes = "", False
        self._old_pods, self._old_corefiles, self.tried_corefile = before

    def open(self, health: Health, renews: bool) -> Health:
        """Save the last good state. Returns the health of that, which is a killed run's if it has left its change."""
        api, plan = self._api, self._plan
        if plan.quiet_seconds:
            waiting = "Waiting for the distribution to end its pass over the manifests"
            self._waiter.report_progress(judged(waiting, 0, plan.quiet_seconds))
            self._waiter.sleep(plan.quiet_seconds)
        killed, nodes = records.load_undo(api), read_nodes(api)
        self._resumes = killed is not None
        found = read_objects(api, dict.fromkeys([*plan.scope, *(killed.saved if killed else ())]))
        excluded = [ref for ref, obj in found.items() if takes_our_name(obj) or _is_policy(ref)]
        live = {ref: obj for ref, obj in found.items() if plan.edits(ref) or ref not in excluded}
        # An annex never changes, and its texts would not fit into the record beside the Corefile's.
        live |= {ref: put(obj, ["data"], None) for ref, obj in live.items() if is_annex(obj)}
        # A killed run may have written a Corefile, and not got to the pods.
        states = [live, *([killed.saved] if killed and not plan.owns_corefile else [])]
        corefiles = [dig(each.get(self._refs.config), *names.COREFILE_PATH, default="") for each in states]
        self._restart_time = timestamp() if renews or self._needs_restart(live.get(plan.serving), corefiles) else ""
        # A dry run shows how the API will store our values, so that an undo can tell them from a later writer's.
        trials = [api.update(ref, functools.partial(self._target, ref, nodes), dry_run=True) for ref in live]
        targets = [without_server_fields(after) for before, after in trials if after and after != before]
        first = plan.is_first_run(live.values(), has_backup=is_marked(api.get(names.BACKUP)))
        if killed:
            undo = killed.renewed(live, targets, first, health)
        else:
            undo = Undo({ref: without_server_fields(obj) for ref, obj in live.items()}, targets, first, health)
        records.save_undo(api, undo)
        if first:
            records.save_backup(api, undo)
        return undo.health

    def apply(self) -> list[str]:
        """Bring up the workload that is to serve, beside the other if the mode changes. Returns notes."""
        self._write()
        notes, plan = self.repair(), self._plan
        rebalances = plan.serving == self._refs.deployment and not plan.restoring
        return notes + (self._replacer.rebalance() if rebalances else [])

    def _write(self) -> None:
        plan, nodes = self._plan, read_nodes(self._api)
        before, after = (dig(obj, "data", default={}) for obj in self._write_supporting(nodes)[self._refs.config])
        if before | {"Corefile": ""} != after | {"Corefile": ""}:
            self._refresh_volumes()
        # The change may mend a crashing pod, which the kubelet would try again only after minutes.
        for pod in filter(pod_state.is_crashing, self._pods()):
            delete_if(self._api, ref_of(pod), pod_state.is_crashing)
        if plan.serving == self._refs.daemon_set:
            self._let_daemon_set_in()
        self._replacer.converge(plan.serving, functools.partial(self._target, plan.serving, nodes))
        if self.tried_corefile and not has_variables(plan.corefile):
            self._renew_pods_with(set(self._old_corefiles) - {self.tried_corefile})
        self._write_caches(plan.scope, plan.converged)

    def _renew_pods_with(self, corefiles: Collection[str], others: Collection[Ref] = ()) -> None:
        """A kubelet that lags starts new pods on an earlier Corefile."""

        def is_outdated(pod: Obj) -> bool:
            is_new = name_of(pod) not in self._old_pods
            return ref_of(pod) in others or bool(is_new and corefiles and loaded_corefile(self._api, pod) in corefiles)

        self._replacer.renew(is_outdated)

    def _write_caches(
        self, refs: Iterable[Ref], target: Callable[[Ref, Obj | None], Obj | None], is_undo: bool = False
    ) -> None:
        """They come after the replicas, so that the reload makes them forget the earlier answers."""
        for ref in (each for each in refs if str(each) in self._plan.caches):
            before, after = self._api.update(ref, functools.partial(target, ref))
            # After a write that has not been seen through, nothing says which text each cache has.
            if self._resumes or dig(before, "data") != dig(after, "data"):
                await_reload(self._api, self._waiter, self._plan.caches[str(ref)], not (is_undo or self._resumes))

    def _is_supporting(self, ref: Ref) -> bool:
        return ref not in self._refs.workloads and str(ref) not in self._plan.caches

    def _pods(self) -> list[Obj]:
        workloads = [obj for obj in read_objects(self._api, self._refs.workloads).values() if not takes_our_name(obj)]
        pods = read_pods(self._api, self._refs)
        return [pod for pod in pods if is_marked(pod) or any(pod_state.belongs_to(pod, each) for each in workloads)]

    def _new_pods(self) -> list[Obj]:
        return [pod for pod in self._pods() if pod_state.is_ready(pod) and name_of(pod) not in self._old_pods]

    def deviations(self, committed: bool = False) -> list[Ref]:
        """The objects that are not as planned. Pods that have loaded another Corefile count as its ConfigMap."""
        found, config = self._deviating_objects(committed), self._refs.config
        if config not in found and have_other_corefile(self._api, self._plan, self._new_pods(), self.tried_corefile):
            return [*found, config]
        return found

    def _deviating_objects(self, committed: bool) -> list[Ref]:
        api, plan, nodes = self._api, self._plan, read_nodes(self._api)
        later = [ref for ref in plan.scope if _is_policy(ref) or (ref in self._refs.workloads and ref != plan.serving)]
        due = [ref for ref in plan.scope if plan.desired(ref) and (committed or ref not in later)]
        return [ref for ref in due if deviates(api, plan, ref, functools.partial(self._target, ref, nodes))]

    def repair(self, committed: bool = False) -> list[str]:
        """Apply again what another writer has changed meanwhile. Returns a note if so."""
        repaired: list[Ref] = []
        for attempt in range(MOST_REPAIRS + 1):
            if not (found := self.deviations(committed)):
                break
            if attempt == MOST_REPAIRS:
                raise DnsError(
                    f"Another writer keeps changing {listing(map(str, found))}, so it is not as planned.",
                    "Stop that writer, which `kubectl get --show-managed-fields` names, and run again.",
                )
            if self._refs.config in found:
                # The new pods are the measure now: an import may have changed since the canary.
                self._restart_time, self.tried_corefile = timestamp(), ""
                self._old_pods = list(map(name_of, self._pods()))
            repaired += found
            self._write()
            if committed:
                self._write_verified()
        text = f"Another writer changed {listing(map(str, repaired))} during the run, so the plan was applied again."
        return note_if(repaired, text)

    def _needs_restart(self, workload: Obj | None, corefiles: list[str]) -> bool:
        """Whether the pods may have loaded another Corefile, and no checksum in their template will replace them."""
        plan = self._plan
        running, planned = (dig(each, *names.COREFILE_CHECKSUM) for each in (workload, plan.desired(plan.serving)))
        return running == planned and any(each != plan.corefile for each in corefiles)

    def _target(self, ref: Ref, nodes: list[Node], live: Obj | None) -> Obj | None:
        target = self._plan.converged(ref, live, nodes)
        if target and ref == self._refs.deployment and without_repulsion(target) and self._has_daemon_set():
            target = self._plan.beside_daemon_set(target) if ref == self._plan.serving else target
        restarts = ref == self._plan.serving and self._restart_time
        return put(target, names.RESTART_MARK, self._restart_time) if target and restarts else target

    def _has_daemon_set(self) -> bool:
        return is_marked(self._api.get(self._refs.daemon_set))

    def _let_daemon_set_in(self) -> None:
        """Replicas that repel each other would keep its pods off their nodes too, so they are replaced first."""
        ref = self._refs.deployment

        def relaxed(live: Obj | None) -> Obj:
            planned = self._plan.beside_daemon_set(self._plan.converged(ref, live) or {})
            return put(planned, ["spec", "replicas"], dig(live, "spec", "replicas"))

        if (live := self._api.get(ref)) and live["spec"]["replicas"] and without_repulsion(live):
            self._replacer.converge(ref, relaxed)

    def _refresh_volumes(self) -> None:
        """A change to a pod makes the kubelet refresh its volumes now, and not within a minute or two."""
        for pod in self._pods():
            touch(self._api, pod)

    def _write_supporting(self, nodes: list[Node]) -> dict[Ref, tuple[Obj | None, Obj | None]]:
        """The policies are left for later. One autoscaler has stopped before another starts."""
        api, plan, written = self._api, self._plan, {}
        if self._refs.autoscaler in plan.scope and plan.desired(self._refs.autoscaler) is None:
            delete_if(api, self._refs.autoscaler)
        for ref in (ref for ref in plan.scope if self._is_supporting(ref) and not _is_policy(ref)):
            written[ref] = api.update(ref, functools.partial(self._target, ref, nodes))
            if dig(plan.desired(ref), "spec", "replicas") == 0:
                Rollout(api, ref, self._waiter).wait(for_old_pods=True)
        return written

    def commit(self) -> None:
        """The change is verified: take down what no longer serves."""
        api, plan = self._api, self._plan
        self._write_verified()
        leaves_per_node = plan.serving == self._refs.deployment and self._has_daemon_set()
        self._remove([ref for ref in plan.scope if plan.desired(ref) is None])
        if leaves_per_node and without_repulsion(plan.desired(plan.serving) or {}):
            self._replacer.converge(plan.serving, functools.partial(plan.converged, plan.serving))
        # The distribution writes these, so they bear no mark. The plan has proved that they are ours.
        for ref in plan.removed_on_commit:
            api.delete(ref)
        # A later run that has to finish this one may lack the proof that these are ours, so they get the mark.
        for ref in plan.removed_when_settled:
            api.update(ref, lambda live: live and marked(live))
        delete_if(api, names.UNDO)

    def _write_verified(self) -> None:
        plan, deployment = self._plan, self._refs.deployment
        for ref in map(ref_of, plan.policies):
            self._api.update(ref, functools.partial(plan.converged, ref))
        if plan.serving == self._refs.daemon_set:
            self._replacer.converge(deployment, functools.partial(plan.converged, deployment))

    def roll_back(self) -> list[Ref] | None:
        """Take back what is in place of the change, if any. Returns the objects where others have overruled it."""
        api, undo = self._api, records.load_undo(self._api)
        if undo is None:
            return None
        made = [ref for ref in reversed(self._plan.scope) if ref not in undo.saved and not self._plan.edits(ref)]
        # A policy is written only after the verification, and holds nothing that lacks its annotation.
        made = [ref for ref in made if not _is_policy(ref)]
        if self._refs.autoscaler in made:
            delete_if(api, self._refs.autoscaler)
        corefile, exposed = self._corefile(), list(map(ref_of, read_pods(api, self._refs)))
        failed = loaded_corefiles(api, self._new_pods()).difference(self._old_corefiles)
        self.retirer.turn_back(self._old_pods)
        for ref in filter(self._is_supporting, undo.saved):
            api.update(ref, functools.partial(undo.taken_back, ref))
        if self._refs.daemon_set in undo.saved and not takes_our_name(api.get(self._refs.daemon_set)):
            self._replacer.converge(self._refs.daemon_set, functools.partial(undo.taken_back, self._refs.daemon_set))
        if self._refs.deployment in undo.saved:
            serves = dig(api.get(self._refs.deployment), "spec", "replicas")
            if serves and self._refs.daemon_set in made and without_repulsion(undo.saved[self._refs.deployment]):
                self._replacer.remove_daemon_set()
            self._roll_back_deployment(functools.partial(undo.taken_back, self._refs.deployment))
        self._remove(made)
        if self._corefile() != corefile:
            # Pods from before the change may have reloaded its Corefile, and would keep that for minutes.
            self._renew_pods_with(failed, exposed)
            self._refresh_volumes()
        self._write_caches(undo.saved, undo.taken_back, is_undo=True)
        # After an undone first run the backup goes too, or it would be stale by the next one.
        if undo.made_backup:
            delete_if(api, names.BACKUP)
        delete_if(api, names.UNDO)
        return undo.overruled(read_objects(api, undo.saved))

    def move_off(self, nodes: Collection[str]) -> bool:
        """An undo makes new pods, which may land where the change has shown one to do harm."""
        placed = [ref_of(pod) for pod in self._pods() if pod_state.node_of(pod) in nodes]
        self._replacer.renew(lambda pod: ref_of(pod) in placed)
        return bool(placed)

    def _corefile(self) -> str:
        return str(dig(self._api.get(self._refs.config), "data", "Corefile", default=""))

    def _roll_back_deployment(self, change: Change) -> None:
        if change(self._api.get(self._refs.deployment)) is None:
            return
        try:
            self._replacer.converge(self._refs.deployment, change)
        except DnsError:
            # With no replacement to be had, the old pods stay, and they need an owner.
            if not self._replacer.take_back_detached():
                raise
            self._replacer.converge(self._refs.deployment, change)

    def _remove(self, refs: list[Ref]) -> None:
        for ref in refs:
            if ref == self._refs.daemon_set:
                self._replacer.remove_daemon_set()
            else:
                delete_if(self._api, ref)

    def settle(self) -> None:
        """Wait until the outgoing pods are gone, and remove the last traces after a restore."""
        api, plan = self._api, self._plan
        self._waiter.until(lambda: plan.settling(api), "The handover to the distribution")
        for ref in dict.fromkeys((plan.serving, self._refs.deployment)):
            Rollout(api, ref, self._waiter).wait(for_old_pods=True)
        self._remove(plan.removed_when_settled)
        if plan.restoring:
            delete_if(api, names.BACKUP)

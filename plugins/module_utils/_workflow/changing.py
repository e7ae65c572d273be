"""The work of each phase of a change on the controller."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING

from .._change.deviations import loaded_corefiles
from .._change.hold_proof import await_effect
from .._change.lock import new_holder
from .._change.temporary import await_removal, remove_temporary
from .._change.undo import Health
from .._change.waiting import Waiter
from .._checks import node_faults, verdict
from .._common.errors import DnsError, Problem, problem_of
from .._common.text import listing, warning
from .._dns.client import Question
from .._observe.reading import read_pods
from .._plan.file_plan import RoleCall
from .._plan.plan import Plan
from . import history
from .phases import END, Step
from .planning import Request, plan_change, refuse_harmful_nodes
from .state import Change, UndoOutcome

if TYPE_CHECKING:
    from .._change.transaction import Transaction
    from .._change.watch import Watch
    from .proving import Prover


class _Tools:
    """For the phases that have the lock. Making them renews it, and so shows that the cluster is still this run's."""

    def __init__(self, step: Step) -> None:
        # Ansible compiles a collection anew in every run, and one that changes nothing has no use for these.
        from .overseeing import Overseer
        from .proving import Prover

        settings, run = step.request.settings, step.state.change
        step.lock.renew()
        self.waiter = Waiter(settings.timeout_seconds, step.lock.renew, True, step.report_progress)
        self.overseer = Overseer(step.api, self.waiter, run, settings.probe_namespace, step.state.lock_holder)
        self.prover = Prover(step.api, self.waiter, run, settings, self.overseer)
        self._api, self._run, self._namespaces = step.api, run, (run.plan.refs.namespace, settings.probe_namespace)

    def transaction(self, watch: Watch, halts: bool = False) -> Transaction:
        """If it `halts`, a lost lookup raises an error in any of its waits."""
        from .._change.transaction import Before, Transaction

        run = self._run
        waiter = watch.guarding(self.waiter, run.oversight.steady if halts else ())
        before = Before(run.old_pods, run.old_corefiles, run.tried_corefile)
        return Transaction(self._api, waiter, run.plan, self.overseer.followers(waiter), before)

    def clear_up(self) -> None:
        remove_temporary(self._api, *self._namespaces)
        await_removal(self._api, self.waiter, *self._namespaces)


def plan(step: Step) -> None:
    has_restarted = step.state.run is not None
    if not step.request.restoring:
        step.recall()
    if _plan_under_lock(step, step.request).plan.files.restart and has_restarted:
        raise DnsError(
            "The servers were restarted, but did not bring their add-on back.", "Look for what else disables coredns."
        )


def _plan_under_lock(step: Step, request: Request) -> Change:
    """The lock is taken only if there is something to change."""
    state = step.state
    run, step.diffs = plan_change(step.api, request)
    if run.intent.lines and not run.is_preview:
        state.lock_holder = state.lock_holder or new_holder()
        # A killed run may have changed things while we waited for its lock to lapse.
        if step.lock.acquire(step.report_progress):
            run, step.diffs = plan_change(step.api, request)
    state.run, step.changed = run, bool(run.intent.lines)
    step.announcements += filter(None, [run.intent.headline])
    return run


def examine(step: Step) -> str | None:
    run = step.state.change
    if step.state.purpose == "site" and (stale := node_faults.stale_replicas(run.forwarding, run.probing.results)):
        asked, run = run.probing, _plan_under_lock(step, replace(step.request, stale_replicas=stale))
        # Only the hosts that have asked are still in the run.
        run.probing = replace(run.probing, hosts=asked.hosts, is_sampled=asked.is_sampled, of_hosts=asked.of_hosts)
    if not run.intent.lines:
        return END
    if run.is_preview:
        return "preview"
    if differing := node_faults.differing_resolvers(run.forwarding, run.probing.results)[1]:
        step.announcements.append(warning(differing))
    return "restart" if run.plan.files.restart else None


def previewed_calls(plan: Plan) -> list[RoleCall]:
    """A restore removes its masks again, so they are not shown."""
    return plan.files.after if plan.restoring else plan.files.before + plan.files.after


def try_canary(step: Step) -> None:
    """Also sends the pods' queries from before the change."""
    run, tools = step.state.change, _Tools(step)
    of_nodes = run.probing.results
    # A killed run may have had another namespace for its pods.
    if run.resumes:
        remove_temporary(step.api, run.plan.refs.namespace, "")
    try:
        tools.clear_up()
        node_faults.refuse_loopback(run.plan.resolver_nodes, run.status.placement, of_nodes)
        tools.overseer.prepare()
        tools.prover.ask_pods(of_nodes)
        run.baseline = run.probing.results
        refuse_harmful_nodes(run)
        run.probing.pod_nodes = list(verdict.by_node(run.baseline, from_pod=True))
        run.old_corefiles = sorted(loaded_corefiles(step.api, read_pods(step.api, run.plan.refs)))
        tools.overseer.choose_watched()
        tools.prover.compare_before(of_nodes)
    except Exception:
        # The pods may be another run's, if that has taken the lock.
        step.lock.renew()
        tools.clear_up()
        raise


def apply(step: Step) -> None:
    run, tools, step.changed = step.state.change, _Tools(step), True
    keys = (Question(**each).key for each in run.probing.request["questions"])
    now = Health(verdict.healthy_askers(run.baseline), verdict.answered_everywhere(run.baseline, keys))
    with tools.overseer.watching() as watch:
        transaction = tools.transaction(watch, halts=True)
        last_good = transaction.open(now, run.renews)
        run.baseline = verdict.without_later_faults(run.baseline, *last_good)
        run.gained_keys = [key for key in now.keys if key not in last_good.keys]
        run.notes += transaction.apply()
        run.tried_corefile = transaction.tried_corefile
    watch.halt_if_lost(run.oversight.steady)
    tools.prover.look()
    tools.prover.ask_through_api()


def keep(step: Step) -> None:
    run, tools = step.state.change, _Tools(step)
    with tools.overseer.watching() as watch:
        transaction = tools.transaction(watch, halts=True)
        _verify(run, tools.prover, transaction)
        watch.halt_if_lost(run.oversight.steady)
        transaction.commit()
        _store_revision(step)


def _store_revision(step: Step) -> None:
    """The change is past its undo, so a failure here must not keep it from the servers' disks."""
    run, request = step.state.change, step.request
    try:
        if run.plan.restoring:
            history.forget(step.api)
        else:
            run.revision = history.store(step.api, request.settings, request.operator, run.intent.headline)
    except Exception as error:
        cause = "The change is kept, but the revisions could not be brought up to date."
        step.state.problems += [Problem(cause), problem_of(error)]


def _verify(run: Change, prover: Prover, transaction: Transaction) -> None:
    prover.forget_pods()
    # If the nodes show harm already, the undo need not wait for the pods.
    if not verdict.regressions(run.baseline, run.probing.results):
        prover.ask_pods_again(with_routing=True)
        # Another writer's pods could fail the next check, and the change would get the blame.
        _refuse_other_writers(transaction)
        prover.check_incoming()
    _refuse_other_writers(transaction)
    if failure := prover.harm():
        raise verdict.unverified(failure)


def _refuse_other_writers(transaction: Transaction) -> None:
    if changed := transaction.deviations():
        raise DnsError(
            f"Another writer changed {listing(map(str, changed))} during the verification, so the queries prove "
            "nothing of the plan.",
            "Run again when it has finished.",
        )


def settle(step: Step) -> None:
    run, tools = step.state.change, _Tools(step)
    with tools.overseer.watching() as watch:
        transaction = tools.transaction(watch)
        transaction.settle()
        # After a restore the objects are the distribution's to write.
        if not run.plan.restoring and (notes := transaction.repair(committed=True)):
            run.notes += notes
            transaction.settle()
    tools.clear_up()
    run.unheld = await_effect(step.api, tools.waiter, run.plan)
    tools.prover.look()


def leave_unsettled(step: Step) -> None:
    step.state.problems.append(Problem("The change was verified and its files are written, so it is not undone."))
    look(step)


def look(step: Step) -> None:
    tools = _Tools(step)
    tools.clear_up()
    tools.prover.look()


def undo(step: Step) -> None:
    """It rests on the record in the cluster, and on no query, since those may be what has gone wrong."""
    tools = _Tools(step)
    with tools.overseer.watching() as watch:
        transaction = tools.transaction(watch)
        overruled = transaction.roll_back()
    step.changed = overruled is not None
    step.state.change.undo = UndoOutcome(is_done=step.changed, overruled=list(map(str, overruled or [])))
    if kept := transaction.retirer.kept:
        known = " ".join(map(str, step.state.problems))
        step.state.problems += [each for each in dict.fromkeys(kept.values()) if each.cause not in known]
        step.state.problems.append(Problem(f"Until then, these pods stay for them: {listing(kept)}."))


def look_after_undo(step: Step) -> None:
    run, tools = step.state.change, _Tools(step)
    # Harm to only some nodes comes from where the replicas run. With fewer of them there, retries could hide it.
    harmed = tools.prover.nodes_cut_off() | {node for node in run.oversight.steady if run.oversight.has_lost(node)}
    if harmed.issuperset(run.probing.pod_nodes):
        harmed = set()
    tools.prover.look_after_undo()
    harmed |= tools.prover.nodes_cut_off()
    if run.undo and run.undo.is_done and (harmed := harmed - set(run.old_pods.values())):
        with contextlib.suppress(DnsError), tools.overseer.watching() as watch:
            if tools.transaction(watch).move_off(harmed):
                tools.prover.look_after_undo()


def leave_stuck(step: Step) -> None:
    state = step.state
    state.change.undo = UndoOutcome(is_stuck=True)
    state.problems[-1] = Problem(f"Undoing it failed too: {state.problems[-1].cause}")
    _Tools(step).prover.look_after_undo()


def clear_up(step: Step) -> None:
    _Tools(step).clear_up()

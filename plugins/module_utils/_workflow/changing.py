"""The work of each phase of a change on the controller."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from .._change.hold_proof import await_effect
from .._change.lock import new_holder
from .._change.temporary import await_removal, remove_temporary
from .._change.transaction import Transaction
from .._change.undo import Health
from .._change.waiting import Waiter
from .._checks import node_faults, verdict
from .._common.errors import DnsError, Problem
from .._common.text import listing, sentences
from .._dns.client import Question
from .._plan.file_plan import RoleCall
from .._plan.plan import Plan
from .phases import END, Step
from .planning import Request, plan_change, refuse_harmful_nodes
from .proving import Prover
from .state import Change, UndoOutcome


class _Tools:
    """For the phases that have the lock. Making them renews it, and so shows that the cluster is still this run's."""

    def __init__(self, step: Step) -> None:
        settings, run = step.request.settings, step.state.change
        step.lock.renew()
        self.waiter = Waiter(settings.timeout_seconds, step.lock.renew, True, step.report_progress)
        self.transaction = Transaction(step.api, self.waiter, run.plan, run.old_pods, run.tried_corefile)
        self.prover = Prover(step.api, self.waiter, run, settings, step.state.lock_holder)
        self._api, self._namespaces = step.api, (run.plan.refs.namespace, settings.probe_namespace)

    def remove_temporary(self) -> None:
        remove_temporary(self._api, *self._namespaces)

    def await_removal(self) -> None:
        await_removal(self._api, self.waiter, *self._namespaces)


def plan(step: Step) -> None:
    has_restarted = step.state.run is not None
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
        step.announcements.append(f"Note: {differing}")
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
        tools.remove_temporary()
        tools.await_removal()
        node_faults.refuse_loopback(run.plan.resolver_nodes, run.status.placement, of_nodes)
        tools.prover.compare_before(of_nodes)
        tools.prover.ask_pods("before", of_nodes)
        run.baseline = run.probing.results
        refuse_harmful_nodes(run)
    finally:
        # The pods may be another run's, if that has taken the lock.
        step.lock.renew()
        tools.remove_temporary()
        tools.await_removal()
    run.probing.pod_nodes = list(verdict.by_node(run.baseline, from_pod=True))


def apply(step: Step) -> None:
    run, tools, step.changed = step.state.change, _Tools(step), True
    keys = (Question(**each).key for each in run.probing.request["questions"])
    now = Health(verdict.healthy_askers(run.baseline), verdict.answered_everywhere(run.baseline, keys))
    last_good = tools.transaction.open(now, run.renews)
    run.baseline = verdict.without_later_faults(run.baseline, *last_good)
    run.gained_keys = [key for key in now.keys if key not in last_good.keys]
    run.notes += tools.transaction.apply()
    run.tried_corefile = tools.transaction.tried_corefile
    tools.prover.look()
    tools.prover.start_pods("after")
    tools.prover.ask_through_api()


def keep(step: Step) -> None:
    run, tools = step.state.change, _Tools(step)
    tools.prover.forget_pods()
    # If the nodes show harm already, the undo need not wait for the pods.
    if not verdict.regressions(run.baseline, run.probing.results):
        tools.prover.ask_pods_again("after")
        tools.prover.check_incoming()
    if changed := tools.transaction.deviations():
        raise DnsError(
            f"Another writer changed {listing(map(str, changed))} during the verification, so the queries prove "
            "nothing of the plan.",
            "Run again when it has finished.",
        )
    if failure := tools.prover.harm():
        remedy = "Mend that or correct the variables, and run again."
        raise DnsError(sentences("The change failed its verification.", failure), remedy)
    tools.transaction.commit()


def settle(step: Step) -> None:
    run, tools = step.state.change, _Tools(step)
    tools.transaction.settle()
    tools.await_removal()
    # After a restore the objects are the distribution's to write.
    if not run.plan.restoring and (notes := tools.transaction.repair(committed=True)):
        run.notes += notes
        tools.transaction.settle()
    run.unheld = await_effect(step.api, tools.waiter, run.plan)
    tools.prover.look()


def leave_unsettled(step: Step) -> None:
    step.state.problems.append(Problem("The change was verified and its files are written, so it is not undone."))
    look(step)


def look(step: Step) -> None:
    _Tools(step).prover.look()


def undo(step: Step) -> None:
    """It rests on the record in the cluster, and on no query, since those may be what has gone wrong."""
    tools = _Tools(step)
    tools.remove_temporary()
    overruled = tools.transaction.roll_back()
    step.changed = overruled is not None
    step.state.change.undo = UndoOutcome(is_done=step.changed, overruled=list(map(str, overruled or [])))


def look_after_undo(step: Step) -> None:
    run, tools = step.state.change, _Tools(step)
    # Harm to only some nodes comes from where the replicas run. With fewer of them there, retries could hide it.
    harmed = tools.prover.nodes_cut_off()
    if harmed.issuperset(run.probing.pod_nodes):
        harmed = set()
    tools.prover.look_after_undo("undone")
    harmed |= tools.prover.nodes_cut_off()
    with contextlib.suppress(DnsError):
        if run.undo and run.undo.is_done and tools.transaction.move_off(harmed - set(run.old_pods.values())):
            tools.prover.look_after_undo("moved")


def leave_stuck(step: Step) -> None:
    state = step.state
    state.change.undo = UndoOutcome(is_stuck=True)
    state.problems[-1] = Problem(f"Undoing it failed too: {state.problems[-1].cause}")
    _Tools(step).prover.look_after_undo("undone")


def clear_up(step: Step) -> None:
    tools = _Tools(step)
    tools.remove_temporary()
    tools.await_removal()

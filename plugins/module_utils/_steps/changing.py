"""The steps of a change that run on the controller. Each returns whether it did its work."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from .._change.hold_proof import await_effect
from .._change.lock import Lock
from .._change.temporary import await_removal, remove_temporary
from .._change.transaction import Transaction
from .._change.undo import Health
from .._change.waiting import Waiter
from .._checks import node_faults, verdict
from .._checks.verdict import Probes
from .._common.codec import decode
from .._common.errors import DnsError, Problem
from .._common.text import listing, sentences
from .._dns.client import Question
from .._kube.api import Api
from .._kube.objects import Obj
from .._observe.port_forward import probe_through_api
from .._observe.probing import THROUGH_API
from .._plan.plan import Plan
from .._settings.settings import Settings
from .failing import refuse_harmful_nodes, undo_outcome
from .proving import Prover
from .state import Run


class Steps:
    def __init__(
        self, api: Api, settings: Settings, run: Run, of_hosts: Probes, report_progress: Callable[[str], object]
    ) -> None:
        """`of_hosts` are the results of the hosts' latest queries."""
        self._api, self._settings, self._run, self._of_hosts = api, settings, run, of_hosts
        self._plan = decode(Plan, run.plan)
        self._lock = Lock(api, run.lock_holder, run.process)
        self._waiter = waiter = Waiter(
            settings.timeout_seconds, self._lock.renew, resets_on_progress=True, report_progress=report_progress
        )
        self._transaction = Transaction(api, waiter, self._plan, run.old_pods, run.tried_corefile)
        self._prover = Prover(api, waiter, self._plan, run, settings.probe_namespace)

    def canary(self) -> bool:
        """And the pods' queries before the change. There is nothing to undo yet, so a failure ends the run here."""
        run = self._run
        self._lock.renew()
        try:
            # A killed run may have had another namespace for its pods.
            if run.resumes:
                remove_temporary(self._api, self._plan.refs.namespace, "")
            self._clear_temporary()
            of_nodes = self._probes()
            node_faults.refuse_loopback(run.resolver_nodes, run.status["placement"], of_nodes)
            if run.needs_canary:
                self._prover.try_canary(of_nodes)
            self._prover.ask_pods("before", of_nodes)
            run.baseline = self._probes()
            refuse_harmful_nodes(run, run.baseline)
            self._clear_temporary()
        except DnsError:
            self._clear_temporary()
            self._lock.release()
            raise
        run.pod_nodes = list(verdict.by_node(run.baseline, from_pod=True))
        self._lock.cover(run.host_seconds("before"))
        return run.needs_canary or bool(run.pod_probes)

    def apply(self) -> bool:
        run = self._run
        if run.problems:
            return False
        with self._recording_failure():
            keys = (Question(**each).key for each in run.probe_request["questions"])
            now = Health(verdict.healthy_askers(run.baseline), verdict.answered_everywhere(run.baseline, keys))
            last_good = self._transaction.open(now, run.renews)
            run.baseline = verdict.without_later_faults(run.baseline, *last_good)
            run.gained_keys = [key for key in now.keys if key not in last_good.keys]
            run.notes += self._transaction.apply()
            run.tried_corefile = self._transaction.tried_corefile
            self._prover.look()
            self._prover.start_pods("after")
            self._prover.ask_through_api()
        self._lock.cover(run.host_seconds(probing=True))
        return True

    def keep(self) -> bool:
        run = self._run
        with self._recording_failure():
            # If the nodes show harm already, the undo need not wait for the pods.
            run.pod_probes = self._without_pod_results()
            if not verdict.regressions(run.baseline, self._probes()):
                self._ask_pods_again("after")
                self._prover.check_incoming()
            if changed := self._transaction.deviations():
                raise DnsError(
                    f"Another writer changed {listing(map(str, changed))} during the verification, so the queries "
                    "prove nothing of the plan.",
                    "Run again when it has finished.",
                )
            if failure := self._verification_failure():
                remedy = "Mend that or correct the variables, and run again."
                raise DnsError(sentences("The change failed its verification.", failure), remedy)
            self._transaction.commit()
        self._lock.cover(run.host_seconds("after"))
        return not run.problems

    def finish(self) -> bool:
        run, has_files = self._run, not self._run.problems
        with self._recording_failure():
            if has_files:
                self._transaction.settle()
                self._await_removal()
                # After a restore the objects are the distribution's to write.
                if not self._plan.restoring and (notes := self._transaction.repair(committed=True)):
                    run.notes += notes
                    self._transaction.settle()
                run.unheld = await_effect(self._api, self._waiter, self._plan) or ()
        if has_files and run.problems:
            run.problems.append(Problem("The change was verified and its files are written, so it is not undone."))
        self._prover.look()
        self._lock.release()
        return not run.problems

    def undo(self) -> bool:
        run = self._run
        self._lock.renew()
        remove_temporary(self._api, self._plan.refs.namespace, self._settings.probe_namespace)
        # Harm to only some nodes comes from where the replicas run. With fewer of them there, retries could hide it.
        harmed = self._nodes_cut_off() if set(run.pod_nodes) - self._nodes_cut_off() else set()
        try:
            overruled = self._transaction.roll_back()
            run.undone, run.overruled = overruled is not None, list(map(str, overruled or []))
        except DnsError as error:
            run.problems.append(Problem(f"Undoing it failed too: {error.cause}"))
            run.stuck = True
        self._look_after_undo("undone")
        harmed |= self._nodes_cut_off()
        with contextlib.suppress(DnsError):
            if run.undone and self._transaction.move_off(harmed - set(run.old_pods.values())):
                self._look_after_undo("moved")
        self._lock.cover(run.host_seconds("undo", probing=True))
        return run.undone

    def release(self) -> bool:
        if self._run.branch == "change":
            self._run.problems.append(Problem(undo_outcome(self._run, self._probes())))
            self._await_removal()
        self._lock.release()
        return True

    def _clear_temporary(self) -> None:
        remove_temporary(self._api, self._plan.refs.namespace, self._settings.probe_namespace)
        self._await_removal()

    def _await_removal(self) -> None:
        await_removal(self._api, self._waiter, self._plan.refs.namespace, self._settings.probe_namespace)

    def _probes(self) -> dict[str, Obj]:
        return self._run.probes(self._of_hosts)

    def _nodes_cut_off(self) -> set[str]:
        """Whose pods have lost the Service, by their latest queries."""
        harm = verdict.regressions(self._run.baseline, self._run.probes({}))
        return {each.node for each in harm if each.kind == "service"}

    def _without_pod_results(self) -> dict[str, Obj]:
        """Those are out of date, also where no pod is asked again. Why a node had no pod still holds."""
        return {node: each for node, each in self._run.pod_probes.items() if "problem" in each}

    def _ask_pods_again(self, moment: str) -> None:
        run = self._run
        run.pod_probes = self._without_pod_results()
        self._prover.ask_pods(moment, {name: each for name, each in run.baseline.items() if not each.get("from_pod")})

    def _look_after_undo(self, moment: str) -> None:
        self._prover.look(undone=True)
        self._prover.ask_through_api()
        if self._run.undone or self._run.stuck:
            self._ask_pods_again(moment)

    def _verification_failure(self) -> str:
        run, probes = self._run, self._probes()
        if not verdict.results(probes):
            run.api_probe = probe_through_api(self._api, run.probe_request, self._lock.renew)
            if "problem" in run.api_probe:
                return f"No host answered, and {THROUGH_API} {run.api_probe['problem']}"
            known = {each.key for each in verdict.failures(run.baseline) if each.kind not in ("service", "replica")}
            return sentences(
                *verdict.describe(each for each in verdict.failures(self._probes()) if each.key not in known)
            )
        harm = verdict.regressions(run.baseline, probes, behind_cache=bool(self._plan.network.cache_addresses))
        return verdict.outage(probes) or sentences(*verdict.describe(harm))

    @contextlib.contextmanager
    def _recording_failure(self) -> Iterator[None]:
        self._lock.renew()
        try:
            yield
        except DnsError as error:
            self._run.problems.append(error.problem)

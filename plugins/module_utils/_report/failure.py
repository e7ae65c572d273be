"""Whether a run fails, and the true state of DNS and of the files if it does."""

from __future__ import annotations

from .._checks import queries, verdict
from .._checks.verdict import Probes
from .._common.errors import DnsError
from .._common.text import listing, note_if, sentences
from .._kube import names
from .._workflow.phases import END
from .._workflow.planning import refuse_harmful_nodes
from .._workflow.state import Change, State
from .summary import watched


def refuse_failed(state: State) -> None:
    run, probes = state.change, state.change.probing.results
    if state.problems:
        losses = note_if(any(each.lost for each in run.oversight.sightings.values()), watched(run))
        causes = sentences(*map(str, state.problems), *losses, *_undo_outcome(state))
        raise DnsError(sentences(causes, _dns_now(run, probes), str(run.crash or "")))
    if run.is_preview:
        return refuse_harmful_nodes(run)
    kept = "This run found nothing to change, but"
    if run.intent.lines:
        kept = "The change is kept, since it did no harm, but"
    if down := verdict.outage(probes):
        hint = f"The cause may be that {run.status.obstacle}." if run.status.obstacle else ""
        cause = "Cluster DNS does not answer, and this run found nothing to mend."
        raise DnsError(sentences(cause, down, str(run.crash or hint)))
    if run.crash:
        raise DnsError(f"{kept} DNS is not sound. {run.crash}")
    if run.unheld:
        raise DnsError(f"{kept} the settings are not held. {run.unheld}")
    if down := verdict.outage(probes, "udp"):
        remedy = "Look for a firewall or a NetworkPolicy that lets only TCP through."
        raise DnsError(sentences(f"{kept} no query over UDP, which pods use, is answered.", down, remedy))
    if missing := [each for each in verdict.failures(probes) if each.kind == "expected"]:
        symptom = queries.symptom("expected", missing, str(run.plan.serving))
        raise DnsError(f"{kept} an expected name does not resolve. {symptom}")
    if bypassed := verdict.bypassed(probes):
        remedy = "See the cache's log there, and whether its Corefile sends these names to the DNS Service."
        symptom = queries.symptom("cache", bypassed, str(run.plan.serving), remedy)
        raise DnsError(f"{kept} the node-local cache keeps a name from the pods. {symptom}")
    return None


def opening_of_failure(state: State) -> tuple[str, str]:
    """The first sentence of a failure, and the playbook that would help, if one would."""
    run = state.run
    if run is None:
        return "The run has failed before it changed anything.", ""
    # Elsewhere, the latest queries may be older than what has failed.
    if not isinstance(run, Change) or state.phase != END:
        return "The run has failed.", ""
    if not verdict.results(run.probing.results):
        return "The run has failed, and the state of DNS is not known.", "diagnose"
    if verdict.failures(run.probing.results) or _harm(run, run.probing.results):
        return "The run has failed, and DNS does not answer as it should.", "diagnose"
    return "The run has failed, but DNS answers.", ""


def _undo_outcome(state: State) -> list[str]:
    """What became of the files and the objects. It calls those good only if the queries since then bear that out."""
    run = state.change
    if run.undo is None:
        return []
    if run.undo.is_stuck:
        masked = listing(host for call in run.plan.files.before for host in call.servers)
        files = note_if(masked, f"No server has a file of the change, but the skip files on {masked} stay until then.")
        return [f"The last good state is in {names.UNDO}. Mend the cause and run again.", *files]
    files = note_if(not state.failed_servers, "The servers' files are as they were.")
    if not run.undo.is_done:
        return [*files, "Nothing was changed."]
    undone = f"the changes to {listing(run.touched)}" if run.touched else "the change of an interrupted run"
    back = "The earlier objects are back" if _harm(run, run.probing.results) else "The last good state is back"
    if run.undo.overruled:
        back += f", but for what another writer has changed since in {listing(run.undo.overruled)}"
    return [*files, f"Undone: {undone}. {back}."]


def _harm(run: Change, probes: Probes) -> str:
    return verdict.outage(probes) or sentences(*verdict.describe(verdict.regressions(run.baseline, probes)))


def _dns_now(run: Change, probes: Probes) -> str:
    if not verdict.results(probes):
        return "No query could be sent since, so the state of DNS is not known."
    if harm := _harm(run, probes):
        return f"DNS does not answer as it should now. {harm}"
    losses = verdict.first_try_losses(probes)
    if earlier := verdict.describe(verdict.failures(probes)):
        return sentences("DNS answers as it did before the run, faults included.", *earlier, losses)
    return f"DNS answers, but {losses}" if losses else "DNS answers."

"""How a run ends, for each purpose."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .._common.text import note_if
from .._kube.objects import Obj
from .._settings.settings import Settings
from .._workflow.state import INSPECTIONS, Drill, Inspection, Run, State
from .failure import refuse_failed
from .pipeline import stamp, with_ignored
from .summary import summarize


@dataclass(frozen=True)
class Outcome:
    # For cluster_dns_result.
    result: Obj
    # Printed as they are, before the summary.
    lines: list[str]
    # That of an inspection, and what its page shows, if it has one of its own.
    report: Obj = field(default_factory=dict)
    page: Obj = field(default_factory=dict)


def conclude(state: State, settings: Settings, check_mode: bool, cluster: str = "") -> Outcome:
    """Raises if a change has failed. An inspection that fails says so in its report."""
    if state.purpose not in INSPECTIONS:
        refuse_failed(state)
        change, heading = state.change, "# What is carried, as variables. Each replaces yours of that name."
        carried = note_if(check_mode and change.plan.as_variables, f"{heading}\n{change.plan.as_variables}")
        return Outcome(_result(change, bool(change.intent.lines), summarize(change, state.recalled)), carried)
    if state.purpose == "export":
        return Outcome(_result(state.export, False, [*state.export.summary, *filter(None, [state.recalled])]), [])
    if state.purpose == "drill":
        outcome = _of_drill(state.drill, settings, check_mode)
    else:
        outcome = _of_inspection(state.inspection, state.purpose, settings)
    facts = stamp(state.purpose) | {"cluster": cluster, "api": state.endpoint}
    return replace(
        outcome, report=outcome.report and facts | outcome.report | {"verdict": outcome.result["summary"][0]}
    )


def _of_inspection(run: Inspection, purpose: str, settings: Settings) -> Outcome:
    # Ansible compiles a collection anew in every run, and a change has no use for these.
    from . import audit, diagnosis, status

    build, table, verdict = {
        "audit": (audit.build_report, audit.table, audit.audit_verdict),
        "diagnose": (diagnosis.build_diagnosis, diagnosis.diagnosis_table, diagnosis.diagnosis_verdict),
        "status": (status.build_status, status.status_table, status.status_verdict),
    }[purpose]
    report = with_ignored(build(run, settings.fail_on), settings.ignore)
    lines = [*table(report, run), *(f"Note: {note}" for note in run.notes)]
    return Outcome(_result(run, False, [verdict(report)]), lines, report)


def _of_drill(run: Drill, settings: Settings, check_mode: bool) -> Outcome:
    from .drill import build_drill, drill_preview, drill_table, drill_verdict, page_values

    if check_mode:
        return Outcome(_result(run, run.causes_events, [drill_preview(run, settings.drill_seconds)]), [])
    report = with_ignored(build_drill(run, settings.fail_on), settings.ignore)
    lines = [*drill_table(report, run), *(f"Note: {note}" for note in run.notes)]
    return Outcome(
        _result(run, run.causes_events, [drill_verdict(report, run)]), lines, report, page_values(report, run)
    )


def _result(run: Run, changed: bool, summary: list[str]) -> Obj:
    return {
        "changed": changed,
        "distribution": run.distribution,
        "replicas": run.status.wanted,
        "service_addresses": run.probing.request["service_addresses"],
        "summary": summary,
    }

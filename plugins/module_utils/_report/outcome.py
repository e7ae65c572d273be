"""How a run ends, for each purpose."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._common.text import note_if
from .._kube.objects import Obj
from .._settings.settings import Settings
from .._workflow.state import INSPECTIONS, Drill, Inspection, Run, State
from .failure import refuse_failed
from .summary import summarize


@dataclass(frozen=True)
class Outcome:
    # For cluster_dns_result.
    result: Obj
    # Printed as they are, before the summary.
    lines: list[str]
    # That of an audit, a diagnosis or a drill, and what its page shows, if it has one.
    report: Obj = field(default_factory=dict)
    page: Obj = field(default_factory=dict)


def conclude(state: State, settings: Settings, check_mode: bool) -> Outcome:
    """Raises if a change has failed. An inspection that fails says so in its report."""
    if state.purpose not in INSPECTIONS:
        refuse_failed(state)
        change, heading = state.change, "# What is carried, as variables. Each replaces yours of that name."
        carried = note_if(check_mode and change.plan.as_variables, f"{heading}\n{change.plan.as_variables}")
        return Outcome(_result(change, bool(change.intent.lines), summarize(change)), carried)
    if state.purpose == "drill":
        return _of_drill(state.drill, settings, check_mode)
    return _of_inspection(state.inspection, state.purpose, settings)


def _of_inspection(run: Inspection, purpose: str, settings: Settings) -> Outcome:
    # Ansible compiles a collection anew in every run, and a change has no use for these.
    from .audit import audit_failure, build_report, table
    from .diagnosis import build_diagnosis, diagnosis_table, diagnosis_verdict

    if purpose == "diagnose":
        report = build_diagnosis(run, settings.fail_on)
        lines, verdict = diagnosis_table(report, run), diagnosis_verdict(report)
    else:
        report = build_report(run, settings.fail_on)
        lines, verdict = table(report, run), audit_failure(report) or "The audit passes."
    return Outcome(_result(run, False, [verdict]), [*lines, *(f"Note: {note}" for note in run.notes)], report)


def _of_drill(run: Drill, settings: Settings, check_mode: bool) -> Outcome:
    from .drill import build_drill, drill_preview, drill_table, drill_verdict, page_values

    if check_mode:
        return Outcome(_result(run, run.causes_events, [drill_preview(run, settings.drill_seconds)]), [])
    report = build_drill(run, settings.fail_on)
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

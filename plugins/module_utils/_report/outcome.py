"""How a run ends, for each purpose."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .._checks import verdict
from .._checks.catalogue import INFO
from .._common.text import note_if, sentences, warnings_and_notes
from .._kube.objects import Obj
from .._settings.settings import Settings
from .._workflow.state import INSPECTIONS, Drill, Inspection, Run, State
from .failure import refuse_failed
from .opening import GAPS, NOT_WELL, all_is_well, how_it_stands, summary_of_files
from .pipeline import stamp, with_ignored
from .summary import summarize

# Where a remedy begins so, the next command is a preview of site.yml.
_BY_SITE = ("Run site.yml", "See site.yml")


@dataclass(frozen=True)
class Outcome:
    # For cluster_dns_result.
    result: Obj
    # Printed below its summary.
    lines: list[str]
    # That of an inspection, and what its page shows, if it has one of its own.
    report: Obj = field(default_factory=dict)
    page: Obj = field(default_factory=dict)
    # The playbook to run next, with its options, if one would help.
    next_playbook: str = ""


def conclude(state: State, settings: Settings, check_mode: bool, cluster: str = "") -> Outcome:
    """Raises if a change has failed. An inspection that fails says so in its report."""
    if state.purpose not in INSPECTIONS:
        return _of_change(state, check_mode)
    if state.purpose == "export":
        export = state.export
        lines = summary_of_files("This export", [*export.summary, *filter(None, [state.recalled])], export.notes)
        return Outcome(_result(export, False, lines), [])
    if state.purpose == "drill":
        outcome = _of_drill(state.drill, settings, check_mode)
    else:
        outcome = _of_inspection(state.inspection, state.purpose, settings, state.recalled)
    facts = stamp(state.purpose) | {"cluster": cluster, "api": state.endpoint}
    return replace(
        outcome, report=outcome.report and facts | outcome.report | {"verdict": outcome.result["summary"][0]}
    )


def _of_change(state: State, check_mode: bool) -> Outcome:
    refuse_failed(state)
    change, heading = state.change, "# What is carried, as variables. Each replaces yours of that name."
    carried = note_if(check_mode and change.plan.as_variables, f"{heading}\n{change.plan.as_variables}")
    result = _result(change, bool(change.intent.lines), summarize(change, state.recalled))
    return Outcome(result, carried, next_playbook="diagnose" if verdict.failures(change.probing.results) else "")


def _of_inspection(run: Inspection, purpose: str, settings: Settings, recalled: str) -> Outcome:
    # Ansible compiles a collection anew in every run, and a change has no use for these.
    from . import audit, diagnosis, status

    build, table, words = {
        "audit": (audit.build_report, audit.table, audit.audit_verdict),
        "diagnose": (diagnosis.build_diagnosis, diagnosis.diagnosis_table, diagnosis.diagnosis_verdict),
        "status": (status.build_status, status.status_table, status.status_verdict),
    }[purpose]
    report = with_ignored(build(run, settings.fail_on), settings.ignore)
    faults, queries = _faults(report), report["queries"]
    # A status looks for few of the findings.
    has_gaps = purpose == "status" or bool(run.notes) or diagnosis.UNTESTED in report.get("hops", {}).values()
    has_gaps = has_gaps or any(each["id"] in GAPS for each in report["findings"])
    first = sentences(how_it_stands(bool(faults), queries["sent"], queries["failed"], has_gaps), words(report))
    lines = _laid_out(report, table(report, run), [*run.notes, *filter(None, [recalled])])
    following = "site --check --diff" if any(each["remedy"].startswith(_BY_SITE) for each in faults) else ""
    following = "diagnose" if queries["failed"] and purpose != "diagnose" else following
    return Outcome(_result(run, False, [first]), lines, report, next_playbook=following)


def _of_drill(run: Drill, settings: Settings, check_mode: bool) -> Outcome:
    from .drill import build_drill, drill_preview, drill_table, drill_verdict, page_values

    if check_mode:
        return Outcome(_result(run, run.causes_events, [drill_preview(run, settings.drill_seconds)]), [])
    report = with_ignored(build_drill(run, settings.fail_on), settings.ignore)
    opening = NOT_WELL if _faults(report) else all_is_well(has_gaps=bool(report["findings"]))
    result = _result(run, run.causes_events, [sentences(opening, drill_verdict(report, run))])
    lines = _laid_out(report, drill_table(report, run), run.notes)
    return Outcome(result, lines, report, page_values(report, run), "audit" if report["lost"] else "")


def _faults(report: Obj) -> list[Obj]:
    return [each for each in report["findings"] if each["severity"] != INFO]


def _laid_out(report: Obj, routine: list[str], remarks: list[str]) -> list[str]:
    from .audit import finding_lines

    warnings, notes = warnings_and_notes(remarks)
    return [*warnings, *finding_lines(report), *routine, *notes]


def _result(run: Run, changed: bool, summary: list[str]) -> Obj:
    return {
        "changed": changed,
        "distribution": run.distribution,
        "replicas": run.status.wanted,
        "service_addresses": run.probing.request["service_addresses"],
        "summary": summary,
    }

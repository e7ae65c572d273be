"""What is set now and the revisions, as data and as a few lines."""

from __future__ import annotations

from dataclasses import asdict

from .._checks import queries, verdict
from .._common.text import aligned, listing, note_if, sentences
from .._common.yaml_io import dump_variables
from .._kube.objects import Obj
from .._settings.settings import PREFIX
from .._workflow.state import Inspection
from .audit import heading, report_of
from .pipeline import failing_ids
from .summary import proof

# Beside failed queries, those that say how the cluster differs from its variables.
_SHOWN = ("dns-missing", "settings-reset", "pending-change", "variable-forgotten", "not-planned")


def build_status(run: Inspection, fail_on: str) -> Obj:
    probes = run.probing.results
    symptoms = queries.symptoms(run.workload, verdict.failures(probes), probes) if run.workload else []
    unprobed = queries.node_coverage(run.status, probes, run.probing.is_sampled) if run.workload else []
    found = [*symptoms, *(each for each in unprobed if each.id == "nothing-probed")]
    report = report_of(run, found + [each for each in run.findings if each.id in _SHOWN], fail_on)
    revisions = [
        asdict(each) | {"variables": {PREFIX + name: value for name, value in each.variables.items()}}
        for each in reversed(run.revisions)
    ]
    return report | {"nodes": {}, "live": run.live, "revisions": revisions}


def status_table(report: Obj, run: Inspection) -> list[str]:
    live = [f"{name.replace('_', ' ').capitalize()}: {text}." for name, text in report["live"].items()]
    rows = [
        (str(each["number"]), each["time"], each["operator"], each["collection_version"], each["summary"])
        for each in report["revisions"]
    ]
    return [
        *heading(report, run),
        *proof(run.status, run.probing.results)[: bool(run.workload)],
        *live,
        *aligned(("REVISION", "TIME", "BY", "VERSION", "SUMMARY"), rows),
        *(line for each in report["revisions"][:1] for line in _variables(each)),
    ]


def _variables(revision: Obj) -> list[str]:
    """As YAML, to paste into a file of variables."""
    withheld = listing(PREFIX + name for name in revision["withheld"])
    return [
        f"# The variables of revision {revision['number']}{':' if revision['variables'] else ' are the defaults.'}",
        *note_if(revision["variables"], dump_variables(revision["variables"]).rstrip()),
        *note_if(withheld, f"# Not stored, because of a credential in it: {withheld}."),
    ]


def status_verdict(report: Obj) -> str:
    latest = [f"The latest revision is {each['number']}, of {each['time']}." for each in report["revisions"][:1]]
    found = listing(failing_ids(report["findings"], "warning"))
    return sentences(*latest or ["The cluster has no revision."], found and f"These need a look: {found}")

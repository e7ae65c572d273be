"""What every report has for a pipeline: when and where it was made, and whether it passes."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict

from .._checks.catalogue import ERROR, LEVELS
from .._checks.finding import finding
from .._common.clock import timestamp
from .._common.release import VERSION
from .._kube.objects import Obj

FORMAT = 1
RUN_FAILED = "run-failed"
UNFINISHED = "The run has not finished. It is still under way, or it was stopped."


def failing_ids(findings: list[Obj], fail_on: str) -> list[str]:
    failing = LEVELS[: LEVELS.index(fail_on) + 1] if fail_on in LEVELS else ()
    return [each["id"] for each in findings if each["severity"] in failing and not each.get("ignored")]


def with_ignored(report: Obj, ids: Collection[str]) -> Obj:
    findings = [each | {"ignored": each["id"] in ids} for each in report["findings"]]
    return report | {"findings": findings, "passed": not failing_ids(findings, report["fail_on"])}


def stamp(purpose: str) -> Obj:
    return {"format": FORMAT, "playbook": purpose, "time": timestamp(whole_seconds=True), "collection_version": VERSION}


def report_of_failure(purpose: str, cluster: str, message: str) -> Obj:
    """For a run that has not got to its findings. No variable lets it pass."""
    found = asdict(finding(RUN_FAILED, [cluster], message, "Mend that, and run again.")) | {"ignored": False}
    unknown = dict.fromkeys(("distribution", "kubernetes_version", "workload"), "")
    verdict = {"findings": [found], "fail_on": ERROR, "passed": False, "verdict": message}
    return stamp(purpose) | {"cluster": cluster} | unknown | verdict

"""Runs audit.yml or diagnose.yml, and reads the report."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import Lab
from lab.kube import Object

from integration.playbooks import Outcome, Playbooks


@dataclass(frozen=True)
class Audit:
    outcome: Outcome
    report: Object

    @property
    def findings(self) -> dict[str, Object]:
        return {each["id"]: each for each in self.report["findings"]}

    @property
    def faults(self) -> list[str]:
        """The errors and the warnings."""
        return [each["id"] for each in self.report["findings"] if each["severity"] != "info"]

    def text(self, name: str) -> str:
        return "{message} {remedy}".format(**self.findings[name])

    @property
    def errors(self) -> set[str]:
        return {name for name, each in self.findings.items() if each["severity"] == "error"}


def audit(run: Playbooks, *options: str, **variables: Any) -> Audit:
    return _report("audit", run, *options, **variables)


def diagnose(run: Playbooks, *options: str, **variables: Any) -> Audit:
    return _report("diagnose", run, *options, **variables)


def diagnosis(lab: Lab, run: Playbooks, access: str, **variables: Any) -> Audit:
    if access == "kubeconfig":
        return diagnose(run, "-i", "localhost,", kubeconfig=str(lab.kubeconfig), **variables)
    return diagnose(run, **variables)


def sole_fault(result: Audit, name: str, hop: str) -> str:
    """The finding as text, once it is sure that there is no other."""
    assert (result.faults, result.report["first_failing_hop"]) == ([name], hop), result.outcome.output
    assert not result.report["passed"]
    return result.text(name)


def assert_sound(result: Audit) -> None:
    assert result.faults == [], result.outcome.output
    assert set(result.report["hops"].values()) <= {"ok", "none"}, result.outcome.output


def _report(playbook: str, run: Playbooks, *options: str, **variables: Any) -> Audit:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "report.json")
        outcome = run.attempt(playbook, *options, report_file=str(path), **variables)
        assert path.exists(), outcome.output
        report = json.loads(path.read_text())
    assert (outcome.status == 0) == report["passed"], outcome.output
    assert not outcome.changed
    assert "WARNING]" not in outcome.output, outcome.output
    return Audit(outcome, report)

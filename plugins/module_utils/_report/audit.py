"""An audit's result: as data, as a short table, and as the reason to fail."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace

from .._checks import queries, verdict
from .._checks.catalogue import LEVELS
from .._checks.finding import Finding
from .._checks.hops.causes import find_causes
from .._checks.hops.evidence import Trail
from .._checks.outlook import outlook_by_node
from .._common.text import aligned, listing, note_if, sentences
from .._kube.objects import Obj
from .._workflow.state import Inspection, Run
from . import summary
from .pipeline import failing_ids


def build_report(run: Inspection, fail_on: str) -> Obj:
    """It has each symptom, explained or not, since pipelines act on their ids."""
    probes, found = run.probing.results, other_findings(run)
    causes = find_causes(Trail(run.evidence, run.status, probes)) if run.evidence else []
    by_id = {cause.finding.id: cause.finding for cause in causes}
    if run.workload:
        symptoms = queries.symptoms(run.workload, verdict.failures(probes), probes)
        found = [*symptoms, *queries.routing_findings(run.status, probes), *coverage_findings(run), *found]
    # A cause with the id of a symptom knows the better remedy.
    found = [replace(each, remedy=by_id.pop(each.id, each).remedy) for each in found]
    return report_of(run, [*by_id.values(), *found], fail_on)


def coverage_findings(run: Inspection) -> list[Finding]:
    probes = run.probing.results
    return [*queries.node_coverage(run.status, probes, run.probing.is_sampled), *queries.pod_coverage(probes)]


def other_findings(run: Inspection) -> list[Finding]:
    """Those that rest on no query."""
    return [*queries.resolver_findings(run.resolver_nodes, run.forwarding, run.probing.results), *run.findings]


def report_of(run: Inspection, findings: Sequence[Finding], fail_on: str) -> Obj:
    probes, found = run.probing.results, sorted(map(asdict, findings), key=lambda each: LEVELS.index(each["severity"]))
    sent, failed = summary.sent_and_failed(probes)
    return {
        "distribution": run.distribution,
        "kubernetes_version": run.version,
        "workload": run.workload,
        "ready_replicas": sum(run.status.placement.values()),
        "wanted_replicas": run.status.wanted,
        "queries": {"sent": sent, "failed": failed},
        "failed_first_tries": sum(each["failed_first_tries"] for each in verdict.results(probes).values()),
        "findings": found,
        "nodes": outlook_by_node(run.status, run.prospects, probes) if run.prospects else {},
        "fail_on": fail_on,
        "passed": not failing_ids(found, fail_on),
    }


def table(report: Obj, run: Inspection) -> list[str]:
    alike = defaultdict(list)
    for node, each in report["nodes"].items():
        alike[each["if_lost"], each["if_drained"]].append(node)
    outlook = aligned(("NODE", "IF LOST", "IF DRAINED"), [(listing(nodes), *fates) for fates, nodes in alike.items()])
    counted = summary.proof(run.status, run.probing.results)[:1] if run.workload else []
    return [*heading(report, run), *counted, *outlook]


def heading(report: Obj, run: Run) -> list[str]:
    lines = [f"Distribution: {report['distribution']}, {report['kubernetes_version']}."]
    return [*lines, summary.placement(run.status)] if report["workload"] else lines


def finding_lines(report: Obj) -> list[str]:
    rows = []
    for each in report["findings"]:
        severity = each["severity"] + (", ignored" if each.get("ignored") else "")
        rows += [(severity, each["id"], each["message"]), ("", "", f"-> {each['remedy']}")]
    counts = Counter(each["severity"] for each in report["findings"])
    totals = "Findings: " + ", ".join(f"{counts[level]} {level}" for level in LEVELS) + "."
    return [*aligned(("SEVERITY", "FINDING", "WHAT, AND THE REMEDY"), rows), *note_if(rows, totals)]


def audit_verdict(report: Obj) -> str:
    if report["passed"]:
        ignored = listing(each["id"] for each in report["findings"] if each.get("ignored"))
        return sentences("The audit passes.", ignored and f"It ignores {ignored} (cluster_dns_ignore).")
    ids = failing_ids(report["findings"], report["fail_on"])
    return f"The audit fails at the severity {report['fail_on']} (cluster_dns_fail_on): {', '.join(ids)}."

"""A drill's result: as data, as a table, and as the values of its page."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import asdict

from .._checks.finding import Finding, as_nodes, finding
from .._common.text import aligned, counted, listing, note_if, sentences
from .._dns.sightings import ANSWERED, FAILED, LOST, UNOBSERVED, losses_in_words
from .._kube.objects import Obj
from .._workflow.state import Drill
from .audit import heading
from .pipeline import failing_ids

# A shorter gap cannot hide a loss that a retry would not have covered.
_LEAST_BLIND_SECONDS = 2
_STATES = {ANSWERED: "answered", FAILED: "failed", LOST: "lost", UNOBSERVED: "unobserved"}
_COLUMNS = ("Node", "Lookups", "Failed", "Lost", "Seconds affected", "Seconds not observed", "Median", "99%")
_MOST_TICKS = 12


def build_drill(run: Drill, fail_on: str) -> Obj:
    found = list(map(asdict, [*_findings(run), *run.findings]))
    nodes = {
        node: {
            **each._asdict(),
            "seconds_affected": each.seconds_affected,
            "seconds_unobserved": each.seconds_unobserved,
            "latency_milliseconds": run.latency.get(node, {}),
        }
        for node, each in run.sightings.items()
    }
    return {
        "distribution": run.distribution,
        "kubernetes_version": run.version,
        "workload": str(run.workload),
        "drill": run.events,
        "started_at": run.started_at,
        "seconds": max(len(each.timeline) for each in run.sightings.values()),
        **{count: sum(each[count] for each in nodes.values()) for count in ("lookups", "failed", "lost")},
        "nodes": nodes,
        "events": [each._asdict() for each in run.chronicle],
        "findings": found,
        "fail_on": fail_on,
        "passed": not failing_ids(found, fail_on),
    }


def _findings(run: Drill) -> Iterator[Finding]:
    seconds = list(zip(*(each.timeline for each in run.sightings.values())))
    if losing := [node for node, each in run.sightings.items() if each.lost]:
        message = (
            f"Pods on {listing(losing)} lost lookups, in {sum(LOST in signs for signs in seconds)} of the seconds."
        )
        yield finding("lookups-lost", as_nodes(losing), message, "audit.yml says what would prevent that.")
    blind = sum(set(signs) == {UNOBSERVED} for signs in seconds)
    if blind >= min(_LEAST_BLIND_SECONDS, len(seconds)):
        message = f"For {blind} of {len(seconds)} s, no node was observed. Lookups may have been lost then."
        remedy = "Repeat the drill through an API server that the event does not touch: cluster_dns_api_url."
        yield finding("drill-inconclusive", [run.workload], message, remedy)
    elif unseen := {node: each.seconds_unobserved for node, each in run.sightings.items() if each.seconds_unobserved}:
        message = f"Up to {max(unseen.values())} s were not observed on {listing(unseen)}."
        remedy = "That is to be expected of a node that is drained or switched off."
        yield finding("not-observed", as_nodes(unseen), message, remedy)
    if run.troubles:
        message = sentences(f"No probe pod ran on {listing(run.troubles)}.", *list(run.troubles.values())[:1])
        yield finding("pod-not-probed", as_nodes(run.troubles), message, "Mend that to have them watched too.")


def drill_verdict(report: Obj, run: Drill) -> str:
    unseen = sum(each["seconds_unobserved"] for each in report["nodes"].values())
    failing = ", ".join(failing_ids(report["findings"], report["fail_on"]))
    nodes, watched = len(run.status.ready_nodes), len(report["nodes"])
    return sentences(
        losses_in_words(run.sightings, "the drill"),
        *note_if(watched < nodes, f"They came from {watched} of the {nodes} nodes."),
        *note_if(unseen, "That leaves out the time that was not observed."),
        *note_if(failing, f"The drill fails: {failing}."),
    )


def drill_preview(run: Drill, seconds: int) -> str:
    steps = {"watch": f"measure for {seconds} s", "rollout": f"restart {run.workload}", "evict": "evict one DNS pod"}
    pods = f"start a probe pod on {counted(len(run.probing.pod_nodes), 'node')}"
    return f"A drill would {', then '.join([pods, *(steps[each] for each in run.events)])}. Nothing was measured."


def drill_table(report: Obj, run: Drill) -> list[str]:
    table = aligned([each.upper() for each in _COLUMNS], _rows(report))
    return [*heading(report, run), *table]


def _rows(report: Obj) -> list[list[str]]:
    def latency(bounds: Obj) -> list[str]:
        return [f"<= {bounds[key]:g} ms" if key in bounds else "not known" for key in ("median", "p99")]

    counts = ("lookups", "failed", "lost", "seconds_affected", "seconds_unobserved")
    return [
        [node, *(f"{each[count]:,}" for count in counts), *latency(each["latency_milliseconds"])]
        for node, each in report["nodes"].items()
    ]


def page_values(report: Obj, run: Drill) -> Obj:
    """Places on the timeline are percentages of its length."""
    seconds: int = report["seconds"]

    def place(second: int) -> float:
        return round(100 * min(second, seconds) / seconds, 3)

    def spans(timeline: str) -> Iterator[Obj]:
        start = 0
        for sign, signs in itertools.groupby(timeline):
            end = start + len(list(signs))
            yield {
                "state": _STATES[sign],
                "start": start,
                "end": end,
                "left": place(start),
                "width": place(end - start),
            }
            start = end

    step = next((each for each in (1, 2, 5, 10, 30, 60, 120, 300) if seconds / each <= _MOST_TICKS), 600)
    moments = itertools.groupby(report["events"], key=lambda each: each["second"])
    return {
        "verdict": drill_verdict(report, run),
        "facts": heading(report, run),
        "started": f"{report['started_at'][:19].replace('T', ' ')} UTC",
        "columns": _COLUMNS,
        "rows": _rows(report),
        "lanes": {node: list(spans(each["timeline"])) for node, each in report["nodes"].items()},
        "ticks": {second: place(second) for second in range(0, seconds + 1, step)},
        "moments": [
            {"second": second, "left": place(second), "texts": [each["text"] for each in entries]}
            for second, entries in moments
        ],
    }

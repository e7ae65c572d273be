"""The results as Markdown, for the terminal and for the docs."""

from collections.abc import Sequence
from dataclasses import astuple
from statistics import median

from bench.events import ENDPOINT_REMOVED, NOT_READY, REPLACED
from bench.layouts import LAYOUTS
from bench.results import Measurement, Results
from bench.targets import judge
from bench.timing import FEW_NODES, MANY_NODES

_ABSENT = "-"
_EVENTS = {"loss": "Node loss", "drain": "Drain", "rollout": "Rollout"}
_OTHER_EVENTS = {
    "advice": "Takeover, by the usual advice",
    "takeover": "Takeover, by `site.yml`",
    "mode_there": "Change from spread to per node",
    "mode_back": "Change back to spread",
    "second_loss": "Second node loss with no rerun, per node",
}
_RUNS = {
    "first_run": "First run of `site.yml`",
    "no_change": "Run that changes nothing",
    "one_task": "Playbook of one `k8s_info` task",
}


def figures(results: Results, picture: str = "") -> str:
    blocks = [
        *map(_sitting, results.sittings),
        "### Lookups",
        "Each cell gives failed lookups / lost lookups / seconds affected, and in brackets the lookups sent.",
        _layouts(results),
        _other_events(results),
        "### The course of a node loss",
        *([f"![Failed lookups over time after a node loss, for each layout]({picture})"] if picture else []),
        "Times are seconds after the cut. A dash marks what did not happen while the probe ran.",
        _losses(results),
        "### The cost of a run",
        _runs(results),
        _scale(results),
        "### Targets",
        _table(["Event", "Target", "Measured", "Verdict"], [astuple(verdict) for verdict in judge(results)]),
    ]
    return "\n\n".join(blocks)


def _sitting(sitting: dict[str, str]) -> str:
    return "Measured on {date} with {hardware}; {software}. Load average at the start: {load}.".format(**sitting)


def _layouts(results: Results) -> str:
    rows = [[each.title, *(_cell(results.events.get(f"{each.name}.{event}")) for event in _EVENTS)] for each in LAYOUTS]
    return _table(["Layout", *_EVENTS.values()], rows)


def _other_events(results: Results) -> str:
    return _table(["Event", "Lookups"], [[title, _cell(results.events.get(n))] for n, title in _OTHER_EVENTS.items()])


def _cell(event: Measurement | None) -> str:
    if event is None:
        return _ABSENT
    counts = f"{event.failed:,} / {event.lost:,} / {event.seconds_affected} s ({event.sent:,})"
    return counts if event.ended else f"at least {counts}; it did not end"


def _losses(results: Results) -> str:
    milestones = [NOT_READY, ENDPOINT_REMOVED, REPLACED]
    rows = []
    for layout in LAYOUTS:
        if event := results.events.get(f"{layout.name}.loss"):
            moments = [*map(event.milestones.get, milestones), max(event.failed_at, default=None), event.seconds]
            times = [_ABSENT if moment is None else f"{moment:.0f}" for moment in moments]
            has_holders = bool(event.nodes.keys() & set(event.holders))
            rows.append([layout.title, *times, f"{event.failed_on_holders:,}" if has_holders else _ABSENT])
    return _table(["Layout", *milestones, "Last failed lookup", "Probe ended", "Failed on nodes with a replica"], rows)


def _runs(results: Results) -> str:
    return _table(["On 3+2", "Seconds"], [[title, _spread(results, f"{n}.seconds", 1)] for n, title in _RUNS.items()])


def _scale(results: Results) -> str:
    columns = {
        "API requests": ("requests", 0),
        "Seconds": ("seconds", 1),
        "Peak MB, all processes": ("megabytes", 0),
        "Peak MB, largest process": ("largest_process_megabytes", 0),
        "kB for each added Node": ("node_kilobytes", 1),
    }
    rows = [
        [str(total), *(_spread(results, f"nodes_{total}.{name}", digits) for name, digits in columns.values())]
        for total in (FEW_NODES, MANY_NODES)
    ]
    return _table(["Node objects", *columns], rows)


def _spread(results: Results, name: str, digits: int) -> str:
    """The median, and the range if the samples differ."""
    if not (values := results.samples.get(name)):
        return _ABSENT
    middle, low, high = (f"{value:.{digits}f}" for value in (median(values), min(values), max(values)))
    return middle if low == high else f"{middle} ({low} to {high})"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

"""The results as Markdown, for the terminal and for the docs."""

from collections.abc import Sequence
from functools import partial
from statistics import median

from bench import sitting, tables
from bench.availability import EIGHT_NODES, KUBEADM_PER_NODE, NFTABLES, SIGNALS
from bench.events import ENDPOINT_REMOVED, NOT_READY, REPLACED
from bench.first_run import BASELINE, BASELINE_COMMIT, TODAY
from bench.lagging_nodes import API_AWAY, STOPPED_PROXY
from bench.layouts import DEFAULT, LAYOUTS, STOCK
from bench.load import CROWDED, CROWDED_EVENTS, EMPTY
from bench.results import Measurement, Results
from bench.tables import ABSENT, Row
from bench.targets import MET, MISSED, judge
from bench.timing import AGENTS_FIRST, FEW_AGENTS, FEW_CLUSTERS, FEW_NODES, MANY_AGENTS, MANY_CLUSTERS, MANY_NODES
from bench.unaware_upgrade import HELD, NOT_HELD

_EVENTS = {"loss": "Node loss", "drain": "Drain", "rollout": "Rollout"}
_OTHER_EVENTS = {
    "advice": "Takeover, by the usual advice",
    "takeover": "Takeover, by `site.yml`",
    STOPPED_PROXY: "First run with a stopped kube-proxy",
    API_AWAY: "First run straight after the API was away",
    "mode_there": "Change from spread to per node",
    "mode_back": "Change back to spread",
    "second_loss": "Second node loss with no rerun, per node",
    NOT_HELD: "Node loss after a kubeadm upgrade, not held",
    HELD: "Node loss after a kubeadm upgrade, held",
    KUBEADM_PER_NODE: "Node loss on kubeadm, per node",
    NFTABLES: "Node loss with kube-proxy in nftables mode",
    EIGHT_NODES: "Node loss on three servers and five agents",
    **{name: f"{title} with 150,000 endpoints" for name, title in CROWDED_EVENTS.items()},
}
_RUNS = {
    "takeover": "First run of `site.yml`",
    EIGHT_NODES: "The same with three more agents",
    "no_change": "Run that changes nothing",
    "one_task": "Playbook of one `k8s_info` task",
    "diagnosis": "Diagnosis of a healthy cluster",
    **{
        f"fleet_{playbook}_{size}": f"{title} of {size} clusters"
        for playbook, title in (("audit", "Audit"), ("site", "Run that changes nothing, on a fleet"))
        for size in (FEW_CLUSTERS, MANY_CLUSTERS)
    },
    EMPTY: "Run that changes nothing, before the endpoints come",
    CROWDED: "The same with 150,000 endpoints",
}
_Table = tuple[Row, Sequence[Row]]


def figures(results: Results, picture: str = "", earlier: str = "") -> str:
    """What these results lack is taken from the earlier figures."""
    table = partial(tables.renew, earlier)
    blocks = [
        *sitting.paragraphs(results.sittings, earlier),
        "### Lookups",
        "Each cell gives failed lookups / lost lookups / seconds affected, and in brackets the lookups sent.",
        table(*_layouts(results)),
        table(*_other_events(results)),
        table(*_pod_faults(results)),
        table(*_throughput(results)),
        "### The course of a node loss",
        *([f"![Failed lookups over time after a node loss, for each layout]({picture})"] if picture else []),
        "Times are seconds after the cut. A dash marks what did not happen while the probe ran.",
        table(*_losses(results)),
        "### The cost of a run",
        table(*_runs(results)),
        table(*_first_runs(results)),
        table(*_agents(results)),
        table(*_scale(results)),
        "### Targets",
        table(*_verdicts(results), key_columns=2),
    ]
    return "\n\n".join(blocks)


def _verdicts(results: Results) -> _Table:
    """The figures stand in the other tables, so only a miss repeats its own."""
    rows = []
    for each in judge(results):
        words = {MET: MET, MISSED: f"{MISSED}: {each.measured}"}
        rows.append([each.subject, each.target, words.get(each.outcome, ABSENT)])
    return ["Event", "Target", "Verdict"], rows


def _layouts(results: Results) -> _Table:
    rows = [[each.title, *(_cell(results.events.get(f"{each.name}.{event}")) for event in _EVENTS)] for each in LAYOUTS]
    return ["Layout", *_EVENTS.values()], rows


def _other_events(results: Results) -> _Table:
    return ["Event", "Lookups"], [[title, _cell(results.events.get(name))] for name, title in _OTHER_EVENTS.items()]


def _pod_faults(results: Results) -> _Table:
    rows = [
        [each.title, *(_cell(results.events.get(f"{each.name}.{fault}")) for fault in SIGNALS)]
        for each in (STOCK, DEFAULT)
    ]
    return ["On three nodes", *(f"A pod is {fault}" for fault in SIGNALS)], rows


def _throughput(results: Results) -> _Table:
    rows = [
        [each.title, _spread(results, f"{each.name}.per_second", 0), _spread(results, f"{each.name}.p99", 1)]
        for each in (STOCK, DEFAULT)
    ]
    return ["dnsperf from a pod", "Queries a second", "99th percentile, ms"], rows


def _cell(event: Measurement | None) -> str:
    if event is None:
        return ABSENT
    counts = f"{event.failed:,} / {event.lost:,} / {event.seconds_affected} s ({event.sent:,})"
    return counts if event.ended else f"at least {counts}; it did not end"


def _losses(results: Results) -> _Table:
    milestones = [NOT_READY, ENDPOINT_REMOVED, REPLACED]
    header = ["Layout", *milestones, "Last failed lookup", "Probe ended", "Failed on nodes with a replica"]
    rows = []
    for layout in LAYOUTS:
        if event := results.events.get(f"{layout.name}.loss"):
            moments = [*map(event.milestones.get, milestones), max(event.failed_at, default=None), event.seconds]
            times = [ABSENT if moment is None else f"{moment:.0f}" for moment in moments]
            has_holders = bool(event.nodes.keys() & set(event.holders))
            rows.append([layout.title, *times, f"{event.failed_on_holders:,}" if has_holders else ABSENT])
        else:
            rows.append([layout.title, *[ABSENT] * (len(header) - 1)])
    return header, rows


def _runs(results: Results) -> _Table:
    return ["On 3+2", "Seconds"], [[title, _spread(results, f"{name}.seconds", 1)] for name, title in _RUNS.items()]


def _first_runs(results: Results) -> _Table:
    rows = []
    for side, title in {BASELINE: f"Commit {BASELINE_COMMIT}", TODAY: "This version"}.items():
        counts = [results.samples.get(f"{side}.{count}", []) for count in ("sent", "failed", "lost")]
        totals = [f"{total:,.0f}" if counts[0] else ABSENT for total in (len(counts[0]), *map(sum, counts))]
        rows.append([title, _spread(results, f"{side}.seconds", 1), *totals])
    return ["First run, side by side", "Seconds", "Runs", "Lookups sent", "Failed", "Lost"], rows


def _agents(results: Results) -> _Table:
    rows = [[str(count), _spread(results, f"agents_{count}.seconds", 1)] for count in (FEW_AGENTS, MANY_AGENTS)]
    rows.append([f"{MANY_AGENTS}, ahead of the servers", _spread(results, f"{AGENTS_FIRST}.seconds", 1)])
    return ["Agents in the inventory", "Seconds for a run that changes nothing"], rows


def _scale(results: Results) -> _Table:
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
    return ["Node objects", *columns], rows


def _spread(results: Results, name: str, digits: int) -> str:
    """The median, and the range if the samples differ."""
    if not (values := results.samples.get(name)):
        return ABSENT
    middle, low, high = (f"{value:.{digits}f}" for value in (median(values), min(values), max(values)))
    return middle if low == high else f"{middle} ({low} to {high})"

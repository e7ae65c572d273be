"""Judges the results against the project's targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median

from bench.availability import EIGHT_NODES, KUBEADM_PER_NODE, NFTABLES
from bench.first_run import TODAY
from bench.lagging_nodes import API_AWAY, STOPPED_PROXY
from bench.layouts import DEFAULT, PER_NODE, STOCK, THREE_REPLICAS
from bench.load import CROWDED, CROWDED_EVENTS, EMPTY
from bench.results import Results
from bench.timing import AGENTS_FIRST, FEW_AGENTS, FEW_CLUSTERS, FEW_NODES, MANY_AGENTS, MANY_CLUSTERS, MANY_NODES
from bench.unaware_upgrade import HELD

MET, MISSED, NOT_MEASURED = "met", "**MISSED**", "not measured"
Judge = Callable[[Results], tuple[str, bool]]

_FEW, _MANY = f"nodes_{FEW_NODES}", f"nodes_{MANY_NODES}"


@dataclass(frozen=True)
class Verdict:
    subject: str
    target: str
    measured: str
    outcome: str


def judge(results: Results) -> list[Verdict]:
    verdicts = []
    for subject, target, check in _targets():
        try:
            measured, is_met = check(results)
        except KeyError:
            verdicts.append(Verdict(subject, target, "", NOT_MEASURED))
        else:
            verdicts.append(Verdict(subject, target, measured, MET if is_met else MISSED))
    return verdicts


def _targets() -> list[tuple[str, str, Judge]]:
    changes = {"takeover": "Takeover", "mode_there": "Change to per node", "mode_back": "Change back to spread"}
    for layout in DEFAULT, THREE_REPLICAS, PER_NODE:
        suffix = layout.title.removeprefix("Ours")
        changes |= {f"{layout.name}.drain": f"Drain{suffix}", f"{layout.name}.rollout": f"Rollout{suffix}"}
    scale, crowd = f"{MANY_NODES} Nodes against {FEW_NODES}", "150,000 endpoints"
    return [
        ("Node loss, by default", "0 failed", partial(_none_failed, "default.loss")),
        ("Node loss on eight nodes, by default", "0 failed", partial(_none_failed, EIGHT_NODES)),
        ("Node loss, per node", "0 failed", partial(_none_failed, "per_node.loss")),
        ("Second loss with no rerun, per node", "0 failed", partial(_none_failed, "second_loss")),
        ("Node loss after an upgrade, held", "0 failed", partial(_none_failed, HELD)),
        ("Node loss on kubeadm, per node", "0 failed", partial(_none_failed, KUBEADM_PER_NODE)),
        ("Node loss, with nftables", "0 failed", partial(_none_failed, NFTABLES)),
        ("Node loss, 3 replicas", "at most 3% of stock's failed lookups", _share_of_stock),
        ("Node loss, 3 replicas", "0 failed on nodes with a replica", _none_failed_on_holders),
        *((title, "0 lost; at most 0.3% failed", partial(_is_gentle, name)) for name, title in changes.items()),
        ("A first run", "under 90 s", _first_run),
        ("A first run", "0 lost in any repeat", _none_lost_in_first_runs),
        ("A first run with a stopped kube-proxy", "0 lost", partial(_none_lost, STOPPED_PROXY)),
        ("A first run after the API was away", "0 lost", partial(_none_lost, API_AWAY)),
        (
            "A run that changes nothing",
            "at most twice one `k8s_info` task",
            partial(_time_ratio, "no_change", "one_task", 2),
        ),
        ("A diagnosis", "at most 30 s", partial(_at_most, "diagnosis.seconds", 30, "{:.1f} s")),
        (
            f"{MANY_AGENTS} agents against {FEW_AGENTS}",
            "at most 6 times the time",
            partial(_time_ratio, f"agents_{MANY_AGENTS}", f"agents_{FEW_AGENTS}", 6),
        ),
        (
            "The same, with the agents listed first",
            "at most 6 times the time",
            partial(_time_ratio, AGENTS_FIRST, f"agents_{FEW_AGENTS}", 6),
        ),
        *(
            (
                f"`{playbook}.yml`, {MANY_CLUSTERS} clusters against {FEW_CLUSTERS}",
                f"at most {most} times the time",
                partial(_time_ratio, f"fleet_{playbook}_{MANY_CLUSTERS}", f"fleet_{playbook}_{FEW_CLUSTERS}", most),
            )
            for playbook in ("audit", "site")
            for most in [MANY_CLUSTERS // FEW_CLUSTERS]
        ),
        (scale, "the same number of API requests", _same_requests),
        (scale, "at most twice the time", partial(_time_ratio, _MANY, _FEW, 2)),
        (f"{MANY_NODES} Nodes", "under 300 MB", partial(_memory, _MANY)),
        *((f"{title} with {crowd}", "0 lost", partial(_none_lost, name)) for name, title in CROWDED_EVENTS.items()),
        (crowd, "no pod killed", partial(_at_most, f"{CROWDED}.kills", 0, "{:.0f}")),
        (crowd, "under 300 MB", partial(_memory, CROWDED)),
        (f"{crowd} against none", "at most twice the time", partial(_time_ratio, CROWDED, EMPTY, 2)),
        ("dnsperf, ours against stock", "no lower rate", partial(_no_worse, "per_second", 1)),
        ("dnsperf, ours against stock", "no higher 99th percentile", partial(_no_worse, "p99", -1)),
    ]


def _once_ended(results: Results, name: str, measured: str, is_met: bool) -> tuple[str, bool]:
    """An event that was still going on proves no upper limit."""
    return (measured, is_met) if results.events[name].ended else (f"{measured}; it did not end", False)


def _none_failed(name: str, results: Results) -> tuple[str, bool]:
    event = results.events[name]
    return _once_ended(results, name, f"{event.failed:,} of {event.sent:,}", event.failed == 0)


def _none_lost(name: str, results: Results) -> tuple[str, bool]:
    event = results.events[name]
    return _once_ended(results, name, f"{event.lost:,} of {event.sent:,}", event.lost == 0)


def _share_of_stock(results: Results) -> tuple[str, bool]:
    ours, stock = results.events["three_replicas.loss"].failed, results.events["stock.loss"].failed
    measured = f"{ours:,} against {stock:,}" + (f" ({ours / stock:.2%})" if stock else "")
    return _once_ended(results, "three_replicas.loss", measured, 100 * ours <= 3 * stock)


def _none_failed_on_holders(results: Results) -> tuple[str, bool]:
    event = results.events["three_replicas.loss"]
    sent = sum(node.sent for name, node in event.nodes.items() if name in event.holders)
    measured = f"{event.failed_on_holders:,} of {sent:,}"
    return _once_ended(results, "three_replicas.loss", measured, sent > 0 and event.failed_on_holders == 0)


def _is_gentle(name: str, results: Results) -> tuple[str, bool]:
    event = results.events[name]
    measured = f"{event.lost:,} lost; {event.failed / event.sent:.2%} failed"
    return _once_ended(results, name, measured, event.lost == 0 and 1000 * event.failed <= 3 * event.sent)


def _first_run(results: Results) -> tuple[str, bool]:
    seconds = median(results.samples["takeover.seconds"])
    return f"{seconds:.1f} s", seconds < 90


def _none_lost_in_first_runs(results: Results) -> tuple[str, bool]:
    lost, sent = (sum(results.samples[f"{TODAY}.{count}"]) for count in ("lost", "sent"))
    return f"{lost:,.0f} of {sent:,.0f}", lost == 0


def _time_ratio(name: str, yardstick: str, limit: float, results: Results) -> tuple[str, bool]:
    ratio = median(results.samples[f"{name}.seconds"]) / median(results.samples[f"{yardstick}.seconds"])
    return f"{ratio:.2f} times", ratio <= limit


def _at_most(name: str, limit: float, form: str, results: Results) -> tuple[str, bool]:
    worst = max(results.samples[name])
    return form.format(worst), worst <= limit


def _no_worse(figure: str, sign: int, results: Results) -> tuple[str, bool]:
    ours, stock = (median(results.samples[f"{each.name}.{figure}"]) for each in (DEFAULT, STOCK))
    return f"{ours / stock:.2f} times", sign * (ours - stock) >= 0


def _same_requests(results: Results) -> tuple[str, bool]:
    many, few = (sorted(set(results.samples[f"{size}.requests"])) for size in (_MANY, _FEW))
    return " against ".join(" or ".join(f"{count:g}" for count in counts) for counts in (many, few)), many == few


def _memory(name: str, results: Results) -> tuple[str, bool]:
    # Sampling can miss a short peak, which the high-water mark of the largest process still shows.
    megabytes = max(*results.samples[f"{name}.megabytes"], *results.samples[f"{name}.largest_process_megabytes"])
    return f"{megabytes:.0f} MB", 0 < megabytes < 300

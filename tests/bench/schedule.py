"""Which part runs when, and on which lab."""

import time
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from lab import Lab

from bench import availability, first_run, lagging_nodes, load, timing, unaware_upgrade
from bench.interruption import pause, stop_other_threads, temporary_lab
from bench.layouts import DEFAULT, KUBEADM, STOCK, THREE_REPLICAS
from bench.results import Results
from bench.settling import heal

Parts = Mapping[str, Callable[[Lab, Results], None]]

_ALONE_FIRST: Parts = {"takeover": availability.takeover, "no_change": timing.no_change, "diagnosis": timing.diagnosis}
_OURS: Parts = {
    "default": partial(availability.row, DEFAULT),
    "three_replicas": partial(availability.row, THREE_REPLICAS),
    "per_node": availability.per_node,
}
# Mostly idle, so they share the machine with ours.
_OTHERS: Parts = {
    "advice": availability.advice,
    "kubeadm": partial(availability.row, KUBEADM),
    "stock": partial(availability.row, STOCK),
}
_ALONE_LAST: Parts = {"scale": timing.scale}
_ON_KUBEADM: Parts = {
    "upgrade_then_node_loss": unaware_upgrade.then_node_loss,
    "kubeadm_per_node": availability.per_node_on_kubeadm,
}
_FIRST_RUN = "first_run"
# The parts that need another kind of lab, with its options.
_ON_OWN_LABS: Sequence[tuple[Parts, Mapping[str, Any]]] = (
    (_ON_KUBEADM, unaware_upgrade.LAB_OPTIONS),
    ({"pod_faults": availability.pod_faults}, {"agents": 0}),
    ({"nftables": availability.loss_with_nftables}, {"proxy_mode": "nftables"}),
    ({availability.EIGHT_NODES: availability.on_eight_nodes}, {"agents": 5}),
    ({lagging_nodes.STOPPED_PROXY: lagging_nodes.stopped_proxy, lagging_nodes.API_AWAY: lagging_nodes.api_away}, {}),
    ({"agents": timing.agents}, {}),
    ({"fleet": timing.fleet}, {"servers": 1, "agents": 1}),
    ({"throughput": load.throughput, load.CROWDED: load.crowded}, {}),
)

_ON_MAIN_LAB = [*_ALONE_FIRST, _FIRST_RUN, *_OURS, *_ALONE_LAST]
PARTS = [*_ON_MAIN_LAB, *_OTHERS, *(name for parts, _options in _ON_OWN_LABS for name in parts)]


class _Track:
    """Runs parts one after another on one lab. A part that fails does not stop the rest."""

    def __init__(self, lab: Lab, wanted: Collection[str], results: Results, start: float) -> None:
        self._lab, self._wanted, self._results, self._start = lab, wanted, results, start
        self._needs_reset = False

    def run(self, parts: Parts, reset_between: bool = False) -> None:
        for name, part in parts.items():
            if name not in self._wanted:
                continue
            pause(0)
            self._say(f"{name} starts on lab {self._lab.name}")
            try:
                self._tidy()
                part(self._lab, self._results)
            except Exception:
                pause(0)  # An interrupt also ends programs that a part waits for; that is no failure of the part.
                self._results.add_outcome(name, traceback.format_exc())
                self._say(f"{name} FAILED:\n{traceback.format_exc()}")
                self._needs_reset = True
            else:
                self._results.add_outcome(name)
                self._say(f"{name} is done")
                self._needs_reset = reset_between

    def _tidy(self) -> None:
        if self._needs_reset:
            self._lab.reset()
        for node in self._lab.cluster.nodes:
            if node.is_cut:
                heal(self._lab, node.name)

    def _say(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        print(f"[{minutes:2}:{seconds:02}] {text}", flush=True)


def run_parts(wanted: Collection[str], results: Results, repeats: int) -> None:
    start = time.monotonic()
    _run_on_k3s(wanted, results, repeats, start)
    for parts, options in _ON_OWN_LABS:
        if any(name in wanted for name in parts):
            with temporary_lab("bench", **options) as lab:
                _Track(lab, wanted, results, start).run(parts, reset_between=True)


def _run_on_k3s(wanted: Collection[str], results: Results, repeats: int, start: float) -> None:
    def run_others() -> None:
        if any(name in wanted for name in _OTHERS):
            with temporary_lab("bench-others") as lab:
                _Track(lab, wanted, results, start).run(_OTHERS, reset_between=True)

    if not any(name in wanted for name in _ON_MAIN_LAB):
        run_others()
        return
    with temporary_lab("bench") as lab, ThreadPoolExecutor(max_workers=1) as pool:
        try:
            track = _Track(lab, wanted, results, start)
            track.run({**_ALONE_FIRST, _FIRST_RUN: partial(first_run.side_by_side, repeats)})
            others = pool.submit(run_others)
            track.run(_OURS)
            others.exception()  # Waits until the second lab is gone.
            track.run(_ALONE_LAST)
            others.result()
        except BaseException:
            stop_other_threads()
            raise

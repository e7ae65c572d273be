"""DNS under many queries, and with many endpoints. These parts need the machine to themselves."""

import re
from pathlib import Path
from statistics import quantiles

from lab import Lab, crowd, dnsperf

from bench import events
from bench.interruption import pause
from bench.layouts import DEFAULT, STOCK
from bench.memory import PeakMemory
from bench.playbook import run_playbook
from bench.results import Results
from bench.timing import RUNS_PER_SIZE, idle_run

SERVICES, ENDPOINTS_EACH = 3000, 50
EMPTY, CROWDED = "empty", "crowded"
CROWDED_EVENTS = {f"{CROWDED}.takeover": "Takeover", f"{CROWDED}.rollout": "Rollout", f"{CROWDED}.drain": "Drain"}
# A Service, an outside name, and a miss of the search list.
_NAMES = ["kubernetes.default.svc.cluster.local", "example.com", "example.com.svc.cluster.local"]
_SECONDS = 5


def throughput(lab: Lab, results: Results) -> None:
    for layout in STOCK, DEFAULT:
        layout.establish(lab)
        loads = []
        for node in map(lab.node, lab.nodes):
            with dnsperf.running(node, lab.cluster.addresses.dns_service[0], _NAMES, _SECONDS, timed=True) as load:
                pause(_SECONDS + 1)
            loads.append(load)
        results.add_samples(f"{layout.name}.per_second", [each.per_second for each in loads])
        results.add_samples(f"{layout.name}.p99", [quantiles(each.milliseconds, n=100)[-1] for each in loads])


def crowded(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    results.add_samples(f"{EMPTY}.seconds", [idle_run(lab) for _ in range(RUNS_PER_SIZE)])
    STOCK.establish(lab)
    kills, memory = _kills(), PeakMemory()
    crowd.grow_to(lab.cluster, SERVICES, ENDPOINTS_EACH)
    results.add_event(f"{CROWDED}.takeover", events.change(lab, lambda: run_playbook(lab, watch=memory.sample)))
    DEFAULT.verify(lab)
    idle_run(lab, memory.sample)
    results.add_samples(f"{CROWDED}.seconds", [idle_run(lab) for _ in range(RUNS_PER_SIZE)])
    results.add_event(f"{CROWDED}.rollout", events.rollout(lab))
    results.add_event(f"{CROWDED}.drain", events.drain(lab, events.choose_victim(lab)))
    results.add_samples(f"{CROWDED}.kills", [_kills() - kills])
    results.add_samples(f"{CROWDED}.megabytes", [memory.together])
    results.add_samples(f"{CROWDED}.largest_process_megabytes", [memory.largest])


def _kills() -> int:
    """By the kernel's own count, which also has the pods that are gone by now."""
    return int(re.findall(r"^oom_kill (\d+)$", Path("/proc/vmstat").read_text(), re.MULTILINE)[0])

"""What the runs that change nothing cost. These parts need the machine to themselves."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import yaml
from integration.accounts import as_fleet
from integration.playbooks import write_play
from lab import Lab, LabError

from bench import fake_nodes
from bench.layouts import DEFAULT
from bench.memory import PeakMemory
from bench.playbook import AUDIT, DIAGNOSE, ONE_TASK, SITE, run_playbook
from bench.results import Results

FEW_NODES, MANY_NODES = 50, 500
FEW_AGENTS, MANY_AGENTS = 2, 300
FEW_CLUSTERS, MANY_CLUSTERS = 5, 20
AGENTS_FIRST = "agents_first"
_PAIRS = 5
RUNS_PER_SIZE = 3


def no_change(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    run_playbook(lab, ONE_TASK)  # Fills the client's discovery cache, as the first run has done for site.yml.
    pairs = [(idle_run(lab), run_playbook(lab, ONE_TASK).seconds) for _ in range(_PAIRS)]
    results.add_samples("no_change.seconds", [site for site, _ in pairs])
    results.add_samples("one_task.seconds", [one_task for _, one_task in pairs])


def diagnosis(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    results.add_samples("diagnosis.seconds", [run_playbook(lab, DIAGNOSE).seconds for _ in range(RUNS_PER_SIZE)])


def agents(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    results.add_samples(f"agents_{FEW_AGENTS}.seconds", [idle_run(lab) for _ in range(RUNS_PER_SIZE)])
    fake_nodes.grow_to(lab, len(lab.servers) + MANY_AGENTS)
    with tempfile.TemporaryDirectory() as directory:
        (further := Path(directory, "agents.ini")).write_text(fake_nodes.as_inventory(lab))
        environment = {"ANSIBLE_INVENTORY": f"{lab.inventory()},{further}"}
        # It may have something to do about the new Nodes, and would then ask from all of them.
        run_playbook(lab)
        backwards = write_play(directory, **yaml.safe_load(SITE.read_text())[0], order="reverse_inventory")
        for name, playbook in (f"agents_{MANY_AGENTS}", SITE), (AGENTS_FIRST, backwards):
            seconds = [idle_run(lab, environment=environment, playbook=playbook) for _ in range(RUNS_PER_SIZE)]
            results.add_samples(f"{name}.seconds", seconds)


def fleet(lab: Lab, results: Results) -> None:
    """The clusters are a stand-in: each is a context of its own for the lab's one cluster."""
    replace(DEFAULT, pods=len(lab.nodes)).establish(lab)
    with tempfile.TemporaryDirectory() as directory:
        for size in FEW_CLUSTERS, MANY_CLUSTERS:
            inventory = as_fleet(lab, Path(directory), dict.fromkeys((f"cluster{each}" for each in range(size)), ""))
            for playbook in AUDIT, SITE:
                variables, environment = {"cluster_dns_fleet": True}, {"ANSIBLE_INVENTORY": str(inventory)}
                run = run_playbook(lab, playbook, variables, environment=environment)
                if f"All {size} clusters" not in run.output or run.changed:
                    raise LabError(f"the run did not find {size} clusters as they should be:\n{run.output[-4000:]}")
                results.add_samples(f"fleet_{playbook.stem}_{size}.seconds", [run.seconds])


def scale(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    for total in FEW_NODES, MANY_NODES:
        fake_nodes.grow_to(lab, total)
        run_playbook(lab)  # It may have something to do about the new Nodes. The runs that count may not.
        memory = PeakMemory()
        idle_run(lab, memory.sample)  # Sampling costs time, so this run is not among the timed ones.
        seconds, requests = zip(*(_counted_run(lab) for _ in range(RUNS_PER_SIZE)), strict=True)
        results.add_samples(f"nodes_{total}.node_kilobytes", [fake_nodes.verify(lab, total)])
        results.add_samples(f"nodes_{total}.seconds", list(seconds))
        results.add_samples(f"nodes_{total}.requests", list(requests))
        results.add_samples(f"nodes_{total}.megabytes", [memory.together])
        results.add_samples(f"nodes_{total}.largest_process_megabytes", [memory.largest])


def idle_run(
    lab: Lab,
    watch: Callable[[int], object] = lambda _: None,
    environment: Mapping[str, str] | None = None,
    playbook: Path = SITE,
) -> float:
    run = run_playbook(lab, playbook, watch=watch, environment=environment)
    if "was not probed" in run.output:
        raise LabError(f"a host that should have sent queries did not:\n{run.output[-4000:]}")
    if run.changed:
        raise LabError(f"a run that should have changed nothing made a change:\n{run.output[-4000:]}")
    return run.seconds


def _counted_run(lab: Lab) -> tuple[float, int]:
    earlier = {event["auditID"] for event in lab.api_requests()}
    seconds = idle_run(lab)
    requests = sum(event["auditID"] not in earlier for event in lab.api_requests())
    if not requests:
        raise LabError("the audit log holds no request of the run's user, so it counts the wrong one")
    return seconds, requests

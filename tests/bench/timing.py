"""What a run that changes nothing costs. These parts need the machine to themselves."""

from collections.abc import Callable

from lab import Lab, LabError

from bench import fake_nodes
from bench.layouts import DEFAULT
from bench.memory import PeakMemory
from bench.playbook import ONE_TASK, run_playbook
from bench.results import Results

FEW_NODES, MANY_NODES = 50, 500
_PAIRS = 5
_RUNS_PER_SIZE = 3


def no_change(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    run_playbook(lab, ONE_TASK)  # Fills the client's discovery cache, as the first run has done for site.yml.
    pairs = [(_idle_run(lab), run_playbook(lab, ONE_TASK).seconds) for _ in range(_PAIRS)]
    results.add_samples("no_change.seconds", [site for site, _ in pairs])
    results.add_samples("one_task.seconds", [one_task for _, one_task in pairs])


def scale(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    for total in FEW_NODES, MANY_NODES:
        fake_nodes.grow_to(lab, total)
        run_playbook(lab)  # It may have something to do about the new Nodes. The runs that count may not.
        memory = PeakMemory()
        _idle_run(lab, memory.sample)  # Sampling costs time, so this run is not among the timed ones.
        seconds, requests = zip(*(_counted_run(lab) for _ in range(_RUNS_PER_SIZE)), strict=True)
        results.add_samples(f"nodes_{total}.node_kilobytes", [fake_nodes.verify(lab, total)])
        results.add_samples(f"nodes_{total}.seconds", list(seconds))
        results.add_samples(f"nodes_{total}.requests", list(requests))
        results.add_samples(f"nodes_{total}.megabytes", [memory.together])
        results.add_samples(f"nodes_{total}.largest_process_megabytes", [memory.largest])


def _idle_run(lab: Lab, watch: Callable[[int], object] = lambda _: None) -> float:
    run = run_playbook(lab, watch=watch)
    if run.changed:
        raise LabError(f"a run that should have changed nothing made a change:\n{run.output[-4000:]}")
    return run.seconds


def _counted_run(lab: Lab) -> tuple[float, int]:
    earlier = {event["auditID"] for event in lab.api_requests()}
    seconds = _idle_run(lab)
    requests = sum(event["auditID"] not in earlier for event in lab.api_requests())
    if not requests:
        raise LabError("the audit log holds no request of the run's user, so it counts the wrong one")
    return seconds, requests

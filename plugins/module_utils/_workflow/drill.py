"""The phases of a drill: it watches lookups from pods while something happens to the cluster."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from pathlib import Path

from .._change import events
from .._change.lock import new_holder
from .._change.probe_pods import ProbePods
from .._change.waiting import POLL_SECONDS, Waiter
from .._change.watch import MOST_WATCHED, Watch
from .._checks.finding import finding
from .._checks.queries import ADMIT_PODS
from .._common.clock import timestamp
from .._common.errors import DnsError
from .._common.threads import every, side_by_side
from .._dns.metrics import METRICS_PORT, latency_bounds
from .._kube import names
from .._kube.objects import dig, pod_spec_of, ref_of
from .._kube.selectors import as_query
from .._observe.chronicle import Chronicle
from .._observe.observation import live_network
from .._observe.port_forward import http_get
from .._observe.probing import sample_hosts
from .._plan.probe_pod import watch_bodies
from .phases import END, STOP, ServerWork, Step, Work
from .planning import choose_probe_pods, locate_dns, observe_situation
from .state import Drill

# Before an event and after it.
CALM_SECONDS = 3
_LOOK_SECONDS, _LATENCY_SECONDS = 2, 10
_SPARE_SECONDS = 300


def observe(step: Step) -> str | None:
    api, request, settings = step.api, step.request, step.request.settings
    if settings.report_file and not Path(settings.report_file).expanduser().parent.is_dir():
        raise DnsError(f"The directory of {settings.report_file} does not exist.", "Correct cluster_dns_report_file.")
    situation = observe_situation(api, request)
    seen, workload, service = situation.seen, situation.seen.dns.workload, situation.seen.dns.service
    if not (workload and service):
        raise DnsError("No CoreDNS with a Service was found, so there is nothing to drill.", "diagnose.yml says more.")
    step.state.run = run = Drill(
        **vars(locate_dns(api, request, situation)),
        version=seen.version,
        workload=ref_of(workload),
        selector=as_query({"matchLabels": service["spec"]["selector"]}),
        network=live_network(seen),
        events=settings.drill,
        round_id=new_holder(),
    )
    obstacle = "it is paused" if dig(workload, "spec", "paused") else run.status.obstacle
    if run.causes_events and obstacle:
        raise DnsError(f"{run.workload} is not fit for an event: {obstacle}.", "Mend that, or only watch.")
    choose_probe_pods(api, settings.probe_namespace, pod_spec_of(workload), seen, run.probing)
    nodes = {node: node for node in run.probing.pod_nodes}
    run.probing.hosts, run.probing.pod_nodes = {}, list(sample_hosts(nodes, run.status.placement, MOST_WATCHED))
    return END if request.check_mode else None


def start_pods(step: Step) -> None:
    run, pods = step.state.drill, _pods(step)
    if run.causes_events:
        step.state.lock_holder = run.round_id
        step.lock.acquire(step.report_progress)
    pods.remove_abandoned()
    started, denial = pods.start(run.probing.pod_nodes)
    run.troubles = {node: denial.cause for node in run.probing.pod_nodes if denial and node not in started}

    def trouble(node: str) -> str:
        try:
            pods.check_itself(node)
        except DnsError as error:
            return error.cause
        return ""

    for node, found in pods.on_each(started, trouble).items():
        if found:
            run.troubles[node] = found if isinstance(found, str) else found["problem"]
    if len(run.troubles) == len(run.probing.pod_nodes):
        cause = next(iter(run.troubles.values()), "No Linux node is ready")
        raise DnsError(f"No probe pod could run, so the drill has done nothing. {cause}", ADMIT_PODS)
    step.announcements.append("The probe pods are ready. The watch begins with the next task.")


def perform(step: Step) -> None:
    run, api, pods = step.state.drill, step.api, _pods(step)
    pods.kept = [node for node in pods.kept if node not in run.troubles]
    run.started_at, watch = timestamp(), Watch(api, pods, run.probing.pod_nodes, run.network)
    chronicle = Chronicle(api, run.workload.namespace, run.selector, lambda: watch.seconds)

    def heartbeat() -> None:
        _renew_lock(step)
        if chronicle.has_api:
            watch.revive()

    def read_latency(node: str) -> None:
        with contextlib.suppress(DnsError):
            run.latency[node] = latency_bounds(http_get(api, pods.ref(node), METRICS_PORT, "/metrics"))

    def read_latencies() -> None:
        side_by_side((functools.partial(read_latency, node) for node in watch.seeing), MOST_WATCHED)

    def report(text: str) -> None:
        step.report_progress(f"{watch.so_far()}. {text}")

    waiter = Waiter(step.request.settings.timeout_seconds, heartbeat, True, report)
    with contextlib.ExitStack() as ending:
        ending.callback(lambda: run.sightings.update(watch.end()))
        ending.callback(every(_LOOK_SECONDS, chronicle.look))
        ending.callback(every(_LATENCY_SECONDS, read_latencies))
        _go_through_events(step, waiter, watch, chronicle.note)
    read_latencies()
    run.chronicle = list(chronicle.entries)


def _go_through_events(step: Step, waiter: Waiter, watch: Watch, note: Callable[[str], None]) -> None:
    run, seconds = step.state.drill, step.request.settings.drill_seconds
    causes = {
        "rollout": lambda: events.roll_out(step.api, waiter, run.workload),
        "evict": lambda: events.evict(step.api, waiter, run.workload, run.probing.pod_nodes),
    }
    for event in run.events:
        if event not in causes:
            end = watch.seconds + seconds
            while (left := end - watch.seconds) > 0:
                waiter.report_progress(f"{left:.0f} s of the watch are left")
                waiter.sleep(POLL_SECONDS)
            continue
        try:
            lost = watch.lost
            waiter.sleep(CALM_SECONDS)
            if watch.lost > lost:
                raise DnsError("Lookups were being lost already, so it was not begun.", "diagnose.yml may say why.")
            note(f"The drill begins its event: {event}.")
            step.changed = True
            causes[event]()
            note(f"The event has ended: {event}.")
            waiter.sleep(CALM_SECONDS)
        except DnsError as error:
            run.findings.append(finding("event-failed", [run.workload], f"{event}: {error.cause}", error.remedy))
            return


def remove_pods(step: Step) -> None:
    """Whatever happens here, the measurement stands."""
    try:
        _pods(step).remove(step.state.drill.probing.pod_nodes)
    except DnsError as error:
        step.state.drill.notes.append(f"The probe pods were not removed, and end by themselves. {error.cause}")


def _renew_lock(step: Step) -> None:
    if step.state.lock_holder:
        step.lock.renew()


def _pods(step: Step) -> ProbePods:
    run, settings = step.state.drill, step.request.settings
    longest = sum(settings.drill_seconds if each == "watch" else settings.timeout_seconds for each in run.events)
    return ProbePods(
        step.api,
        Waiter(0, functools.partial(_renew_lock, step), report_progress=step.report_progress),
        run.network,
        settings.probe_namespace,
        run.probing.pod_source,
        run.probing.request,
        run.round_id,
        more_bodies=watch_bodies(),
        kept=run.probing.pod_nodes,
        life_seconds=longest + _SPARE_SECONDS,
        role=names.DRILL,
    )


def watch_and_clear_up(step: Step) -> None:
    """In one task, since a next one could not begin if the API were still away."""
    try:
        perform(step)
    finally:
        remove_pods(step)


PHASES: dict[str, Work | ServerWork] = {
    "plan": Work("Plan", observe, "start", after="again"),
    "start": Work("Start the probe pods", start_pods, "watch", on_failure="remove", after="probe"),
    "watch": Work("Watch the lookups", watch_and_clear_up, END),
    "remove": Work("Remove the probe pods", remove_pods, STOP),
}

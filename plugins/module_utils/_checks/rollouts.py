"""Whether the pods are sound, and whether their next rollout will finish without harm."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._common.errors import DnsError
from .._common.text import counted
from .._corefile.reading import lameduck_seconds
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.objects import Obj, Ref, dig, ref_of
from .._kube.scale import daemon_set_strategy
from .._kube.strategy import Strategy, refuse_unfinishable, room_for
from .._observe.crashes import find_crash
from .._observe.status import Status
from .._plan.memory import in_units, limit_of
from . import standing
from .finding import Finding, finding
from .target import AuditTarget


def crash_finding(api: Api, workload: Obj | None, pods: Sequence[Obj], status: Status) -> Finding | None:
    crashing = [
        ref_of(pod) for pod in pods if workload and pod_state.belongs_to(pod, workload) and pod_state.is_crashing(pod)
    ]
    problem = find_crash(api, workload, pods, status.lost_nodes)
    return problem and finding("crash-looping", crashing, *problem)


def findings(target: AuditTarget, failed_reloads: Sequence[Ref], crash: Finding | None) -> Iterator[Finding]:
    dns = target.seen.dns
    if crash:
        yield crash
    remedy = "Wait if it is under way. " + target.remedy("If it is stuck, the coredns_deployment module frees it.")
    yield from standing.unfinished_rollout(target.status, target.ref, crash.remedy if crash else remedy)
    yield from _strategy(target)
    if dns.config and not lameduck_seconds(dns.corefile):
        yield finding(
            "no-lameduck",
            [ref_of(dns.config)],
            "A stopping pod exits before the proxies have forgotten it, so each rollout and drain drops lookups.",
            target.remedy("Give the Corefile's health plugin a lameduck of 5s."),
        )
    if failed_reloads:
        yield finding(
            "reload-failed",
            failed_reloads,
            "A changed Corefile failed to load. These pods kept the old one, but a new pod may not start.",
            "See their log and correct the Corefile. The finding stays until the pods are replaced.",
        )
    if dns.config:
        yield from _memory(target)


def is_short_of_memory(target: AuditTarget) -> bool:
    return 0 < limit_of(target.template["spec"]) < target.memory_need.to_start


def _memory(target: AuditTarget) -> Iterator[Finding]:
    need, limit = target.memory_need, limit_of(target.template["spec"])
    remedy = target.remedy(
        f"Raise the memory limit to {need.step}.",
        f"Run site.yml, which raises it to {need.step}. If cluster_dns_resources sets the limit, raise it there.",
    )
    has = f"limit is {in_units(limit) if limit else 'none'}"
    if killed := list(map(ref_of, filter(pod_state.was_killed_for_memory, target.pods))):
        message = f"CoreDNS was killed for lack of memory in {counted(len(killed), 'pod')}; its {has}."
        yield finding("oom-killed", killed, message, remedy if limit else "See what has used up its node's memory.")
    if is_short_of_memory(target):
        message = f"{need}, but the {has}. The pods of the next drain or rollout may be killed as they start."
        yield finding("memory-too-low", [target.ref], message, remedy)
    elif 0 < limit < need.ample and not killed:
        yield finding("memory-tight", [target.ref], f"{need}, and the {has}, which leaves little room.", remedy)


def _strategy(target: AuditTarget) -> Iterator[Finding]:
    workload, count, stoppable = target.workload, target.status.wanted, 0
    if target.is_deployment:
        recreates = dig(workload, "spec", "strategy", "type") == "Recreate"
        strategy = Strategy("100%", 0) if recreates else Strategy.of(workload)
        try:
            refuse_unfinishable(strategy, count, room_for(target.template, target.seen.nodes))
        except DnsError as error:
            yield finding("rollout-deadlock", [target.ref], *error.problem)
        stoppable = strategy.stoppable(count)
    elif dig(workload, "spec", "updateStrategy", "rollingUpdate"):
        stoppable = daemon_set_strategy(workload).stoppable(count, round_up=True)
    if 0 < count <= stoppable:
        yield finding(
            "rollout-outage",
            [target.ref],
            "A rollout stops every replica before a new one is ready.",
            target.remedy("Keep maxUnavailable below the replica count."),
        )

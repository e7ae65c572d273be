"""Who owns the replica count, and what it is told: the run itself, or exactly one autoscaler."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .._common.errors import DnsError, Problem
from .._common.text import counted, listing, note_if, warn_if, warning
from .._kube import scalers, strategy
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.edits import edited, has_changes_of
from .._kube.merge import merge
from .._kube.nodes import eligible
from .._kube.objects import Obj, Ref, dig, parse_quantity, ref_of
from .._kube.pods import dns_container
from .._kube.scale import Wanted, choose_scale
from .._kube.strategy import Strategy
from .._observe.controllers import has_other_controller, refuse_controlled_scaler
from .._observe.observation import Observation
from .._observe.originals import original
from .._settings.settings import Settings
from .inputs import PlanInput
from .pod_checks import quantity, require_eligible_nodes
from .sizing import replicas_by_size, spread_count

_SMALL_CPU_REQUEST = "50m"
_IDLE_STRATEGY = Strategy(1, 1)
NO_METRICS = Problem(
    "The cluster has no working metrics API, so the HorizontalPodAutoscaler keeps its bounds but cannot scale on CPU.",
    "Install metrics-server.",
)


@dataclass(frozen=True)
class Count:
    # Where an autoscaler owns the count (`scaled`), this is its floor.
    replicas: int
    scaled: bool = False
    # The least that the variables or the defaults allow, whatever runs now.
    floor: int = 1
    strategy: Strategy = _IDLE_STRATEGY
    edited: list[Obj] = field(default_factory=list)
    extras: list[Obj] = field(default_factory=list)
    description: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_scalers(seen: Observation, refs: DnsRefs = USUAL) -> tuple[list[Obj], list[scalers.Proportional]]:
    """Others' autoscalers on the DNS Deployment, as they would be without our changes."""
    horizontal = scalers.horizontal_scalers(refs.deployment, seen.neighbours)
    proportional = scalers.proportional_scalers(refs.deployment, seen.neighbours)
    return [original(seen, each) for each in horizontal], [
        each._replace(deployment=original(seen, each.deployment)) for each in proportional
    ]


def untouched_scalers(seen: Observation, refs: DnsRefs = USUAL) -> list[Obj]:
    """The autoscalers' objects without our changes. Parameters come first, so that none starts with stale ones."""
    horizontal, proportional = find_scalers(seen, refs)
    configs = [config for each in proportional if (config := _bounds(seen, each.config))]
    return [edited(obj, obj) for obj in (*configs, *(each.deployment for each in proportional), *horizontal)]


def _idle_count(given: PlanInput) -> Count:
    """In per-node mode the Deployment is at 0. A HorizontalPodAutoscaler leaves it there, and any other is stopped."""
    running = [each for each in find_scalers(given.seen, given.refs)[1] if each.runs]
    return Count(
        spread_count(given.seen.find(given.refs.deployment)),
        floor=0,
        edited=_with_other_scalers(given, list(map(_at_zero, running))),
        description=[
            f"{ref_of(each.deployment)} is scaled to 0, since it would start the Deployment again." for each in running
        ],
    )


def _with_other_scalers(given: PlanInput, changed: list[Obj]) -> list[Obj]:
    seen = given.seen
    objects = {ref_of(obj): obj for obj in (*untouched_scalers(seen, given.refs), *changed)}
    for ref, obj in objects.items():
        if (found := seen.find(ref)) and not (given.exporting or has_changes_of(found, obj)):
            refuse_controlled_scaler(found, seen.find(given.refs.deployment))
    return list(objects.values())


def default_autoscaling_obstacle(seen: Observation, running: list[scalers.Proportional], floor: int) -> str:
    """Why a HorizontalPodAutoscaler would not last in place of these proportional autoscalers."""
    steps = "Remove {} where it comes from, and run again. The count stays as it is meanwhile."
    return steps.format(ref_of(running[0].deployment)) if running else ""


def plan_count(given: PlanInput, template: Obj, obstacle: Callable[..., str] = default_autoscaling_obstacle) -> Count:
    settings, seen = given.settings, given.seen
    if settings.mode == "per_node":
        return _idle_count(given)
    eligible_nodes, room = eligible(seen.nodes, template["spec"]), strategy.room_for(template, seen.nodes)
    require_eligible_nodes(eligible_nodes, template)
    most = room.places if room else None
    horizontal, proportional = find_scalers(seen, given.refs)
    running = [each for each in proportional if each.runs]
    # A default floor gives way to any ceiling. One that the user asks for does not.
    ceilings = [
        most,
        settings.max_replicas if settings.autoscale else None,
        *(_default_cap(each, seen.find(given.refs.deployment)) for each in horizontal),
    ]
    ceilings += [scalers.linear_cap(_bounds(seen, each.config)) for each in running if not settings.autoscale]
    floor = (
        settings.replicas or settings.min_replicas or min(filter(None, [replicas_by_size(eligible_nodes), *ceilings]))
    )
    if settings.autoscale and (reason := obstacle(seen, running, floor)):
        raise DnsError("cluster_dns_autoscale would put two autoscalers on the DNS Deployment.", reason)
    # With cluster_dns_autoscale, the proportional autoscalers are stopped.
    owner = scalers.sole_owner(scalers.owners(horizontal, [] if settings.autoscale else running))

    changed = [obj for each in running if settings.autoscale for obj in _stopped(seen, each, floor)]
    if owner:
        count = _with_theirs(settings, seen, owner, floor)
    elif settings.autoscale:
        ceiling = settings.max_replicas or max(floor, min(filter(None, [max(2 * floor, len(eligible_nodes)), most])))
        count = _with_ours(given, template, floor, ceiling)
    else:
        count = Count(floor)

    exact = None if count.scaled else settings.replicas
    wanted = Wanted(exact, count.replicas, settings.max_unavailable, settings.max_surge)
    live = {"spec": {"template": template, "replicas": spread_count(seen.find(given.refs.deployment))}}
    scale = choose_scale(live, seen.nodes, wanted, count.scaled)

    stopped = [f"{ref_of(each.deployment)} is scaled to 0 in its favour." for each in running if settings.autoscale]
    crowded = settings.autoscale and most and (settings.max_replicas or 0) > most
    notes = note_if(crowded, f"The pods' placement rules leave room for {most}, so any more would stay Pending.")
    return replace(
        count,
        replicas=count.replicas if count.scaled else scale.replicas,
        floor=count.replicas,
        strategy=scale.strategy or count.strategy,
        edited=_with_other_scalers(given, changed + count.edited),
        description=count.description + stopped,
        notes=count.notes + notes,
    )


def _default_cap(autoscaler: Obj, deployment: Obj | None) -> int:
    owned = dig(autoscaler, "metadata", "ownerReferences") or has_other_controller(autoscaler, deployment)
    return int(dig(autoscaler, "spec", "minReplicas" if owned else "maxReplicas", default=1))


def _bounds(seen: Observation, ref: Ref) -> Obj | None:
    live = seen.find(ref)
    return live and original(seen, live)


def _stopped(seen: Observation, scaler: scalers.Proportional, floor: int) -> list[Obj]:
    """A stopped autoscaler gets the floor too, in case an upgrade starts it again."""
    config = _bounds(seen, scaler.config)
    return [edited(config or {}, scalers.with_bounds(scaler, config, floor, exact=False)), _at_zero(scaler)]


def _at_zero(scaler: scalers.Proportional) -> Obj:
    return edited(scaler.deployment, merge(scaler.deployment, {"spec": {"replicas": 0}}))


def _with_theirs(settings: Settings, seen: Observation, owner: scalers.Owner, floor: int) -> Count:
    name, exact = ref_of(owner.scaler), bool(settings.replicas)
    bounds = _bounds(seen, owner.bounds)
    wanted = owner.keeping(bounds, floor, exact, settings.max_replicas if settings.autoscale else None)
    count = Count(floor, owner.moves_count(exact), edited=[edited(bounds or {}, wanted)])
    if not owner.is_horizontal:
        line = f"{name} owns the count. {owner.bounds} holds it to {'exactly' if exact else 'at least'} {floor}."
        return replace(count, description=[line])
    least, most = wanted["spec"]["minReplicas"], wanted["spec"]["maxReplicas"]
    notes = warn_if(scalers.needs_metrics_api(wanted) and not seen.has_metrics_api, NO_METRICS)
    notes += note_if(exact, f"cluster_dns_replicas is only the floor of {name}. Delete that for an exact count.")
    line = f"Your {name} owns the count, between {least} and {most}, by its own metrics."
    return replace(count, replicas=least, description=[line], notes=notes)


def _cpu_request(container: Obj) -> object:
    """A pod without a request gets its limit as one."""
    return dig(container, "resources", "requests", "cpu", default=dig(container, "resources", "limits", "cpu"))


def _with_ours(given: PlanInput, template: Obj, floor: int, ceiling: int) -> Count:
    settings, seen, containers = given.settings, given.seen, template["spec"]["containers"]
    request = _cpu_request(dns_container(template["spec"]))
    if not quantity(request or 0, "The cpu request"):
        raise DnsError(
            "cluster_dns_autoscale needs a CPU request to measure against.", "Set one in cluster_dns_resources."
        )
    notes = warn_if(not seen.has_metrics_api, NO_METRICS)
    if unmeasured := [each["name"] for each in containers if _cpu_request(each) is None]:
        stuck = f"The HorizontalPodAutoscaler cannot scale while the container {listing(unmeasured)} has no CPU request"
        notes.append(warning(f"{stuck}. Give it one in cluster_dns_patches."))
    if quantity(request or 0, "The cpu request") < parse_quantity(_SMALL_CPU_REQUEST):
        swings = f"{settings.cpu_target_percent}% of a CPU request of {request} is so little that the count will swing."
        notes.append(warning(f"{swings} Request {_SMALL_CPU_REQUEST} or more in cluster_dns_resources."))
    line = (
        f"{given.refs.autoscaler} owns the count, between {floor} and {counted(ceiling, 'replica')}, "
        f"at {settings.cpu_target_percent}% CPU."
    )
    values = {"target": given.refs.deployment, "ceiling": ceiling, "cpu_percent": settings.cpu_target_percent}
    extras = given.templates.shared("autoscaler", settings, floor=floor, **values)
    return Count(floor, True, extras=extras, description=[line], notes=notes)

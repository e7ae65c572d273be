"""The work of the coredns_deployment module."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable

from .._change.rollout import Rollout
from .._change.waiting import Waiter
from .._common.clock import seconds_since
from .._common.errors import ApiError, DnsError
from .._common.text import note_if
from .._kube import names, scalers
from .._kube.api import Api
from .._kube.edits import changes_of
from .._kube.objects import Obj, Ref, dig, ref_of
from .._kube.scale import Wanted, choose_per_node_strategy, choose_scale, daemon_set_strategy
from .._kube.strategy import Strategy
from .._observe.controllers import controller_of, refuse_newer_format
from .._observe.reading import read_nodes

FREED = "max_unavailable was 0 with no room for an extra pod, so a rollout could not finish. It is now 1."
PASSED_THROUGH = "The old pods left no room for a new one, so max_unavailable was 1 for the length of this rollout."


def enforce(api: Api, ref: Ref, wanted: Wanted, dry_run: bool, wait_seconds: int | None) -> Obj:
    deployment = _existing(ref, api.get(ref))
    twin = ref._replace(kind="DaemonSet")
    idle = not deployment["spec"]["replicas"]
    per_node = idle and names.MODE_LABEL in dig(api.get(twin), "spec", "selector", "matchLabels", default={})
    result = (_enforce_per_node if per_node else _enforce_spread)(api, ref, wanted, dry_run)
    serving = twin if per_node else ref
    rollout = Rollout(api, serving, Waiter(wait_seconds or 0))
    if wait_seconds and not dry_run:
        rollout.wait(for_old_pods=True)
    return {
        **result,
        "changed": result["diff"]["before"] != result["diff"]["after"] or rollout.was_freed,
        "ready_replicas": dig(api.get(serving), "status", "numberReady" if per_node else "readyReplicas", default=0),
        "notes": [*result["notes"], *note_if(rollout.was_freed, PASSED_THROUGH)],
        "diff": {**result["diff"], "before_header": str(serving), "after_header": str(serving)},
    }


def _enforce_spread(api: Api, ref: Ref, wanted: Wanted, dry_run: bool) -> Obj:
    nodes = read_nodes(api)
    neighbours = [obj for kind in ("Deployment", "HorizontalPodAutoscaler") for obj in api.find(kind, ref.namespace)]
    owners = scalers.owners(scalers.horizontal_scalers(ref, neighbours), scalers.proportional_scalers(ref, neighbours))
    floor, exact = wanted.replicas or wanted.min_replicas or 0, bool(wanted.replicas)
    owner = scalers.sole_owner(owners) if floor else None
    notes: set[str] = set()

    def change(live: Obj | None) -> Obj:
        deployment = _existing(ref, live)
        spec = deployment["spec"]
        scale = choose_scale(deployment, nodes, wanted, bool(owner and owner.moves_count(exact)))
        spec["replicas"] = scale.replicas
        if scale.strategy:
            spec["strategy"] = scale.strategy.as_spec()
        notes.update([FREED] if scale.freed else [])
        return deployment

    # The autoscaler comes first, or it would undo the count. So a refusal must come before that.
    change(api.get(ref))
    told, now_told = _tell(api, owner, floor, exact, dry_run) if owner else (None, None)
    was, now = _update(api, ref, change, dry_run)
    before, after, controller = _enforced_fields(was), _enforced_fields(now), controller_of(now)
    if controller and before != after and wanted != Wanted():
        notes.add(f"{ref} belongs to {controller}, which may reset its count and strategy. Set them there too.")
    return {
        **after,
        "autoscaler": ", ".join(str(ref_of(each.scaler)) for each in owners),
        "notes": [*(_owner_notes(owner, exact) if owner else []), *sorted(notes)],
        "diff": {"before": before | _scaler_fields(told), "after": after | _scaler_fields(now_told)},
    }


def _tell(api: Api, owner: scalers.Owner, floor: int, exact: bool, dry_run: bool) -> tuple[Obj | None, Obj | None]:
    def change(live: Obj | None) -> Obj | None:
        # A HorizontalPodAutoscaler that was deleted meanwhile is not made again.
        return None if owner.is_horizontal and not live else owner.keeping(live, floor, exact)

    return _update(api, owner.bounds, change, dry_run)


def _owner_notes(owner: scalers.Owner, exact: bool) -> list[str]:
    name, controller = ref_of(owner.scaler), controller_of(owner.scaler)
    return [
        *note_if(controller, f"{name} belongs to {controller}, which may reset its bounds. Set them there too."),
        *note_if(exact and owner.moves_count(exact), f"{name} owns the count, so replicas is only its floor."),
    ]


def _enforce_per_node(api: Api, ref: Ref, wanted: Wanted, dry_run: bool) -> Obj:
    """As in the role, a count has no effect, and the strategy is the DaemonSet's."""
    nodes, twin = read_nodes(api), ref._replace(kind="DaemonSet")

    def change(live: Obj | None) -> Obj:
        daemon_set = _existing(twin, live)
        if strategy := choose_per_node_strategy(daemon_set, nodes, wanted):
            daemon_set["spec"]["updateStrategy"] = strategy.as_spec()
        return daemon_set

    written = _update(api, twin, change, dry_run)
    before, after = ({"replicas": 0, **daemon_set_strategy(obj or {})._asdict()} for obj in written)
    note = (
        f"DNS is in per-node mode, so {ref} stays at 0 whatever count is given. The strategy and the ready pods are "
        f"those of {twin}. To leave that mode, run site.yml with cluster_dns_mode: spread."
    )
    return {**after, "autoscaler": "", "notes": [note], "diff": {"before": before, "after": after}}


def _existing(ref: Ref, live: Obj | None) -> Obj:
    if live is None:
        raise DnsError(f"{ref} does not exist.", "Set name and namespace to those of the cluster's DNS Deployment.")
    _refuse_unknown_format(live)
    return live


def _update(
    api: Api, ref: Ref, change: Callable[[Obj | None], Obj | None], dry_run: bool
) -> tuple[Obj | None, Obj | None]:
    def guarded(live: Obj | None) -> Obj | None:
        wanted = change(copy.deepcopy(live))
        if live and wanted != live:
            _refuse_unknown_format(live)
        if wanted != live and ref.namespace == names.NAMESPACE and not dry_run:
            _refuse_during_a_run(api)
        return wanted

    return api.update(ref, guarded, dry_run)


def _refuse_unknown_format(obj: Obj) -> None:
    refuse_newer_format(obj)
    # An object that the role has only edited has the format in its record, which cannot be read if that is newer.
    changes_of(obj)


def _refuse_during_a_run(api: Api) -> None:
    """A run of the role would verify, or undo, what it did not plan. Credentials that may not read its lock will do."""
    lease: Obj = {}
    with contextlib.suppress(ApiError):
        lease = dig(api.get(names.LOCK), "spec", default={})
    if lease.get("renewTime") and seconds_since(lease["renewTime"]) < lease.get("leaseDurationSeconds", 0):
        raise DnsError(
            f"Another run is changing this cluster's DNS: {lease.get('holderIdentity')}.",
            "Run again when it has finished.",
        )


def _enforced_fields(deployment: Obj | None) -> Obj:
    rolling = dig(deployment, "spec", "strategy", "type") == "RollingUpdate"
    strategy = Strategy.of(deployment or {})._asdict() if rolling else dict.fromkeys(Strategy._fields)
    return {"replicas": dig(deployment, "spec", "replicas"), **strategy}


def _scaler_fields(obj: Obj | None) -> Obj:
    if obj is None:
        return {}
    return {"autoscaler": obj.get("data") or {key: obj["spec"][key] for key in ("minReplicas", "maxReplicas")}}

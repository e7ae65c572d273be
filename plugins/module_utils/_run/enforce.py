"""The work of the coredns_deployment module."""

from __future__ import annotations

from dataclasses import dataclass

from .._api import Api
from .._errors import DnsError
from .._kube.objects import Obj, Ref, dig
from .._kube.scaling import autoscaler_of, choose_count, choose_scale
from .._kube.strategy import Amount, Strategy
from .._plan.observation import read_nodes
from .rollout import Rollout
from .waiting import Waiter

FREED = "max_unavailable was 0 with no room for an extra pod, so a rollout could not finish. It is now 1."
PASSED_THROUGH = "The old pods left no room for a new one, so max_unavailable was 1 for the length of this rollout."


@dataclass(frozen=True)
class Wanted:
    replicas: int | None = None
    min_replicas: int | None = None
    max_unavailable: Amount | None = None
    max_surge: Amount | None = None


def enforce(api: Api, ref: Ref, wanted: Wanted, dry_run: bool, wait_seconds: int | None) -> Obj:
    nodes = read_nodes(api)
    autoscaler = autoscaler_of(ref.name, api.find("HorizontalPodAutoscaler", ref.namespace))
    notes: set[str] = set()

    def change(deployment: Obj | None) -> Obj:
        if deployment is None:
            raise DnsError(f"{ref} does not exist. Set name and namespace to those of the cluster's DNS Deployment.")
        spec = deployment["spec"]
        count = choose_count(spec["replicas"], wanted.replicas, wanted.min_replicas, autoscaler)
        scale = choose_scale(deployment, nodes, count, wanted.max_unavailable, wanted.max_surge)
        spec["replicas"] = scale.replicas
        if scale.strategy:
            spec["strategy"] = scale.strategy.as_spec()
        notes.update([FREED] if scale.freed else [])
        return deployment

    before, after = map(_enforced_fields, api.update(ref, change, dry_run))
    rollout = Rollout(api, ref, Waiter(wait_seconds or 0))
    if wait_seconds and not dry_run:
        rollout.wait(linger=True)
        notes.update([PASSED_THROUGH] if rollout.was_freed else [])
    return {
        **after,
        "changed": before != after or rollout.was_freed,
        "ready_replicas": dig(api.get(ref), "status", "readyReplicas", default=0),
        "notes": sorted(notes),
        "diff": {"before": before, "after": after, "before_header": str(ref), "after_header": str(ref)},
    }


def _enforced_fields(deployment: Obj | None) -> Obj:
    rolling = dig(deployment, "spec", "strategy", "type") == "RollingUpdate"
    strategy = Strategy.of(deployment or {})._asdict() if rolling else dict.fromkeys(Strategy._fields)
    return {"replicas": dig(deployment, "spec", "replicas"), **strategy}

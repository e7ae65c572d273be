"""The admission policies on k3s, against a server that starts without our files or with stale ones."""

from __future__ import annotations

from dataclasses import replace

from ..._kube import names
from ..._kube.objects import Obj, ref_of
from ..._plan.held import HeldCount, HeldField, Hold
from ..._plan.inputs import PlanInput
from . import addons, layout
from .plan import K3sPlan

_OWNERSHIP = [
    *(["metadata", "labels", key] for key in (addons.HASH_LABEL, addons.PRUNE_LABEL)),
    *(["metadata", "annotations", key] for key in addons.owner_annotations(layout.ADDON)),
]


def with_hold(plan: K3sPlan, given: PlanInput) -> K3sPlan:
    """A run writes every change through the API first, so k3s has none of its own to make in these fields."""
    if not given.policy_api:
        return plan
    count = HeldCount(plan.floor, exact=True)
    holds = [
        Hold(
            ref_of(obj),
            given.installers,
            [HeldField(path) for path in (*paths, *_OWNERSHIP)],
            count if ref_of(obj) == names.DEPLOYMENT else None,
            is_noted=False,
        )
        for obj in plan.objects
        if (paths := _held_paths(obj))
    ]
    line = (
        "As a second line, admission policies keep a server with missing or stale files from replacing any pod. "
        "A dry run has shown them to be in effect."
    )
    return replace(plan, holds=holds, held=[each.ref for each in holds], description=[*plan.description, line])


def _held_paths(obj: Obj) -> list[list[str]]:
    """Most of the Service and the ConfigMap is not held, since k3s's own apply must remove what a patch has set."""
    if ref_of(obj) in (names.DEPLOYMENT, names.DAEMON_SET):
        return [["spec", key] for key in sorted(obj["spec"]) if key not in ("replicas", "selector")]
    paths = {names.CONFIG_MAP: [names.COREFILE_PATH], names.SERVICE: [["spec", "trafficDistribution"]]}
    return paths.get(ref_of(obj), [])

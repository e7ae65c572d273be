"""A plan as its installer's source must state it.

An export states each field that a default or a variable decides, also where the cluster has that value already. Once
the source has taken an export in, the next one would otherwise be empty, and take everything back.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ..._common.text import note_if
from ..._common.yaml_io import dump_documents
from ..._kube import names
from ..._kube.annex import is_annex
from ..._kube.edits import COUNT_PATH, RECORD_PATH
from ..._kube.list_items import by_item
from ..._kube.merge import ITEM_KEYS, FieldPath, differences, field_text, overlap, put, value_at
from ..._kube.objects import Obj, Ref, dig, ref_of, without_server_fields
from ..._kube.pods import image_path
from ..._kube.strategy import Strategy, is_zero
from ..._observe.originals import original
from ..._plan.availability import QUICK_READINESS
from ..._plan.hold import set_by_variables
from ..._plan.inputs import PlanInput
from ..._plan.memory import GO_LIMIT
from ..._plan.plan import Plan

OBJECTS_FILE = "coredns-ha-objects.yaml"
REPULSION = [*names.POD_PATH, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution"]
HEADER = f"{names.FILE_MARK} Change the variables and run export.yml again, which overwrites this file.\n"
_SPREAD_COUNT = ["metadata", "annotations", names.SPREAD_COUNT_ANNOTATION]


class Exported(NamedTuple):
    # The text of each, by its name.
    files: dict[str, str]
    # What to do with them.
    steps: list[str]


def as_file(*documents: object) -> str:
    return HEADER + dump_documents(documents) if documents else ""


class Source:
    """A format takes the fields that it can carry. Those that are left are named."""

    def __init__(self, given: PlanInput, plan: Plan, read: Callable[[Ref], Obj | None]) -> None:
        self.given, self.plan, self.read, seen = given, plan, read, given.seen
        self.deployment, self.config, self.service = plan.refs.deployment, plan.refs.config, plan.service
        self.wanted = {ref_of(obj): put(obj, RECORD_PATH, None) for obj in plan.edited}
        self.bases = {ref: without_server_fields(original(seen, seen.find(ref) or {})) for ref in self.wanted}
        self.added = {ref_of(obj): obj for obj in plan.extras if not is_annex(obj)}
        self.container: list[Any] = image_path(self.wanted.get(self.deployment) or plan.desired(self.deployment) or {})[
            :-1
        ]
        self.notes = self._count() if self.deployment in self.wanted else []
        self.stated = {ref: self._stated(ref) for ref in self.wanted}
        self._taken: dict[Ref, list[FieldPath]] = {ref: [] for ref in self.wanted}

    def states(self, ref: Ref, path: FieldPath) -> bool:
        return any(overlap(path, each) for each in self.stated.get(ref, []))

    def take(self, ref: Ref, path: FieldPath) -> Any:
        self._taken[ref].append(path)
        return value_at(self.wanted[ref], path)

    def take_stated(self, ref: Ref, paths: Mapping[str, FieldPath]) -> Obj:
        """By the format's name for each. A field that is to be absent is left."""
        present = {name: path for name, path in paths.items() if value_at(self.wanted[ref], path) is not None}
        return {name: self.take(ref, path) for name, path in present.items() if self.states(ref, path)}

    def left_out(self) -> list[str]:
        return [
            f"{field_text(change.path)} of {ref}"
            for ref, obj in self.wanted.items()
            for change in by_item(differences(self.bases[ref], obj))
            if not any(_is_inside(change.path, path) for path in self._taken[ref])
        ]

    def with_added(self, files: dict[str, str], *steps: str) -> Exported:
        apply = f"Apply {OBJECTS_FILE} too, which has the objects that we add."
        return Exported(files | {OBJECTS_FILE: as_file(*self.added.values())}, [*steps, *note_if(self.added, apply)])

    def _count(self) -> list[str]:
        """Nothing orders a source's writes, so in a change of mode the outgoing pods stay until the next export."""
        plan, seen, daemon_set = self.plan, self.given.seen, self.plan.refs.daemon_set
        live, is_per_node = seen.find(self.deployment), plan.serving == daemon_set
        serves = _mostly_serves(seen.find(plan.serving))
        count = dig(live, "spec", "replicas") if plan.scaled else plan.replicas
        if is_per_node:
            count = 0 if serves else dig(live, "spec", "replicas") or plan.replicas
        wanted = put(self.wanted[self.deployment], _SPREAD_COUNT, str(plan.replicas) if is_per_node else None)
        self.wanted[self.deployment] = put(wanted, COUNT_PATH, count)
        outgoing = seen.live.get(daemon_set) if not (is_per_node or serves) else None
        self.added |= {daemon_set: without_server_fields(outgoing)} if outgoing else {}
        step = (
            "The mode changes in two steps. Once the new pods are ready, export again, which takes the old ones away."
        )
        return note_if(not serves and (is_per_node or outgoing), step)

    def _stated(self, ref: Ref) -> list[list[Any]]:
        wanted = self.wanted[ref]
        changed = (each.path for each in by_item(differences(self.bases[ref], wanted)))
        paths = [*self._of_defaults(ref), *set_by_variables(self.given, wanted), *changed]
        whole = [_up_to_a_plain_list(path) for path in paths]
        outermost = (path for path in whole if not any(_is_inside(path, each) and path != each for each in whole))
        return list({str(path): path for path in outermost}.values())

    def _of_defaults(self, ref: Ref) -> Iterable[FieldPath]:
        wanted, routes = self.wanted[ref], self.given.same_node_routing
        if ref.kind == "ConfigMap":
            return [
                ["data", key] for key in wanted["data"] if key.startswith("Corefile") or key in ("linear", "ladder")
            ]
        if ref.kind == "Service":
            return [["spec", "trafficDistribution"]] if routes and "trafficDistribution" in wanted["spec"] else []
        if ref.kind == "HorizontalPodAutoscaler":
            return [["spec", "minReplicas"], ["spec", "maxReplicas"]]
        if ref != self.deployment:
            return [] if value_at(wanted, COUNT_PATH) else [COUNT_PATH]
        go_limit = [*self.container, "env", {"name": GO_LIMIT}]
        usual: list[FieldPath] = [
            names.ROLLING_PATH,
            names.TOLERATIONS_PATH,
            [*names.POD_PATH, "topologySpreadConstraints"],
            *([*self.container, "readinessProbe", key] for key in QUICK_READINESS if routes),
            *([go_limit] if value_at(wanted, [*go_limit, "valueFrom"]) else []),
            *([] if self.plan.scaled else [COUNT_PATH]),
            names.RAISED_LIMIT,
            _SPREAD_COUNT,
        ]
        is_relaxed = self.plan.serving != ref or is_zero(Strategy.of(wanted).max_unavailable)
        return [*(path for path in usual if value_at(wanted, path) is not None), *([REPULSION] if is_relaxed else [])]


def _mostly_serves(workload: Obj | None) -> bool:
    """Not all of its pods need to, since a node may be down."""
    status = dig(workload, "status", default={})
    wanted = status.get("desiredNumberScheduled") or dig(workload, "spec", "replicas", default=0)
    return bool(2 * (status.get("numberAvailable") or status.get("availableReplicas", 0)) > wanted)


def _is_inside(path: FieldPath, outer: FieldPath) -> bool:
    return overlap(path, outer) and len(outer) <= len(path)


def _up_to_a_plain_list(path: FieldPath) -> list[Any]:
    """Only the items of some lists can be stated one by one."""
    cut = (depth for depth, step in enumerate(path) if isinstance(step, dict) and path[depth - 1] not in ITEM_KEYS)
    return list(path[: next(cut, len(path))])

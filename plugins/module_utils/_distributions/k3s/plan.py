"""A change on k3s, where the objects belong to an Addon: ours after a takeover, and k3s's own after a restore."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..._common.text import change_list, warn_if
from ..._kube import names
from ..._kube.merge import Edit, Whole, merge, put
from ..._kube.nodes import Node
from ..._kube.objects import Obj, Ref, annotations_of, dig, labels_of, ref_of, without_server_fields
from ..._kube.progress import Progress
from ..._observe.observation import Observation
from ..._plan.held import held_by
from ..._plan.plan import Difference, Plan
from ..._plan.policy import TRIAL_ANNOTATION
from . import addons, layout, node_hosts
from .carried import RECORD, RECORD_ANNOTATION
from .later_edits import replaced_edits

if TYPE_CHECKING:
    from ..._kube.api import Api

# The pause between two of k3s's passes over its manifests.
PASS_SECONDS = 15


@dataclass(frozen=True)
class K3sPlan(Plan):
    # The objects of a manifest, the Addon that is to own them, and the checksums that show that k3s has applied it.
    objects: list[Obj] = field(default_factory=list)
    owner: str = ""
    checksums: list[str] = field(default_factory=list)
    # Whether k3s's own NodeHosts writer is off, or will be.
    writes_node_hosts: bool = False
    # The operator's changes that the manifest holds, in words, and those fields of theirs that it sets otherwise.
    carried: list[str] = field(default_factory=list)
    overwritten: dict[str, list[Edit]] = field(default_factory=dict)
    # The least count that the variables or the defaults allow.
    floor: int = 1

    @property
    def wanted(self) -> list[Obj]:
        return [*self.objects, *super().wanted]

    def converged(self, ref: Ref, live: Obj | None, nodes: Sequence[Node] = ()) -> Obj | None:
        """The live object as it must become, so that k3s's own apply of the manifest changes no pod."""
        result = super().converged(ref, live)
        if result is None or ref not in map(ref_of, self.objects):
            return result
        for each in self.overwritten.get(str(ref), []):
            result = put(result, each.path, each.now)
        patch: Obj = {"metadata": _ownership(self.owner, ref, live)}
        # The policy's mark is not in the manifest, which is the same with a policy and without.
        patch["metadata"]["annotations"][names.HOLD_ANNOTATION] = held_by(ref) if ref in self.held else None
        if ref == names.DEPLOYMENT:
            patch["metadata"]["annotations"][RECORD_ANNOTATION] = annotations_of(self.desired(ref)).get(
                RECORD_ANNOTATION
            )
        if ref == names.SERVICE:
            wanted = dig(self.desired(ref), "spec")
            patch["spec"] = {"selector": Whole(wanted["selector"]), "internalTrafficPolicy": "Cluster"}
            # The manifest leaves the target to the API's default, which a merge would not bring back.
            patch["spec"]["ports"] = [{"targetPort": each["port"], **each} for each in wanted["ports"]]
            if result["spec"].get("trafficDistribution") == names.SAME_NODE:
                patch["spec"]["trafficDistribution"] = wanted.get("trafficDistribution")
        if ref == RECORD:
            patch["data"] = Whole(dig(self.desired(ref), "data"))
        if ref == names.CONFIG_MAP:
            result = merge(result, _node_hosts(self, live, nodes))
        return dict(merge(result, patch))

    def as_installed(self, live: Obj) -> Obj:
        """The object as another manifest would make it, with a difference in each held part."""
        if self.edits(ref_of(live)):
            return super().as_installed(live)
        if live["kind"] == "ConfigMap":
            return put(live, ["data", "Corefile"], f"{self.corefile}\n")
        if live["kind"] == "Service":
            return put(live, ["spec", "trafficDistribution"], None)
        return put(live, ["spec", "template", "metadata", "annotations", TRIAL_ANNOTATION], "true")

    def comparable(self, obj: Obj) -> Obj:
        return without_server_fields(put(obj, ["metadata", "annotations", addons.APPLIED_ANNOTATION], None))

    def is_first_run(self, live: Collection[Obj], has_backup: bool) -> bool:
        return super().is_first_run(live, has_backup) and not any(map(addons.is_ours, live))

    def notes_on(self, differences: list[Difference], seen: Observation) -> list[str]:
        applied = addons.applied_checksum(seen, layout.ADDON)
        if self.restoring or not (seen.live or seen.has_backup):
            return []
        if not applied:
            return [f"The takeover saves the earlier objects in {names.BACKUP}."]
        edits = replaced_edits(differences, seen, manifest_changes=applied not in self.checksums)
        return warn_if(
            edits,
            f"These edits, made since the takeover, are replaced: {change_list(edits)}. Use variables to keep them.",
        )

    def settling(self, api: Api) -> Progress:
        """A change has settled once k3s has applied the file on disk, and its Addon owns every object."""
        applied = dig(api.get(addons.addon_ref(self.owner)), "spec", "checksum") in self.checksums
        # There are no checksums where the operator's own skip files keep k3s from applying anything.
        if (applied or not self.checksums) and all(
            addons.is_owned_by(api.get(ref_of(obj)), self.owner) for obj in self.objects
        ):
            return Progress(True, 0, "")
        fields = f"type=Warning,involvedObject.kind=Addon,involvedObject.name={self.owner}"
        events = api.find("Event", names.NAMESPACE, fields=fields)
        latest = max(events, key=lambda event: event.get("lastTimestamp") or "", default={})
        reason = latest.get("message", f"a running k3s looks every {PASS_SECONDS} s")
        return Progress(False, 0, f"k3s has not applied {self.owner}.yaml ({reason})", 2 * PASS_SECONDS)


def _ownership(owner: str, ref: Ref, live: Obj | None) -> Obj:
    """k3s cannot move the Service between Addons itself, and applies an unchanged file no second time."""
    ours = owner == layout.ADDON
    labels: Obj = {
        addons.HASH_LABEL: addons.owner_hash(owner),
        # A stale or truncated file on one server must not be able to delete what serves.
        addons.PRUNE_LABEL: "false" if ours and ref not in (names.BUDGET, RECORD) else None,
    }
    annotations: Obj = {} if ours else {key: None for key in annotations_of(live) if key.startswith(names.PREFIX)}
    annotations.update(addons.owner_annotations(owner))
    same_author = (names.FORMAT_ANNOTATION in annotations_of(live)) == ours
    is_rendered = ours and "replicas" in dig(addons.last_applied_by_k3s(live), "spec", default={})
    if not same_author or is_rendered or labels_of(live).get(addons.HASH_LABEL) != addons.owner_hash(owner):
        # k3s removes what this record has and the file lacks. A count in it would drop to 1.
        annotations[addons.APPLIED_ANNOTATION] = None
    return {"labels": labels, "annotations": annotations}


def _node_hosts(plan: K3sPlan, live: Obj | None, nodes: Sequence[Node]) -> Obj:
    current = dig(live, "data", node_hosts.KEY)
    if current is not None and not plan.writes_node_hosts:
        return {}
    written_before = annotations_of(live).get(names.NODE_NAMES_ANNOTATION, "").split()
    written = " ".join(sorted(node.name for node in nodes)) if plan.writes_node_hosts else None
    return {
        "metadata": {"annotations": {names.NODE_NAMES_ANNOTATION: written}},
        "data": {node_hosts.KEY: node_hosts.updated_node_hosts(current or "", nodes, written_before)},
    }

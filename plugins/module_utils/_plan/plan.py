"""What a run is going to do. It travels between tasks as plain data."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from .._common.errors import DnsError
from .._common.text import checksum, note_if
from .._common.yaml_io import dump_documents
from .._kube import names
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.edits import changes_of, reapplied, taken_back, with_record
from .._kube.marks import refuse_taken_name
from .._kube.merge import Edit, Whole, differences, merge, put
from .._kube.nodes import Node
from .._kube.objects import Obj, Ref, dig, pod_spec_of, ref_of, without_server_fields
from .._kube.pacing import unpaced
from .._kube.progress import Progress
from .._kube.services import with_working_ports
from .._kube.strategy import without_repulsion
from .._observe.observation import Network, Observation
from .._observe.originals import original
from .file_plan import FilePlan
from .held import Hold

if TYPE_CHECKING:
    from .._kube.api import Api

NOTHING_TO_RESTORE = "There is nothing to restore."
# Replaced whole in an object of ours, so that a hand edit is repaired. Other fields are laid over the live ones.
_OWNED_WHOLE = {"ClusterRole": "rules", "ClusterRoleBinding": "subjects", "Service": ""}


class Difference(NamedTuple):
    ref: Ref
    before: Obj | None
    after: Obj | None

    def at(self, *path: str) -> bool:
        return bool(dig(self.before, *path) != dig(self.after, *path))

    def as_diff(self) -> Obj:
        before, after = (
            dump_documents([obj] if obj else []).removeprefix("---\n") for obj in (self.before, self.after)
        )
        return {"before_header": str(self.ref), "after_header": str(self.ref), "before": before, "after": after}

    def __str__(self) -> str:
        return f"{'remove' if self.after is None else 'update' if self.before else 'create'} {self.ref}"


class FoundCorefile(NamedTuple):
    # That of the live text, on which the plan rests.
    checksum: str
    # The text without our edit, to try the hold with.
    installers: str

    @classmethod
    def of(cls, seen: Observation, config: Ref) -> FoundCorefile:
        live = seen.find(config) or {}
        return cls(checksum(dig(live, *names.COREFILE_PATH)), dig(original(seen, live), *names.COREFILE_PATH))


@dataclass(frozen=True)
class Plan:
    """A distribution that needs more of a change than this has a subclass."""

    network: Network
    # The count in spread mode. In per-node mode, the one to return to.
    replicas: int
    # Whether an autoscaler owns the count. Then `replicas` is a floor, and a higher live count stays.
    scaled: bool = False
    restoring: bool = False
    service: Ref = names.SERVICE
    refs: DnsRefs = USUAL

    # Every object that the run may write, in a safe order. One of ours that the plan does not hold is removed.
    scope: list[Ref] = field(default_factory=list)
    # Objects of our own, and others' objects with our changes.
    extras: list[Obj] = field(default_factory=list)
    edited: list[Obj] = field(default_factory=list)
    # By edited object: how it differed from the plan. What is still so when the object is written is taken back.
    departures: dict[str, list[Edit]] = field(default_factory=dict)
    # What is to be held. A dry run shows how the API stores those objects, and then the policies take its place.
    holds: list[Hold] = field(default_factory=list)
    # The admission policies and their bindings, which are written once the change is verified, and what they hold.
    policies: list[Obj] = field(default_factory=list)
    held: list[Ref] = field(default_factory=list)
    # By ConfigMap: each Corefile that stays its installer's, and the node-local cache that reads it, if one does.
    corefiles: dict[str, FoundCorefile] = field(default_factory=dict)
    caches: dict[str, Ref] = field(default_factory=dict)
    # Records that are out of date once the change is verified, and once it has settled.
    removed_on_commit: list[Ref] = field(default_factory=list)
    removed_when_settled: list[Ref] = field(default_factory=list)
    files: FilePlan = field(default_factory=FilePlan)
    # How long the distribution may go on writing the objects once the files tell it not to.
    quiet_seconds: int = 0
    # Whether every new Corefile comes with new pods, which bear its checksum.
    owns_corefile: bool = False
    # Nodes that may get a replica which forwards to the node's own resolvers, each with the link-local ones that work.
    resolver_nodes: dict[str, list[str]] = field(default_factory=dict)

    # For the summary: how it is set up, and what the operator should know.
    description: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # YAML that check mode prints for the operator to paste.
    as_variables: str = ""

    @property
    def wanted(self) -> list[Obj]:
        return [*self.extras, *self.edited, *self.policies]

    def desired(self, ref: Ref) -> Obj | None:
        return next((obj for obj in self.wanted if ref_of(obj) == ref), None)

    def edits(self, ref: Ref) -> bool:
        return ref in map(ref_of, self.edited)

    @property
    def corefile(self) -> str:
        return str(dig(self.desired(self.refs.config), "data", "Corefile", default=""))

    @property
    def reached_service(self) -> Ref:
        """The Service through which queries reach the replicas, also from a cache."""
        return self.network.behind_cache or self.service

    @property
    def serving(self) -> Ref:
        """The workload whose pods answer."""
        return self.refs.daemon_set if self.desired(self.refs.daemon_set) else self.refs.deployment

    @property
    def pod_spec(self) -> Obj:
        return pod_spec_of(self.desired(self.serving))

    def count(self, live: Obj | None) -> int:
        return max(self.replicas, dig(live, "spec", "replicas", default=0) if self.scaled else 0)

    def converged(self, ref: Ref, live: Obj | None, nodes: Sequence[Node] = ()) -> Obj | None:
        """What the live object must become, or None if it should not exist."""
        desired = self.desired(ref)
        if desired is None:
            return None
        live = live and unpaced(live)
        if not self.edits(ref):
            refuse_taken_name(live)
            whole = _OWNED_WHOLE.get(ref.kind, "spec")
            result = merge(live, {key: Whole(value) if key == whole else value for key, value in desired.items()})
            # Dropping the mark of a `kubectl rollout restart` would restart the pods once more.
            if restarted := dig(live, *names.RESTART_MARK):
                result = put(result, names.RESTART_MARK, restarted)
            return self._with_count(result, live) if ref == self.refs.deployment else dict(result)
        if live is None:
            raise DnsError(f"{ref} was deleted during this run.", "Run again.")
        result = reapplied(live, desired, self.departures.get(str(ref), []))
        if found := self.corefiles.get(str(ref)):
            present, wanted = (dig(each, *names.COREFILE_PATH, default="") for each in (live, desired))
            if present != wanted and checksum(present) != found.checksum:
                raise DnsError(f"Another writer has changed the Corefile in {ref} during this run.", "Run again.")
            return put(result, names.COREFILE_PATH, wanted)
        if ref == self.service and not self.restoring:
            return with_working_ports(result, self.pod_spec)
        return self._with_count(result, live) if ref == self.refs.deployment else result

    def _with_count(self, deployment: Obj, live: Obj | None) -> Obj:
        """In per-node mode it is idle, and remembers its count for the way back."""
        idle = self.serving != self.refs.deployment
        remembered = ["metadata", "annotations", names.SPREAD_COUNT_ANNOTATION]
        deployment = put(deployment, remembered, str(self.replicas) if idle else None)
        return put(deployment, ["spec", "replicas"], 0 if idle else self.count(live))

    def beside_daemon_set(self, deployment: Obj) -> Obj:
        """For the time of a change of mode, in which the pods of both workloads share the nodes."""
        relaxed = merge(deployment, {"spec": {"template": {"spec": without_repulsion(deployment)}}})
        if relaxed == deployment or not self.edits(self.refs.deployment):
            return dict(relaxed)
        interim = [replace(each, interim=True) for each in differences(deployment, relaxed)]
        return with_record(relaxed, [*changes_of(deployment), *interim])

    def as_installed(self, live: Obj) -> Obj:
        """What the installer would write over a held object, to try the hold with."""
        found = self.corefiles.get(str(ref_of(live)))
        changes = [replace(each, was=found.installers) if found and each.digests else each for each in changes_of(live)]
        return taken_back(live, changes)

    def comparable(self, obj: Obj) -> Obj:
        return without_server_fields(obj)

    def is_first_run(self, live: Collection[Obj], has_backup: bool) -> bool:
        return bool(live) and not self.restoring and not has_backup

    def notes_on(self, differences: list[Difference], seen: Observation) -> list[str]:
        first = differences and self.is_first_run(seen.live.values(), seen.has_backup)
        return note_if(first, f"The first run saves the earlier objects in {names.BACKUP}.")

    def settling(self, api: Api) -> Progress:
        """Whether the distribution has taken in the files that were written."""
        return Progress(True, 0, "")


def scope_of(fixed: tuple[Ref, ...], present: list[Obj], edited: list[Obj], refs: DnsRefs = USUAL) -> list[Ref]:
    """`present` are the extras that exist or are wanted. An autoscaler is stopped before another is started."""
    extras = (ref for ref in refs.extras if ref in map(ref_of, present))
    return list(dict.fromkeys([*fixed, *map(ref_of, edited), *extras]))

"""What an installer states for an object now, which our own values hide.

Most installers keep that themselves: Helm in its release, and `kubectl apply` in an annotation. For the others, the
policy notes each object as it comes in. Without a policy, the API's record of who owns a field tells a part.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from .._common.text import checksum
from .._common.yaml_io import load_documents
from . import migrations, names
from .defaults import without_defaults
from .edits import Record, is_in_place
from .field_owners import main_apply, owned_part
from .list_items import by_item
from .merge import Edit, FieldPath, matches_stored, value_at
from .objects import Obj, annotations_of

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# How the manifest is known: from the installer's own record, or as the part of an object that its apply owns.
OWN_RECORD, OWNERSHIP = "own record", "ownership"
# A manifest may also be a write that a policy saw: one that replaced the object, or a merge with our values in it.
REPLACEMENT, MERGE = "replacement", "merge"


@dataclass(frozen=True)
class Statement:
    manifest: Obj = field(default_factory=dict)
    source: str = OWN_RECORD
    # Changes with each of the installer's writes.
    version: str = ""
    # Whether a policy has seen such a write since we recorded our changes.
    is_noted: bool = False
    # Whether only its fields are known, and not their values.
    is_hidden: bool = False

    def states(self, path: FieldPath) -> bool:
        return self.source in (OWN_RECORD, OWNERSHIP) and value_at(self.manifest, path) is not None

    def is_newer_than(self, record: Record) -> bool:
        return bool(self.manifest) and not self.is_hidden and (self.is_noted or self.version != record.applied)

    def renewed(self, record: Record, live: Obj) -> list[Edit]:
        """The changes item by item, each with the installer's present value as what it `was`."""
        changes = (migrations.with_noted_value(change, live) for change in by_item(record.changes))
        return [self._renewed(change, record, live) for change in changes]

    def _has_gained(self, path: list[Any], record: Record) -> bool:
        """An apply that changes no value leaves its time as it was, but comes to own the fields.

        That proves nothing for a part of a list or of the node selector, which have one owner for all that is in them.
        """
        is_owned_alone = isinstance(path[-1], str) and "nodeSelector" not in path
        is_evidence = self.source == OWNERSHIP and is_owned_alone and not self.is_hidden
        return is_evidence and self.states(path) and path not in record.stated

    def _renewed(self, change: Edit, record: Record, live: Obj) -> Edit:
        path, stated = change.path, value_at(self.manifest, change.path)
        if path[-1] == names.HOLD_ANNOTATION or not (self.is_newer_than(record) or self._has_gained(path, record)):
            return change
        if stated is None:
            # Otherwise the value was a person's or the API's default, which a merge leaves alone.
            is_dropped = path in record.stated or self.source in (REPLACEMENT, MERGE)
            return replace(change, was=None, known=True) if is_dropped else change
        if self.source == MERGE and matches_stored(stated, change.now):
            return change
        found = value_at(live, path)
        if isinstance(found, dict) and matches_stored(found, stated) and not is_in_place(live, change):
            # The installer's item was merged into ours.
            change = replace(change, now=found)
        return replace(change, was=change.was if _is_same(change.was, stated) else stated, known=True)


def statement_of(live: Obj, released: Statement | None = None) -> Statement:
    """`released` is from Helm's own record."""
    annotations, entry = annotations_of(live), main_apply(live)
    note = next(iter(load_documents(annotations.get(names.STATED_ANNOTATION, ""))), {})
    applied = entry if entry.get("operation") == "Apply" else {}
    if note.get("apply") and note["apply"].get("time") != applied.get("time"):
        note = {}  # An apply has passed that no policy saw.
    if released:
        return Statement(released.manifest, OWN_RECORD, released.version, bool(note))
    if note.get("whole"):
        return Statement(note["object"], REPLACEMENT, is_noted=True)
    if manifest := last_applied(live):
        return Statement(manifest, OWN_RECORD, checksum(annotations[LAST_APPLIED])[:16], bool(note))
    if note.get("object") and not note["apply"]:
        return Statement(note["object"], MERGE, is_noted=True)
    if not applied:
        return Statement()
    time = applied.get("time", "")
    if note.get("object"):
        return Statement(owned_part(note["object"], note["apply"]["fieldsV1"]), OWNERSHIP, time, is_noted=True)
    owned, is_held = owned_part(live, applied["fieldsV1"]), names.HOLD_ANNOTATION in annotations
    # A policy acts after the API has noted the owners, so under a hold an apply owns the values that it did not get.
    is_hidden = note.get("kept", is_held)
    return Statement(owned, OWNERSHIP, time, bool(note), is_hidden)


def last_applied(obj: Obj | None) -> Obj:
    """The manifest of the last client-side `kubectl apply`. One with our annotations is a person's edited copy."""
    text = annotations_of(obj).get(LAST_APPLIED, "")
    return {} if names.PREFIX in text else next(iter(load_documents(text)), {})


def _is_same(saved: Any, stated: Any) -> bool:
    """Whether the two are equal but for what the API adds and respells."""
    one, other = without_defaults(saved), without_defaults(stated)
    return matches_stored(one, other) and matches_stored(other, one)

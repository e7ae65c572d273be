"""Changes to objects that somebody else owns.

Each such object carries a record of the fields that we set and what they were. Taking the changes back gives the
object as its owner wants it, from which the next plan starts and to which the restore returns.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from .._common.errors import DnsError
from .._common.text import checksum
from . import migrations, names
from .list_items import by_item
from .merge import Edit, FieldPath, differences, matches_stored, overlap, picks, put, value_at
from .objects import Obj, Ref, annotations_of, ref_of, without_server_fields

COUNT_PATH = ["spec", "replicas"]
RECORD_PATH = ["metadata", "annotations", names.CHANGES_ANNOTATION]
# A record has each of these only where it is true.
_FLAGS = ("digests", "gave_way", "interim")


@dataclass(frozen=True)
class Record:
    changes: list[Edit] = field(default_factory=list)
    # Which of the installer's writes was the latest at the time, and which of the changed fields that one stated.
    applied: str = ""
    stated: list[list[Any]] = field(default_factory=list)

    @classmethod
    def of(cls, obj: Obj | None) -> Record:
        return cls.parse(annotations_of(obj).get(names.CHANGES_ANNOTATION, "null"), ref_of(obj or {}))

    @classmethod
    def parse(cls, text: str, ref: Ref) -> Record:
        try:
            stored = json.loads(text) or {"format": names.RECORD_FORMAT, "changes": []}
            if stored["format"] not in (names.FORMAT, names.RECORD_FORMAT):
                raise DnsError(f"{ref} was changed by a newer release of this collection.", "Upgrade it.")
            changes = list(map(_parse_edit, stored["changes"]))
            return cls(changes, stored.get("applied") or migrations.held_apply(stored), stored.get("stated", []))
        except (ValueError, TypeError, KeyError) as error:
            raise DnsError(
                f"The annotation {names.CHANGES_ANNOTATION} of {ref} is damaged.",
                "Remove it; the present values then count as the distribution's.",
            ) from error

    def __str__(self) -> str:
        fields = vars(self) | {"changes": list(map(_stored_edit, self.changes))}
        stored = {"format": names.RECORD_FORMAT, **{key: value for key, value in fields.items() if value}}
        return json.dumps(stored, sort_keys=True, separators=(",", ":"))

    def on(self, obj: Obj) -> Obj:
        return put(obj, RECORD_PATH, str(self) if self.changes else None)


def _parse_edit(stored: Obj) -> Edit:
    return Edit(list(stored["path"]), stored["was"], stored["is"], **{flag: True for flag in _FLAGS if flag in stored})


def _stored_edit(edit: Edit) -> Obj:
    return {"path": edit.path, "was": edit.was, "is": edit.now} | {flag: True for flag in _FLAGS if getattr(edit, flag)}


def changes_of(obj: Obj | None) -> list[Edit]:
    return Record.of(obj).changes


def corefile_change(changes: Iterable[Edit]) -> Edit | None:
    return next((each for each in changes if each.path == names.COREFILE_PATH), None)


def is_in_place(live: Obj, change: Edit) -> bool:
    """Whether the field still has the value that we gave it."""
    *parent, step = change.path
    found = value_at(live, change.path)
    if change.digests:
        return bool(checksum(found or "") == change.now)
    if isinstance(step, dict) and change.now is not None:
        return any(matches_stored(item, change.now) for item in value_at(live, parent) or [])
    return matches_stored(found, change.now)


def undone_changes(live: Obj) -> list[Edit]:
    """Our changes that somebody has overwritten since, with lists item by item."""
    return [change for change in by_item(changes_of(live)) if not is_in_place(live, change)]


def has_changes_of(live: Obj, planned: Obj) -> bool:
    return all(is_in_place(live, change) for change in changes_of(planned))


def taken_back(obj: Obj, changes: Iterable[Edit]) -> Obj:
    """A field that somebody has set since keeps that value, and so do the items that others have added to a list."""
    for change in changes:
        is_whole = is_in_place(obj, change)
        for each in [change] if is_whole else by_item([change]):
            obj = _taken_back(obj, each) if is_in_place(obj, each) and _has_its_place(obj, each.path) else obj
    return obj


def _taken_back(obj: Obj, change: Edit) -> Obj:
    *parent, step = change.path
    if isinstance(step, str) or change.now is None:
        return put(obj, change.path, change.was)
    items = list(value_at(obj, parent))
    index = next(index for index, item in enumerate(items) if matches_stored(item, change.now))
    del items[index]
    # The installer's own item may have come beside ours.
    if change.was is not None and not any(picks(step, item) for item in items):
        items.insert(index, change.was)
    return put(obj, parent, items or None)


def _has_its_place(obj: Obj, path: FieldPath) -> bool:
    """False if the field is part of an item that is gone, such as a container that has another name now."""
    return all(value_at(obj, path[: depth + 1]) for depth, step in enumerate(path[:-1]) if isinstance(step, dict))


def edited(base: Obj, wanted: Obj) -> Obj:
    """The wanted object, with the record of how it differs from the original."""
    before, after = without_server_fields(base), without_server_fields(wanted)
    return Record(differences(before, after)).on(after)


def with_record(obj: Obj, changes: list[Edit]) -> Obj:
    return replace(Record.of(obj), changes=changes).on(obj)


def with_unchanged(planned: Obj, paths: Iterable[FieldPath]) -> Obj:
    """Records fields that we set to the values which they had, since that will hide the owner's next ones."""
    changes = changes_of(planned)
    for path in paths:
        if not any(overlap(path, each.path) for each in by_item(changes)):
            changes.append(Edit(list(path), value_at(planned, path), value_at(planned, path)))
    return with_record(planned, changes)


def pinned(planned: Obj, path: FieldPath, live: Obj) -> Obj:
    """Release 0.1.0 did not record an unchanged field, and its record is not written again for this alone."""
    return planned if changes_of(planned) == changes_of(live) else with_unchanged(planned, [path])


def departures(planned: Obj, live: Obj) -> list[Edit]:
    """How the live object differs from the planned one, as changes to take back. The Corefile is written whole."""
    found = differences(without_server_fields(planned), without_server_fields(live))
    # Another order of a list's items is no reason to replace the pods, while that list has some of ours.
    ours = [each.path for each in changes_of(planned)]
    found = [each for each in found if by_item([each]) or each.path not in ours]
    return [each for each in found if each.path not in (names.COREFILE_PATH, RECORD_PATH)]


def reapplied(live: Obj, planned: Obj, found: Iterable[Edit]) -> Obj:
    """The plan on the object as it is now, so that what others wrote meanwhile stays. `found` are its departures."""
    result = taken_back(live, [*(each for each in changes_of(live) if each.interim), *found])
    for change in by_item(changes_of(planned)):
        if not change.digests and not is_in_place(result, change):
            result = put(result, change.path, change.now)
    return put(result, RECORD_PATH, value_at(planned, RECORD_PATH))

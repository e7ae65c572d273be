"""Reads what earlier releases have left in a cluster and on its servers.

0.1.0 left its lock without a mark, its undo record without what the run wrote, and k3s's drop-in for root alone.
0.2.0 left policies that note the installer's values one by one, and `held_apply` in the record of edits.
Both wrote that record as format 1: with the Corefile's texts in it, and without an annex. It stays until it changes.
"""

from __future__ import annotations

import json
import re
from dataclasses import replace

from .._common.text import checksum
from . import names
from .field_owners import is_written_by_us
from .merge import Edit, FieldPath, differences, path_text, put
from .objects import Obj, annotations_of, dig, ref_of, without_server_fields, writers_of

# 0.1.0 gave these modes to the drop-in, and to its directory if it had to make that a moment before.
_CLOSED_FILE, _CLOSED_DIRECTORY = 0o600, 0o700
_MOMENT_SECONDS = 3
# In the annotations of 0.2.0's policies, a digest of a field's path follows this.
NOTE_PREFIX = names.PREFIX + "stated-"
_NUMBER_OR_TEXT = ("maxSurge", "maxUnavailable", "port", "targetPort")


def is_unmarked_lock(obj: Obj | None) -> bool:
    """The API has noted who wrote the lock of 0.1.0."""
    return ref_of(obj or {}) == names.LOCK and names.FIELD_MANAGER in writers_of(obj)


def as_written(saved: Obj, live: Obj, since: str) -> Obj:
    """What a killed run of 0.1.0 made of an object, by the API's notes on who wrote what."""
    present, entries = without_server_fields(live), dig(live, "metadata", "managedFields", default=[])
    later = (entry for entry in entries if entry.get("time", "") >= since and entry.get("subresource") != "status")
    if all(entry["manager"] == names.FIELD_MANAGER for entry in later):
        return present
    result = saved
    for change in differences(saved, present):
        # Nobody is noted for a removed field, so that stays away.
        if is_written_by_us(live, change.path):
            result = put(result, change.path, change.now)
    return result


def closed_modes(directory: Obj, drop_in: Obj, has_foreign_files: bool) -> dict[str, bool]:
    """Whether 0.1.0 has closed our drop-in and its directory to other users, as fields of a k3s server."""
    closed = drop_in.get("mode") == _CLOSED_FILE
    closed_too = closed and directory["mode"] == _CLOSED_DIRECTORY
    was_there = closed and directory["age"] is not None and directory["age"] - drop_in["age"] > _MOMENT_SECONDS
    # Another file there may have a token that only the directory's mode protects.
    is_ours = closed_too and not was_there and not has_foreign_files
    return {"drop_in_is_closed": closed, "drop_in_dir_is_closed": closed_too, "drop_in_dir_is_ours": is_ours}


def held_apply(record: Obj) -> str:
    """0.2.0 stored the time of an apply that a policy kept out under a key of its own."""
    return str(record.get("held_apply", ""))


def noted_value(live: Obj | None, path: FieldPath) -> str | None:
    """The installer's value for this field, as text, if a policy of 0.2.0 has kept it out."""
    return annotations_of(live).get(NOTE_PREFIX + checksum(path_text(path))[:10])


def with_noted_value(change: Edit, live: Obj) -> Edit:
    if not (text := noted_value(live, change.path)):
        return change
    sample = change.was if change.now is None else change.now
    is_text = isinstance(sample, str) and change.path[-1] not in _NUMBER_OR_TEXT
    return replace(change, was=text if is_text or not re.fullmatch("-?[0-9]+|true|false", text) else json.loads(text))

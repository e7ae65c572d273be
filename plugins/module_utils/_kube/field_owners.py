"""Who owns an object's fields, by the API's own record."""

from __future__ import annotations

import json
import re
from typing import Any

from .merge import FieldPath, picks, put
from .names import COREFILE_PATH, FIELD_MANAGER
from .objects import Obj, dig

KUBECTL_APPLY = "kubectl-client-side-apply"
HELM = "helm"
# The record looks the same for a mapping that is stated empty as for one that is owned whole.
_OFTEN_STATED_EMPTY = ("annotations", "labels", "resources", "limits", "requests", "securityContext")
_IDENTITY = ("manager", "operation", "subresource")


def entries_of(obj: Obj | None) -> list[Obj]:
    """The managedFields, without those of the status and of the scale, which controllers write."""
    return [entry for entry in dig(obj, "metadata", "managedFields", default=[]) if not entry.get("subresource")]


def managers_of(obj: Obj | None, path: FieldPath) -> set[str]:
    return {entry["manager"] for entry in entries_of(obj) if _covers(entry.get("fieldsV1", {}), path)}


def is_written_by_us(obj: Obj, path: FieldPath) -> bool:
    return FIELD_MANAGER in managers_of(obj, path)


def is_written_by(obj: Obj, path: FieldPath, managers: str) -> bool:
    """`managers` is a regular expression."""
    return any(re.fullmatch(managers, manager) for manager in managers_of(obj, path))


def creators_of(deployment: Obj | None) -> set[str]:
    """A selector cannot change, so it belongs only to whoever made the Deployment, or applies all of it."""
    return managers_of(deployment, ["spec", "selector"])


def installers_of(workload: Obj | None) -> list[str]:
    """As regular expressions. Of kubectl's commands, only an apply is one that an installer repeats."""
    found = (each for each in creators_of(workload) if each == KUBECTL_APPLY or not each.startswith("kubectl-"))
    return sorted(map(re.escape, found))


def main_apply(obj: Obj | None) -> Obj:
    """The entry of the server-side apply that states the most. Helm 4 makes one of what Helm 3 installed."""
    applies = (entry for entry in entries_of(obj) if entry.get("operation") == "Apply" or entry["manager"] == HELM)
    return max(applies, key=lambda entry: (entry["manager"] == HELM, len(str(entry.get("fieldsV1")))), default={})


def owned_part(value: Any, fields: Obj, name: str = "") -> Any:
    """What an apply with these fields has stated."""
    if not fields:
        return {} if name in _OFTEN_STATED_EMPTY else value
    if isinstance(value, dict):
        return {key: owned_part(each, fields[f"f:{key}"], key) for key, each in value.items() if f"f:{key}" in fields}
    if isinstance(value, list) and (items := _items(fields)):
        return [owned_part(each, inner) for each in value for keys, inner in items if picks(keys, each)]
    return value


def could_conflict(obj: Obj | None, before: Obj | None = None) -> bool:
    """A server-side apply without force fails on a field that we own."""
    return bool(main_apply(before or obj)) and any(entry["manager"] == FIELD_MANAGER for entry in entries_of(obj))


def disowned(obj: Obj | None, before: Obj | None) -> Obj | None:
    """The object with the installer owning what it did `before`, so that it can still remove those fields.

    A Corefile that we have changed is left without an owner. If the installer gains it, it has stated our very text.
    """
    if obj is None or not could_conflict(obj, before):
        return None
    earlier = main_apply(before)
    if earlier and is_written_by_us(obj, COREFILE_PATH):
        keys = dig(earlier, "fieldsV1", "f:data", default={}).keys() - {"f:Corefile"}
        earlier = put(earlier, ["fieldsV1", "f:data"], {key: {} for key in keys} or None)
    others = [entry for entry in obj["metadata"]["managedFields"] if entry["manager"] != FIELD_MANAGER]
    its_own = [entry for entry in others if all(entry.get(key) == earlier.get(key) for key in _IDENTITY)]
    # If it has written since, its entry is right as it is.
    if earlier and all(entry.get("time") == earlier.get("time") for entry in its_own):
        others = [*(entry for entry in others if entry not in its_own), earlier]
    return put(obj, ["metadata", "managedFields"], others)


def _items(fields: Obj) -> list[tuple[Obj, Obj]]:
    return [(json.loads(key[2:]), inner) for key, inner in fields.items() if key.startswith("k:")]


def _covers(fields: Obj, path: FieldPath) -> bool:
    if not path:
        return True
    if isinstance(path[0], str):
        inner = [fields[key] for key in [f"f:{path[0]}"] if key in fields]
    else:
        inner = [each for keys, each in _items(fields) if picks(path[0], keys)]
    # A list or a mapping that is replaced whole has no members here.
    return any(not each or _covers(each, path[1:]) for each in inner)

"""The one merge of partial objects, and its inverse: the fields in which two objects differ."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._common.errors import DnsError
from .objects import Obj, parse_quantity

# Each step is a key, or a mapping that picks a list item.
FieldPath = Sequence[Any]

# The lists that Kubernetes merges by item, and what tells their items apart.
ITEM_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "volumes", "env", "imagePullSecrets"), "name"),
    "volumeMounts": "mountPath",
    "topologySpreadConstraints": "topologyKey",
}
# A patch's list that has this item replaces the whole list with its other items.
REPLACE = {"$patch": "replace"}
# Others may add keys of their own to these mappings, even where we made the mapping.
SHARED_MAPS = ("annotations", "labels", "nodeSelector", "resources", "limits", "requests")


@dataclass(frozen=True)
class Edit:
    """One field, as it was and as it is now. None stands for a field that is absent."""

    path: list[Any]
    was: Any
    now: Any
    # Both values are the SHA-256 of long texts, which the annex has.
    digests: bool = False
    # Our default has given way to a value that the installer stated later.
    gave_way: bool = False
    # It lasts only for a change of mode.
    interim: bool = False
    # `was` is what the installer states at present, and not only what we once found.
    known: bool = False


@dataclass(frozen=True)
class Whole:
    """In a patch: this very value, whatever is there."""

    value: Any


@dataclass(frozen=True)
class _Item:
    """In a patch: one item of a list."""

    step: Obj
    patch: Any


def merge(base: Any, patch: Any, field: str = "") -> Any:
    """Mappings merge by key and null removes; named list items merge by name; tolerations add; the rest replaces."""
    if isinstance(patch, dict):
        result = dict(base) if isinstance(base, dict) else {}
        for name, value in patch.items():
            result[name] = merge(result.get(name), value, name)
        return {name: value for name, value in result.items() if patch.get(name, True) is not None}
    if isinstance(patch, _Item):
        items, found = list(base or []), value_at(base, [patch.step])
        index = items.index(found) if found else len(items)
        items[index : index + 1] = [] if patch.patch is None else [merge(found or patch.step, patch.patch)]
        return items
    if isinstance(patch, list) and REPLACE in patch:
        return copy.deepcopy([each for each in patch if each != REPLACE])
    if isinstance(patch, list) and isinstance(base, list):
        if field == "tolerations":
            return base + [each for each in patch if each not in base]
        key = ITEM_KEYS.get(field, "ip" if field == "hostAliases" else "name")
        if base and all(isinstance(each, dict) and key in each for each in base):
            for item in patch:
                if not isinstance(item, dict) or not isinstance(item.get(key), str):
                    cause = f"An item of {field} in cluster_dns_patches has no {key}, so it cannot be matched."
                    raise DnsError(cause, "Add it.")
                base = merge(base, _Item({key: item[key]}, item))
            return base
    return copy.deepcopy(patch.value if isinstance(patch, Whole) else patch)


def picks(step: Obj, item: Obj) -> bool:
    """A key whose value is None must be absent."""
    return all(item.get(key) == value for key, value in step.items())


def overlap(one: FieldPath, other: FieldPath) -> bool:
    """Whether the two are the same field, or one is inside the other."""
    return all(step == counterpart for step, counterpart in zip(one, other))


def value_at(obj: Any, path: FieldPath) -> Any:
    for step in path:
        if obj is None:
            break
        obj = obj.get(step) if isinstance(step, str) else next((x for x in obj if picks(step, x)), None)
    return obj


def put(obj: Obj, path: FieldPath, value: Any) -> Obj:
    """The object with this value at the path. None removes the field, and Whole(None) leaves a null."""
    if value is None and value_at(obj, path) is None:
        return obj
    patch: Any = value if value is None or isinstance(value, Whole) else Whole(value)
    for step in reversed(path):
        patch = {step: patch} if isinstance(step, str) else _Item(step, patch)
    return dict(merge(obj, patch))


def differences(before: Any, after: Any, path: FieldPath = ()) -> list[Edit]:
    """A list that is not merged by item is one field."""
    field = path[-1] if path and isinstance(path[-1], str) else ""
    if field in SHARED_MAPS:
        before, after = before or {}, after or {}
    if before == after:
        return []
    steps: list[Any]
    if isinstance(before, dict) and isinstance(after, dict):
        steps = sorted({*before, *after})
    elif (key := ITEM_KEYS.get(field)) and _has_distinct_items(before, key) and _has_distinct_items(after, key):
        steps = [{key: name} for name in dict.fromkeys(item[key] for item in (*before, *after))]
    else:
        return [Edit(list(path), before, after)]
    return [
        change
        for step in steps
        for change in differences(value_at(before, [step]), value_at(after, [step]), [*path, step])
    ]


def as_patch(before: Any, after: Any, field: str = "") -> Any:
    """The least that `merge` needs to turn the one into the other."""
    if isinstance(before, dict) and isinstance(after, dict):
        keys = (key for key in dict.fromkeys([*after, *before]) if before.get(key) != after.get(key))
        return {key: as_patch(before.get(key), after.get(key), key) for key in keys}
    if not (isinstance(before, list) and isinstance(after, list)):
        return after
    key, items = ITEM_KEYS.get(field, "name"), [each for each in after if each not in before]
    if all(isinstance(each, dict) and key in each for each in (*before, *after)):
        items = [{key: each[key], **as_patch(value_at(before, [{key: each[key]}]), each)} for each in items]
    with contextlib.suppress(DnsError):
        if merge(before, items, field) == after:
            return items
        if merge(before, after, field) == after:
            return after
    return [*after, REPLACE]


def path_text(path: FieldPath) -> str:
    steps = (f".{step}" if isinstance(step, str) else f"[{' '.join(filter(None, step.values()))}]" for step in path)
    return "".join(steps).removeprefix(".")


def field_text(path: FieldPath) -> str:
    """The path in short, for people, who know that the pod's fields are in its template."""
    return path_text(path).removeprefix("spec.template.spec.")


def _has_distinct_items(items: Any, key: str) -> bool:
    return isinstance(items, list) and len({item.get(key) for item in items} - {None}) == len(items)


def matches_stored(live: Any, written: Any) -> bool:
    """Whether this is what the API makes of a value: it adds defaults, drops what is empty and respells quantities."""
    if isinstance(written, dict):
        fields = live or {}
        return isinstance(fields, dict) and all(
            each is None or matches_stored(fields.get(key), each) for key, each in written.items()
        )
    if isinstance(written, list) and isinstance(live, list):
        return len(live) == len(written) and all(map(matches_stored, live, written))
    if live is None or written is None:
        return not live and not written
    try:
        return bool(live == written or parse_quantity(live) == parse_quantity(written))
    except (ValueError, TypeError):
        return False

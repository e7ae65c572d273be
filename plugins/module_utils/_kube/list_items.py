"""Changes of a list, item by item, so that others can add and remove items of their own."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .merge import ITEM_KEYS, Edit
from .nodes import LOST_NODE_TAINTS
from .objects import Obj


def step_to(list_name: Any, item: Any) -> Obj | None:
    """What tells an item from the others of its list, if anything does."""
    if not isinstance(item, dict) or not isinstance(list_name, str):
        return None
    if list_name == "tolerations":
        keys = ("key",) if item.get("key") in LOST_NODE_TAINTS else ("key", "value", "effect")
        return {key: item.get(key) or None for key in keys}
    key = ITEM_KEYS.get(list_name, "ip" if list_name == "hostAliases" else "name")
    return {key: item[key]} if key in item else None


def by_item(changes: Iterable[Edit]) -> list[Edit]:
    """A change of a list stays whole where its items cannot be told apart."""
    return [each for change in changes for each in _split(change)]


def has_distinct_items(list_name: Any, value: Any) -> bool:
    return bool(_by_step(list_name, value))


def in_order_of(model: list[Any], items: list[Any], list_name: str) -> list[Any]:
    """The items that the model lacks come last."""
    steps = [step_to(list_name, each) for each in model]
    return sorted(items, key=lambda item: [*steps, step := step_to(list_name, item)].index(step))


def _split(change: Edit) -> list[Edit]:
    name = change.path[-1]
    before, after = _by_step(name, change.was), _by_step(name, change.now)
    if before is None or after is None or not (before or after):
        return [change]
    return [
        Edit([*change.path, step_to(name, item)], before.get(step), after.get(step))
        for step, item in (after | {step: item for step, item in before.items() if step not in after}).items()
        if before.get(step) != after.get(step)
    ]


def _by_step(list_name: Any, items: Any) -> dict[str, Obj] | None:
    if items is None:
        return {}
    if not isinstance(items, list) or not all(step_to(list_name, item) for item in items):
        return None
    found = {str(step_to(list_name, item)): item for item in items}
    return found if len(found) == len(items) else None

"""The three-way patch of a client-side apply, from the last applied object, the wanted one and the live one."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from lab.kube import Object


@dataclass(frozen=True)
class Schema:
    """A place in an OpenAPI document. An empty one has no strategies, and so gives a JSON merge patch."""

    node: Object
    definitions: Object

    def field(self, name: str) -> "Schema":
        node = self.node.get("items", self.node)
        if reference := node.get("allOf", [node])[0].get("$ref"):
            node = self.definitions[reference.rpartition("/")[2]]
        return Schema(node.get("properties", {}).get(name, {}), self.definitions)

    @property
    def strategies(self) -> list[str]:
        return str(self.node.get("x-kubernetes-patch-strategy", "")).split(",")

    @property
    def merge_key(self) -> str:
        return str(self.node.get("x-kubernetes-patch-merge-key", ""))


def three_way_patch(applied: Object, wanted: Object, live: Object, schema: Schema) -> Object:
    """Sets what is wanted, removes what was applied and is wanted no more, and leaves all else alone."""
    patch: Object = {name: None for name in applied if name not in wanted}
    for name, value in wanted.items():
        field, before, present = schema.field(name), applied.get(name), live.get(name)
        if isinstance(value, dict) and isinstance(present, dict) and "replace" not in field.strategies:
            if changes := three_way_patch(before if isinstance(before, dict) else {}, value, present, field):
                patch[name] = changes
        elif isinstance(value, list) and isinstance(present, list) and "merge" in field.strategies:
            merge_list = _merge_objects if field.merge_key else _merge_scalars
            patch |= merge_list(name, before if isinstance(before, list) else [], value, present, field)
        elif value != present:
            patch[name] = value
    if "retainKeys" in schema.strategies and wanted and (patch or live.keys() - wanted.keys()):
        patch["$retainKeys"] = sorted(name for name, value in wanted.items() if value is not None)
    return patch


def _merge_objects(
    name: str, applied: list[Object], wanted: list[Object], live: list[Object], schema: Schema
) -> Object:
    key = schema.merge_key
    applied_items, wanted_items, live_items = (_by_identity(items, key) for items in (applied, wanted, live))
    order = [item[key] for item in wanted]
    entries = []
    for identity, item in sorted(wanted_items.items(), key=lambda pair: order.index(pair[0][0])):
        if identity not in live_items:
            entries.append(item)
        elif changes := three_way_patch(applied_items.get(identity, {}), item, live_items[identity], schema):
            entries.append(changes | {key: item[key]})
    entries += [{key: value, "$patch": "delete"} for value, nth in applied_items if (value, nth) not in wanted_items]

    patch: Object = {name: entries} if entries else {}
    if wanted and (entries or order != [item[key] for item in live]):
        patch[f"$setElementOrder/{name}"] = [{key: value} for value in order]
    return patch


def _by_identity(items: list[Object], key: str) -> dict[tuple[Any, int], Object]:
    """Items that share a key, like port 53 for UDP and TCP, are paired from the end, as Kubernetes pairs them.

    The patch still names them by the key alone, so the API server applies all their changes to the first.
    """
    seen: Counter[Any] = Counter()
    identified = {}
    for item in reversed(items):
        if key not in item:
            raise ValueError(f"map: {item} does not contain declared merge key: {key}")
        identified[item[key], seen[item[key]]] = item
        seen[item[key]] += 1
    return identified


def _merge_scalars(name: str, applied: list[Any], wanted: list[Any], live: list[Any], _: Schema) -> Object:
    parts = {
        name: [value for value in wanted if value not in live],
        f"$deleteFromPrimitiveList/{name}": [value for value in applied if value not in wanted],
        f"$setElementOrder/{name}": wanted if wanted != live else [],
    }
    return {directive: values for directive, values in parts.items() if values}

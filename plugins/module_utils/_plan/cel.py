"""Writes CEL. A value gets into an expression only as a literal, so no text of a user's can become code.

A field is written as an optional value, which is none where the object lacks it.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from .._kube.merge import FieldPath
from .._kube.objects import Obj

# An expression may have 100,000 characters, and one character of a text takes up to six.
_MOST_CHARACTERS = 16000
_QUANTITIES, _QUANTITY_MAPS = ("divisor", "sizeLimit"), ("limits", "requests")


class Variables:
    """A policy's named expressions. The API works each out anew for each mutation, on the object as it is by then."""

    def __init__(self) -> None:
        self._expressions: dict[str, str] = {}

    def add(self, name: str, expression: str) -> str:
        self._expressions[name] = expression
        return f"variables.{name}"

    def part(self, expression: str) -> str:
        """Gives an expression a name, to keep those that use it short."""
        known = next((name for name, each in self._expressions.items() if each == expression), None)
        return self.add(known or f"part{len(self._expressions)}", expression)

    def matches(self, found: str, value: Any, path: FieldPath) -> str:
        """Whether `found` is what the API stores for the value, with the defaults that it adds."""
        if isinstance(value, dict):
            inner = (self.matches(step(found, key), each, [*path, key]) for key, each in _set_fields(value))
            return all_of(inner) if value else "true"
        if isinstance(value, list):
            inner = (self.matches(f"{found}[?{index}]", each, [*path, index]) for index, each in enumerate(value))
            return all_of([f"size({found}.orValue([])) == {len(value)}", *inner])
        if value is None:
            return f"!{found}.hasValue()"
        if path[-1] in _QUANTITIES or (len(path) > 1 and path[-2] in _QUANTITY_MAPS):
            return f"({found}.hasValue() && {amount(found)}.compareTo(quantity({literal(str(value))})) == 0)"
        if not value:
            return f"dyn({found}.orValue({literal(value)})) == {literal(value)}"
        return f"{found} == optional.of(dyn({self._constant(value)}))"

    def as_spec(self) -> list[Obj]:
        return [{"name": name, "expression": expression} for name, expression in self._expressions.items()]

    def _constant(self, value: Any) -> str:
        if not isinstance(value, str) or len(value) <= _MOST_CHARACTERS:
            return literal(value)
        pieces = (value[start : start + _MOST_CHARACTERS] for start in range(0, len(value), _MOST_CHARACTERS))
        return " + ".join(self.part(literal(each)) for each in pieces)


def literal(value: Any) -> str:
    """Takes a single value or a list of texts. CEL has JSON's escapes, but for those of surrogate pairs."""
    return json.dumps(value, ensure_ascii=False)


def all_of(conditions: Iterable[str]) -> str:
    return "(" + (" && ".join(conditions) or "true") + ")"


def amount(found: str) -> str:
    return f"quantity(string(dyn({found}.value())))"


def step(parent: str, key: Any) -> str:
    """A step that picks an item may ask for a key to be absent."""
    return f"{parent}[?{literal(key)}]" if isinstance(key, str) else f"{items(parent, key)}[?0]"


def items(parent: str, picked: Obj) -> str:
    return f"{parent}.orValue([]).filter(i, {is_item(picked)})"


def field(root: str, path: FieldPath) -> str:
    for each in path:
        root = step(root, each)
    return root


def same_but(variables: Variables, new: str, old: str, exempt: Sequence[FieldPath]) -> str:
    """Whether two values are equal in all but the fields at these paths."""
    if not exempt:
        return f"{new} == {old}"
    if not all(exempt):
        return "true"
    steps = list({str(path[0]): path[0] for path in exempt}.values())
    if isinstance(steps[0], str):
        is_same = f"k in {literal(steps)} || {new}[?k] == {old}[?k]"
        others = [f"{side}.orValue({{}}).all(k, {is_same})" for side in (new, old)]
    else:
        is_other = all_of(f"!{is_item(each)}" for each in steps)
        others = [" == ".join(f"{side}.orValue([]).filter(i, {is_other})" for side in (new, old))]
    inner = (
        same_but(variables, step(new, each), step(old, each), [path[1:] for path in exempt if path[0] == each])
        for each in steps
    )
    return variables.part(all_of([*others, *(each for each in inner if each != "true")]))


def pointer(path: FieldPath) -> str:
    """The JSON Pointer to the path in the incoming object, where each of its items must exist."""
    parts: list[str] = []
    text = ""
    for depth, each in enumerate(path):
        text += "/" + (each.replace("~", "~0").replace("/", "~1") if isinstance(each, str) else "")
        if not isinstance(each, str):
            index = f"{field('object', path[:depth])}.value().map(i, {is_item(each)}).indexOf(true)"
            parts, text = [*parts, literal(text), f"string({index})"], ""
    return " + ".join([*parts, literal(text)] if text else parts)


def patch(operation: str, path: FieldPath, value: str = "") -> str:
    return f"[JSONPatch{{op: {literal(operation)}, path: {pointer(path)}{value and f', value: {value}'}}}]"


def choice(*cases: tuple[str, str]) -> str:
    """The patches of the first case whose condition is true, or none."""
    return "(" + "".join(f"{condition}\n? {patches}\n: " for condition, patches in cases) + "[])"


def is_item(picked: Obj) -> str:
    return all_of(
        f"!i[?{literal(key)}].hasValue()"
        if value is None
        else f"i[?{literal(key)}] == optional.of(dyn({literal(value)}))"
        for key, value in sorted(picked.items())
    )


def _set_fields(mapping: Obj) -> list[tuple[str, Any]]:
    return sorted((key, each) for key, each in mapping.items() if each is not None)

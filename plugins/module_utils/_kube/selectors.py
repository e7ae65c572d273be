"""Label selectors, as Kubernetes evaluates them."""

from __future__ import annotations

from collections.abc import Mapping

from .objects import Obj


def meets(requirement: Obj, labels: Mapping[str, str]) -> bool:
    operator, values, actual = requirement["operator"], requirement.get("values") or [], labels.get(requirement["key"])
    if operator in ("Gt", "Lt"):
        if actual is None or not actual.isdigit():
            return False
        return int(actual) > int(values[0]) if operator == "Gt" else int(actual) < int(values[0])
    present = actual is not None if operator in ("Exists", "DoesNotExist") else actual in values
    return present == (operator in ("Exists", "In"))


def selects(selector: Obj | None, labels: Mapping[str, str]) -> bool:
    if selector is None:
        return False
    return all(labels.get(key) == value for key, value in (selector.get("matchLabels") or {}).items()) and all(
        meets(requirement, labels) for requirement in selector.get("matchExpressions") or []
    )


def as_query(selector: Obj) -> str:
    """The part of a selector that a list request can filter by. Apply `selects` to the result."""
    return ",".join(f"{key}={value}" for key, value in (selector.get("matchLabels") or {}).items())

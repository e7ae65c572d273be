"""The steps by which a policy removes a field of ours that does not go with what the installer now states.

An installer that merges leaves the fields alone that it has never stated. So ours are still in its write, and could
make that invalid, or leave its pods without a node.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .._kube import names
from .._kube.merge import FieldPath, overlap, value_at
from .._kube.objects import Obj
from . import cel
from .held import HeldField

_NODE_RULES = (["nodeSelector"], ["affinity", "nodeAffinity"])
# An item of these lists has a name and exactly one source.
_ONE_SOURCE = ("env", "volumes")


class Pair(NamedTuple):
    """The field with which another must agree, and the condition under which the API rejects the two."""

    partner: list[Any]
    clash: Callable[[str, str], str]


def pair_of(path: FieldPath) -> Pair | None:
    *parent, name = path
    if parent[-2:] in (["resources", "requests"], ["resources", "limits"]):
        is_low = parent[-1] == "requests"
        return Pair([*parent[:-1], "limits" if is_low else "requests", name], exceeds if is_low else _is_exceeded)
    partners: dict[str, tuple[str, Callable[[str, str], str]]] = {
        "minReplicas": ("maxReplicas", exceeds),
        "maxReplicas": ("minReplicas", _is_exceeded),
        "maxSurge": ("maxUnavailable", _are_zero),
        "maxUnavailable": ("maxSurge", _are_zero),
    }
    if parent in (["spec"], names.ROLLING_PATH) and name in partners:
        return Pair([*parent, partners[name][0]], partners[name][1])
    return None


def exceeds(one: str, other: str) -> str:
    return f"({one}.hasValue() && {other}.hasValue() && {cel.amount(one)}.isGreaterThan({cel.amount(other)}))"


def _is_exceeded(one: str, other: str) -> str:
    return exceeds(other, one)


def _are_zero(*amounts: str) -> str:
    return cel.all_of(f'string(dyn({each}.orValue(1))) in ["0", "0%"]' for each in amounts)


def tolerates_as_much(fields: Sequence[HeldField]) -> str:
    """Whether the write has every toleration that the running object has, but for ours."""
    new, old = (f"{cel.field(root, names.TOLERATIONS_PATH)}.orValue([])" for root in ("object", "oldObject"))
    ours = [cel.is_item(each.path[-1]) for each in fields if list(each.path[:-1]) == names.TOLERATIONS_PATH]
    return f"{old}.all(i, {' || '.join([f'i in {new}', *ours])})"


def mutations(variables: cel.Variables, fields: Sequence[HeldField], stored: Obj) -> Iterator[str]:
    for held in fields:
        path, ours = list(held.path), value_at(stored, held.path)
        new = cel.field("object", path)
        if ours is None:
            continue
        is_ours = variables.matches(new, ours, path)
        if pair := pair_of(path):
            yield _remove_if(f"{is_ours} && {pair.clash(new, cel.field('object', pair.partner))}", path)
        elif held.was is not None:
            continue
        elif _is_node_rule(path):
            yield _remove_if(f"{is_ours} && !{_has_same_nodes(variables, fields)}", path)
        elif path[-2] in _ONE_SOURCE:
            for source in (key for key in ours if key != "name"):
                yield _remove_if(f"{is_ours} && size({new}.value()) > 2", [*path, source])
        elif path[-2] == "ports":
            own = {key: value for key, value in ours.items() if key in ("name", "port", "containerPort", "protocol")}
            is_twice = f"size({cel.items(cel.field('object', path[:-1]), path[-1])}) > 1"
            yield _remove_if(is_twice, [*path[:-1], own])
    if any(list(each.path[:2]) == names.ROLLING_PATH[:2] for each in fields):
        yield _remove_if('object.spec.strategy.type == "Recreate"', names.ROLLING_PATH)


def _remove_if(condition: str, path: FieldPath) -> str:
    return cel.choice((f"{cel.field('object', path)}.hasValue() && {condition}", cel.patch("remove", path)))


def _is_node_rule(path: list[Any]) -> bool:
    depth = len(names.POD_PATH)
    inner = path[depth:] if tuple(path[:depth]) == names.POD_PATH else []
    return bool(inner) and any(overlap(inner, rule) for rule in _NODE_RULES)


def _has_same_nodes(variables: cel.Variables, fields: Sequence[HeldField]) -> str:
    """Whether the installer's own rules allow the nodes that they did."""
    conditions = [tolerates_as_much(fields)]
    for root in ([*names.POD_PATH, *rule] for rule in _NODE_RULES):
        ours = [each.path[len(root) :] for each in fields if list(each.path[: len(root)]) == root]
        conditions.append(cel.same_but(variables, cel.field("object", root), cel.field("oldObject", root), ours))
    return variables.part(cel.all_of(conditions))

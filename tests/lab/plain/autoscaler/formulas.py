"""The replica count that the autoscaler's ConfigMap asks for. Whatever the original rejects is a ValueError."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Machine(NamedTuple):
    cores: float
    cordoned: bool = False


def replicas(data: Mapping[str, str], machines: Sequence[Machine]) -> int:
    if list(data) not in (["linear"], ["ladder"]):
        raise ValueError(f"expected the one key linear or ladder, not {sorted(data)}")
    [(mode, text)] = data.items()
    parameters = json.loads(text)
    if not isinstance(parameters, dict):
        raise ValueError(f"{mode} holds no JSON object")
    everything = _field(parameters, "includeUnschedulableNodes", bool)
    counted = [machine for machine in machines if everything or not machine.cordoned]
    formula = _linear if mode == "linear" else _ladder
    return formula(parameters, len(counted), math.ceil(sum(machine.cores for machine in counted)))


def _linear(parameters: Mapping[str, Any], nodes: int, cores: int) -> int:
    least, most = _field(parameters, "min", int) or 1, _field(parameters, "max", int)
    per_core, per_node = (_field(parameters, f"{unit}PerReplica", float) for unit in ("cores", "nodes"))
    if min(least, most, per_core, per_node) < 0:
        raise ValueError("a parameter is negative")
    if 0 < most < least:
        raise ValueError("max is below min")
    if not per_core and not per_node:
        raise ValueError("coresPerReplica and nodesPerReplica are both 0")

    def term(amount: int, per_replica: float) -> int:
        if not per_replica:
            return 1
        wanted = math.ceil(amount / per_replica)
        return int(max(least, min(most or wanted, wanted)))

    guard = 2 if _field(parameters, "preventSinglePointFailure", bool) and nodes > 1 else 0
    return max(term(cores, per_core), term(nodes, per_node), guard)


def _ladder(parameters: Mapping[str, Any], nodes: int, cores: int) -> int:
    def step(amount: int, name: str) -> int:
        rungs = _field(parameters, name, list)
        for rung in rungs:
            if not isinstance(rung, list) or [type(number) for number in rung] != [int, int] or min(rung) < 0:
                raise ValueError(f"{name} holds {rung}, which is no pair of counts")
        rungs = sorted(rungs)
        reached = [rung for rung in rungs if rung[0] <= amount] or rungs[:1]
        return int(reached[-1][1]) if reached else 0

    return max(step(cores, "coresToReplicas"), step(nodes, "nodesToReplicas"))


def _field(parameters: Mapping[str, Any], name: str, kind: type) -> Any:
    """As strict as Go's decoder: neither "2" nor 2.0 is an integer."""
    value = parameters.get(name)
    if value is None:
        return kind()
    if type(value) is not kind and (type(value), kind) != (int, float):
        raise ValueError(f"{name} is {value!r}, which is no {kind.__name__}")
    return value

"""The autoscalers that may own a Deployment's count, and how each is given a floor."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .._common.errors import DnsError
from .._common.flags import values_of
from .objects import Obj, Ref, command_lines, dig, ref_of

_LADDERS = ("nodesToReplicas", "coresToReplicas")


class Proportional(NamedTuple):
    """A cluster-proportional-autoscaler."""

    deployment: Obj
    config: Ref

    @property
    def runs(self) -> bool:
        return bool(self.deployment["spec"]["replicas"])


class Owner(NamedTuple):
    """An autoscaler that moves the count, and the object that holds its bounds."""

    scaler: Obj
    bounds: Ref

    @property
    def is_horizontal(self) -> bool:
        return self.bounds == ref_of(self.scaler)

    def moves_count(self, exact: bool) -> bool:
        """A HorizontalPodAutoscaler takes even an exact count only as its floor."""
        return self.is_horizontal or not exact

    def keeping(self, bounds: Obj | None, floor: int, exact: bool, ceiling: int | None = None) -> Obj:
        """The object with its bounds, changed so that it keeps the wanted count."""
        if self.is_horizontal:
            return with_floor(bounds or self.scaler, floor, ceiling)
        return with_bounds(Proportional(*self), bounds, floor, exact)


def owners(horizontal: Iterable[Obj], proportional: Iterable[Proportional]) -> list[Owner]:
    return [*(Owner(each, ref_of(each)) for each in horizontal), *(Owner(*each) for each in proportional if each.runs)]


def sole_owner(found: Sequence[Owner]) -> Owner | None:
    if len(found) > 1:
        raise DnsError(
            f"{' and '.join(str(ref_of(each.scaler)) for each in found)} all scale the DNS Deployment, and undo each "
            "other's counts.",
            "Remove all but one, and run again.",
        )
    return found[0] if found else None


def horizontal_scalers(target: Ref, objects: Iterable[Obj]) -> list[Obj]:
    def scaled(obj: Obj) -> Ref:
        reference = obj["spec"]["scaleTargetRef"]
        return Ref(reference["kind"], reference["name"], ref_of(obj).namespace)

    return [obj for obj in objects if obj["kind"] == "HorizontalPodAutoscaler" and scaled(obj) == target]


def proportional_scalers(target: Ref, objects: Iterable[Obj]) -> list[Proportional]:
    """These autoscalers are known by their arguments alone: each distribution gives them another name."""
    found = []
    for obj in objects:
        for words in command_lines(obj) if obj["kind"] == "Deployment" else ():
            targets = [each.strip() for value in values_of(words, "target") for each in value.lower().split(",")]
            named = [value for value in values_of(words, "namespace") if not value.startswith("$(")]
            namespace, configs = [ref_of(obj).namespace, *named][-1], values_of(words, "configmap")
            if configs and namespace == target.namespace and f"deployment/{target.name}" in targets:
                found.append(Proportional(obj, Ref("ConfigMap", configs[-1], namespace)))
    return found


def needs_metrics_api(autoscaler: Obj) -> bool:
    """An autoscaler that scales on custom or external metrics has its own source."""
    metrics = autoscaler["spec"].get("metrics") or [{"type": "Resource"}]
    return any(each["type"] in ("Resource", "ContainerResource") for each in metrics)


def linear_cap(config: Obj | None) -> int | None:
    """The most replicas that these parameters allow. Broken ones are for `with_bounds` to report."""
    try:
        return int(json.loads(dig(config, "data", "linear"))["max"])
    except (ValueError, TypeError, KeyError):
        return None


def still_holds(field: str, before: Any, written: Any, live: Any) -> bool:
    """Whether the owner's later value for a field of an autoscaler keeps what we wrote there."""
    if field == "minReplicas":
        return bool(live and live >= written)
    if field not in ("linear", "ladder"):
        return False
    try:
        old, ours, now = (dict(json.loads(text)) for text in (before, written, live))
        return all(
            now.get(key) == value or (key == "min" and now[key] > value)
            for key, value in ours.items()
            if old.get(key) != value
        )
    except (ValueError, TypeError, KeyError):
        return False


def with_floor(autoscaler: Obj, floor: int, ceiling: int | None = None) -> Obj:
    """A HorizontalPodAutoscaler that keeps at least this many. A higher floor of its own stays."""
    result = copy.deepcopy(autoscaler)
    spec = result["spec"]
    spec["minReplicas"] = max(spec.get("minReplicas", 1), floor)
    spec["maxReplicas"] = max(ceiling or spec["maxReplicas"], spec["minReplicas"])
    for owner in dig(autoscaler, "metadata", "ownerReferences", default=[]) if result != autoscaler else ():
        raise DnsError(
            f"{ref_of(autoscaler)} scales DNS and belongs to the {owner['kind']} {owner['name']}, which would undo "
            "new bounds.",
            f"Set a floor of {floor} there.",
        )
    return result


def with_bounds(scaler: Proportional, config: Obj | None, floor: int, exact: bool) -> Obj:
    """The autoscaler's ConfigMap, such that it gives at least this count, or exactly. All other parameters stay."""
    if config is None:
        raise DnsError(
            f"{ref_of(scaler.deployment)} scales DNS, but has not made its {scaler.config}.",
            "It does so when it starts: see why it does not run, or remove it.",
        )
    modes = config.get("data") or {}
    try:
        ((mode, text),) = modes.items()
        before = json.loads(text)
        after = {"linear": _linear, "ladder": _ladder}[mode](dict(before), floor, exact)
    except (ValueError, TypeError, KeyError) as error:
        raise DnsError(
            f"{scaler.config} must have one key, linear or ladder, that holds the autoscaler's parameters as JSON. It "
            f"has {', '.join(modes) or 'none'}, which the autoscaler cannot use either.",
            "Correct it.",
        ) from error
    return config if after == before else {**config, "data": {mode: json.dumps(after, separators=(",", ":"))}}


def _linear(parameters: Obj, floor: int, exact: bool) -> Obj:
    if exact:
        parameters.update(min=floor, max=floor)
        # This guard is applied after the cap.
        if floor == 1 and parameters.get("preventSinglePointFailure"):
            parameters["preventSinglePointFailure"] = False
    elif (parameters.get("min") or 1) < floor:
        parameters["min"] = floor
        if 0 < (parameters.get("max") or 0) < floor:
            parameters["max"] = floor
    return parameters


def _ladder(parameters: Obj, floor: int, exact: bool) -> Obj:
    """The greater of the two ladders counts, so a floor needs only one of them."""
    ladders: list[Any] = [name for name in _LADDERS if parameters.get(name)]
    if not ladders:
        parameters[_LADDERS[0]] = [[1, floor]]
    for name in ladders if exact else ladders[:1]:
        parameters[name] = [[size, floor if exact else max(count, floor)] for size, count in parameters[name]]
    return parameters

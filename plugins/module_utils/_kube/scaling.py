"""The count and strategy that a Deployment should have."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .._errors import DnsError
from .nodes import Node
from .objects import Obj, dig, name_of
from .strategy import Amount, Strategy, deadlocks, for_deployment, refuse_unfinishable, room_for


class Scale(NamedTuple):
    replicas: int
    # None leaves the strategy as it is.
    strategy: Strategy | None
    freed: bool = False


def autoscaler_of(deployment_name: str, autoscalers: Iterable[Obj]) -> Obj | None:
    def target(autoscaler: Obj) -> tuple[str, str]:
        reference = autoscaler["spec"]["scaleTargetRef"]
        return reference["kind"], reference["name"]

    return next((each for each in autoscalers if target(each) == ("Deployment", deployment_name)), None)


def choose_count(live: int, replicas: int | None, floor: int | None, autoscaler: Obj | None) -> int:
    """An exact count wins; a floor keeps a higher live count."""
    count = replicas or max(live, floor or 0)
    if autoscaler and (replicas or (floor or 0) > dig(autoscaler, "spec", "minReplicas", default=1)):
        raise DnsError(
            f"HorizontalPodAutoscaler {name_of(autoscaler)} owns the replica count and would undo this one. "
            "Set its minReplicas instead, or delete it."
        )
    return count


def choose_scale(
    deployment: Obj, nodes: list[Node], count: int, max_unavailable: Amount | None, max_surge: Amount | None
) -> Scale:
    """Values that are not given stay as they are, unless the live one would deadlock a rollout."""
    room = room_for(deployment["spec"]["template"], nodes)
    live = Strategy.of(deployment)
    strategy = for_deployment(
        count,
        live.max_unavailable if max_unavailable is None else max_unavailable,
        live.max_surge if max_surge is None else max_surge,
    )
    if dig(deployment, "spec", "strategy", "type") == "Recreate" and max_unavailable is None and max_surge is None:
        refuse_unfinishable(Strategy("100%", 0), count, room)
        return Scale(count, None)
    freed = max_unavailable is None and count > 1 and deadlocks(strategy, count, room)
    if freed:
        strategy = strategy._replace(max_unavailable=1)
    refuse_unfinishable(strategy, count, room)
    return Scale(count, strategy, freed)

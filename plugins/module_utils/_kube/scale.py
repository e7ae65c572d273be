"""Decides a workload's count and strategy, for the role and for coredns_deployment alike."""

from __future__ import annotations

from typing import NamedTuple

from .._common.errors import DnsError
from .nodes import Node, eligible
from .objects import Obj, dig
from .strategy import (
    AUTO,
    Amount,
    Strategy,
    deadlocks,
    for_daemon_set,
    for_deployment,
    is_zero,
    refuse_outage,
    refuse_unfinishable,
    room_for,
)


class Wanted(NamedTuple):
    """None leaves a value as it is."""

    replicas: int | None = None
    min_replicas: int | None = None
    max_unavailable: Amount | None = None
    max_surge: Amount | None = None


class Scale(NamedTuple):
    replicas: int
    # None leaves the strategy as it is.
    strategy: Strategy | None
    # Whether the live max_unavailable had to be raised.
    freed: bool = False


def choose_scale(deployment: Obj, nodes: list[Node], wanted: Wanted, autoscaled: bool = False) -> Scale:
    """Under an autoscaler the wanted count is a floor. The strategy suits that, so it stays as the count moves."""
    floor = wanted.replicas or wanted.min_replicas or 0
    count = floor if wanted.replicas and not autoscaled else max(deployment["spec"]["replicas"], floor)
    least = floor if autoscaled and floor else count
    room, live = room_for(deployment["spec"]["template"], nodes), Strategy.of(deployment)
    kept = wanted.max_unavailable is None
    if dig(deployment, "spec", "strategy", "type") == "Recreate" and kept and wanted.max_surge is None:
        refuse_unfinishable(Strategy("100%", 0), count, room)
        return Scale(count, None)
    strategy = for_deployment(
        least,
        live.max_unavailable if wanted.max_unavailable is None else wanted.max_unavailable,
        live.max_surge if wanted.max_surge is None else wanted.max_surge,
    )
    if freed := kept and count > 1 and deadlocks(strategy, count, room):
        strategy = strategy._replace(max_unavailable=1)
    for replicas in (least, count):
        refuse_unfinishable(strategy, replicas, room)
        if not kept:
            refuse_outage(strategy, replicas)
    return Scale(count, strategy, freed)


def daemon_set_strategy(daemon_set: Obj) -> Strategy:
    rolling = dig(daemon_set, "spec", "updateStrategy", "rollingUpdate", default={})
    return Strategy(rolling.get("maxUnavailable", 1), rolling.get("maxSurge", 0))


def choose_per_node_strategy(daemon_set: Obj, nodes: list[Node], wanted: Wanted) -> Strategy | None:
    """None leaves the strategy as it is. Exactly one amount is above 0, so one that is not given may have to follow."""
    given = (wanted.max_unavailable, wanted.max_surge)
    if given == (None, None):
        return None
    kept = Strategy(*(live if each is None else each for each, live in zip(given, daemon_set_strategy(daemon_set))))
    suits = AUTO in kept or is_zero(kept.max_unavailable) != is_zero(kept.max_surge)
    strategy = for_daemon_set(*(kept if suits else (AUTO if each is None else each for each in given)))
    refuse_per_node_strategy(strategy, daemon_set["spec"]["template"], nodes)
    return strategy


def refuse_per_node_strategy(rolling: Strategy, template: Obj, nodes: list[Node]) -> None:
    refuse_outage(rolling, len(eligible(nodes, template["spec"])), round_up=True)
    room = room_for(template, nodes)
    if room and not is_zero(rolling.max_surge):
        raise DnsError(
            f"In per_node mode a new pod starts beside the old one, but {room.rule}.",
            "Remove that rule, or set the module's max_surge or the role's cluster_dns_max_surge to 0.",
        )

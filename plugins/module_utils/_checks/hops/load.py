"""Replicas that get more queries than they should, or less processor time than they need."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.text import sentences
from ..._kube.objects import Obj, dig
from ..finding import as_nodes, finding
from .evidence import REPLICA, Cause, Trail

# Of its limit. A pod that uses the first is held back in most of the kernel's periods, and one with the second in some.
_THROTTLED_SHARE, _STRAINED_SHARE = 0.9, 0.6
# Queries a second. A search list alone makes up to 83% of them NXDOMAIN: five misses for each name that is found.
_BUSY_RATE, _HEAVY_RATE = 100, 1000
_FLOOD_SHARE, _MISS_SHARE = 0.9, 0.5
_REJECTS = "coredns_forward_max_concurrent_rejects_total"
_NDOTS = (
    "Give those pods dnsConfig: {options: [{name: ndots, value: '2'}]}, or end their outside names with a dot, so "
    "that they skip the search list."
)


def rate(load: Obj) -> float:
    return float(load["responses"] / load["time"]) if load else 0


def is_busy(replica: Obj) -> bool:
    return rate(replica["load"]) >= _BUSY_RATE


def miss_share(load: Obj) -> float:
    """That of the NXDOMAIN answers for which no resolver was asked, as for the steps of a search list."""
    forwarded = sum(each["nxdomains"] for each in load["upstreams"].values())
    return float(max(load["nxdomains"] - forwarded, 0) / max(load["responses"], 1))


def throttled(trail: Trail) -> Iterator[Cause]:
    """Our own queries count only if they were slow, since they come faster than a small cluster's."""
    spans, share = (
        (("load", "traffic"), _STRAINED_SHARE) if trail.lossy or trail.slow else (("load",), _THROTTLED_SHARE)
    )
    used = {
        name: max((each[span]["cpu"] / each[span]["time"] for span in spans if each[span]), default=0)
        for name, each in trail.evidence.replicas.items()
    }
    held = {name: each for name, each in trail.evidence.replicas.items() if used[name] >= share * each["cpu_limit"] > 0}
    if held:
        _explain_delays(trail, held)
        lines = (
            f"{name} uses {1000 * used[name]:.0f}m of its CPU limit of {1000 * each['cpu_limit']:.0f}m, so its answers "
            f"wait. {_describe(trail, each)}"
            for name, each in list(held.items())[:3]
        )
        remedy = "Remove the limit with cluster_dns_resources: {limits: {cpu: null}}, or raise it."
        yield Cause(REPLICA, finding("replica-throttled", _objects(held), sentences(*lines), remedy))


def flooded(trail: Trail) -> Iterator[Cause]:
    busy = {name: each for name, each in trail.evidence.replicas.items() if is_busy(each)}
    floods = {name: each for name, each in busy.items() if _is_flood(trail, each)}
    if floods:
        _explain_delays(trail, floods)
        lines = (f"{name} is flooded. {_describe(trail, each)}" for name, each in list(floods.items())[:3])
        has_misses = any(miss_share(each["load"]) >= _MISS_SHARE for each in floods.values())
        remedy = sentences("Stop or mend the client that asks so much", _NDOTS * has_misses)
        yield Cause(REPLICA, finding("replica-flooded", _objects(floods), sentences(*lines), remedy))
    wasteful = {
        name: each for name, each in busy.items() if name not in floods and miss_share(each["load"]) >= _MISS_SHARE
    }
    if wasteful:
        lines = (
            f"Much of the load of {name} is needless. {_describe(trail, each)}"
            for name, each in list(wasteful.items())[:3]
        )
        yield Cause(REPLICA, finding("search-list-misses", _objects(wasteful), sentences(*lines), _NDOTS))


def _is_flood(trail: Trail, replica: Obj) -> bool:
    load = replica["load"]
    does_harm = rate(load) >= _HEAVY_RATE and (trail.slow or trail.lossy)
    return bool(load["nxdomains"] >= _FLOOD_SHARE * load["responses"] or load["errors"].get(_REJECTS) or does_harm)


def _explain_delays(trail: Trail, replicas: dict[str, Obj]) -> None:
    """With same-node routing, a replica's load delays only its own node and those that have none."""
    status, nodes = trail.status, {each["node"] for each in replicas.values()}
    served = nodes | (status.nodes_without_replica if status.same_node_routing else status.ready_nodes)
    lossy = {each["node"] for each in trail.askers if each["protocols"]} & served
    trail.explain_way(lossy)
    trail.explain(lambda each: each.replica_node in nodes)
    trail.slow = {name: each for name, each in trail.slow.items() if each["node"] not in served}
    trail.dropping_nodes |= nodes


def _describe(trail: Trail, replica: Obj) -> str:
    if not is_busy(replica):
        return ""
    load = replica["load"]
    return sentences(
        f"It gets {rate(load):,.0f} queries a second on {replica['node']}",
        f"{load['nxdomains'] / load['responses']:.0%} are NXDOMAIN, and {miss_share(load):.0%} are misses that reach "
        "no resolver, such as those of a search list",
        _who_asks(trail, replica),
    )


def _who_asks(trail: Trail, replica: Obj) -> str:
    evidence = trail.evidence
    senders = [
        (sent, evidence.clients.get(addresses[0], f"a process on {node}") if addresses else f"a pod on {node}")
        for node, result in trail.nodes.items()
        if node == replica["node"] or not trail.status.same_node_routing or node not in trail.status.placement
        for addresses, sent in dig(result, "path", "senders", default=[])
        if {each["address"] for each in evidence.replicas.values()}.isdisjoint(addresses)
    ]
    if logged := [evidence.clients.get(address, address) for address in replica["clients"]]:
        return f"By its log, most come from {logged[0]}"
    if (busiest := max(senders, default=None)) and busiest[0] >= rate(replica["load"]) / 3:
        return f"The busiest sender is {busiest[1]}, with {busiest[0]:,.0f} UDP datagrams a second"
    if trail.status.same_node_routing and not trail.status.nodes_without_replica:
        return f"By same-node routing, they come from {replica['node']}"
    return "To see who asks, run this with an inventory or set cluster_dns_log_queries" * (not trail.nodes)


def _objects(replicas: dict[str, Obj]) -> list[str]:
    pods = (f"Pod {each['pod'][2]}/{name}" for name, each in replicas.items())
    return [*pods, *as_nodes(each["node"] for each in replicas.values())]

"""The result of a probe, in one form for nodes, probe pods and replicas that are asked through the API."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from .client import ONLY_COMPARED, Question

Result = dict[str, Any]


class Route(NamedTuple):
    server: str
    protocol: str
    # Empty where the asker does not choose it.
    family: str = ""
    # The hop that the cluster's own name tests on it, and how often that name is asked again if it is answered.
    kind: str = "service"
    repeats: int = 0
    # Where the sender delivers the queries: the server's port, or the one on which a probe pod passes them on.
    port: int = 53
    replica_node: str = ""
    replica_pod: Sequence[str] = ()


def route_to(address: str, protocol: str, kind: str = "service", repeats: int = 0) -> Route:
    return Route(address, protocol, "IPv6" if ":" in address else "IPv4", kind, repeats)


def replica_route(replica: dict[str, Any], protocol: str) -> Route:
    route = route_to(replica["address"], protocol, "replica")
    return route._replace(port=replica["port"], replica_node=replica["node"], replica_pod=replica["pod"])


class Check(NamedTuple):
    route: Route
    question: Question
    error: str
    # Whether it was answered, but not at the first try.
    retried: bool = False


def losses(checks: Sequence[Check]) -> int:
    """How many failed at the first try."""
    return sum(bool(each.retried or each.error) for each in checks)


def tally(node: str, checks: Sequence[Check], repeats: Sequence[Check] = ()) -> Result:
    """`repeats` are single tries on routes that work. They decide nothing, and show what retries would hide."""
    counted = [each for each in checks if each.question.rule != ONLY_COMPARED]
    answered = [each for each in counted if not each.error]
    return {
        "node": node,
        "from_pod": False,
        "queries": len(counted),
        "failures": [_failure(each) for each in checks if each.error],
        "protocols": sorted({each.route.protocol for each in answered if each.question.kind == "service"}),
        "first_tries": len(answered) + len(repeats),
        "failed_first_tries": losses([*answered, *repeats]),
        "locality": "",
        "resolvers": [],
        "search_domains": [],
        "unfiltered_bridge": "",
        "stale_replicas": {},
        # What only an audit or a diagnosis asks for: see node_path.examine.
        "path": {},
    }


def latency(milliseconds: Sequence[float]) -> dict[str, float]:
    return {"median": round(median(milliseconds), 1), "worst": round(max(milliseconds), 1)} if milliseconds else {}


def _failure(check: Check) -> dict[str, str]:
    route, question = check.route, check.question
    # Another name that fails at a replica is not that replica's fault.
    blamed = route.replica_node if question.kind == "replica" else ""
    way = {"server": route.server, "protocol": route.protocol, "family": route.family, "replica_node": blamed}
    asked = {"kind": question.kind, "key": question.key, "about": question.about, "rule": question.rule}
    return {**way, **asked, "error": check.error}

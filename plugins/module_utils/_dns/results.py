"""What a probe is asked and what it finds, in one form for nodes, pods and the API. Both travel as JSON."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any, NamedTuple, TypedDict, Union, final

from .client import ONLY_COMPARED, Question


class Replica(TypedDict):
    pod: Sequence[str]
    node: str
    address: str
    port: int
    started: float


# For each zone, a question that any living resolver of it answers, and by protocol how many fresh ones to send.
SampleRequest = Sequence[Sequence[Any]]


class PathRequest(TypedDict):
    upstreams: list[dict[str, Any]]
    nameservers: dict[str, list[str]]
    namespace: str
    zones: SampleRequest
    # Whether to look for the pods that send the most.
    senders: bool


class Sample(TypedDict):
    # The kind of the route on which a fresh cluster name was asked, or else the key of a zone's question.
    way: str
    protocol: str
    replica_node: str
    sent: int
    lost: int
    error: str


class Stumble(TypedDict):
    """A step of the search list at which a pod's resolver stops or stalls."""

    name: str
    type: str
    reply: str


class ProbeRequest(TypedDict):
    nodes: Mapping[str, Sequence[str]]
    other_names: Mapping[str, Sequence[str]]
    expected_node: str
    replicas: list[Replica]
    service_addresses: Sequence[str]
    cache_addresses: Sequence[str]
    # Those of the Service that a query truly reaches, where a cache has taken the usual ones.
    reached_addresses: Sequence[str]
    domain: str
    api_address: str
    node_names: bool
    questions: Sequence[dict[str, Any]]
    same_node_routing: bool
    named_upstreams: list[str]
    path: PathRequest | None


class PathFacts(TypedDict, total=False):
    """Only an audit or a diagnosis asks for them. A node and a pod each see only some."""

    upstreams: dict[str, dict[str, Any]]
    upstreams_over_tcp: dict[str, dict[str, Any]]
    nameservers: dict[str, dict[str, Any]]
    search: dict[str, dict[str, Any]]
    stumbles: list[Stumble]
    samples: list[Sample]
    senders: list[tuple[list[str], float]]
    latency: dict[str, float]
    conntrack: list[int]
    proxy_health: int
    failed_addresses: list[str]
    answering: list[str]
    lost_replies: bool
    short_name: str


@final
class Result(TypedDict):
    node: str
    from_pod: bool
    queries: int
    failures: list[dict[str, str]]
    protocols: list[str]
    first_tries: int
    failed_first_tries: int
    locality: str
    resolvers: list[list[str]]
    search_domains: list[str]
    unfiltered_bridge: str
    stale_replicas: dict[str, list[str]]
    path: PathFacts


@final
class Unprobed(TypedDict, total=False):
    """Nothing was measured. There is no `problem` if the host was skipped or is no Node."""

    problem: str
    node: str
    expected_node: str
    from_pod: bool


Attempt = Union[Result, Unprobed]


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


def replica_route(replica: Replica, protocol: str) -> Route:
    route = route_to(replica["address"], protocol, "replica")
    return route._replace(port=replica["port"], replica_node=replica["node"], replica_pod=replica["pod"])


class Check(NamedTuple):
    route: Route
    question: Question
    error: str
    # Whether it was answered, but not at the first try.
    retried: bool = False
    answers: Sequence[str] = ()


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

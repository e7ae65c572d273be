"""Lookups that are lost now and then, and where."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._common.text import listing, note_if, sentences
from ..._dns.results import Result, Sample
from ..._dns.sampling import ON_THE_WAY
from .. import verdict
from ..finding import as_nodes, finding
from .evidence import POD, REPLICA, SERVICE, Cause, Trail

# A single lost query may have any cause.
LEAST_LOSSES = 2


def samples_of(result: Result, *ways: str, protocol: str = "") -> list[Sample]:
    found = result["path"].get("samples", [])
    return [each for each in found if each["way"] in ways and protocol in ("", each["protocol"])]


def lost(samples: Sequence[Sample]) -> int:
    return sum(each["lost"] for each in samples)


def share(samples: Sequence[Sample]) -> str:
    sent = sum(each["sent"] for each in samples)
    return f"{lost(samples)} of {sent} ({lost(samples) / max(sent, 1):.0%})"


def on_the_network(trail: Trail) -> Iterator[Cause]:
    """Queries straight to the replicas are lost too, so the Service is not the cause."""
    losing = [each for each in trail.lossy.values() if lost(samples_of(each, "replica")) >= LEAST_LOSSES]
    if own := [each for each in losing if not _only_replica(each)]:
        yield _on_their_nodes(trail, own, "So are some sent straight to the replicas, so the Service is not the cause")
        trail.explain_way({each["node"] for each in losing if _only_replica(each) in trail.dropping_nodes})
    if at_one := [each for each in losing if _only_replica(each) not in ("", *trail.dropping_nodes)]:
        nodes, askers = (
            set(map(_only_replica, at_one)),
            [verdict.asker(each["node"], each["from_pod"]) for each in at_one],
        )
        direct = [one for each in at_one for one in samples_of(each, "replica") if one["replica_node"] in nodes]
        trail.explain_way({each["node"] for each in at_one})
        trail.explain(lambda each: each.replica_node in nodes)
        trail.dropping_nodes |= nodes
        message = (
            f"{share(direct)} UDP queries from {listing(askers)} to the replica on {listing(nodes)} are lost, "
            "while the other replicas answer them all."
        )
        remedy = "Look at that pod's load, and at its node's firewall and network."
        yield Cause(REPLICA, finding("lookups-dropped", as_nodes(nodes), message, remedy))


def elsewhere(trail: Trail) -> Iterator[Cause]:
    """What is left when no other cause was found for them."""
    if losing := [each for each in trail.lossy.values() if lost(samples_of(each, *ON_THE_WAY)) >= LEAST_LOSSES]:
        is_direct = any(samples_of(each, "replica") for each in losing)
        yield _on_their_nodes(trail, losing, "Few or none of those sent straight to the replicas are lost" * is_direct)


def _only_replica(result: Result) -> str:
    direct = samples_of(result, "replica")
    losing = [each["replica_node"] for each in direct if each["lost"]]
    return losing[0] if len(losing) == 1 < len(direct) else ""


def _on_their_nodes(trail: Trail, losing: Sequence[Result], direct: str) -> Cause:
    nodes, only_pods = {each["node"] for each in losing}, all(each["from_pod"] for each in losing)
    lines = [
        f"{share(samples)} {protocol.upper()} lookups from {verdict.asker(each['node'], each['from_pod'])} are lost"
        for each in losing
        for protocol in ("udp", "tcp")
        if lost(samples := samples_of(each, *ON_THE_WAY, protocol=protocol))
    ]
    sound = [node for node in nodes if node in trail.nodes and not trail.nodes[node]["failed_first_tries"]]
    trail.explain_way(nodes, only_pods)
    trail.explain(lambda each: each.node in nodes and (each.from_pod or not only_pods) and "timed out" in each.error)
    trail.dropping_nodes |= nodes
    message = sentences(
        *(lines[: verdict.MOST_DESCRIBED] or [f"Some lookups on {listing(nodes)} are lost"]),
        direct,
        *note_if(sound, f"The queries of {listing(sound)} itself all get through"),
    )
    remedy = "Look there for a firewall rule or a rate limit that drops packets, and for drops on the interfaces."
    return Cause(POD if only_pods else SERVICE, finding("lookups-dropped", as_nodes(nodes), message, remedy))

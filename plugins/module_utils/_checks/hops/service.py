"""The node's cache and the Service: whether a node's rules take a query to a replica."""

from __future__ import annotations

from collections.abc import Iterator
from http import HTTPStatus

from ..._common.text import listing, sentences
from ..._dns.sampling import ON_THE_WAY
from .. import verdict
from ..finding import as_nodes, finding
from ..queries import symptom
from ..resilience import LOCAL_ONLY_REMEDY
from .evidence import CACHE, POD, SERVICE, THROUGH_SERVICE, Cause, Trail
from .loss import LEAST_LOSSES, lost, samples_of

_FULL_SHARE = 0.95
_RESTART_PROXY = "Restart kube-proxy there, or what takes its place. On k3s, it is part of the k3s service."


def ports(trail: Trail) -> Iterator[Cause]:
    if problem := trail.evidence.port_problem:
        trail.explain_every_way()
        # The replicas were asked on the Service's target port.
        trail.explain(lambda each: each.kind == "replica")
        yield Cause(SERVICE, finding("service-port-mismatch", [trail.evidence.service], *problem))


def local_only(trail: Trail) -> Iterator[Cause]:
    uncovered = trail.status.nodes_without_replica
    if trail.status.local_only and uncovered:
        trail.explain_way(uncovered)
        message = (
            f"With internalTrafficPolicy Local, a node without a ready replica has no DNS at all: {listing(uncovered)}."
        )
        objects = [trail.evidence.service, *as_nodes(uncovered)]
        yield Cause(SERVICE, finding("local-only-routing", objects, message, LOCAL_ONLY_REMEDY))


def conntrack(trail: Trail) -> Iterator[Cause]:
    tables = {node: result["path"].get("conntrack") for node, result in trail.nodes.items()}
    if full := {node: table for node, table in tables.items() if table and table[0] >= _FULL_SHARE * table[1] > 0}:
        trail.explain_way(full)
        trail.explain(lambda each: each.kind == "replica" and {each.node, each.replica_node} & full.keys())
        counts = listing(f"{node} ({count} of {most})" for node, (count, most) in full.items())
        message = f"The conntrack table is full on {counts}. The kernel then drops new flows, and each query is one."
        remedy = "Raise net.netfilter.nf_conntrack_max there, and kube-proxy's conntrack.maxPerCore, which resets it."
        yield Cause(POD, finding("conntrack-full", as_nodes(full), message, remedy))


def cache(trail: Trail) -> Iterator[Cause]:
    """Where the Service fails too, the cache has nobody to ask."""
    nodes = {each.node for each in trail.unexplained if each.kind == "cache"}
    nodes -= {
        each.node for each in trail.unexplained if each.kind == ("service_address" if each.from_pod else "service")
    }
    failed = trail.explain(lambda each: each.node in nodes and each.kind == "cache")
    trail.explain_way(nodes, only_pods=True)
    if trail.evidence.network.has_cache:
        # The names that CoreDNS has, and that the cache does not pass on.
        at_coredns = verdict.missing_at_coredns(trail.probes)
        failed += trail.explain(lambda each: each.about and each.key not in at_coredns)
    if failed:
        yield Cause(CACHE, symptom("cache", failed, trail.evidence.workload))


def proxy(trail: Trail) -> Iterator[Cause]:
    health = {node: result["path"].get("proxy_health") for node, result in trail.nodes.items()}
    # Where no node has a kube-proxy, the network plugin does its work.
    ailing = [node for node, status in health.items() if status == HTTPStatus.SERVICE_UNAVAILABLE]
    ailing += [node for node, status in health.items() if status == 0 and any(health.values())]
    if stale := {each["node"] for each in trail.askers if _has_stale_rules(trail, each["node"], each["from_pod"])}:
        losses = verdict.first_try_losses({name: each for name, each in trail.lossy.items() if each["node"] in stale})
        message = sentences(
            f"On {listing(stale)}, queries to the Service are lost, while the replicas answer at their own addresses. "
            "The proxy's rules there are stale or missing.",
            *verdict.describe(trail.explain_way(stale))[:1],
            losses,
            f"kube-proxy fails its health check on {listing(stale & set(ailing))}" if stale & set(ailing) else "",
        )
        yield Cause(SERVICE, finding("stale-proxy-rules", as_nodes(stale), message, _RESTART_PROXY))
    if others := set(ailing) - stale:
        message = f"kube-proxy fails its health check on {listing(others)}, so its rules go stale when a replica moves."
        yield Cause(SERVICE, finding("proxy-not-running", as_nodes(others), message, _RESTART_PROXY))


def _has_stale_rules(trail: Trail, node: str, from_pod: bool) -> bool:
    result = (trail.pods if from_pod else trail.nodes)[node]
    failed = [each for each in verdict.failures(trail.probes) if each.asker == verdict.asker(node, from_pod)]
    direct = samples_of(result, "replica")
    if not direct or lost(direct) or any(each.kind == "replica" for each in failed):
        return False
    # A node that is seen to be sound speaks for its rules.
    if from_pod and node in trail.nodes and not trail.nodes[node]["failed_first_tries"]:
        return False
    # A rule that leads to a pod which is gone loses TCP too. A firewall that drops datagrams does not.
    loses_tcp = lost(samples_of(result, *ON_THE_WAY, protocol="tcp")) >= LEAST_LOSSES
    is_cut_off = any(not each.about for each in trail.failing(node, from_pod, *THROUGH_SERVICE))
    return is_cut_off or bool(trail.losses(node, from_pod) and loses_tcp)


def slowness(trail: Trail) -> Iterator[Cause]:
    if slow := trail.slow:
        times = listing(f"{each['path']['latency']['median']:.0f} ms from {name}" for name, each in slow.items())
        message = f"The median lookup of a cluster name takes {times}."
        remedy = "Look at the replicas' CPU use and limit, and then at the load and the network of those nodes."
        yield Cause(SERVICE, finding("lookups-slow", as_nodes(each["node"] for each in slow.values()), message, remedy))

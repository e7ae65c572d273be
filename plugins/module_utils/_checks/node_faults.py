"""Nodes where a replica would do harm: by the node's resolvers, or by its bridge."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping

from .._common.errors import DnsError, Problem
from .._common.text import listing
from .._corefile.served import is_within
from .._dns.resolvers import RESOLVER_FILES, are_usable
from .verdict import Probes, by_node

BRIDGE_REMEDY = "Load br_netfilter and set net.bridge.bridge-nf-call-iptables=1 there"
_MOST_GROUPS = 4


def loopback_nodes(resolver_nodes: Mapping[str, list[str]], probes: Probes) -> list[str]:
    return [
        node
        for node, result in by_node(probes).items()
        if node in resolver_nodes and not any(are_usable(each, resolver_nodes[node]) for each in result["resolvers"])
    ]


def loopback_problem(nodes: list[str]) -> Problem:
    return Problem(
        f"The resolv.conf of {listing(nodes)} names a loopback, link-local or multicast resolver, or none: a replica "
        f"there would loop, or would quietly be given a public resolver.",
        "Set cluster_dns_upstreams, or start Kubernetes there with --resolv-conf. For 169.254.169.254 it is enough to "
        "upgrade to v1.31.12, v1.32.8, v1.33.4 or later.",
    )


def refuse_loopback(resolver_nodes: Mapping[str, list[str]], serving: Collection[str], probes: Probes) -> None:
    """Put no replica on a node without a usable resolver while the nodes that serve now have one."""
    nodes = loopback_nodes(resolver_nodes, probes)
    if nodes and serving and set(serving).isdisjoint(nodes):
        raise DnsError(*loopback_problem(nodes))


def differing_resolvers(forwarding: Collection[str], probes: Probes) -> tuple[list[str], Problem | None]:
    """`forwarding` are the nodes whose replicas would use the node's own resolvers."""
    files = {node: result["resolvers"] for node, result in by_node(probes).items() if node in forwarding}
    usable: dict[str, list[str]] = {
        node: next((each for each in found if are_usable(each, ())), []) for node, found in files.items()
    }
    return compare_resolvers({node: each for node, each in usable.items() if each})


def compare_resolvers(resolvers_by_node: Mapping[str, list[str]]) -> tuple[list[str], Problem | None]:
    """The nodes whose replicas would not ask the resolvers that most do."""
    groups = defaultdict(list)
    for node, addresses in resolvers_by_node.items():
        groups[listing(addresses)].append(node)
    if len(groups) < 2:
        return [], None
    ranked = sorted(groups.items(), key=lambda group: (-len(group[1]), group[1]))
    each_has = "; ".join(f"{resolvers} on {listing(nodes)}" for resolvers, nodes in ranked[:_MOST_GROUPS])
    return [node for _resolvers, nodes in ranked[1:] for node in nodes], Problem(
        f"The nodes' resolv.conf files name different resolvers: {each_has}. A replica forwards to those of its own "
        "node, so a name that only some of them know resolves for some pods and not for others.",
        "Give all nodes the same, or set cluster_dns_upstreams. Names in cluster_dns_expect are proved on every node.",
    )


def stale_replicas(forwarding: Collection[str], probes: Probes) -> dict[str, dict[str, list[str]]]:
    """By node and pod, the resolvers that it asks though the node has dropped them."""
    found = {node: result["stale_replicas"] for node, result in by_node(probes).items() if node in forwarding}
    return {node: pods for node, pods in found.items() if pods}


def refuse_wildcard_over_search(wildcards: Collection[str], probes: Probes) -> None:
    """A pod knows best, since the kubelet may give it another file than the node's."""
    for node, result in (by_node(probes) | by_node(probes, from_pod=True)).items():
        for domain, wildcard in itertools.product(result["search_domains"], wildcards):
            if is_within(domain, wildcard.removeprefix("*.")):
                raise DnsError(
                    f"{wildcard} covers {domain}, a search domain of {node}. Pods try outside names there first, and "
                    "would get its address for all of them. Nothing was changed.",
                    "Use a wildcard below that domain, or take the domain out of the nodes' resolv.conf.",
                )


def refuse_cache_loop(caches: Collection[str], targets: Collection[str], probes: Probes) -> None:
    """`targets` are where CoreDNS forwards to, while the caches at these addresses pass names on to it."""
    files = (each for result in by_node(probes).values() for each in result["resolvers"])
    asked = {*targets, *(itertools.chain(*files) if RESOLVER_FILES[0] in targets else ())}
    if looping := asked.intersection(caches):
        raise DnsError(
            f"CoreDNS forwards to the node-local cache at {listing(looping)}. That cache would have to pass the "
            "variables' names back to CoreDNS, so queries would loop. Nothing was changed.",
            "In the installer's settings, give CoreDNS resolvers outside the cluster.",
        )


def refuse_unfiltered_bridge(places: Collection[str], serving: Collection[str], probes: Probes) -> None:
    """`places` may get a replica. Pods that work beside one show that the network plugin needs no such filter."""
    nodes, pods = by_node(probes), by_node(probes, from_pod=True)
    bridges = {node: result["unfiltered_bridge"] for node, result in nodes.items() if result["unfiltered_bridge"]}
    if any(node in serving and node in pods and pods[node]["protocols"] for node in bridges):
        return
    endangered = [
        node for node in bridges if node in places and node not in serving and pods.get(node, nodes[node])["protocols"]
    ]
    if endangered:
        raise DnsError(
            f"On {listing(endangered)}, traffic across the pods' bridge {bridges[endangered[0]]} bypasses iptables, so "
            "a replica there would take DNS from the pods beside it. Nothing was changed.",
            f"{BRIDGE_REMEDY}, or keep the replicas away with cluster_dns_node_selector.",
        )

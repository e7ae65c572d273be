"""Who is to send real queries, and to what."""

from __future__ import annotations

import random
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .._common.clock import epoch_seconds, timestamp
from .._dns.results import ProbeRequest, Replica
from .._kube import names
from .._kube import pods as pod_state
from .._kube.nodes import Node
from .._kube.objects import Obj, dig, ref_of
from .._kube.services import dns_port
from .observation import Network
from .roster import Roster
from .status import ready_replicas

# Stands for the node in the result of queries that the controller sent.
THROUGH_API = "the API's port-forward"
# How many nodes ask in an audit or a diagnosis, and how many in a run that changes nothing.
MOST_AUDITED = 50
MOST_WHEN_UNCHANGED = 12


def choose_probe_hosts(candidates: Mapping[str, Obj], roster: Roster[Any], nodes: Sequence[Node]) -> dict[str, str]:
    """Each host to probe from, with the Node that it seems to be. Hosts with no tie to the cluster are left out."""
    known = {host: node for host, node in roster.nodes.items() if host in candidates}
    taken = {node.name for node in known.values()}
    addresses = {address for node in nodes for address in (*node.addresses, *node.external_addresses)}
    addressed = {host for host, each in candidates.items() if addresses & set(each["names"])}
    # A Node is one host: that with its address, or else one that is listed as a node, or else any with its name.
    for host in sorted(candidates, key=lambda host: (host not in addressed, not candidates[host]["listed"])):
        free = (node for node in nodes if node.name not in taken and node.matches_any(candidates[host]["names"]))
        if host not in known and (node := next(free, None)):
            known[host] = node
            taken.add(node.name)
    chosen = {host: node.name for host, node in known.items() if node.ready}
    # Only its own addresses can tell which Node another listed host is, so it is asked while one is unaccounted for.
    if any(node.ready and node.name not in taken for node in nodes):
        chosen |= {host: "" for host, each in candidates.items() if each["listed"] and host not in known}
    return chosen


def sample_hosts(hosts: Mapping[str, str], holders: Collection[str], most: int) -> dict[str, str]:
    """At random, with up to half of the places for `holders`, the nodes with a replica."""
    shuffled = random.sample(list(hosts), len(hosts))
    first = [host for host in shuffled if hosts[host] in holders][: most // 2]
    chosen = list(dict.fromkeys([*first, *shuffled]))[:most]
    return {host: node for host, node in hosts.items() if host in chosen}


def as_replica(pod: Obj, service: Obj | None) -> Replica:
    return {
        "pod": ref_of(pod),
        "node": pod_state.node_of(pod),
        "address": pod_state.addresses_of(pod)[0],
        "port": dns_port(service, pod["spec"]),
        "started": epoch_seconds(dig(pod, "status", "startTime", default=timestamp())),
    }


def probe_request(
    network: Network,
    node_names: bool,
    questions: Sequence[Obj],
    service: Obj | None,
    pods: Sequence[Obj],
    nodes: Sequence[Node],
) -> ProbeRequest:
    return {
        "nodes": {node.name: node.addresses for node in nodes},
        "other_names": {
            node.name: [*node.external_addresses, node.name, node.hostname] for node in nodes if not node.addresses
        },
        "replicas": [as_replica(pod, service) for pod in ready_replicas(pods, nodes)],
        "service_addresses": network.addresses,
        "cache_addresses": network.cache_addresses,
        "reached_addresses": network.reached_addresses,
        "domain": network.domain,
        "api_address": network.api_address,
        "node_names": node_names,
        "questions": questions,
        "same_node_routing": dig(service, "spec", "trafficDistribution") == names.SAME_NODE,
        "expected_node": "",
        "named_upstreams": [""],
        "path": None,
    }

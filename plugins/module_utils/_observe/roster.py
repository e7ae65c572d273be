"""Which servers a run has in hand, and which it lacks. Each has its own files, so one left out undoes the rest."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from .._common.errors import DnsError
from .._common.text import listing, warning
from .._kube.nodes import Node
from .observation import Observation
from .server import Server, authority_digests

S = TypeVar("S", bound=Server)
LEFT_OUT = "is left out by --limit or by the play's hosts"


@dataclass(frozen=True)
class Roster(Generic[S]):
    present: list[S]
    # The Node of each present server that has one.
    nodes: dict[str, Node]
    # The reason for each server that is neither present nor excused.
    missing: dict[str, str]
    absent: list[str]
    # API servers without a Node that ran until lately. Nothing tells whether they are down or gone.
    stopped: list[str] = field(default_factory=list)

    @property
    def started(self) -> list[S]:
        return [server for server in self.present if server.has_started]

    def refuse_if_incomplete(self, purpose: str) -> None:
        if self.missing:
            reasons = "; ".join(f"{name} {reason}" for name, reason in self.missing.items())
            raise DnsError(
                f"{purpose}, and that must reach every server, but {reasons}. A server with other files would undo "
                "the change.",
                "Include it in the run, or list it in cluster_dns_absent_servers to go on without it.",
            )

    def notes(self) -> list[str]:
        unchecked = "so its files were not checked. Run site.yml again with it."
        notes = [f"Server {name} {reason}, {unchecked}" for name, reason in self.missing.items()]
        if self.absent:
            notes.append(
                f"Went on without {listing(self.absent)}. An absent server comes back with a stale file, which can "
                f"undo the change. Run site.yml as soon as it is up."
            )
        if self.stopped:
            notes.append(
                f"A server on {listing(self.stopped)} ran until lately, and is not in this run. Unless it is gone for "
                f"good, it comes back with its own files. Run site.yml again with it."
            )
        return list(map(warning, notes))


def match_nodes(servers: Sequence[Server], nodes: Sequence[Node]) -> dict[str, Node]:
    """By the best evidence first. A name counts only for a server that its authority ties to this cluster."""
    evidence: list[Callable[[Server, Node], object]] = [
        lambda server, node: set(server.addresses) & set(node.addresses),
        lambda server, node: set(server.addresses) & set(node.external_addresses),
        # Behind NAT, the host does not hold the Node's address.
        lambda server, node: server.has_started and set(server.names) & set(node.external_addresses),
        lambda server, node: server.has_started and node.matches_any([server.hostname]),
        lambda server, node: server.has_started and not node.addresses and node.matches_any(server.names),
    ]
    matched: dict[str, Node] = {}
    for fits in evidence:
        free = [node for node in nodes if node not in matched.values()]
        for server in (each for each in servers if each.host not in matched):
            # The Node that a reinstalled host has left behind may still show its address.
            found = [node for node in free if fits(server, node)]
            if len(found := [node for node in found if node.ready] or found) == 1:
                matched[server.host] = found[0]
    return matched


def without_strangers(servers: Sequence[Server], nodes: Sequence[Node]) -> list[Server]:
    """A host without Kubernetes is a future server only beside one that is the cluster's already."""
    if any(server.has_started for server in servers) or match_nodes(servers, nodes):
        return list(servers)
    return [server for server in servers if server.problem]


def take_roster(
    servers: Sequence[S],
    nodes: Sequence[Node],
    absent_names: Collection[str],
    api_servers: Mapping[str, bool] | None = None,
) -> Roster[S]:
    """Judge completeness against the cluster's own Nodes, since one inventory may hold several clusters.

    `api_servers` says by host name whether each runs, where a server need not have a Node.
    """
    present = [server for server in servers if not server.problem]
    matched = match_nodes(present, nodes)
    unread = [server for server in servers if server.problem]
    gaps: dict[str, Server] = {each.host: each for each in unread if each.problem != LEFT_OUT}

    def lack(name: str, names: list[str], listed: Server | None, evidence: str) -> None:
        reason = f"is a server of this cluster, but no host of this run has its {evidence}"
        gap = replace(listed, names=listed.names + names) if listed else Server(name, names, reason)
        gaps[gap.host] = gap

    lacking = [node for node in nodes if node.has_role("control-plane") and node not in matched.values()]
    for node in lacking:
        listed = next((server for server in unread if node.matches_any(server.names)), None)
        lack(node.name, [node.name, *node.addresses, *node.external_addresses], listed, "address")
    stopped = []
    for name, runs in _without_nodes(api_servers or {}, present, lacking).items():
        listed = next((each for each in unread if any(_same_host(name, other) for other in each.names)), None)
        if runs or listed:
            lack(name, [name], listed, "host name")
        else:
            stopped.append(name)
    absent = [gap.host for gap in gaps.values() if set(gap.names) & set(absent_names)]
    missing = {gap.host: gap.problem for gap in gaps.values() if gap.host not in absent}
    return Roster(present, matched, missing, absent, stopped)


def _same_host(one: str, other: str) -> bool:
    shorter, longer = sorted((one.lower(), other.lower()), key=len)
    return f"{longer}.".startswith(f"{shorter}.")


def _without_nodes(
    api_servers: Mapping[str, bool], present: Sequence[Server], lacking: Sequence[Node]
) -> dict[str, bool]:
    """The API servers that are neither in hand nor known to be lacking by their Node."""
    others = {name: runs for name, runs in api_servers.items() if all(name != each.hostname for each in present)}
    unknown = {name: runs for name, runs in others.items() if not any(node.matches_any([name]) for node in lacking)}
    # A Node need not have its host's name, so each such Node that is alive accounts for one that runs.
    renamed = [node for node in lacking if node.ready and not node.matches_any(others)]
    return unknown if sum(unknown.values()) > len(renamed) else {name: False for name in unknown if not unknown[name]}


def refuse_other_clusters(seen: Observation, servers: Sequence[Server]) -> None:
    trusted = set(authority_digests(seen.root_authority))
    for server in servers:
        if trusted and server.has_started and not trusted & set(server.authorities):
            raise DnsError(
                f"The API that this run reaches belongs to another cluster than {server.host}: their certificate "
                "authorities differ.",
                "Check cluster_dns_kubeconfig and cluster_dns_context.",
            )

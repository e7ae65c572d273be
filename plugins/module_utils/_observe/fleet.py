"""Tells the clusters of one inventory apart: by their servers' certificate authorities, or by their credentials."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from .._common.errors import DnsError
from .._common.text import listing
from .._settings.settings import Settings
from .host import Groups, Members
from .selection import FLEET, REPORT_FILE, SERVER_HOSTS, Entry, access_of, by_authority
from .server import Server

_EVERYONES = ("all", "ungrouped")


class Cluster(NamedTuple):
    name: str
    hosts: list[str]
    # The first of its servers in the play, or of its hosts if it has no server.
    leader: str
    report_file: str


class Fleet:
    """`servers` are those of the candidates, as a survey has found them."""

    def __init__(
        self, hosts: Mapping[str, Entry], groups: Groups, candidates: Sequence[Members], servers: Sequence[Server]
    ) -> None:
        self._hosts, self._candidates = hosts, candidates
        self._groups = {name: set(members) for name, members in groups.items() if name not in _EVERYONES}
        self._live = by_authority([each for each in servers if each.has_started])
        self._started = {host for each in self._live for host in each}
        self._unread = {each.host for each in servers if each.problem}
        # What a host may have in common with the others of its cluster.
        self._traits: dict[str, set[object]] = {host: {(each.source,), access_of(each)} for host, each in hosts.items()}
        for name, members in self._groups.items():
            for host in members:
                self._traits[host].add(name)

    def clusters(self, playing: Sequence[str]) -> list[Cluster]:
        """In the order of their first hosts in the play."""
        cores = self._cores(playing)
        owners = {host: number for number, core in enumerate(cores) for host in core}
        spread = Counter(trait for core in cores for trait in self._any_of(core))
        own = [{trait for trait in self._shared(core) if spread[trait] == 1} - {()} for core in cores]
        marks = {trait: number for number, traits in enumerate(own) for trait in traits}
        listed: dict[str, set[int]] = {}
        for candidate in self._candidates:
            numbers = {owners[host] for host in candidate.servers if host in owners}
            listed |= {host: listed.get(host, set()) | numbers for host in candidate.agents}
        for host in (each for each in self._hosts if each not in owners):
            named = {owners[each] for each in self._hosts[host].server_hosts if each in owners}
            marked = {marks[each] for each in self._traits[host] if each in marks}
            # The surest evidence that leaves no doubt decides. A host with none is left alone.
            if certain := [each for each in (named, listed.get(host, set()), marked) if len(each) == 1]:
                (owners[host],) = certain[0]
        members: dict[int, list[str]] = {}
        for host in (each for each in dict.fromkeys([*playing, *self._hosts]) if each in owners):
            members.setdefault(owners[host], []).append(host)
        in_play = set(playing)
        return [
            self._cluster(leaders[0], own[number], hosts)
            for number, hosts in members.items()
            if (leaders := [host for host in cores[number] if host in in_play])
        ]

    def _cores(self, playing: Sequence[str]) -> list[list[str]]:
        """Each cluster's servers, or the hosts that have its credentials."""
        cores: dict[object, list[str]] = {number: list(each) for number, each in enumerate(self._live)}
        doubtful: dict[object, list[str]] = {}
        of_started = self._any_of(self._started)
        for candidate in self._candidates:
            live = [number for number, each in enumerate(self._live) if set(each) & set(candidate.servers)]
            is_declared = candidate.origin == SERVER_HOSTS
            for host in (each for each in candidate.servers if each not in self._started):
                fitting = [number for number in live if self._shared(self._live[number]) <= self._traits[host]]
                has_own_trait = not self._traits[host] <= of_started
                is_plainly_its = is_declared or host not in self._unread or not has_own_trait
                if len(fitting := live if is_plainly_its and len(live) == 1 else fitting) == 1:
                    cores[fitting[0]].append(host)
                elif live or candidate.certain or (candidate.agents and host in self._unread):
                    cores.setdefault(self._down_cluster_of(host, candidate, bool(live)), []).append(host)
                elif host in self._unread:
                    doubtful.setdefault(self._down_cluster_of(host, candidate, False), []).append(host)
        taken = {access_of(self._hosts[host]) for core in cores.values() for host in core}
        listed = {host for each in self._candidates for host in each.hosts}
        for host in (each for each in playing if each not in listed):
            if (access := access_of(self._hosts[host])) and access not in taken:
                cores.setdefault(access, []).append(host)
            elif fault := self._hosts[host].fault:
                doubtful.setdefault(fault, []).append(host)
        # Beside one cluster, these are more likely other machines. In a fleet, to leave them out could hide a cluster.
        return [*cores.values(), *(doubtful.values() if len(cores) > 1 else ())]

    def _down_cluster_of(self, host: str, candidate: Members, has_live_peers: bool) -> object:
        """It shows no authority. Beside servers that run, its cluster is its widest group that has none of those."""
        entry = self._hosts[host]
        groups = [each for each in self._traits[host] if each in self._groups and has_live_peers]
        apart = [str(each) for each in groups if self._groups[str(each)].isdisjoint(self._started)]
        source = "" if candidate.origin == SERVER_HOSTS else entry.source
        return candidate.servers[0], source, access_of(entry), self._widest(apart)

    def _any_of(self, hosts: Iterable[str]) -> set[object]:
        return set().union(*(self._traits[host] for host in hosts))

    def _shared(self, hosts: Sequence[str]) -> set[object]:
        return set.intersection(*(self._traits[host] for host in hosts))

    def _widest(self, groups: Sequence[str]) -> str:
        return min(groups, key=lambda name: (-len(self._groups[name]), len(name), name), default="")

    def _cluster(self, leader: str, own_traits: set[object], hosts: list[str]) -> Cluster:
        is_server = any(leader in each.servers for each in self._candidates)
        group = self._widest([each for each in own_traits if isinstance(each, str) and (is_server or hosts[1:])])
        return Cluster(group or leader, hosts, leader, str(self._hosts[leader].variables.get(REPORT_FILE) or ""))


def refuse_unmeant(clusters: Mapping[str, Settings]) -> None:
    """No cluster is changed unless all are surely meant to be."""
    if unwilling := [name for name, each in clusters.items() if not each.fleet]:
        raise DnsError(
            f"The inventory has {len(clusters)} clusters, and {FLEET} is not true for {listing(unwilling)}.",
            "Set it for all, or leave those out with --limit.",
        )
    # Any host of the inventory may have got the kubeconfig from a group, and its current context may be any cluster.
    shared = {each.kubeconfig for each in clusters.values() if each.context}
    if vague := [name for name, each in clusters.items() if each.kubeconfig in shared and not each.context]:
        raise DnsError(
            f"No context is named for {listing(vague)}, though other clusters name theirs in the same kubeconfig.",
            "Set cluster_dns_context there too, or leave that out with --limit.",
        )

"""Which hosts of the inventory are the cluster's: first by what the inventory says, then by what the servers hold."""

from __future__ import annotations

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._common.errors import DnsError, Problem
from .._common.text import listing
from .._kube.objects import Obj
from .host import Groups, Members
from .server import Server

SERVER_HOSTS = "cluster_dns_server_hosts"
PROBE_HOSTS = "cluster_dns_probe_hosts"
FLEET = "cluster_dns_fleet"
REPORT_FILE = "cluster_dns_report_file"
ACCESS = ("cluster_dns_kubeconfig", "cluster_dns_context", "cluster_dns_api_url")
# How many hosts begin a run. They are enough for one that changes nothing, even if some are down.
MOST_AT_HAND = 16


@dataclass(frozen=True)
class Entry:
    """One host of the inventory."""

    # Its name, and then its address.
    names: list[str]
    # A variable that cannot be evaluated is None. A host pattern is given as the hosts that it matches.
    variables: Obj = field(default_factory=dict)
    # What is wrong with its host patterns. That matters only if it is one of the cluster's.
    fault: Problem | None = None
    # Why Ansible would fail any task on it, an include too.
    obstacle: str = ""
    # Equal for hosts that give the role the same variables.
    settings_digest: str = ""
    # The inventory file that names it.
    source: str = ""

    @property
    def server_hosts(self) -> list[str]:
        return sorted(self.variables.get(SERVER_HOSTS) or [])


@dataclass(frozen=True)
class Selection:
    # The hosts that may run the plan, and take the credit or the blame for it.
    leaders: list[str]
    # Why the run must stop. It travels as data, so that it is a leader that fails.
    problem: Sequence[str] = ()
    # The fields of each Members that may be the cluster.
    candidates: list[Sequence[Any]] = field(default_factory=list)
    # The servers with their names and addresses, whether or not they are in the play.
    servers: dict[str, list[str]] = field(default_factory=dict)
    # For each server that is not installed yet, the details of a running one, whose paths it will have.
    peers: dict[str, Obj] = field(default_factory=dict)
    # The hosts of the play whose variables count. One agent stands for all that have the same.
    members: list[str] = field(default_factory=list)
    # The hosts on which Ansible would fail any task, each with the reason.
    unusable: dict[str, str] = field(default_factory=dict)
    probe_candidates: dict[str, Obj] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    at_hand: list[str] = field(default_factory=list)
    # Whether these may be several clusters, or are one of several. In a fleet, a failure travels as data.
    takes_several: bool = False
    in_fleet: bool = False
    # For a report, which is written even if the variables are wrong.
    name: str = ""
    report_file: str = ""


def with_name(selection: Selection, hosts: Mapping[str, Entry]) -> Selection:
    leader = selection.leaders[0]
    kubeconfig, context, _url = access_of(hosts[leader]) or ("", "", "")
    name = (context or kubeconfig or leader) if leader == "localhost" else leader
    return replace(selection, name=name, report_file=str(hosts[leader].variables.get(REPORT_FILE) or ""))


def with_hosts_at_hand(selection: Selection) -> Selection:
    """The members, and a random choice of the likeliest nodes while there is room."""
    candidates = selection.probe_candidates
    likeliest = sorted(candidates, key=lambda host: (not candidates[host]["listed"], random.random()))
    hosts = list(dict.fromkeys([*selection.members, *likeliest]))
    return replace(selection, at_hand=hosts[: max(len(selection.members), MOST_AT_HAND)])


def select(
    hosts: Mapping[str, Entry],
    grouped: Sequence[Members],
    groups: Groups,
    playing: Sequence[str],
    takes_several: bool = False,
) -> Selection:
    """What the inventory alone tells. `grouped` is what the installers' conventions find in it."""
    declared = _declared(hosts, grouped)
    found = [*declared, *_undeclared(hosts, grouped, declared)]
    in_play = [each for each in found if set(each.servers) & set(playing)]
    passed_over = [each for each in in_play if not (each.certain or each.agents) and any(c.certain for c in in_play)]
    chosen = [each for each in in_play if each not in passed_over]
    chosen.sort(key=lambda each: (not each.certain, not each.agents))
    members = _playing(chosen, playing) or [min(playing, key=lambda host: _rank(host, hosts[host]))]
    unusable = {host: hosts[host].obstacle for host in playing if hosts[host].obstacle}
    if unusable.keys() >= set(members):
        # No host is left to report the obstacle, so Ansible is left to fail on this one.
        del unusable[members[0]]
    representatives = _representatives(chosen, [host for host in members if host not in unusable], hosts)
    faults = {host: problem for each in grouped for host, problem in each.faults}
    faults |= {host: each.fault for host, each in hosts.items() if each.fault}

    selection = Selection(representatives[:1], members=representatives, unusable=unusable, takes_several=takes_several)
    try:
        for host in members if chosen else playing:
            if host in faults and (host in members or not access_of(hosts[members[0]])):
                leaders = selection.leaders if host in unusable else [host]
                selection = replace(selection, leaders=leaders, members=leaders)
                raise DnsError(*faults[host])
        if found and not in_play and not (takes_several and _by_access(hosts, _outside(found, playing))):
            raise DnsError(
                f"None of the servers, such as {found[0].servers[0]}, is in this play.", "Check its hosts and --limit."
            )
        if not takes_several:
            _refuse_several([each for each in declared if each in in_play], groups, f"each has its own {SERVER_HOSTS}")
            evidence = "each has its own kubeconfig or context"
            _refuse_several([] if found else _by_access(hosts, playing), groups, evidence)
    except DnsError as error:
        return replace(selection, problem=error.problem)

    notes = [_left_alone(each, "nothing in the inventory ties it to Kubernetes") for each in passed_over]
    notes += [f"{host} was left alone: {faults[host].cause}" for host in playing if host in faults][:1]
    asked: list[str] = next(filter(None, (hosts[host].variables.get(PROBE_HOSTS) for host in members)), [])
    listed = set(asked or (host for each in chosen for host in each.agents))
    return replace(
        selection,
        candidates=list(chosen),
        servers={host: hosts[host].names for each in chosen for host in each.servers},
        probe_candidates={
            host: {"names": hosts[host].names, "listed": host in listed, "named": bool(asked)}
            for host in playing
            if host not in unusable and (host in listed or not asked)
        },
        notes=notes,
    )


def narrow(selection: Selection, servers: Sequence[Server], groups: Groups) -> Selection:
    """Keeps the candidates in which a server runs, since a group's name proves nothing."""
    candidates = [Members(*each) for each in selection.candidates]
    started = [server for server in servers if server.has_started]
    running = [each for each in candidates if any(server.host in each.servers for server in started)]
    if not running:
        return selection
    selection = replace(selection, leaders=[server.host for server in started])
    try:
        _refuse_several(_with_their_hosts(started, running), groups, "their certificate authorities differ")
    except DnsError as error:
        return replace(selection, problem=selection.problem or error.problem)

    ours = {host for each in running for host in each.hosts}
    our_servers = {host for each in running for host in each.servers}
    newcomers = [server.host for server in servers if server.follows_peer and server.host in our_servers]
    reasons = {server.host: f"{server.host} {server.problem}" for server in servers if server.problem}
    notes = [
        _left_alone(each, next(filter(None, map(reasons.get, each.servers)), "no Kubernetes server runs there"))
        for each in candidates
        if not our_servers.issuperset(each.servers)
    ]
    return replace(
        selection,
        servers={host: names for host, names in selection.servers.items() if host in our_servers},
        members=[host for host in selection.members if host in ours],
        leaders=[*selection.leaders, *newcomers],
        peers=dict.fromkeys(newcomers, started[0].details),
        probe_candidates={
            host: {**each, "listed": each["named"] or (each["listed"] and host in ours)}
            for host, each in selection.probe_candidates.items()
        },
        notes=selection.notes + notes,
    )


def _declared(hosts: Mapping[str, Entry], grouped: Sequence[Members]) -> list[Members]:
    """One for each set of servers that a host names. Hosts that name a common server mean the same cluster."""
    sets: list[list[str]] = []
    for named in dict.fromkeys(tuple(each.variables[SERVER_HOSTS]) for each in hosts.values() if each.server_hosts):
        joined = [each for each in sets if set(each) & set(named)]
        sets = [each for each in sets if each not in joined]
        sets.append(list(dict.fromkeys(host for each in (*joined, named) for host in each)))

    def is_agent(host: str, group: Members, servers: Collection[str]) -> bool:
        return host not in servers and bool(set(hosts[host].server_hosts or group.servers) & set(servers))

    return [
        Members(each, [host for of in grouped for host in of.agents if is_agent(host, of, each)], SERVER_HOSTS)
        for each in sets
    ]


def _undeclared(hosts: Mapping[str, Entry], grouped: Sequence[Members], declared: Sequence[Members]) -> list[Members]:
    """A pattern overrules the installer's group: for the hosts that have it, and for a group that it picks from."""
    named = {host for each in declared for host in each.servers}
    found = [
        each._replace(
            servers=[host for host in each.servers if not hosts[host].server_hosts],
            agents=[host for host in each.agents if not hosts[host].server_hosts and host not in each.servers],
        )
        for each in grouped
    ]
    return [each for each in found if each.servers and not named & set(each.servers)]


def _playing(chosen: Sequence[Members], playing: Sequence[str]) -> list[str]:
    hosts = [host for each in chosen for host in each.servers] + [host for each in chosen for host in each.agents]
    return [host for host in dict.fromkeys(hosts) if host in playing]


def _representatives(chosen: Sequence[Members], members: Sequence[str], hosts: Mapping[str, Entry]) -> list[str]:
    found = {host for each in chosen for host in each.servers}
    for agents in (set(each.agents) for each in chosen):
        found.update({hosts[host].settings_digest: host for host in reversed(members) if host in agents}.values())
    return [host for host in members if host in found or not chosen]


def access_of(entry: Entry) -> tuple[str, ...]:
    return tuple(str(entry.variables.get(name) or "") for name in ACCESS) if entry.variables.get(ACCESS[0]) else ()


def _rank(host: str, entry: Entry) -> tuple[bool, ...]:
    """With only a kubeconfig, some host must still supply the variables."""
    return not access_of(entry), bool(entry.obstacle), bool(entry.fault), host != "localhost"


def _by_access(hosts: Mapping[str, Entry], playing: Sequence[str]) -> list[Members]:
    found: dict[tuple[str, ...], list[str]] = {}
    for host in playing:
        found.setdefault(access_of(hosts[host]), []).append(host)
    return [Members(each, []) for access, each in found.items() if access]


def _outside(clusters: Sequence[Members], playing: Sequence[str]) -> list[str]:
    listed = {host for each in clusters for host in each.hosts}
    return [host for host in playing if host not in listed]


def by_authority(started: Sequence[Server]) -> list[list[str]]:
    clusters: list[list[Server]] = []
    for server in started:
        same = [each for each in clusters if set(each[0].authorities) & set(server.authorities)]
        if same:
            same[0].append(server)
        else:
            clusters.append([server])
    return [[server.host for server in each] for each in clusters]


def _with_their_hosts(started: Sequence[Server], running: Sequence[Members]) -> list[Members]:
    found = []
    for own in by_authority(started):
        others = {server.host for server in started} - set(own)
        # Where clusters share a group, nothing tells whose its other hosts are.
        found.append(Members(own, [host for each in running if not others & set(each.servers) for host in each.hosts]))
    return found


def _refuse_several(clusters: Sequence[Members], groups: Groups, evidence: str) -> None:
    if len(clusters) > 1:
        limits = [f"--limit {_limit(each, clusters, groups)} for {listing(each.servers)}" for each in clusters]
        raise DnsError(
            f"{' and '.join(listing(each.servers) for each in clusters)} are servers of different clusters: "
            f"{evidence}.",
            f"Run once for each cluster: {'; '.join(limits)}. With {FLEET}: true, site.yml takes them in turn.",
        )


def _limit(cluster: Members, clusters: Sequence[Members], groups: Groups) -> str:
    """The widest group with its servers and nothing of another cluster, and those of its hosts that this lacks."""
    others = {host for each in clusters if each is not cluster for host in each.hosts}
    fitting = [
        name
        for name, hosts in groups.items()
        if name != "ungrouped" and set(cluster.servers) <= set(hosts) and not others & set(hosts)
    ]
    widest = sorted(fitting, key=lambda name: -len(groups[name]))[:1]
    covered = {host for name in widest for host in groups[name]}
    return ",".join([*widest, *(host for host in cluster.hosts if host not in covered)])


def _left_alone(members: Members, reason: str) -> str:
    return f"The hosts of {members.origin} were left alone: {reason}. If they are a cluster, run for them with --limit."

"""Which servers a run has in hand, and which it lacks. Each applies its own files, so one left out undoes the rest."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .._errors import DnsError
from .._kube.nodes import Node
from .._text import listing
from . import layout
from .server import Server
from .service import flag_values

LEFT_OUT = "is left out by --limit or by the play's hosts"


@dataclass(frozen=True)
class Roster:
    present: list[Server]
    # The Node of each present server that has one.
    nodes: dict[str, Node]
    # The reason for each server that is neither present nor excused.
    missing: dict[str, str]
    absent: list[str]

    @property
    def started(self) -> list[Server]:
        return [server for server in self.present if server.has_started]

    @property
    def deployers(self) -> list[Server]:
        """The servers that stage and apply manifests. An etcd-only server does neither."""
        etcd_only = {host for host, node in self.nodes.items() if not node.has_role("control-plane")}
        return [server for server in self.started if server.host not in etcd_only]

    def is_disabled_now(self, server: Server) -> bool:
        """Whether the running k3s was started with coredns disabled."""
        if server.staged:  # Such a k3s would have removed the file.
            return False
        if server.host not in self.nodes:
            return server.disables_coredns
        disabled = ",".join(flag_values(self.nodes[server.host].k3s_args, "disable"))
        return layout.STOCK_ADDON in map(str.strip, disabled.split(","))

    def refuse_if_incomplete(self, purpose: str) -> None:
        if self.missing:
            reasons = "; ".join(f"{name} {reason}" for name, reason in self.missing.items())
            raise DnsError(
                f"{purpose}, and that must reach every server, but {reasons}. A server with other files undoes the "
                f"change when it next starts. Include it in the run, or list it in cluster_dns_absent_servers "
                f"to go on without it."
            )

    def refuse_unwritable(self, hosts: Collection[str]) -> None:
        for server in self.present:
            if server.host in hosts and server.write_obstacle:
                raise DnsError(
                    f"{server.host} cannot take its files: {server.write_obstacle}. Mend that and run again."
                )

    def notes(self) -> list[str]:
        notes = [f"Server {name} {reason}, so its files were not checked." for name, reason in self.missing.items()]
        if self.absent:
            notes.append(
                f"Went on without {listing(self.absent)}. An absent server comes back with a stale file and applies "
                f"it: rerun as soon as it is up."
            )
        return notes


def refuse_two_clusters(servers: Sequence[Server]) -> None:
    started = [server for server in servers if server.has_started]
    strangers = [server.host for server in started if not set(server.authorities) & set(started[0].authorities)]
    if strangers:
        raise DnsError(
            f"{started[0].host} and {listing(strangers)} are servers of different clusters: their certificate "
            f"authorities differ. Run once for each cluster, with --limit or with separate inventories."
        )


def take_roster(servers: Sequence[Server], nodes: Sequence[Node], excused: Collection[str]) -> Roster:
    """Judge completeness against the cluster's own Nodes, since one inventory may hold several clusters."""
    present = _follow_peers([server for server in servers if not server.problem])
    matched = {server.host: node for server in present for node in nodes if set(server.addresses) & set(node.addresses)}
    for server in present:
        _refuse_wrong_directory(server, matched.get(server.host))

    unread = [server for server in servers if server.problem]
    gaps = [(server.host, server.problem, server.names) for server in unread if server.problem != LEFT_OUT]
    for node in nodes:
        if node.has_role("control-plane") and node not in matched.values():
            listed = next((server for server in unread if node.goes_by(server.names)), None)
            names = [node.name, *node.addresses]
            if listed:
                gaps = [gap for gap in gaps if gap[0] != listed.host]
                gaps.append((listed.host, listed.problem, listed.names + names))
            else:
                gaps.append((node.name, "is a server of this cluster, but no host of this run has its address", names))
    absent = [name for name, _reason, names in gaps if set(names) & set(excused)]
    return Roster(present, matched, {name: reason for name, reason, _names in gaps if name not in absent}, absent)


def _follow_peers(servers: list[Server]) -> list[Server]:
    """A server without k3s will be installed like the others, so its files go where they have theirs."""
    peer = next((server for server in servers if server.has_started), None)
    return [
        server
        if peer is None or server.service or server.has_started or server.manifests_dir_is_set
        else dataclasses.replace(server, manifests_dir=peer.manifests_dir, drop_in_path=peer.drop_in_path)
        for server in servers
    ]


def _refuse_wrong_directory(server: Server, node: Node | None) -> None:
    if node and not server.data_dir_exists:
        running = flag_values(node.k3s_args, "data-dir") or [node.k3s_env.get("K3S_DATA_DIR", "")]
        hint = f" The Node says that it uses {running[-1]}." if running[-1] else ""
        raise DnsError(
            f"{server.host} runs k3s, but nothing is at {server.manifests_dir}.{hint} "
            f"Set cluster_dns_k3s_data_dir to its data directory."
        )

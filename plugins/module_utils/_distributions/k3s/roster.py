"""The servers of a k3s cluster."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ..._common.errors import DnsError
from ..._kube.nodes import Node
from ..._observe.roster import Roster, take_roster
from ..._observe.server import Server
from ..._plan.file_plan import refuse_unwritable
from . import layout
from .service import flag_values


@dataclass(frozen=True)
class K3sServer(Server):
    service: str = ""
    flags: dict[str, list[str]] = field(default_factory=dict)

    manifests_dir: str = layout.manifests_dir(layout.DEFAULT_DATA_DIR)
    data_dir_exists: bool = False
    missing_dirs: list[str] = field(default_factory=list)
    drop_in_dir: str = f"{layout.DEFAULT_CONFIG}.d"
    write_obstacle: str = ""
    installer_wipes_manifests: bool = False

    # The file and line by which the user disables coredns, if they do.
    disabled_at: str = ""
    has_drop_in: bool = False
    drop_in_name_is_taken: bool = False
    # Whether only root can read our drop-in, whether its directory is like that too, and whether we made it so.
    drop_in_is_closed: bool = False
    drop_in_dir_is_closed: bool = False
    drop_in_dir_is_ours: bool = False
    # A later config file that would discard what our drop-in appends.
    drop_in_overridden_by: str = ""

    # SHA-256 by path below the manifests directory.
    checksums: dict[str, str] = field(default_factory=dict)
    # Directories and dangling links there.
    other_entries: list[str] = field(default_factory=list)
    # Those of the files that carry our mark, and those that k3s applies.
    marked: list[str] = field(default_factory=list)
    applied: list[str] = field(default_factory=list)
    # DNS objects by the other manifest that declares them.
    conflicting: dict[str, str] = field(default_factory=dict)
    # The add-on's manifest, which k3s writes at each start.
    staged: str = ""
    staged_by_hand: bool = False
    staged_seconds_ago: float | None = None

    @property
    def disables_coredns(self) -> bool:
        return bool(self.disabled_at) or self.has_drop_in

    @property
    def foreign(self) -> list[str]:
        return sorted({*self.checksums, *self.other_entries} - set(self.marked))

    def path(self, name: str) -> str:
        return f"{self.manifests_dir}/{name}"


def node_flag(node: Node, name: str) -> list[str]:
    """A flag of the running k3s, from its command line, its config files or its environment."""
    given = flag_values(json.loads(node.annotations.get("k3s.io/node-args", "[]")), name)
    variable = json.loads(node.annotations.get("k3s.io/node-env", "{}")).get(f"K3S_{name.upper().replace('-', '_')}")
    return given or ([variable] if variable else [])


class K3sRoster(Roster[K3sServer]):
    @property
    def deployers(self) -> list[K3sServer]:
        """The servers that stage and apply manifests. An etcd-only server does neither."""
        etcd_only = {host for host, node in self.nodes.items() if not node.has_role("control-plane")}
        return [server for server in self.started if server.host not in etcd_only]

    def is_disabled_now(self, server: K3sServer) -> bool:
        """Whether the running k3s was started with coredns disabled."""
        if server.staged:  # Such a k3s would have removed the file.
            return False
        if server.host not in self.nodes:
            return server.disables_coredns
        disabled = ",".join(node_flag(self.nodes[server.host], "disable"))
        return layout.STOCK_ADDON in map(str.strip, disabled.split(","))

    def refuse_unwritable(self, hosts: Collection[str]) -> None:
        refuse_unwritable({server.host: server.write_obstacle for server in self.present if server.host in hosts})


def take_k3s_roster(
    servers: Sequence[Server],
    nodes: Sequence[Node],
    absent_names: Collection[str],
    api_servers: Mapping[str, bool] | None = None,
) -> K3sRoster:
    roster = take_roster(
        [K3sServer(**vars(each) | each.details.get(layout.NAME, {})) for each in servers],
        nodes,
        absent_names,
        api_servers,
    )
    for server in roster.present:
        _refuse_wrong_directory(server, roster.nodes.get(server.host))
    return K3sRoster(roster.present, roster.nodes, roster.missing, roster.absent, roster.stopped)


def _refuse_wrong_directory(server: K3sServer, node: Node | None) -> None:
    if node and not server.data_dir_exists:
        running = node_flag(node, "data-dir")
        hint = f" The Node says that it uses {running[-1]}." if running else ""
        raise DnsError(
            f"{server.host} runs k3s, but nothing is at {server.manifests_dir}.{hint}",
            "Set cluster_dns_k3s_data_dir to its data directory.",
        )

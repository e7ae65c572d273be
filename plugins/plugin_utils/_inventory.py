"""Finds the cluster's hosts in the inventories of the installers. Never "all": that holds bastions too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..module_utils._settings.values import flag

# The group of servers and the group of agents: k3s-io/k3s-ansible, techno-tim's k3s-ansible, kubespray.
_GROUP_PAIRS = (("server", "agent"), ("master", "node"), ("kube_control_plane", "kube_node"))
SERVER_FLAG = "k3s_control_node"  # xanmanning.k3s
HOST_VARIABLES = (SERVER_FLAG, "server_group", "agent_group")


class Members(NamedTuple):
    servers: list[str]
    agents: list[str]


def find_members(groups: Mapping[str, Sequence[str]], hosts: Mapping[str, Mapping[str, Any]]) -> Members:
    flags = {
        host: flag(variables[SERVER_FLAG], f"{SERVER_FLAG} of {host}")
        for host, variables in hosts.items()
        if variables.get(SERVER_FLAG) is not None
    }
    renamed = {
        (variables.get("server_group") or "server", variables.get("agent_group") or "agent")
        for variables in hosts.values()
    }
    pairs = [pair for pair in dict.fromkeys([*sorted(renamed), *_GROUP_PAIRS]) if groups.get(pair[0])]
    servers = [host for host, is_server in flags.items() if is_server]
    servers = servers or [host for group, _agents in pairs for host in groups[group]]
    agents = [host for host, is_server in flags.items() if not is_server]
    agents += [host for _servers, group in pairs for host in groups.get(group, [])]
    return Members(list(dict.fromkeys(servers)), [host for host in dict.fromkeys(agents) if host not in servers])


def installer_wipes_manifests(group_names: Sequence[str], variables: Mapping[str, Any]) -> bool:
    """techno-tim's k3s-ansible deletes all files in the manifests directory at each run."""
    return "master" in group_names and "apiserver_endpoint" in variables

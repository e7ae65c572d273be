"""The lab's nodes as inventories in the shapes of three k3s installers."""

import shlex
from pathlib import Path

import yaml

from lab import ssh
from lab.addresses import HUB
from lab.cluster import Cluster
from lab.errors import LabError
from lab.k3s.installer import TOKEN

DEFAULT_STYLE = "k3s-ansible"
FILE_NAMES = {"k3s-ansible": "k3s-ansible.yml", "techno-tim": "techno-tim.ini", "xanmanning": "xanmanning.yml"}


def path(cluster: Cluster, style: str) -> Path:
    if style not in FILE_NAMES:
        raise LabError(f"there is no inventory {style}; there are {', '.join(FILE_NAMES)}")
    return cluster.directory / "inventories" / FILE_NAMES[style]


def write(cluster: Cluster, version: str) -> None:
    (cluster.directory / "inventories").mkdir(exist_ok=True)
    for style, render in {"k3s-ansible": _k3s_ansible, "techno-tim": _techno_tim, "xanmanning": _xanmanning}.items():
        path(cluster, style).write_text(render(cluster, version))


def _k3s_ansible(cluster: Cluster, version: str) -> str:
    groups = {
        role: {"hosts": {node.name: {"ansible_host": node.address} for node in cluster.nodes if node.role == role}}
        for role in ("server", "agent")
    }
    variables = {
        **ssh.inventory_variables(cluster),
        "k3s_version": version,
        "token": TOKEN,
        "api_endpoint": "{{ hostvars[groups['server'][0]]['ansible_host'] | default(groups['server'][0]) }}",
    }
    return yaml.safe_dump({"k3s_cluster": {"children": groups, "vars": variables}}, sort_keys=False, width=200)


def _techno_tim(cluster: Cluster, version: str) -> str:
    variables = {
        **ssh.inventory_variables(cluster),
        "k3s_version": version,
        "k3s_token": TOKEN,
        # The installer's is a virtual address that outlives any one server, as the hub's does.
        "apiserver_endpoint": cluster.addresses.of(HUB)[0],
    }
    hosts = {node: f"{node.name} ansible_host={shlex.quote(node.address)}" for node in cluster.nodes}
    sections = {
        "master": [line for node, line in hosts.items() if node.is_server],
        "node": [line for node, line in hosts.items() if not node.is_server],
        "k3s_cluster:children": ["master", "node"],
        "k3s_cluster:vars": [f"{name}={value}" for name, value in variables.items()],
    }
    return "\n".join("\n".join([f"[{name}]", *lines, ""]) for name, lines in sections.items())


def _xanmanning(cluster: Cluster, version: str) -> str:
    hosts = {
        node.name: {"ansible_host": node.address, **({"k3s_control_node": True} if node.is_server else {})}
        for node in cluster.nodes
    }
    variables = {**ssh.inventory_variables(cluster), "k3s_release_version": version}
    return yaml.safe_dump({"k3s_nodes": {"hosts": hosts, "vars": variables}}, sort_keys=False, width=200)

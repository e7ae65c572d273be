"""The lab's nodes as an inventory in kubespray's shape, and the inventory of a user who has only a kubeconfig."""

from pathlib import Path

import yaml

from lab import ssh
from lab.cluster import Cluster
from lab.errors import LabError
from lab.kube import Object

STYLES = ["kubespray", "localhost"]


def path(cluster: Cluster, style: str) -> Path:
    if style not in STYLES:
        raise LabError(f"there is no inventory {style}; there are {', '.join(STYLES)}")
    return cluster.directory / "inventories" / f"{style}.yml"


def write(cluster: Cluster) -> None:
    (cluster.directory / "inventories").mkdir(exist_ok=True)
    controller = {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    for style, groups in {"kubespray": _nodes(cluster), "localhost": {"hosts": {"localhost": controller}}}.items():
        path(cluster, style).write_text(yaml.safe_dump({"all": groups}, sort_keys=False, width=200))


def _nodes(cluster: Cluster) -> Object:
    groups = {
        group: {"hosts": {node.name: {"ansible_host": node.address} for node in cluster.nodes if node.role == role}}
        for group, role in {"kube_control_plane": "server", "kube_node": "agent"}.items()
    }
    return {"children": {"k8s_cluster": {"children": groups, "vars": ssh.inventory_variables(cluster)}}}

"""Turns a machine into a host that Ansible can reach, with no Kubernetes on it yet."""

import uuid

from lab import network, ssh
from lab.addresses import UPSTREAMS
from lab.cluster import Cluster, Node


def boot(cluster: Cluster, node: Node) -> None:
    node.boot(cluster.name)
    network.plug_in(cluster, node)
    node.write("/etc/hostname", f"{node.name}\n")
    node.write("/etc/machine-id", f"{uuid.uuid4().hex}\n")
    node.write("/etc/hosts", f"127.0.0.1 localhost\n::1 localhost\n127.0.1.1 {node.name}\n")
    write_resolv_conf(cluster, node)
    ssh.start_server(cluster, node)


def write_resolv_conf(cluster: Cluster, node: Node) -> None:
    node.write("/etc/resolv.conf", f"nameserver {cluster.addresses.of(UPSTREAMS[0])[0]}\n")

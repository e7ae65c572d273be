"""How the controller reaches the nodes: as root, as a user with sudo, or as that user through a jump host."""

from dataclasses import replace

from lab import jump_host, lifecycle, ssh
from lab.cluster import Cluster
from lab.commands import in_parallel


def change(cluster: Cluster, mode: str) -> None:
    settings = replace(cluster.settings, access=mode)
    # A shared connection would go on working, whatever the new mode forbids.
    ssh.close_shared_connections(cluster)
    jump_host.remove(cluster)
    cluster.change_settings(settings)
    if settings.has_jump_host:
        jump_host.create(cluster)
    in_parallel(lambda node: ssh.admit_user(cluster, node), cluster.nodes)
    lifecycle.flavour_of(cluster).write_inventories()

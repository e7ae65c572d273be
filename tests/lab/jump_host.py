"""A jump host, and a network namespace for the controller from which only its SSH port can be reached."""

from lab import network, ssh
from lab.addresses import CONTROLLER, JUMP_HOST
from lab.cluster import Cluster
from lab.commands import run


def create(cluster: Cluster) -> None:
    cluster.jump_host.boot(cluster.name)
    network.connect(cluster, cluster.jump_host, JUMP_HOST)
    ssh.start_server(cluster, cluster.jump_host)

    controller = cluster.controller
    controller.directory.mkdir()
    controller.network.create()
    network.connect(cluster, controller, CONTROLLER)
    refusal = "DROP" if cluster.settings.access == "jump-host-drop" else "REJECT --reject-with tcp-reset"
    for family, address in zip(cluster.addresses.families, cluster.addresses.of(JUMP_HOST), strict=True):
        for rule in f"-d {address} --dport 22 -j ACCEPT", f"-j {refusal}":
            program = "iptables" if family == 4 else "ip6tables"
            run([*controller.network.enter, program, *f"-A OUTPUT -o eth0 -p tcp {rule}".split()])


def remove(cluster: Cluster) -> None:
    for machine in cluster.controller, cluster.jump_host:
        if machine.directory.exists():
            network.unplug(cluster, machine)
            machine.destroy()

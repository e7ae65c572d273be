"""What a distribution adds to the lab's plain Kubernetes: its files, its DNS add-on and its inventories."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from lab.cluster import Cluster, Node
from lab.k3s.flavour import K3s


class Flavour(Protocol):
    @property
    def version(self) -> str:
        """The version that the API server and the kubelets report."""

    @property
    def coredns_images(self) -> list[str]:
        """The full names under which CoreDNS is loaded on every node."""

    def write_inventories(self) -> None:
        """Lists the present nodes the way the distribution's installers do."""

    def inventory(self, style: str | None) -> Path:
        """One of those inventories; None gives the usual one."""

    def install(self, node: Node) -> None:
        """Installs and starts the distribution on a node whose kubelet runs."""

    def uninstall(self, node: Node) -> None:
        """Stops it and removes its files, leaving the API's objects alone."""

    def restart(self, node: Node) -> None:
        """Returns once the distribution has done to DNS what it does at a start."""

    def upgrade(self, tag: str | None) -> str:
        """Moves to a release with this CoreDNS tag, or else the next one, and returns the tag."""

    def forget_upgrades(self) -> None:
        """Makes later installs use the first release again."""


FLAVOURS: dict[str, Callable[[Cluster], Flavour]] = {"k3s": K3s}

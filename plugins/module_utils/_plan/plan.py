"""What a run is going to do. It travels between tasks as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field

from .. import _names as names
from .._k3s.files import FilePlan
from .._k3s.network import Network
from .._kube.objects import Obj, Ref, dig, ref_of


@dataclass(frozen=True)
class Plan:
    # The Addon that is to own the objects, and the checksums that show that k3s has applied them.
    owner: str
    checksums: list[str]
    objects: list[Obj]
    # The count in spread mode. In per-node mode, the one to return to.
    replicas: int
    network: Network
    files: FilePlan = field(default_factory=FilePlan)
    # Whether k3s's own NodeHosts writer is off, or will be.
    writes_node_hosts: bool = False
    # Whether k3s may be in the middle of a pass that began before the skip files were there.
    waits_for_pass: bool = False
    # The systemd or OpenRC service of each server that must restart.
    restarts: list[Obj] = field(default_factory=list)
    # For the summary: how it is set up, and what the operator should know.
    description: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, data: Obj) -> Plan:
        return cls(**{**data, "network": Network(**data["network"]), "files": FilePlan(**data["files"])})

    def desired(self, ref: Ref) -> Obj | None:
        return next((obj for obj in self.objects if ref_of(obj) == ref), None)

    @property
    def corefile(self) -> str:
        return str(dig(self.desired(names.CONFIG_MAP), "data", "Corefile", default=""))

    @property
    def serving(self) -> Ref:
        """The workload whose pods answer."""
        return names.DAEMON_SET if self.desired(names.DAEMON_SET) else names.DEPLOYMENT

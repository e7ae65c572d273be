"""What a run does on the servers. The roles say which files that means."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._common.errors import DnsError
from .._common.limits import HOST_SECONDS
from .._kube.objects import Obj


@dataclass(frozen=True)
class RoleCall:
    """An entry point of a role, its input for each server, and the time limit of each of its tasks."""

    role: str
    tasks_from: str
    servers: dict[str, Obj]
    seconds: int

    @property
    def longest_seconds(self) -> int:
        """The servers may take turns, and an entry point has two tasks at most."""
        return 2 * self.seconds * len(self.servers)


@dataclass(frozen=True)
class FilePlan:
    """The calls of each stage are in the order in which they must be made."""

    # Before the cluster is touched; their undoing, should the change fail; and once the change is verified.
    before: list[RoleCall] = field(default_factory=list)
    undo: list[RoleCall] = field(default_factory=list)
    after: list[RoleCall] = field(default_factory=list)
    # In place of all those, if the servers must restart first. The run then plans again.
    restart: list[RoleCall] = field(default_factory=list)

    @property
    def hosts(self) -> set[str]:
        return {host for call in (*self.before, *self.after) for host in call.servers}

    @property
    def restarted(self) -> list[str]:
        return [host for call in self.restart if call.tasks_from == "restart" for host in call.servers]


def on_servers(role: str, tasks_from: str, servers: dict[str, Obj], seconds: int = HOST_SECONDS) -> list[RoleCall]:
    """With no server there is no call."""
    return [RoleCall(role, tasks_from, dict(sorted(servers.items())), seconds)] if servers else []


def refuse_unwritable(obstacles: Mapping[str, str]) -> None:
    for host, obstacle in obstacles.items():
        if obstacle:
            raise DnsError(f"{host} cannot take its files: {obstacle}.", "Mend that and run again.")


def name_is_taken(path: str, host: str) -> DnsError:
    return DnsError(
        f"{path} on {host} was not written by this collection, which needs that name.",
        "Rename it or move it away, and run again.",
    )

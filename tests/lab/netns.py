"""A network namespace that is pinned to a file, so that it can be found again after any crash."""

import contextlib
import ctypes
import os
import signal
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from lab.commands import run
from lab.waiting import wait_for

T = TypeVar("T")

CLONE_NEWNET = 0x40000000


class NetworkNamespace:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.enter = ["nsenter", f"--net={path}"]

    def create(self) -> None:
        self.path.touch()
        run(["unshare", f"--net={self.path}", "ip", "link", "set", "lo", "up"])

    def ip(self, *commands: str) -> None:
        run([*self.enter, "ip", "-batch", "-"], input="".join(f"{command}\n" for command in commands))

    def set_sysctls(self, values: Mapping[str, int]) -> None:
        """Takes names below /proc/sys/net, the only ones that belong to the namespace."""
        self.call(lambda: [Path("/proc/sys/net", name).write_text(str(value)) for name, value in values.items()])

    def call(self, function: Callable[[], T]) -> T:
        """Calls a function in a thread that is inside the namespace. Sockets that it opens stay there."""

        def inside() -> T:
            with self.path.open() as handle:
                if ctypes.CDLL(None, use_errno=True).setns(handle.fileno(), CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), f"cannot enter {self.path}")
            return function()

        with ThreadPoolExecutor(max_workers=1) as thread:
            return thread.submit(inside).result()

    def destroy(self) -> None:
        """Ends the processes inside and unpins it. Only the lab puts processes there."""
        if not self.path.exists() or self.path.stat().st_dev != Path("/proc/self/ns/net").stat().st_dev:
            return
        wait_for(lambda: not self._kill_members(), f"the processes in {self.path} to end", 60, 0.05)
        run(["umount", "--lazy", self.path])

    def _kill_members(self) -> int:
        identity, killed = self.path.stat(), 0
        # The caller may itself have been started through "labctl exec".
        for pid in {int(name) for name in os.listdir("/proc") if name.isdigit()} - _own_lineage():
            # Holding the process by a descriptor rules out hitting a reused id.
            with contextlib.suppress(OSError), open(os.pidfd_open(pid), "rb", buffering=0) as process:
                if os.path.samestat(os.stat(f"/proc/{pid}/ns/net"), identity):
                    signal.pidfd_send_signal(process.fileno(), signal.SIGKILL)
                    killed += 1
        return killed


def _own_lineage() -> set[int]:
    lineage, pid = set(), os.getpid()
    while pid:
        lineage.add(pid)
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
    return lineage

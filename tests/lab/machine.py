"""A machine: a process tree with its own namespaces, and a private writable layer over the host's files."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from lab import cgroups
from lab.commands import SYSTEM_PATH, Command, run
from lab.errors import LabError
from lab.guest import control
from lab.netns import NetworkNamespace
from lab.tools import CACHE
from lab.waiting import wait_for

PACKAGE = Path(__file__).resolve().parent
CHECKOUT = PACKAGE.parent.parent
STATE = Path("/var/opt/clusterdns-lab")

# These start empty, whatever the host has in them.
PRIVATE_DIRECTORIES = [
    "/etc/kubernetes",
    "/etc/rancher",
    "/etc/systemd/system",
    "/root",
    "/run",
    "/usr/local/bin",
    "/var/lib",
    "/var/log",
    str(STATE),
]


def python_module(module: str) -> list[str]:
    """The command that runs one of the lab's own modules, on the host or on a machine."""
    return ["env", f"PYTHONPATH={PACKAGE.parent}", sys.executable, "-B", "-P", "-m", module]


class Machine:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.name = directory.name
        self.network = NetworkNamespace(directory / "net")
        self._cgroup_record = directory / "cgroups.json"

    def host_path(self, path: str | Path) -> Path:
        """Where the host sees a file that lies in one of the machine's private directories."""
        return self.directory / "private" / Path(path).relative_to("/")

    def log(self, unit: str) -> str:
        return self.host_path(f"/var/log/{unit}.log").read_text(errors="replace")

    def boot(self, lab_name: str) -> None:
        self.directory.mkdir(parents=True)
        self.network.create()
        groups = cgroups.plan(f"clusterdns-lab.{lab_name}.{self.name}")
        self._cgroup_record.write_text(json.dumps(list(groups.values())))
        for group in groups.values():
            cgroups.create(Path(group))
        for path in PRIVATE_DIRECTORIES:
            self.host_path(path).mkdir(parents=True, exist_ok=True)

        # The lab's code and its interpreter may lie in a private directory, or on another file system.
        shared = {str(CACHE), str(CHECKOUT), sys.prefix, sys.base_prefix} - {"/usr", "/usr/local"}
        binds = {path: str(self.host_path(path)) for path in PRIVATE_DIRECTORIES} | {p: p for p in sorted(shared)}
        for table, mounts in ("binds", binds), ("cgroups", groups):
            (self.directory / table).write_text("".join(f"{target}\t{source}\n" for target, source in mounts.items()))

        unshare = ["unshare", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child"]
        boot = ["sh", str(PACKAGE / "guest/boot.sh"), self.name, *python_module("lab.guest.supervisor")]
        console = self.directory / "console.log"
        with console.open("w") as output:
            subprocess.run(
                [*self.network.enter, "setsid", "--fork", *unshare, *boot],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.directory,
                env={"PATH": SYSTEM_PATH},
                check=True,
            )
        try:
            wait_for(self.host_path(control.SOCKET).exists, f"{self.name} to boot", 60, 0.05)
        except LabError as error:
            raise LabError(f"{error}:\n{console.read_text()}") from error
        self.write_program("/usr/bin/systemctl", python_module("lab.guest.systemctl"))

    def destroy(self) -> None:
        """Works on whatever is left of a machine, however far its boot got."""
        self.network.destroy()
        if self._cgroup_record.exists():
            for group in json.loads(self._cgroup_record.read_text() or "[]"):
                cgroups.remove(Path(group))
        shutil.rmtree(self.directory)

    def command(self, command: Command, cwd: str | Path = "/") -> list[str]:
        """Wraps a command so that it runs on the machine, in the given directory if that exists there."""
        target = control.supervisor_pid(self.host_path(control.SOCKET))
        enter = ["nsenter", f"--target={target}", "--mount", "--pid", "--uts", "--ipc", "--net"]
        return [*enter, "sh", "-c", 'cd "$0" 2>/dev/null; exec "$@"', str(cwd), *map(str, command)]

    def processes(self) -> list[Path]:
        """Where the host sees the entries of the machine's own /proc."""
        supervisor = control.supervisor_pid(self.host_path(control.SOCKET))
        return [path for path in Path(f"/proc/{supervisor}/root/proc").iterdir() if path.name.isdigit()]

    @property
    def environment(self) -> dict[str, str]:
        return {"PATH": SYSTEM_PATH, "HOME": "/root", "USER": "root", "LANG": "C.UTF-8"}

    def run(self, *command: str | Path, input: str | None = None) -> str:
        return run(self.command(command), input=input, env=self.environment).stdout

    def read(self, path: str) -> str:
        return self.run("cat", path)

    def write(self, path: str, text: str, mode: int = 0o644) -> None:
        """Replaces a file in one step. The draft is a dotfile, which no watcher of a directory picks up."""
        script = 'mkdir -p "$1" && cat >"$1/.$2.new" && chmod "$3" "$1/.$2.new" && mv -fT "$1/.$2.new" "$1/$2"'
        self.run("sh", "-c", script, "write", Path(path).parent, Path(path).name, f"{mode:o}", input=text)

    def write_program(self, path: str, command: Command) -> None:
        self.write(path, f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n', 0o755)

    def define_service(self, unit: str, command: Command, settings: Mapping[str, str] | None = None) -> None:
        lines = {"ExecStart": shlex.join(map(str, command)), "RestartSec": "1", **(settings or {})}
        text = "[Service]\n" + "".join(f"{key}={value}\n" for key, value in lines.items())
        self.write(f"/run/systemd/system/{unit}.service", text)

    def systemctl(self, verb: str, unit: str) -> dict[str, str]:
        """Starts, stops, restarts or shows a service, and returns its properties."""
        return control.request(self.host_path(control.SOCKET), verb, unit)


def ansible_environment(checkout: Path) -> dict[str, str]:
    """Lets a play anywhere use that checkout's settings and collection."""
    return {"ANSIBLE_CONFIG": str(checkout / "ansible.cfg"), "ANSIBLE_COLLECTIONS_PATH": str(checkout / "collections")}

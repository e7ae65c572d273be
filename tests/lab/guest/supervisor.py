"""A stand-in for systemd: runs services from unit files and restarts those that die."""

import json
import os
import select
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

from lab.commands import SYSTEM_PATH
from lab.errors import LabError
from lab.guest import control, units

START_TIMEOUT = 120
STOP_TIMEOUT = 10


class Service:
    def __init__(self, name: str) -> None:
        self._name = name
        self._log = Path(f"/var/log/{name}.log")
        self._lock = threading.Lock()
        self._unit = units.Unit()
        self._process: subprocess.Popen[bytes] | None = None  # None while the service is meant to be stopped.
        self._starts = 0

    def start(self) -> None:
        with self._lock:
            if self._process and self._process.poll() is None:
                return
            notifications = self._spawn()
        with notifications:
            if self._unit.notifies and not self._reported_ready(notifications):
                last_lines = "\n".join(self._log.read_text(errors="replace").splitlines()[-5:])
                raise LabError(f"Job for {self._name}.service failed on {socket.gethostname()}:\n{last_lines}")

    def stop(self) -> None:
        """Ends the main process only, like KillMode=process: containers go on running."""
        with self._lock:
            process, self._process = self._process, None
            if process:
                process.send_signal(self._unit.kill_signal)
                try:
                    process.wait(STOP_TIMEOUT)
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()

    def properties(self) -> dict[str, str]:
        path, process = units.find(self._name), self._process
        if process is None:
            state, detail, pid = "inactive", "dead", 0
        elif process.poll() is None:
            state, detail, pid = "active", "running", process.pid
        else:
            state, detail, pid = "activating", "auto-restart", 0
        properties = {
            "Id": f"{self._name}.service",
            "LoadState": "loaded" if path else "not-found",
            "ActiveState": state,
            "SubState": detail,
            "MainPID": str(pid),
            "InvocationID": f"{self._starts:032x}" if process else "",
            "FragmentPath": str(path or ""),
            "UnitFileState": "enabled" if path else "",
        }
        if path and (command := units.load(path).command):
            properties["ExecStart"] = f"{{ path={command[0]} ; argv[]={' '.join(command)} ; ignore_errors=no }}"
        return properties

    def _spawn(self) -> socket.socket:
        """Starts the process, and returns the socket on which it may report that it is ready."""
        path = units.find(self._name)
        if path is None:
            raise LabError(f"Unit {self._name}.service not found.")
        self._unit = units.load(path)
        self._starts += 1
        address = f"notify/{self._name}/{self._starts}"
        notifications = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        notifications.bind(f"\0{address}")
        # Many Go programs share few processors: fewer collections, and no threads that spin for work.
        thrift = {"GOGC": "400", "GOMAXPROCS": "1"}
        environment = {"PATH": SYSTEM_PATH, "HOME": "/root", **thrift, **self._unit.environment}
        if self._unit.notifies:
            environment["NOTIFY_SOCKET"] = f"@{address}"
        with self._log.open("a") as log:
            self._process = subprocess.Popen(
                self._unit.command, stdout=log, stderr=log, env=environment, start_new_session=True
            )
        threading.Thread(target=self._restart_after_death, args=[self._process], daemon=True).start()
        return notifications

    def _reported_ready(self, notifications: socket.socket) -> bool:
        process, deadline = self._process, time.monotonic() + START_TIMEOUT
        while process and process.poll() is None and time.monotonic() < deadline:
            if select.select([notifications], [], [], 0.1)[0] and b"READY=1" in notifications.recv(4096):
                return True
        return False

    def _restart_after_death(self, process: subprocess.Popen[bytes]) -> None:
        process.wait()
        time.sleep(self._unit.restart_seconds)
        with self._lock:
            if self._process is process:
                self._spawn().close()


SERVICES: dict[str, Service] = {}


class Handler(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        if not (line := self.rfile.readline()):
            return
        verb, name = json.loads(line)
        service = SERVICES.setdefault(name, Service(name))
        try:
            if verb in ("stop", "restart"):
                service.stop()
            if verb in ("start", "restart"):
                service.start()
            reply = service.properties()
        except (LabError, OSError, ValueError) as error:
            reply = {"error": str(error)}
        self.wfile.write(json.dumps(reply).encode() + b"\n")


def main() -> None:
    # The socket's appearance tells the host that the machine has booted, so it must be listening by then.
    draft = control.SOCKET.with_suffix(".new")
    with socketserver.ThreadingUnixStreamServer(str(draft), Handler) as server:
        os.rename(draft, control.SOCKET)
        server.serve_forever(poll_interval=3600)


if __name__ == "__main__":
    main()

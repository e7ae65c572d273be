"""The client side of a supervisor's socket: one line of JSON each way."""

import json
import socket
import struct
from pathlib import Path

from lab.errors import LabError

SOCKET = Path("/run/init.sock")


def request(path: Path, verb: str, unit: str) -> dict[str, str]:
    with _connect(path) as connection, connection.makefile("rw") as stream:
        print(json.dumps([verb, unit]), file=stream, flush=True)
        reply: dict[str, str] = json.loads(stream.readline())
    if "error" in reply:
        raise LabError(reply["error"])
    return reply


def supervisor_pid(path: Path) -> int:
    """The id under which the caller sees the supervisor. Unlike one kept in a file, it cannot be stale."""
    with _connect(path) as connection:
        pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return int(pid)


def _connect(path: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(path))
    except OSError as error:
        connection.close()
        raise LabError(f"the machine behind {path} is not running; take the lab down and up again") from error
    return connection

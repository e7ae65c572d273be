"""Reaches the API through a server's SSH, where the controller has no route to it."""

from __future__ import annotations

import socket
import subprocess
from collections.abc import Sequence

from .._common.errors import DnsError

SCHEME = "ssh://"
TUNNEL_SECONDS = 25
_READY = "tunnel-is-open"
# Each tunnel ends when its input closes, so it lives exactly as long as this process, however that ends.
_open_tunnels: list[subprocess.Popen[str]] = []


def open_tunnel(ssh_command: Sequence[str], target: str) -> str:
    """Returns the URL at which `target`, as the server sees it, now answers. The command ends with the host."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        local = f"127.0.0.1:{free.getsockname()[1]}"
    program, *options, host = ssh_command
    # First, since ssh keeps the first value. A shared connection would keep the forward after we have gone.
    own = ["-T", "-oControlPath=none", "-oBatchMode=yes", "-oExitOnForwardFailure=yes", "-L", f"{local}:{target}"]
    tunnel = subprocess.Popen(
        [program, *own, *options, "--", host, f"echo {_READY}; cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    _open_tunnels.append(tunnel)
    last_output = "ssh ended"
    for line in tunnel.stdout or ():
        if line.strip() == _READY:
            return f"https://{local}"
        last_output = line.strip() or last_output
    raise DnsError(last_output)

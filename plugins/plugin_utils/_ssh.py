"""The ssh command with which Ansible reaches a host, jump host and all."""

from __future__ import annotations

import os
import shlex
from typing import Any


def ssh_command(connection: Any) -> list[str]:
    """It ends with the host. Empty for another kind of connection."""
    if connection.transport != "ssh":
        return []
    option = connection.get_option
    words = [option("ssh_executable")]
    if not option("host_key_checking"):
        words.append("-oStrictHostKeyChecking=no")
    for flag, name in (("-p", "port"), ("-l", "remote_user"), ("-i", "private_key_file")):
        words += [flag, os.path.expanduser(str(option(name)))] if option(name) else []
    for name in ("ssh_args", "ssh_common_args", "ssh_extra_args"):
        words += shlex.split(option(name) or "")
    return [*map(str, words), str(option("host"))]

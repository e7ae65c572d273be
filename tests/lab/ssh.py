"""SSH from the controller to the nodes, with the lab's own keys."""

import shlex
from pathlib import Path

from lab.cluster import Cluster, Node
from lab.commands import run

TIMEOUT_SECONDS = 5

SERVER_CONFIG = """\
HostKey /etc/ssh/lab_host_key
PermitRootLogin prohibit-password
PasswordAuthentication no
UsePAM no
PrintMotd no
# The default key exchange is several times slower.
KexAlgorithms curve25519-sha256
Subsystem sftp internal-sftp
"""

CLIENT_CONFIG = """\
User root
IdentityFile {directory}/id
IdentitiesOnly yes
UserKnownHostsFile {directory}/known_hosts
StrictHostKeyChecking yes
# A connection to a node that was cut ends within seconds, whether it is new or shared.
ConnectTimeout {timeout}
ServerAliveInterval 1
ServerAliveCountMax {timeout}
"""

ACCOUNTS = """\
root:*:0:0:root:/root:/bin/sh
sshd:*:100:65534::/run/sshd:/usr/sbin/nologin
nobody:*:65534:65534::/nonexistent:/usr/sbin/nologin
"""


def directory(cluster: Cluster) -> Path:
    return cluster.directory / "ssh"


def create_keys(cluster: Cluster) -> None:
    keys = directory(cluster)
    (keys / "control").mkdir(parents=True)
    for name in "id", "host_key":
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", keys / name])
    (keys / "known_hosts").write_text(f"* {(keys / 'host_key.pub').read_text()}")
    (keys / "config").write_text(CLIENT_CONFIG.format(directory=keys, timeout=TIMEOUT_SECONDS))


def start_server(cluster: Cluster, node: Node) -> None:
    keys = directory(cluster)
    node.write("/etc/passwd", ACCOUNTS)
    node.write("/etc/shadow", "root:*:::::::\n", 0o600)
    node.write("/etc/ssh/sshd_config", SERVER_CONFIG)
    node.write("/etc/ssh/lab_host_key", (keys / "host_key").read_text(), 0o600)
    node.write("/root/.ssh/authorized_keys", (keys / "id.pub").read_text(), 0o600)
    node.host_path("/run/sshd").mkdir()
    node.define_service("ssh", [cluster.tools["sshd"], "-D", "-e"])
    node.systemctl("start", "ssh")


def inventory_variables(cluster: Cluster) -> dict[str, str]:
    keys = directory(cluster)
    return {
        "ansible_user": "root",
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_ssh_private_key_file": str(keys / "id"),
        "ansible_ssh_common_args": shlex.join(["-F", str(keys / "config")]),
        "ansible_ssh_timeout": str(TIMEOUT_SECONDS),  # Ansible's own value would override the file's.
        # All labs use the same addresses, so a shared connection would lead into the wrong one.
        "ansible_control_path_dir": str(keys / "control"),
    }

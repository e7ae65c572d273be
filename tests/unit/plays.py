"""Runs the real ansible-playbook without a lab. Its ssh is a script that replays what a survey would find."""

import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import yaml
from integration.playbooks import Outcome
from lab.machine import ansible_environment
from unit.builders import ROOT
from unit.hosts import reader, surveyed

# The host is the last argument but one. One without an answer is unreachable.
_SSH = """#!/bin/bash
host="${@: -2:1}"
echo "$host" >> "$(dirname "$0")/contacted"
cat > /dev/null
cat "$(dirname "$0")/$host.json" 2> /dev/null || { echo "No route to $host" >&2; exit 255; }
"""


def kubeconfig(authority: str, url: str = "https://127.0.0.1:6443") -> str:
    pem = f"-----BEGIN CERTIFICATE-----\n{authority}\n-----END CERTIFICATE-----\n"
    cluster = {"server": url, "certificate-authority-data": base64.b64encode(pem.encode()).decode()}
    return yaml.safe_dump(
        {
            "clusters": [{"name": "one", "cluster": cluster}],
            "contexts": [{"name": "one", "context": {"cluster": "one", "user": "one"}}],
            "users": [{"name": "one", "user": {}}],
            "current-context": "one",
        }
    )


class Plays:
    def __init__(self, directory: Path, api_url: str) -> None:
        """Nothing answers at `api_url`, so a run ends there at the latest."""
        self.directory = directory
        (directory / "ssh").write_text(_SSH)
        (directory / "ssh").chmod(0o755)
        (directory / "contacted").touch()
        self._variables = {
            "ansible_ssh_executable": str(directory / "ssh"),
            "ansible_become": False,
            "ansible_python_interpreter": "python3",
            "cluster_dns_api_url": api_url,
        }

    @property
    def contacted(self) -> set[str]:
        return set((self.directory / "contacted").read_text().split())

    def answering(self, *hosts: str, authority: str = "ours") -> None:
        """Without an authority, Kubernetes does not run on them."""
        for host in hosts:
            files = {"/etc/rancher/k3s/k3s.yaml": kubeconfig(authority)} if authority else {}
            requests = surveyed(self.directory / host, files)[1]
            everything = {kind: [path for each in requests for path in each[kind]] for kind in requests[0]}
            (self.directory / f"{host}.json").write_text(
                json.dumps({"value": reader(self.directory / host)(everything)})
            )

    def attempt(self, inventory: str, *options: str, playbook: str | Path = "site") -> Outcome:
        (self.directory / "hosts.ini").write_text(inventory)
        (self.directory / "all.json").write_text(json.dumps({"all": {"vars": self._variables}}))
        path = playbook if isinstance(playbook, Path) else ROOT / f"playbooks/{playbook}.yml"
        program = Path(sys.executable).with_name("ansible-playbook")
        environment = {**ansible_environment(ROOT), "ANSIBLE_PIPELINING": "true"}
        result = subprocess.run(
            [program, path, "-i", "hosts.ini", "-i", "all.json", *options],
            cwd=self.directory,
            env={**os.environ, **environment, "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return Outcome(result.returncode, result.stdout)

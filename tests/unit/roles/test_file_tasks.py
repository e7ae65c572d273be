"""The roles' tasks that make directories, run by Ansible under a strict umask."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from lab.machine import ansible_environment
from unit.role_files import ROLES

# These serve a role that is used alone. cluster_dns calls all the others.
NOT_STEPS = ("main", "alone", "plan", "refuse")
ENTRY_POINTS = sorted(
    path
    for role in ("k3s_addon", "k3s_manifest", "kubeadm_patch")
    for path in (ROLES / role / "tasks").glob("*.yml")
    if path.stem not in NOT_STEPS
)


@pytest.mark.parametrize("path", ENTRY_POINTS, ids=lambda path: f"{path.parts[-3]}/{path.stem}")
def test_every_task_registers_where_the_run_looks_for_failures(path):
    assert {task.get("register") for task in yaml.safe_load(path.read_text())} == {f"{path.parts[-3]}_result"}


def test_new_directories_get_their_modes_whatever_the_umask_and_old_ones_keep_theirs(tmp_path):
    work = {
        ("k3s_addon", "disable"): "etc/config.yaml.d",
        ("k3s_addon", "directory"): "a b/k3s/server/manifests",
        ("kubeadm_patch", "write"): "kubernetes/patches",
    }
    content = {"kubeadm_patch": {"content": "a"}}
    old = [tmp_path / "old" / path for path in (*work.values(), "a b/k3s")]
    for directory in old:
        directory.mkdir(parents=True, exist_ok=True)
        directory.chmod(0o710)
    tasks = [
        {
            "include_role": {"name": str(ROLES / role), "tasks_from": name},
            "vars": {f"{role}_server": {"directory": f"{tmp_path}/{age}/{path}", **content.get(role, {})}},
        }
        for (role, name), path in work.items()
        for age in ("new", "old")
    ]
    play = tmp_path / "play.yml"
    play.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    result = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), play],
        env=os.environ | ansible_environment(ROLES.parent) | {"ANSIBLE_PIPELINING": "true"},
        umask=0o077,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr

    new = tmp_path / "new"
    assert {str(path.relative_to(new)): path.stat().st_mode & 0o777 for path in new.rglob("*")} == {
        **dict.fromkeys(["etc", "etc/config.yaml.d", "a b", "a b/k3s", "kubernetes", "kubernetes/patches"], 0o755),
        **dict.fromkeys(["a b/k3s/server", "a b/k3s/server/manifests"], 0o700),
        "etc/config.yaml.d/zz-clusterdns-coredns.yaml": 0o644,
        "kubernetes/patches/corednsdeploymentzz-clusterdns+strategic.yaml": 0o600,
    }
    assert {directory.stat().st_mode & 0o777 for directory in old} == {0o710}

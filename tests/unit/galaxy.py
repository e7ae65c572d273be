"""Builds and installs the collection as a user would, out of reach of the checkout's ansible.cfg."""

import os
import shutil
import sys
from pathlib import Path

from lab.commands import SYSTEM_PATH, run
from lab.machine import CHECKOUT


def environment(home: Path) -> dict[str, str]:
    """Makes Ansible read no settings, and keep its collections below this directory."""
    home.mkdir(exist_ok=True)
    (home / "ansible.cfg").touch()
    return {
        "ANSIBLE_CONFIG": str(home / "ansible.cfg"),
        "ANSIBLE_HOME": str(home),
        "ANSIBLE_COLLECTIONS_PATH": str(home / "collections"),
    }


def galaxy(home: Path, *arguments: str | Path) -> None:
    program = Path(sys.executable).with_name("ansible-galaxy")
    run([program, "collection", *arguments], env={**os.environ, **environment(home)}, cwd=home)


def build(home: Path, source: Path = CHECKOUT) -> Path:
    galaxy(home, "build", source)
    [tarball] = home.glob("*.tar.gz")
    return tarball


def install(home: Path, source: str | Path) -> Path:
    # kubernetes.core is there already, from the "ansible" package.
    galaxy(home, "install", "--offline", source)
    return home / "collections/ansible_collections/clusterdns/coredns"


def copy_checkout(target: Path) -> Path:
    """The working tree without its environments and caches. It need not be a git checkout."""
    ignored = shutil.ignore_patterns(".git", ".venv*", ".ansible", ".hypothesis", ".*cache", "__pycache__")
    return Path(shutil.copytree(CHECKOUT, target, symlinks=True, ignore=ignored))


def git_url(target: Path) -> str:
    """A new repository with the working tree as its only commit."""
    copy_checkout(target)
    # No settings or hooks of the user's.
    env = {"PATH": os.environ.get("PATH", SYSTEM_PATH), "GIT_CONFIG_NOSYSTEM": "1"}
    for command in ["init"], ["add", "--all"], ["commit", "--message=Test"]:
        run(["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *command], env=env, cwd=target)
    return f"git+{target.as_uri()}"

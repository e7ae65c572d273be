"""What "ansible-galaxy collection build" puts into the tarball."""

import os
import re
import sys
import tarfile
from pathlib import Path

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.release import VERSION
from lab.commands import run
from lab.machine import CHECKOUT
from unit import galaxy

DIRECTORIES = {"docs", "meta", "playbooks", "plugins", "rbac", "roles"}
FILES = {"CHANGELOG.md", "FILES.json", "LICENSE", "MANIFEST.json", "README.md", "requirements.txt"}
LITTER = [
    ".cache/sanity/file",
    ".mypy_cache/file",
    ".venv-newest/lib/file",
    ".venv-oldest/lib/file",
    ".venv/lib/file",
    "clusterdns-coredns-0.0.1.tar.gz",
    "group_vars/all.yml",
    "inventory.yml",
    "kubeconfig",
    "plugins/modules/.dns_probe.py.swp",
    "plugins/modules/__pycache__/dns_probe.cpython-311.pyc",
]


def load(path):
    return yaml.safe_load((CHECKOUT / path).read_text())


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    """The files of a tarball from a checkout that has been worked in."""
    source = galaxy.copy_checkout(tmp_path_factory.mktemp("source") / "checkout")
    for name in LITTER:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    with tarfile.open(galaxy.build(tmp_path_factory.mktemp("home"), source)) as tarball:
        return {member.name for member in tarball if not member.isdir()}


def test_tarball_has_no_development_files(packed):
    assert {name.split("/")[0] for name in packed} == DIRECTORIES | FILES
    assert packed.isdisjoint(LITTER)


def test_tarball_has_all_of_the_product(packed):
    paths = (path for directory in DIRECTORIES for path in (CHECKOUT / directory).rglob("[!.]*"))
    product = {str(path.relative_to(CHECKOUT)) for path in paths if path.is_file() and path.suffix != ".pyc"}
    assert product - packed == set()


@pytest.mark.parametrize("source", ["git+file://$PWD", ".", "clusterdns-coredns-*.tar.gz"])
def test_it_installs_from_inside_a_clone(tmp_path, source):
    """With the clone's own ansible.cfg in force."""
    galaxy.git_url(tmp_path / "clone")
    script = f"ansible-galaxy collection build && ansible-galaxy collection install {source}"
    environment = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    run(["sh", "-c", script], env=environment, cwd=tmp_path / "clone")
    assert (tmp_path / ".ansible/collections/ansible_collections/clusterdns/coredns/playbooks/site.yml").is_file()
    assert run(["git", "status", "--porcelain"], cwd=tmp_path / "clone").stdout == ""


def test_a_clone_runs_its_own_code_from_anywhere(tmp_path):
    command = [Path(sys.executable).with_name("ansible-playbook"), "-vv", CHECKOUT / "playbooks/render.yml"]
    galaxy.install(tmp_path, galaxy.build(tmp_path))
    result = run([*command, "-e", "cluster_dns_image=coredns:1.12.3"], env=galaxy.environment(tmp_path), cwd=tmp_path)
    assert f"task path: {CHECKOUT}/playbooks/collections/" in result.stdout
    assert (tmp_path / "rendered/coredns-ha.yaml").is_file()


def test_the_code_knows_the_collections_version():
    assert load("galaxy.yml")["version"] == VERSION


def test_execution_environment_names_files_of_the_tarball(packed):
    files = load("meta/execution-environment.yml")["dependencies"]
    assert set(files.values()) <= packed
    assert re.search(r"^kubernetes>=", (CHECKOUT / files["python"]).read_text(), re.MULTILINE)
    assert "openssh-clients [platform:rpm]" in (CHECKOUT / files["system"]).read_text().splitlines()


def test_oldest_environment_pins_the_releases_that_we_claim():
    pinned = (CHECKOUT / "tests/requirements-oldest.txt").read_text().splitlines()
    client = re.search(r"^kubernetes>=([\d.]+)", (CHECKOUT / "requirements.txt").read_text(), re.MULTILINE)
    assert f"kubernetes=={client[1]}" in pinned
    assert "ansible-core" + load("meta/runtime.yml")["requires_ansible"].replace(">=", "==") in pinned

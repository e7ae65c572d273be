"""Generates the reference: that of the modules and roles with antsibull-docs, and the list of findings."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from ansible_collections.clusterdns.coredns.plugins.module_utils._checks.catalogue import BY_QUESTION

ROOT = Path(__file__).resolve().parents[2]
REFERENCE = ROOT / "docs/reference"
_PROGRAMS = ROOT / ".venv/bin"
_PRIVATE = shutil.ignore_patterns("_on_host.py", "kubeadm_patch", "__pycache__")
# The collection is not on Galaxy.
_SETTINGS = """
collection_url = {
    * = ../../README.md
}
collection_install = {
    * = ansible-galaxy collection install .
}
"""
_FINDINGS = """\
<!-- Generated from plugins/module_utils/_checks/catalogue.py by "make docs". -->

# Findings

The audit, the diagnosis and the drill share these findings. Each comes with its own remedy, and an id keeps its meaning
in every release.
"""


def generated_pages() -> dict[str, str]:
    """The text of each, by its file name."""
    return {**_of_modules_and_roles(), "findings.md": _findings()}


def _of_modules_and_roles() -> dict[str, str]:
    """antsibull-docs documents all that it finds, so it gets a copy without the private parts."""
    with tempfile.TemporaryDirectory() as directory:
        copy, pages = Path(directory, "ansible_collections/clusterdns/coredns"), Path(directory, "pages")
        for name in "meta", "plugins", "roles":
            shutil.copytree(ROOT / name, copy / name, ignore=_PRIVATE)
        shutil.copy(ROOT / "galaxy.yml", copy)
        pages.mkdir(0o700)
        (settings := Path(directory, "antsibull.cfg")).write_text(_SETTINGS)
        options = ["--use-current", "--squash-hierarchy", "--fail-on-error", "--no-add-antsibull-docs-version"]
        options += ["--output-format=simplified-rst", f"--dest-dir={pages}"]
        subprocess.run(
            [_PROGRAMS / "antsibull-docs", f"--config-file={settings}", "collection", *options, "clusterdns.coredns"],
            env=os.environ | {"ANSIBLE_COLLECTIONS_PATH": directory, "PATH": f"{_PROGRAMS}:{os.environ['PATH']}"},
            cwd=directory,
            stdin=subprocess.DEVNULL,
            check=True,
        )
        return {page.name: page.read_text() for page in pages.iterdir()}


def _findings() -> str:
    lines = [_FINDINGS]
    for question, findings in BY_QUESTION.items():
        lines += [f"## {question}\n", "| Finding | Severity | Meaning |", "| --- | --- | --- |"]
        lines += [*(f"| `{name}` | {severity} | {meaning} |" for name, (severity, meaning) in findings.items()), ""]
    return "\n".join(lines)

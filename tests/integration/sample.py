"""Which part of the lab tests a commit gets. SEED in the environment gives that of another."""

import os
import subprocess

import pytest
from lab.machine import CHECKOUT

TURNS = 8
# The files, with the longest first. So the workers end together, and the turns cost about the same.
FILES = [
    "release",
    "node_caches",
    "diagnosis",
    "causes",
    "memory_and_load",
    "diagnosis_elsewhere",
    "watched_rollouts",
    "drill",
    "interference",
    "interruption",
    "charts",
    "corefile",
    "molecule",
    "takeover",
    "per_node",
    "small_clusters",
    "second_line",
    "rollback_and_drift",
    "hold_does_no_harm",
    "rollouts_and_drains",
    "edits_in_place",
    "node_loss",
    "hold",
    "leaving_and_arriving",
    "kubespray_and_kops",
    "networks",
    "faults",
    "proof",
    "kubeadm",
    "promises",
    "following",
    "audit_and_access",
    "modules",
    "bring_up",
    "verbs",
    "takeover_cases",
    "autoscaling_and_monitoring",
    "kubespray",
    "twins",
    "newest_ansible",
    "refusals",
    "probe",
    "helm",
    "agentless",
    "k3s_cli",
    "deploy_controller",
    "hosts",
    "real_names",
    "real_coredns",
    "alert_rules",
    "heavy_load",
    "team",
    "export",
    "readme",
]
# Every commit gets these, but for their thorough tests, and any file that is not listed above.
ALWAYS = {
    *("takeover", "node_loss", "faults", "heavy_load", "hold_does_no_harm", "twins", "modules"),
    *("watched_rollouts", "drill", "export", "readme"),
    *("release", "molecule", "newest_ansible", "real_names", "real_coredns", "alert_rules"),
}


def _commit_seed() -> int:
    return int(subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "--short=8", "HEAD"]), 16)


SEED = int(os.environ.get("SEED") or _commit_seed())


def _file(test: pytest.Item) -> str:
    return test.path.stem.removeprefix("test_")


def rank(test: pytest.Item) -> int:
    return FILES.index(_file(test)) if _file(test) in FILES else -1


def is_due(test: pytest.Item) -> bool:
    """The tests of a file share a turn, since they build on each other."""
    is_usual = (_file(test) in ALWAYS or rank(test) < 0) and not test.get_closest_marker("thorough")
    return is_usual or rank(test) % TURNS == SEED % TURNS

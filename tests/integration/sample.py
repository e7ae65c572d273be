"""Which part of the lab tests a commit gets. SEED in the environment gives that of another."""

import os
import subprocess
import zlib

import pytest
from lab.machine import CHECKOUT

TURNS = 8


def _commit_seed() -> int:
    return int(subprocess.check_output(["git", "-C", CHECKOUT, "rev-parse", "--short=8", "HEAD"]), 16)


SEED = int(os.environ.get("SEED") or _commit_seed())


def is_due(test: pytest.Item) -> bool:
    """The thorough tests of a file share a turn, since they may build on each other."""
    return not test.get_closest_marker("thorough") or zlib.crc32(test.path.name.encode()) % TURNS == SEED % TURNS

"""The peak memory of a process tree, by sampling."""

import contextlib
import re
from collections import defaultdict
from pathlib import Path

_PROC = Path("/proc")
_MEGABYTES_PER_KIB = 1024 / 1e6


class PeakMemory:
    def __init__(self) -> None:
        self.together = 0.0  # MB, with shared pages counted once.
        self.largest = 0.0  # MB resident in any one process.

    def sample(self, root: int) -> None:
        tree = _tree(root)
        self.together = max(self.together, sum(_megabytes(pid, "smaps_rollup", "Pss") for pid in tree))
        self.largest = max(self.largest, *(_megabytes(pid, "status", "VmHWM") for pid in tree))


def _tree(root: int) -> list[int]:
    children = defaultdict(list)
    for entry in _PROC.iterdir():
        if entry.name.isdigit():
            with contextlib.suppress(OSError):
                parent = (entry / "stat").read_bytes().rpartition(b")")[2].split()[1]
                children[int(parent)].append(int(entry.name))
    tree = [root]
    for pid in tree:
        tree.extend(children[pid])
    return tree


def _megabytes(pid: int, file: str, key: str) -> float:
    """Nothing for a process that has ended meanwhile."""
    with contextlib.suppress(OSError):
        if found := re.search(rf"^{key}:\s+(\d+) kB", (_PROC / str(pid) / file).read_text(), re.MULTILINE):
            return int(found[1]) * _MEGABYTES_PER_KIB
    return 0

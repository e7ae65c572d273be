"""The files of an earlier commit, to measure today's checkout against."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lab import LabError
from lab.commands import run
from lab.machine import CHECKOUT


@contextlib.contextmanager
def unpacked(commit: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="dns-bench-release-") as directory:
        archive, tree = Path(directory, "tree.tar"), Path(directory, "tree").resolve()
        # The benchmark runs as root, who may not own the checkout.
        git = ["git", "-c", f"safe.directory={CHECKOUT}", "-C", str(CHECKOUT)]
        try:
            run([*git, "archive", f"--output={archive}", commit])
        except LabError as error:
            raise LabError(f"{commit} must be in the git history; try 'git fetch --unshallow'. {error}") from error
        tree.mkdir()
        run(["tar", "--extract", f"--file={archive}", f"--directory={tree}"])
        yield tree

"""Running programs."""

import contextlib
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from lab.errors import LabError

T = TypeVar("T")
Command = Sequence[str | Path]

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def run(
    command: Command,
    *,
    input: str | None = None,
    check: bool = True,
    env: Mapping[str, str] | None = None,
    cwd: str | Path | None = None,
    timeout: float = 600,
) -> subprocess.CompletedProcess[str]:
    """Runs a program and captures its output. A time-out or an interrupt ends its whole process group."""
    arguments = [str(argument) for argument in command]
    with subprocess.Popen(
        arguments,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        env=env or {**os.environ, "PATH": SYSTEM_PATH},
        cwd=cwd,
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(input, timeout)
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    if check and process.returncode:
        raise LabError(f"{shlex.join(arguments)} exited with {process.returncode}:\n{stdout}{stderr}".rstrip())
    return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def in_parallel(action: Callable[[T], object], items: Iterable[T]) -> None:
    """Does the same to every item at once, and raises the first failure when all have ended."""
    with ThreadPoolExecutor(max_workers=16) as pool:
        list(pool.map(action, items))

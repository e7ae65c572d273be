"""Runs ansible-playbook on a lab's controller, as a user would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lab import Lab, LabError
from lab.machine import CHECKOUT

from bench.interruption import pause

SITE = CHECKOUT / "playbooks/site.yml"
ONE_TASK = Path(__file__).with_name("one_task.yml")
_BOUND_SECONDS = 600
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Run:
    seconds: float
    output: str

    @property
    def changed(self) -> bool:
        counts = re.findall(r"\bok=\d+\s+changed=(\d+)", self.output)
        if not counts:
            raise LabError(f"Ansible printed no recap:\n{self.output}")
        return any(map(int, counts))


def run_playbook(
    lab: Lab,
    playbook: Path = SITE,
    variables: Mapping[str, object] | None = None,
    *,
    show: bool = False,
    watch: Callable[[int], object] = lambda _: None,
) -> Run:
    """With `show`, the output goes to the terminal instead. `watch` is called with the process id while it runs."""
    arguments = ["ansible-playbook", str(playbook), *(["--extra-vars", json.dumps(variables)] if variables else [])]
    command, environment = lab.command(arguments), lab.environment()
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.monotonic()
        process = subprocess.Popen(
            command,
            env=environment if show else {**environment, "ANSIBLE_NOCOLOR": "1", "ANSIBLE_FORCE_COLOR": "0"},
            stdin=subprocess.DEVNULL,
            stdout=None if show else log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            while process.poll() is None and time.monotonic() - start < _BOUND_SECONDS:
                watch(process.pid)
                pause(_POLL_SECONDS)
            seconds = time.monotonic() - start
        finally:
            _end(process)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise LabError(f"{playbook.name} ended with {process.returncode} after {seconds:.0f} s\n{output[-4000:]}")
    return Run(seconds, output)


def _end(process: subprocess.Popen[bytes]) -> None:
    # Gently first: Ansible's workers have sessions of their own, and only it can pass a signal on to them.
    for number in signal.SIGTERM, signal.SIGKILL:
        if process.poll() is None:
            os.killpg(process.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)

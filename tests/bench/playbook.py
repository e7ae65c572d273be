"""Times ansible-playbook as a user runs it, without the tests' caches, pipelining and low priority."""

import json
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from integration.playbooks import BOUND_SECONDS, Outcome, end, launch
from lab import Lab, LabError
from lab.machine import CHECKOUT

from bench.interruption import pause

SITE = CHECKOUT / "playbooks/site.yml"
AUDIT = CHECKOUT / "playbooks/audit.yml"
DIAGNOSE = CHECKOUT / "playbooks/diagnose.yml"
ONE_TASK = Path(__file__).with_name("one_task.yml")
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Run(Outcome):
    seconds: float


def run_playbook(
    lab: Lab,
    playbook: Path = SITE,
    variables: Mapping[str, object] | None = None,
    *,
    environment: Mapping[str, str] | None = None,
    show: bool = False,
    fails: bool = False,
    watch: Callable[[int], object] = lambda _: None,
) -> Run:
    """With `show`, the output goes to the terminal instead. `watch` is called with the process id while it runs."""
    arguments = ["ansible-playbook", str(playbook), *(["--extra-vars", json.dumps(variables)] if variables else [])]
    colours = {} if show else {"ANSIBLE_NOCOLOR": "1", "ANSIBLE_FORCE_COLOR": "0"}
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.monotonic()
        process = launch(lab, arguments, {**colours, **(environment or {})}, None if show else log)
        try:
            while process.poll() is None and time.monotonic() - start < BOUND_SECONDS:
                watch(process.pid)
                pause(_POLL_SECONDS)
            seconds = time.monotonic() - start
        finally:
            end(process)
        log.seek(0)
        output = log.read()
    if bool(process.returncode) != fails:
        raise LabError(f"{playbook.name} ended with {process.returncode} after {seconds:.0f} s\n{output[-4000:]}")
    return Run(process.returncode, output, seconds)

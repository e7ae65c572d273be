"""Runs playbooks on a lab as an operator would, and reads their output. The benchmark does so through this too."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import yaml
from lab import Lab
from lab.machine import CHECKOUT, ansible_environment
from lab.waiting import wait_for

from integration import caches

# As the installers' own ansible.cfg has it; it halves the time. The Molecule scenarios run without.
ENVIRONMENT = {"ANSIBLE_PIPELINING": "true", "ANSIBLE_NOCOLOR": "1", "PYTHONUNBUFFERED": "1"}
BOUND_SECONDS = 600
CALLBACKS = Path(__file__).with_name("callbacks")
# How an undone run ends. On a busy machine, a query may need its retry.
ALL_IS_BACK = re.compile(r"The last good state is back\. DNS answers(, but .* at the first try)?\.$")
_GUARDED = set(re.findall(r"# cluster_dns_(\w+):", (CHECKOUT / "roles/cluster_dns/defaults/main.yml").read_text()))
# Those that a run of site.yml has had, by lab.
_USED: dict[str, set[str]] = {}


@dataclass(frozen=True)
class Outcome:
    status: int
    output: str

    @property
    def changed(self) -> bool:
        counts = re.findall(r"\bok=\d+\s+changed=(\d+)", self.output)
        assert counts, self.output
        return any(map(int, counts))

    @property
    def last_task(self) -> str:
        return str(re.findall(r"^TASK \[(?:\S+ : )?(.*)\]", self.output, re.MULTILINE)[-1])

    @property
    def summary(self) -> str:
        """What the role's last task has printed."""
        found = re.findall(
            r": Result\] \*+\n(.*?)\n?^(?:ok: |fatal: |\[ERROR\])", self.output, re.DOTALL | re.MULTILINE
        )
        assert found, self.output
        return str(found[-1])

    @property
    def failure(self) -> str:
        """The message of a run that failed, without its first sentence if that only says so."""
        return re.sub(r"^The run has failed(,[^.]*| before it changed anything)?\. ", "", self.whole_failure)

    @property
    def whole_failure(self) -> str:
        """The run must have failed exactly once."""
        failures = re.findall(r"^(?:fatal|failed): .*? => (\{.*)$", self.output, re.MULTILINE)
        assert self.status != 0, self.output
        assert len(failures) == 1, self.output
        return str(json.loads(failures[0])["msg"])

    def succeeded(self) -> "Outcome":
        assert self.status == 0, self.output
        assert "[WARNING]" not in self.output, self.output
        assert "[DEPRECATION" not in self.output, self.output
        return self


class Playbooks:
    """Keyword arguments are the role's variables, without their prefix.

    Unless it is `forgetful`, a run of site.yml empties the guarded variables that earlier ones had and it has not.
    With `venv`, the ansible-playbook of that environment runs as it is, with none of our caches.
    """

    def __init__(self, lab: Lab, collection: Path = CHECKOUT, venv: Path | None = None, **environment: str) -> None:
        self._lab = lab
        self._collection = collection
        self._venv = venv
        self._environment = environment

    @property
    def inventory(self) -> Path:
        return self._lab.inventory()

    def site(self, *options: str, **variables: Any) -> Outcome:
        return self.attempt("site", *options, **variables).succeeded()

    def restore(self, *options: str, **variables: Any) -> Outcome:
        return self.attempt("restore", *options, **variables).succeeded()

    def export(self, name: str, **variables: Any) -> Any:
        """The one document in that file of an export."""
        with tempfile.TemporaryDirectory() as directory:
            self.attempt("export", render_dir=directory, **variables).succeeded()
            return yaml.safe_load(Path(directory, name).read_text())

    def refusal(self, *options: str, **variables: Any) -> str:
        return self.attempt("site", *options, **variables).failure

    def attempt(self, playbook: str | Path, *options: str, **variables: Any) -> Outcome:
        with self.start(playbook, *options, **variables) as process:
            return finish(process)

    @contextlib.contextmanager
    def paused_before(self, tasks: Sequence[str], **variables: Any) -> Iterator[subprocess.Popen[str]]:
        """A run of site.yml that has come to these tasks in turn, and has not begun the last."""
        pausing = {"ANSIBLE_CALLBACK_PLUGINS": str(CALLBACKS), "PAUSE_BEFORE": "\n".join(tasks), **self._environment}
        with Playbooks(self._lab, self._collection, self._venv, **pausing).start("site", **variables) as process:
            try:
                read_until(process, "PAUSED")
                wait_for(lambda: "(stopped)" in _read(Path(f"/proc/{process.pid}/status")), "the pause", interval=0.05)
                yield process
            finally:
                end(process)

    def start(self, playbook: str | Path, *options: str, **variables: Any) -> subprocess.Popen[str]:
        path = playbook if isinstance(playbook, Path) else self._collection / f"playbooks/{playbook}.yml"
        if playbook == "site" and not variables.pop("forgetful", False):
            used = _USED.setdefault(self._lab.name, set())
            used.update(variables.keys() & _GUARDED)
            variables = dict.fromkeys(used, "") | variables
        extra = json.dumps({f"cluster_dns_{name}": value for name, value in variables.items()})
        if self._venv:
            program, caching = [str(self._venv / "bin/ansible-playbook")], {}
        else:
            program, caching = caches.ansible_playbook(self._lab, self._collection), caches.ENVIRONMENT
        # Several labs share the processors. Ansible yields, so that it is not what delays a lookup.
        command = ["nice", *program, str(path), "--extra-vars", extra]
        config = ansible_environment(self._collection)
        return launch(self._lab, [*command, *options], {**ENVIRONMENT, **caching, **config, **self._environment})

    def kill_at(
        self, playbook: str, lines: Sequence[str], until: Callable[[], object] = lambda: True, **variables: Any
    ) -> None:
        """Kills a run and all its processes once it has printed these lines, in order, and the condition holds."""
        with self.start(playbook, "--forks=1", **variables) as process:
            read_until(process, *lines)
            wait_for(until, "the moment to kill the run", interval=0.05)
            kill(process)

    def module(self, name: str, /, *options: str, host: str = "localhost", **arguments: Any) -> tuple[Any, Outcome]:
        """Runs one task, and returns its result."""
        with tempfile.TemporaryDirectory() as directory:
            saved = Path(directory, "result.json")
            tasks = [
                {f"clusterdns.coredns.{name}": arguments, "register": "result", "ignore_errors": True},
                {
                    "copy": {"content": "{{ result | to_json }}", "dest": str(saved)},
                    "delegate_to": "localhost",
                    "check_mode": False,
                    "diff": False,
                },
            ]
            outcome = self.attempt(write_play(directory, hosts=host, tasks=tasks), *options).succeeded()
            return json.loads(saved.read_text()), outcome


def forget_variables(lab: Lab) -> None:
    """For a lab that is stock again, so that one file's runs do not empty another's variables."""
    _USED.pop(lab.name, None)


def launch(
    lab: Lab, command: Sequence[str], environment: Mapping[str, str], output: IO[str] | int | None = subprocess.PIPE
) -> subprocess.Popen[str]:
    return subprocess.Popen(
        lab.command(command),
        env={**lab.environment(), **environment},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def resume(process: subprocess.Popen[str]) -> None:
    os.kill(process.pid, signal.SIGCONT)


def finish(process: subprocess.Popen[str]) -> Outcome:
    """With the output that has not been read yet."""
    try:
        resume(process)
        output = process.communicate(timeout=BOUND_SECONDS)[0]
    finally:
        end(process)
    return Outcome(process.returncode, output)


def kill(process: subprocess.Popen[str]) -> None:
    # Ansible's workers have sessions of their own, so a process group would miss them.
    os.kill(process.pid, signal.SIGSTOP)
    for pid in _family(process.pid):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    process.wait()


def end(process: subprocess.Popen[str]) -> None:
    # Gently first: Ansible's workers have sessions of their own, and only it can pass a signal on to them.
    for number in signal.SIGTERM, signal.SIGKILL:
        if process.poll() is None:
            os.killpg(process.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)


def write_play(directory: str | Path, **play: Any) -> Path:
    path = Path(directory, "play.yml")
    path.write_text(yaml.safe_dump([{"gather_facts": False, **play}]))
    return path


def read_until(process: subprocess.Popen[str], *lines: str) -> None:
    assert process.stdout
    seen = ""
    for wanted in lines:
        while wanted not in (line := process.stdout.readline()):
            seen += line
            assert line, f"the run ended before it printed {wanted!r}:\n{seen}"


def _family(pid: int) -> list[int]:
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in _read(path).split()]
    return [pid, *(descendant for child in children for descendant in _family(child))]


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""

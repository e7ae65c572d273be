"""How a run has ended. It travels as data to the role's last task, which prints it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from ansible import constants
from ansible.utils.display import Display

from ..module_utils._report.opening import NOT_WELL, WELL
from ..module_utils._settings.settings import PREFIX, Settings
from ._host_action import Vars

_COLLECTION = Path(__file__).parents[2]


class Ending(TypedDict, total=False):
    # For cluster_dns_result, and the report of an inspection.
    result: Vars
    report: Vars
    lines: list[str]
    # The message with which the run fails, and the host against which Ansible's recap is to count that.
    failure: str
    host: str


def show(lines: Sequence[str]) -> None:
    if lines:
        first, *rest = lines
        colors = {WELL: constants.COLOR_OK, NOT_WELL: constants.COLOR_WARN}
        Display().display(first, color=next((each for words, each in colors.items() if first.startswith(words)), None))
        for line in rest:
            Display().display(line)


def next_command(playbook: str, settings: Settings, task_vars: Vars) -> str:
    """It repeats only the options that pick the cluster, since any other may hold a password."""
    name, *options = playbook.split()
    in_clone = Path("playbooks", f"{name}.yml")
    is_clone = in_clone.is_file() and in_clone.samefile(_COLLECTION / in_clone)
    words = ["ansible-playbook", str(in_clone) if is_clone else f"clusterdns.coredns.{name}", *options]
    words += [word for source in task_vars.get("ansible_inventory_sources", []) for word in ("-i", source)]
    words += ["--limit", task_vars["ansible_limit"]] if task_vars.get("ansible_limit") else []
    for variable in "kubeconfig", "context":
        words += ["-e", f"{PREFIX}{variable}={shlex.quote(value)}"] if (value := getattr(settings, variable)) else []
    return f"Next, with any other options of this run: {shlex.join(words)}"

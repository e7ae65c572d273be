"""What the collection's action plugins share."""

from __future__ import annotations

import contextvars
import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._checks.finding import refuse_unknown_ids
from ..module_utils._common.errors import DnsError, HostProblem
from ..module_utils._common.limits import HOST_SECONDS
from ..module_utils._common.threads import within
from ..module_utils._distributions.registry import refuse_unknown
from ..module_utils._observe.host import Host
from ..module_utils._plan.inputs import Templates
from ..module_utils._settings.settings import VARIABLES, Settings, parse_settings
from ..module_utils._settings.unknown_names import refuse_misspellings
from ._host_code import host_code

Vars = dict[str, Any]
TEMPLATES = Templates(str(Path(__file__).parents[2] / "roles"))


def plain(value: Any) -> Any:
    """Without Ansible's tags and lazy containers, which other libraries reject."""
    return json.loads(json.dumps(value, default=str))


def evaluate(templar: Any, name: str, value: Any) -> Any:
    try:
        return plain(templar.template(value))
    except AnsibleError as error:
        remedy = "Correct its expression. If its {{ is not meant for Ansible, mark the text as !unsafe."
        raise DnsError(f"{name} cannot be evaluated: {error.message}", remedy) from error


def read_settings(templar: Any, variables: Vars) -> Settings:
    refuse_misspellings(variables)
    settings = parse_settings(
        {name: evaluate(templar, name, variables[name]) for name in VARIABLES if name in variables}
    )
    refuse_unknown(settings.distribution)
    refuse_unknown_ids(settings.ignore)
    return settings


class Action(ActionBase):  # type: ignore[misc]
    # The interpreter that Ansible found on the host. Handed back, it spares later tasks the search.
    discovered: Mapping[str, Any] = {}
    _hangs = False

    def run(self, tmp: None = None, task_vars: Vars | None = None) -> Vars:
        result: Vars = super().run(tmp, task_vars)
        try:
            return {**result, **self.act(plain(self._task.args), task_vars or {})}
        except DnsError as error:
            return {**result, "failed": True, "msg": str(error)}

    def cleanup(self, force: bool = False) -> None:
        # Removing the task's directory from a host that hangs would hang as well.
        if not self._hangs:
            super().cleanup(force)

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        raise NotImplementedError

    def variable(self, task_vars: Vars, name: str) -> Any:
        return evaluate(self._templar, name, task_vars.get(name))

    def settings(self, task_vars: Vars) -> Settings:
        return read_settings(self._templar, task_vars)

    def host(self, task_vars: Vars, peer: Vars | None = None) -> Host:
        read = functools.partial(self.call, "survey", task_vars=task_vars)
        return Host(read, task_vars, functools.partial(self.variable, task_vars), peer)

    def call(self, job: str, request: Vars, task_vars: Vars) -> Vars:
        # It spares four round trips. Ansible leaves it off by default only because sudo may want a terminal.
        if self._connection.transport == "ssh" and not self._becomes_another_user():
            self._connection.set_option("pipelining", True)
        arguments = {**host_code(job), "request": request}
        execute = functools.partial(self._execute_module, "clusterdns.coredns._on_host", arguments, task_vars=task_vars)
        try:
            # By default, OpenSSH waits for many minutes for a host that was cut off after it had connected.
            result: Vars = within(HOST_SECONDS, functools.partial(contextvars.copy_context().run, execute))
        except TimeoutError as error:
            self._hangs = True
            raise HostProblem(f"is unreachable ({error})") from error
        except AnsibleConnectionFailure as error:
            # ansible-core 2.18 hides SSH's words in a task with no_log.
            how_to_see = f"`ansible {task_vars.get('inventory_hostname')} -m ping` shows why"
            reason = how_to_see if "censored" in error.message else last_line(error.message)
            raise HostProblem(f"is unreachable ({reason})") from error
        except AnsibleError as error:
            raise HostProblem(f"cannot run a task ({last_line(error.message)})") from error
        if result.get("failed"):
            raise HostProblem(f"failed ({last_line(result.get('module_stderr') or result.get('msg', ''))})")
        self.discovered = {"ansible_facts": plain(result.get("ansible_facts", {}))}
        return dict(plain(result["value"]))

    def _becomes_another_user(self) -> bool:
        connection = self._connection
        return bool(
            connection.become and connection.become.get_option("become_user") != connection.get_option("remote_user")
        )


def last_line(text: str) -> str:
    return (str(text).strip().splitlines() or ["no message"])[-1].rstrip(".")

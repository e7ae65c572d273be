"""Reads the variables of any host of the inventory, in such a way that a bad one stops nothing."""

from __future__ import annotations

import contextlib
from typing import Any

from ansible.plugins.loader import lookup_loader

from ..module_utils._common.errors import DnsError
from ..module_utils._common.text import checksum
from ..module_utils._distributions.registry import DISTRIBUTIONS
from ..module_utils._observe.selection import ACCESS, FLEET, PROBE_HOSTS, REPORT_FILE, SERVER_HOSTS, Entry
from ..module_utils._settings.settings import VARIABLES, Settings, parse_variable
from ..module_utils._settings.unknown_names import may_be_meant
from ..module_utils._settings.values import integer
from ._ansible_internals import CONNECTION_VARIABLES, inventory_variables_of, variables_of
from ._host_action import Vars, evaluate, plain, read_settings

_NAMES = (*(name for each in DISTRIBUTIONS for name in each.inventory_variables), *ACCESS, FLEET, REPORT_FILE)


class Inventory:
    """With `only`, it has no other hosts."""

    def __init__(self, task: Any, loader: Any, templar: Any, task_vars: Vars, only: list[str] | None = None) -> None:
        self._task, self._templar, self._task_vars = task, templar, task_vars
        self._lookup = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=loader, templar=templar)
        self._matches: dict[str, list[str]] = {}
        self._only = only and set(only)
        self.groups = {name: self._among(hosts) for name, hosts in plain(task_vars["groups"]).items()}
        self.playing = self._among(plain(task_vars["ansible_play_batch"]))

    def entries(self) -> dict[str, Entry]:
        return {host: self._entry(host) for host in dict.fromkeys([*self.groups["all"], *self.playing])}

    def settings(self, host: str) -> Settings:
        given = variables_of(host, self._task)
        return read_settings(self._templar.copy_with_new_env(available_variables=given), given)

    def _among(self, hosts: list[str]) -> list[str]:
        return [host for host in hosts if not self._only or host in self._only]

    def _entry(self, host: str) -> Entry:
        given = variables_of(host, self._task)
        templar = self._templar.copy_with_new_env(available_variables=given)
        # This task overrides two of them, to run on the controller.
        own = inventory_variables_of(host, self._task_vars)
        access = {name: given[name] for name in CONNECTION_VARIABLES if name in given}
        access |= {"ansible_host": own.get("ansible_host", host), "ansible_connection": own.get("ansible_connection")}
        names, variables, fault, obstacle = [host], dict.fromkeys(name for name in _NAMES if name in given), None, ""
        try:
            access = {name: _evaluated(templar, name, value) for name, value in access.items()}
            names.append(str(access["ansible_host"]))
            for name in (name for name in ("ansible_port", "ansible_ssh_port") if access.get(name)):
                integer(1, 65535)(access[name], name)
        except DnsError as error:
            obstacle = error.cause
        for name in variables:
            with contextlib.suppress(DnsError):
                value = plain(_evaluated(templar, name, given[name]))
                variables[name] = parse_variable(name, value) if name in (FLEET, REPORT_FILE) else value
        for name in SERVER_HOSTS, PROBE_HOSTS:
            try:
                variables[name] = self._matching(
                    name, parse_variable(name, plain(_evaluated(templar, name, given.get(name))))
                )
            except DnsError as error:
                fault = fault or error.problem
        return Entry(
            names, variables, fault, obstacle, _settings_digest(templar, given), str(own.get("inventory_file"))
        )

    def _matching(self, name: str, patterns: list[str] | None) -> list[str]:
        if not patterns:
            return []
        text = ",".join(patterns)
        if text not in self._matches:
            self._matches[text] = self._among(plain(self._lookup.run(patterns, variables=self._task_vars)))
        if not self._matches[text]:
            raise DnsError(f"{name} is {text}, which matches no host of the inventory.", "Correct it.")
        return self._matches[text]


def _evaluated(templar: Any, name: str, value: Any) -> Any:
    """Templating is slow, and there may be hundreds of hosts."""
    return evaluate(templar, name, value) if "{{" in str(value) or "{%" in str(value) else value


def _settings_digest(templar: Any, given: Vars) -> str:
    try:
        values = [_evaluated(templar, name, given.get(name)) for name in VARIABLES]
    except DnsError as error:
        return error.cause
    return checksum(str([values, sorted(filter(may_be_meant, map(str, given)))]))

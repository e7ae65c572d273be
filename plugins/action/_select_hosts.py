"""Picks the hosts that may be the cluster's from the inventory, without connecting to any."""

from __future__ import annotations

import dataclasses

from ..module_utils._common.errors import Problem
from ..module_utils._distributions.registry import find_members
from ..module_utils._observe.selection import Selection, select, with_hosts_at_hand
from ..plugin_utils._ansible_internals import strategy_of
from ..plugin_utils._host_action import Action, Vars, plain
from ..plugin_utils._inventory import Inventory


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        groups, playing = plain(task_vars["groups"]), plain(task_vars["ansible_play_hosts"])
        batch = plain(task_vars["ansible_play_batch"])
        inventory = Inventory(self._task, self._loader, self._templar, task_vars)
        hosts = {host: inventory.entry(host) for host in dict.fromkeys([*groups["all"], *playing])}
        grouped = find_members(groups, {host: each.variables for host, each in hosts.items()})
        selection = select(hosts, grouped, groups, batch)
        if problem := _split_play(len(batch) < len(playing), strategy_of(self._task)):
            selection = Selection(selection.leaders, problem, members=selection.leaders, unusable=selection.unusable)
        return {"changed": False, "selection": plain(dataclasses.asdict(with_hosts_at_hand(selection)))}


def _split_play(has_batches: bool, strategy: str) -> Problem | None:
    if has_batches:
        return Problem(
            "This play uses serial, but all servers must change together.", "Give the role a play without it."
        )
    if strategy.rpartition(".")[2] in ("free", "host_pinned"):
        return Problem(f"This play uses the {strategy} strategy, but the hosts must keep in step.", "Use linear.")
    return None

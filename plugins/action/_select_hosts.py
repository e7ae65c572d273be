"""Picks the hosts that may be the cluster's from the inventory, without connecting to any."""

from __future__ import annotations

from dataclasses import asdict, replace

from ..module_utils._common.errors import Problem
from ..module_utils._distributions.registry import find_members
from ..module_utils._observe.selection import FLEET, Selection, select, with_hosts_at_hand, with_name
from ..module_utils._report.pipeline import UNFINISHED
from ..plugin_utils._ansible_internals import strategy_of
from ..plugin_utils._host_action import Action, Vars, plain
from ..plugin_utils._host_results import ending_of
from ..plugin_utils._inventory import Inventory
from ..plugin_utils._report_files import write_failure

_NO_HOST = Problem("The inventory has no host.", "Check the path after -i. With only a kubeconfig, give -i localhost,")


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        purpose, number = arguments["purpose"], int(arguments.get("number", -1))
        name, only = (plain(task_vars["__cluster_dns_fleet"]["clusters"][number])[:2]) if number >= 0 else ("", None)
        if purpose == "site" and number > 0 and not ending_of(task_vars, number - 1).get("result"):
            return {"changed": False, "selection": asdict(Selection([]))}
        inventory = Inventory(self._task, self._loader, self._templar, task_vars, only)
        hosts, groups = inventory.entries(), inventory.groups
        grouped = find_members(groups, {host: each.variables for host, each in hosts.items()})
        is_fleet = purpose == "site" and any(hosts[host].variables.get(FLEET) for host in inventory.playing)
        takes_several = not name and (is_fleet or purpose in ("audit", "status"))
        selection = select(hosts, grouped, groups, inventory.playing, takes_several)
        if problem := self._unfit_play(task_vars):
            selection = Selection(selection.leaders, problem, members=selection.leaders, unusable=selection.unusable)
        selection = (
            replace(with_name(selection, hosts), name=name, in_fleet=True) if name else with_name(selection, hosts)
        )
        if not (name or (purpose == "drill" and self._task.check_mode)):
            write_failure(selection.report_file, purpose, selection.name, UNFINISHED)
        return {"changed": False, "selection": plain(asdict(with_hosts_at_hand(selection)))}

    def _unfit_play(self, task_vars: Vars) -> Problem | None:
        strategy = strategy_of(self._task)
        if task_vars.get("__cluster_dns_needs_inventory") and not task_vars["groups"]["all"]:
            return _NO_HOST
        if len(task_vars["ansible_play_batch"]) < len(task_vars["ansible_play_hosts"]):
            cause = "This play uses serial, but all servers must change together."
            return Problem(cause, "Give the role a play without it.")
        if strategy.rpartition(".")[2] in ("free", "host_pinned"):
            return Problem(f"This play uses the {strategy} strategy, but the hosts must keep in step.", "Use linear.")
        return None

"""Sends real queries from a node. An unreachable node comes back as data."""

from __future__ import annotations

from ..module_utils._common.errors import HostProblem
from ..plugin_utils._host_action import Action, Vars


class ActionModule(Action):
    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        host = task_vars["inventory_hostname"]
        if host not in arguments["chosen"]:
            return {"skipped": True, "msg": "This host sends no queries now."}
        expected = {"expected_node": arguments["chosen"][host]}
        try:
            return {"changed": False, "probe": self.call("probe", arguments["request"] | expected, task_vars)}
        except HostProblem as problem:
            return {"skipped": True, "probe": {"problem": problem.cause, **expected}}

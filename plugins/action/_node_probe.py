"""Sends real queries from a node. An unreachable node comes back as data."""

from __future__ import annotations

from ..plugin_utils._host_action import Action, HostProblem, Vars


class ActionModule(Action):
    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        try:
            return self.call("_node_probe", {"request": arguments["request"]}, task_vars)
        except HostProblem as problem:
            return {"changed": False, "problem": str(problem), "expected_node": arguments["expected_node"]}

"""Prints how the run has ended, and fails if it has. It is the role's last task, so nothing buries its words."""

from __future__ import annotations

from ..module_utils._report.fleet import NOT_REACHED
from ..plugin_utils._endings import show
from ..plugin_utils._host_action import Action, Vars, plain


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        # It is not an argument, since Ansible would template every value in it.
        ending = plain(task_vars.get("__cluster_dns", {}).get("ending")) or {"failure": NOT_REACHED}
        lines, failure = ending.get("lines", []), ending.get("failure")
        show(lines)
        return {"changed": False, "failed": bool(failure), "msg": failure or "\n".join(lines)}

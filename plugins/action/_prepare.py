"""Plans the files of a k3s server for the roles k3s_addon and k3s_manifest, when they are used alone."""

from __future__ import annotations

from ..module_utils._distributions import registry
from ..module_utils._settings.unknown_names import unknown_names, unknown_names_warning
from ..plugin_utils._host_action import TEMPLATES, Action, Vars


class ActionModule(Action):
    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        settings, states, host = self.settings(task_vars), arguments["states"], self.host(task_vars)
        manifest = registry.render(settings, TEMPLATES).manifest if states["manifest"] == "present" else ""
        members = registry.find_members(task_vars["groups"], task_vars["hostvars"])
        servers = settings.server_hosts or [name for each in members for name in each.servers]
        note = unknown_names_warning(unknown_names(task_vars))
        return {**registry.plan_preparation(host, settings, states, manifest), "servers": servers, "note": note}

"""Plans the files of a k3s server for the roles k3s_addon and k3s_manifest, when they are used alone."""

from __future__ import annotations

from functools import partial

from ..module_utils._distributions import registry
from ..module_utils._observe.host import Host
from ..module_utils._plan.inputs import Templates
from ..module_utils._settings.settings import VARIABLES, parse_settings
from ..module_utils._settings.unknown_names import refuse_misspellings, unknown_names, unknown_names_warning
from ..plugin_utils._host_action import Action, Vars


class ActionModule(Action):
    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        refuse_misspellings(task_vars)
        settings = parse_settings({name: self.variable(task_vars, name) for name in VARIABLES})
        registry.refuse_unknown(settings.distribution)
        states, templates = arguments["states"], Templates(f"{task_vars['role_path']}/..")
        manifest = registry.render(settings, templates).manifest if states["manifest"] == "present" else ""
        host = Host(partial(self.call, "survey", task_vars=task_vars), task_vars, partial(self.variable, task_vars))
        members = registry.find_members(task_vars["groups"], task_vars["hostvars"])
        servers = settings.server_hosts or [name for each in members for name in each.servers]
        note = unknown_names_warning(unknown_names(task_vars))
        return {**registry.plan_preparation(host, settings, states, manifest), "servers": servers, "note": note}

"""Keeps those of the selected hosts that the servers' own files tie to the cluster."""

from __future__ import annotations

import dataclasses

from ansible.utils.display import Display

from ..module_utils._observe.selection import Selection, narrow
from ..module_utils._settings.unknown_names import unknown_names_warning
from ..plugin_utils._host_action import Action, Vars, plain
from ..plugin_utils._host_results import Surveys


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        selection = Selection(**arguments["selection"])
        surveys = Surveys(task_vars, selection)
        selection = narrow(selection, surveys.servers, plain(task_vars["groups"]))
        if warning := unknown_names_warning(surveys.unknown_names):
            Display().warning(warning)
        following = "newcomers" if selection.peers else "plan"
        return {"changed": False, "next": following, "selection": plain(dataclasses.asdict(selection))}

"""Renders the manifest from the variables alone."""

from __future__ import annotations

from pathlib import Path

from ansible.utils.display import Display

from ..module_utils._distributions.registry import render
from ..module_utils._kube.names import FILE_MARK
from ..module_utils._observe.selection import Selection
from ..module_utils._plan.file_plan import name_is_taken
from ..module_utils._report.opening import summary_of_files
from ..module_utils._settings.unknown_names import unknown_names_warning
from ..plugin_utils._host_action import TEMPLATES, Action, Vars
from ..plugin_utils._host_results import Surveys


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        surveys = Surveys(task_vars, Selection(**arguments["selection"]))
        settings = surveys.settings()
        if warning := unknown_names_warning(surveys.unknown_names):
            Display().warning(warning)
        rendering = render(settings, TEMPLATES)
        directory = Path(settings.render_dir).expanduser().absolute()
        path = directory / rendering.file_name
        if path.is_file() and not path.read_bytes().startswith(FILE_MARK.encode()):
            raise name_is_taken(str(path), "the controller")
        lines = [f"The files are in {directory}.", *rendering.description]
        ending = {"lines": summary_of_files("This rendering", lines, rendering.notes)}
        return {"changed": False, "directory": str(directory), "manifest": rendering.manifest, "ending": ending}

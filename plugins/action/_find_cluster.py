"""Keeps those of the selected hosts that the servers' own files tie to the cluster, or finds that they are a fleet."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from ansible.utils.display import Display

from ..module_utils._common.errors import DnsError
from ..module_utils._common.text import sentences
from ..module_utils._observe.host import Members
from ..module_utils._observe.selection import Selection, narrow
from ..module_utils._report.pipeline import UNFINISHED
from ..module_utils._settings.settings import Settings
from ..module_utils._settings.unknown_names import unknown_names_warning
from ..plugin_utils._host_action import Action, Vars, plain
from ..plugin_utils._host_results import Surveys
from ..plugin_utils._inventory import Inventory
from ..plugin_utils._report_files import write_failure

if TYPE_CHECKING:
    from ..module_utils._observe.fleet import Cluster


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        selection = Selection(**arguments["selection"])
        surveys = Surveys(task_vars, selection)
        try:
            may_be_fleet = selection.takes_several and not selection.problem
            if may_be_fleet and (clusters := self._fleet(arguments["purpose"], selection, surveys, task_vars)):
                numbers = {host: number for number, each in enumerate(clusters) for host in each.hosts}
                fleet = {"clusters": clusters, "numbers": numbers, "notes": selection.notes}
                return dict(plain({"changed": False, "selection": asdict(Selection([])), "fleet": fleet}))
        except DnsError as error:
            selection = replace(selection, problem=error.problem)
        selection = narrow(selection, surveys.servers, plain(task_vars["groups"]))
        if warning := unknown_names_warning(surveys.unknown_names):
            Display().warning(warning)
        following = "newcomers" if selection.peers else "plan"
        return {"changed": False, "next": following, "selection": plain(asdict(selection))}

    def _fleet(self, purpose: str, selection: Selection, surveys: Surveys, task_vars: Vars) -> list[Cluster]:
        """Empty if there is only one cluster."""
        # Ansible compiles a collection anew in every run, and most have no use for this.
        from ..module_utils._observe.fleet import Fleet, refuse_unmeant

        inventory = Inventory(self._task, self._loader, self._templar, task_vars)
        candidates = [Members(*each) for each in selection.candidates]
        # Hosts on which no task can run have no place in the order.
        playing = sorted(inventory.playing, key=selection.unusable.__contains__)
        clusters = Fleet(inventory.entries(), inventory.groups, candidates, surveys.servers).clusters(playing)
        if len(clusters) < 2:
            return []
        if purpose == "site":
            refuse_unmeant({each.name: _settings_of(each, inventory) for each in clusters})
            Display().display(f"The clusters come in this order: {', '.join(each.name for each in clusters)}.")
        for path, name in {each.report_file: each.name for each in clusters}.items():
            write_failure(path, purpose, name, UNFINISHED)
        return clusters


def _settings_of(cluster: Cluster, inventory: Inventory) -> Settings:
    try:
        return inventory.settings(cluster.leader)
    except DnsError as error:
        cause = f"The variables of the cluster {cluster.name} are wrong, so none was changed."
        raise DnsError(sentences(cause, error.cause), error.remedy) from error

"""Ends a run on several clusters with one table, and writes their reports."""

from __future__ import annotations

from ansible.utils.display import Display

from ..module_utils._common.errors import DnsError
from ..module_utils._observe.fleet import Cluster
from ..module_utils._report.fleet import cluster_report, conclude_changes, fleet_report, fleet_table
from ..plugin_utils._host_action import Action, Vars
from ..plugin_utils._host_results import ending_of
from ..plugin_utils._report_files import write_report


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        purpose, clusters = arguments["purpose"], [Cluster(*each) for each in arguments["clusters"]]
        endings = {each.name: ending_of(task_vars, number) for number, each in enumerate(clusters)}
        for note in arguments["notes"]:
            Display().display(f"Note: {note}")
        if purpose == "site":
            table, result, failure = conclude_changes(endings, self._task.check_mode)
            Display().display("\n".join(table))
            if failure:
                raise DnsError(failure)
            return {"changed": False, "next": "summary", "result": result}
        reports = {name: cluster_report(purpose, name, each) for name, each in endings.items()}
        Display().display("\n".join(fleet_table(purpose, list(reports.values()))))
        for path in {each.report_file for each in clusters} - {""}:
            own = [reports[each.name] for each in clusters if each.report_file == path]
            write_report(path, fleet_report(purpose, own) if own[1:] else own[0])
        report, results = (
            fleet_report(purpose, list(reports.values())),
            {name: each.get("result", {}) for name, each in endings.items()},
        )
        result = {"changed": False, "clusters": results, "summary": [report["verdict"]]}
        return {"changed": False, "next": "findings", "result": result, "report": report}

"""Ends a run on several clusters with one table, and writes their reports."""

from __future__ import annotations

from ..module_utils._common.text import warnings_and_notes
from ..module_utils._observe.fleet import Cluster
from ..module_utils._report.fleet import cluster_report, conclude_changes, fleet_report, fleet_table
from ..plugin_utils._endings import Ending
from ..plugin_utils._host_action import Action, Vars
from ..plugin_utils._host_results import ending_of
from ..plugin_utils._report_files import write_report


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        purpose, clusters = arguments["purpose"], [Cluster(*each) for each in arguments["clusters"]]
        endings = {each.name: ending_of(task_vars, number) for number, each in enumerate(clusters)}
        notes = warnings_and_notes(arguments["notes"])[1]
        host = next((each["host"] for each in endings.values() if each.get("failure")), "")
        if purpose == "site":
            table, result, failure = conclude_changes(endings, self._task.check_mode)
            lines = [*([failure] if failure else result["summary"]), *table, *notes]
            ending = Ending(result={} if failure else result, lines=lines, failure=failure, host=host)
            return {"changed": False, "ending": ending}
        reports = {name: cluster_report(purpose, name, each) for name, each in endings.items()}
        for path in {each.report_file for each in clusters} - {""}:
            own = [reports[each.name] for each in clusters if each.report_file == path]
            write_report(path, fleet_report(purpose, own) if own[1:] else own[0])
        report = fleet_report(purpose, list(reports.values()))
        results = {name: each.get("result", {}) for name, each in endings.items()}
        result = {"changed": False, "clusters": results, "summary": [report["verdict"]]}
        lines = [report["verdict"], *fleet_table(purpose, list(reports.values())), *notes]
        failure = "" if report["passed"] else report["verdict"]
        ending = Ending(result=result, report=report, lines=lines, failure=failure, host=host)
        return {"changed": False, "next": "findings", "ending": ending}

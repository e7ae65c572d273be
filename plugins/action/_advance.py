"""Takes a run one phase further, with what the hosts have found or done since the last."""

from __future__ import annotations

import functools
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from ansible import constants
from ansible.utils.display import Display

from ..module_utils._change.lock import process_name
from ..module_utils._common.errors import DnsError
from ..module_utils._observe.selection import Selection
from ..module_utils._report.outcome import conclude
from ..module_utils._workflow.connection import connect
from ..module_utils._workflow.engine import Next, Returned, advance
from ..module_utils._workflow.phases import Step
from ..module_utils._workflow.planning import Request
from ..module_utils._workflow.state import State
from ..plugin_utils._host_action import TEMPLATES, Action, Vars, plain
from ..plugin_utils._host_results import Surveys, probe_results, server_failures
from ..plugin_utils._progress import progress_lines


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        selection = Selection(**arguments["selection"])
        # It is not an argument, since Ansible would template every value in it.
        previous = task_vars.get("__cluster_dns", {})
        if "purpose" in arguments and previous.get("next") != "run":
            # Each task runs in a child of the playbook's process.
            state = State(arguments["purpose"], process_name(os.getppid()), task_vars["ansible_forks"])
        else:
            state = State.load(previous["state"])
        surveys = Surveys(task_vars, selection)
        request = self._request(state, surveys, selection, task_vars)
        returned = Returned(functools.partial(probe_results, task_vars), functools.partial(server_failures, task_vars))
        credentials, known_problems = surveys.credentials(request.settings), len(state.problems)
        self._prepare_process()
        with progress_lines() as report_progress:
            connector = functools.partial(connect, state, request, credentials, report_progress)
            step = Step(state, request, connector, report_progress)
            following = advance(step, returned)
        for line in step.announcements:
            Display().display(line, color=constants.COLOR_CHANGED)
        if state.problems[known_problems:] and following.task_file:
            Display().display(str(state.problems[known_problems]), color=constants.COLOR_ERROR)
        if following.failure:
            raise DnsError(following.failure)
        result = _for_the_hosts(following, step, selection) if following.task_file else _ending(step)
        return dict(plain({"changed": step.changed, "diff": step.diffs, "state": state.dump(), **result}))

    def _request(self, state: State, surveys: Surveys, selection: Selection, task_vars: Vars) -> Request:
        settings = surveys.settings()
        if settings.kubeconfig:
            settings = replace(settings, kubeconfig=_find_kubeconfig(settings.kubeconfig, task_vars["playbook_dir"]))
        unread = {server.host for server in surveys.servers if server.problem}
        return Request(
            restoring=state.purpose == "restore",
            settings=settings,
            servers=surveys.servers,
            probe_candidates={host: each for host, each in selection.probe_candidates.items() if host not in unread},
            check_mode=self._task.check_mode,
            templates=TEMPLATES,
            verbose=task_vars["ansible_verbosity"] > 0,
            at_hand=selection.at_hand,
            notes=selection.notes,
        )

    def _prepare_process(self) -> None:
        """The phase runs in the task's own process, which ends with it. A module would take a second to start."""
        for environment in self._task.environment or ():
            os.environ.update({name: str(value) for name, value in (self._templar.template(environment) or {}).items()})
        # The client writes a cache. Ansible removes this directory when the playbook ends.
        tempfile.tempdir = constants.DEFAULT_LOCAL_TMP


def _for_the_hosts(following: Next, step: Step, selection: Selection) -> Vars:
    state = step.state
    result: Vars = {"next": following.task_file, "title": following.title, "call": next(map(vars, state.calls), None)}
    if following.task_file == "probe" and state.run:
        probing, servers = state.run.probing, [each.host for each in step.request.servers if not each.problem]
        # After a restart, all members are read again.
        hosts = [*(selection.members if state.restarts_servers else servers), *probing.hosts] or selection.leaders[:1]
        result["probe"] = {"request": probing.request, "chosen": probing.hosts}
        result["hosts" if set(hosts) <= set(selection.at_hand) else "called"] = hosts
    return result


def _ending(step: Step) -> Vars:
    settings = step.request.settings
    outcome = conclude(step.state, settings, step.request.check_mode)
    if outcome.lines:
        Display().display("\n".join(outcome.lines))
    if outcome.report and settings.report_file:
        path = Path(settings.report_file).expanduser()
        is_page = outcome.page and path.suffix.lower() == ".html"
        text = TEMPLATES.page(step.state.purpose, outcome.page) if is_page else json.dumps(outcome.report, indent=2)
        try:
            path.write_text(text + "\n", encoding="utf-8")
        except OSError as error:
            raise DnsError(f"The report cannot be written: {error}", "Correct cluster_dns_report_file.") from error
    return {"next": "findings" if outcome.report else "summary", "result": outcome.result, "report": outcome.report}


def _find_kubeconfig(path: str, playbook_dir: str) -> str:
    """A relative path starts beside the playbook if the file is there, and else where the command was typed."""
    beside = Path(playbook_dir, Path(path).expanduser())
    return str(beside) if beside.exists() else path

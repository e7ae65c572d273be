"""Takes a run one phase further, with what the hosts have found or done since the last."""

from __future__ import annotations

import functools
import getpass
import os
import socket
import tempfile
from dataclasses import replace
from pathlib import Path

from ansible import constants
from ansible.utils.display import Display

from ..module_utils._change.lock import process_name
from ..module_utils._common.errors import DnsError, problem_of
from ..module_utils._common.text import sentences
from ..module_utils._observe.selection import Selection
from ..module_utils._report.failure import opening_of_failure
from ..module_utils._report.outcome import conclude
from ..module_utils._workflow.connection import connect
from ..module_utils._workflow.engine import Next, Returned, advance
from ..module_utils._workflow.phases import Step
from ..module_utils._workflow.planning import Request
from ..module_utils._workflow.state import INSPECTIONS, State
from ..plugin_utils._endings import Ending, next_command, show
from ..plugin_utils._exported_files import write_files
from ..plugin_utils._host_action import TEMPLATES, Action, Vars, plain
from ..plugin_utils._host_results import Surveys, probe_results, server_failures
from ..plugin_utils._progress import progress_lines
from ..plugin_utils._report_files import write_failure, write_report


class ActionModule(Action):
    _requires_connection = False

    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        selection = Selection(**arguments["selection"])
        # It is not an argument, since Ansible would template every value in it.
        previous = task_vars.get("__cluster_dns", {})
        if "purpose" in arguments and previous.get("next") != "again":
            # Each task runs in a child of the playbook's process.
            state = State(arguments["purpose"], process_name(os.getppid()), task_vars["ansible_forks"])
        else:
            state = State.load(previous["state"])
        try:
            result = self._advance(state, selection, task_vars)
        except Exception as error:
            result = {"changed": False, "next": "idle", "ending": _failure(error, state, selection, task_vars)}
        if ending := result.get("ending"):
            ending["host"] = task_vars["inventory_hostname"]
            # The last task has only the table of all clusters.
            if selection.in_fleet:
                show(ending.get("lines") or [ending["failure"]])
        return dict(plain(result))

    def _advance(self, state: State, selection: Selection, task_vars: Vars) -> Vars:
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
        goes_on = bool(following.task_file)
        result = _for_the_hosts(following, step, selection) if goes_on else _ending(step, selection, task_vars)
        return {"changed": step.changed, "diff": step.diffs, "state": state.dump(), **result}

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
            only_looks=state.purpose in INSPECTIONS,
            exporting=state.purpose == "export",
            operator=_operator(task_vars),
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


def _failure(error: Exception, state: State, selection: Selection, task_vars: Vars) -> Ending:
    problem, (opening, playbook) = str(problem_of(error)), opening_of_failure(state)
    if selection.in_fleet:
        return Ending(failure=problem)
    write_failure(selection.report_file, state.purpose, selection.name, problem)
    command = [next_command(playbook, Surveys(task_vars, selection).settings(), task_vars)] if playbook else []
    return Ending(failure=" ".join([sentences(opening, problem), *command]))


def _ending(step: Step, selection: Selection, task_vars: Vars) -> Vars:
    state, settings, check_mode = step.state, step.request.settings, step.request.check_mode
    outcome = conclude(state, settings, check_mode, selection.name)
    if outcome.report and settings.report_file and not selection.in_fleet:
        write_report(settings.report_file, outcome.report, outcome.page)
    if state.purpose == "export":
        step.diffs = write_files(settings.render_dir, state.export.files, check_mode)
        step.changed = bool(step.diffs)
    lines = [*outcome.result["summary"], *outcome.lines]
    # In a fleet, the command would need a limit.
    if outcome.next_playbook and not selection.in_fleet:
        lines.append(next_command(outcome.next_playbook, settings, task_vars))
    failure = "" if outcome.report.get("passed", True) else lines[0]
    following = "findings" if outcome.report and not selection.in_fleet else "idle"
    return {
        "next": following,
        "ending": Ending(result=outcome.result, report=outcome.report, lines=lines, failure=failure),
    }


def _operator(task_vars: Vars) -> str:
    """The person, where AWX, a pipeline or sudo names one behind the account."""
    people = [task_vars.get("awx_user_name"), *map(os.environ.get, ("GITHUB_ACTOR", "GITLAB_USER_LOGIN", "SUDO_USER"))]
    try:
        user = next(filter(None, people), None) or getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        user = os.getuid()
    return f"{user}@{socket.gethostname()}"


def _find_kubeconfig(path: str, playbook_dir: str) -> str:
    """A relative path starts beside the playbook if the file is there, and else where the command was typed."""
    beside = Path(playbook_dir, Path(path).expanduser())
    return str(beside) if beside.exists() else path

"""Takes a run through the table of its purpose, one task at a time. The action plugin and the simulator call it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

from .._checks.verdict import Probes
from .._common.errors import Interrupted, Problem, problem_of
from .._common.limits import HOST_SECONDS
from .._common.text import sentences
from .._plan.file_plan import RoleCall
from . import change
from .phases import END, STOP, ServerWork, Step, Work
from .state import INSPECTIONS, State


class Returned(NamedTuple):
    """Reads what the hosts have returned, so that a fault in the reading is handled like any other."""

    probes: Callable[[list[str]], Probes]
    # What went wrong, by server.
    failures: Callable[[RoleCall], dict[str, str]]


class Next(NamedTuple):
    # The role's task file: the servers are read again, a phase follows at once or after the nodes' queries, or the
    # first of the state's calls is made. It is empty when the run is done.
    task_file: Literal["again", "step", "probe", "files", ""]
    # That of the task which calls the engine next.
    title: str = ""
    # Set if the run had to stop short of its report.
    failure: str = ""


def advance(step: Step, returned: Returned) -> Next:
    """Does the present phase, and changes the step's state to the next. No exception passes."""
    state = step.state
    phase = _table(state)[state.phase]
    try:
        following = _attempt(step, phase, returned)
        if isinstance(phase, Work) and state.lock_holder and following.task_file:
            _extend_lock(step)
    except Interrupted as error:
        # There is no API to go on with, or the cluster is another run's now.
        state.problems.append(Problem(str(error)))
        return _stopped(state, phase)
    step.remember_connection()
    if state.phase in (END, STOP):
        _release_lock(step)
    return _stopped(state, phase) if state.phase == STOP else following


def _table(state: State) -> dict[str, Work | ServerWork]:
    if state.purpose not in INSPECTIONS:
        return change.PHASES
    # Ansible compiles a collection anew in every run, and a change has no use for these.
    from . import drill, exporting, inspect

    return {"drill": drill.PHASES, "export": exporting.PHASES}.get(state.purpose, inspect.PHASES)


def _attempt(step: Step, phase: Work | ServerWork, returned: Returned) -> Next:
    state = step.state
    try:
        if isinstance(phase, ServerWork):
            return _after_call(state, phase, returned.failures(state.calls.pop(0)))
        if phase.after == "probe" and state.run:
            state.run.probing.of_hosts = returned.probes(list(state.run.probing.hosts))
        return _enter(state, phase.function(step) or phase.then)
    except Interrupted:
        raise
    except Exception as error:
        state.problems.append(problem_of(error))
        return _enter(state, phase.on_failure)


def _enter(state: State, name: str) -> Next:
    state.phase = name
    if name in (END, STOP):
        return Next("")
    phase = _table(state)[name]
    if isinstance(phase, ServerWork):
        state.calls, state.failed_servers = list(phase.calls(state.change.plan)), {}
        return _after_call(state, phase, {})
    return Next(phase.after, phase.title)


def _after_call(state: State, phase: ServerWork, failures: dict[str, str]) -> Next:
    state.failed_servers |= failures
    if state.calls and (phase.persists or not failures):
        return Next("files", "Check that every server has done its part")
    if state.failed_servers and phase.failure:
        each = "; ".join(f"{host} {problem}" for host, problem in state.failed_servers.items())
        state.problems.append(Problem(phase.failure.format(each)))
    return _enter(state, phase.on_failure if state.failed_servers else phase.then)


def _extend_lock(step: Step) -> None:
    """For the longest that the hosts can take until the next phase on the controller."""
    state, seconds = step.state, 0
    phase = _table(state)[state.phase]
    if isinstance(phase, ServerWork):
        seconds = sum(call.longest_seconds for call in state.calls)
        phase = _table(state)[phase.then]
    if isinstance(phase, Work) and phase.after == "probe":
        seconds += math.ceil(len(state.change.probing.hosts) / state.forks) * HOST_SECONDS
    try:
        step.lock.cover(seconds)
    except Interrupted:
        raise
    except Exception:
        # The phase's work is done and must count. If the lock lapses, the next phase finds that out.
        return


def _release_lock(step: Step) -> None:
    try:
        if step.state.lock_holder:
            step.lock.release()
    except Exception as error:
        cause = sentences("The lock could not be released.", problem_of(error).cause)
        step.state.problems.append(Problem(cause, "It lapses by itself."))


def _stopped(state: State, phase: Work | ServerWork) -> Next:
    return Next("", failure=sentences(*map(str, state.problems), phase.left_behind if isinstance(phase, Work) else ""))

"""The rows of a workflow's table, and what a row's work has at hand."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from .._change.lock import Lock
from .._common.errors import DnsError, Interrupted
from .._kube.api import Api
from .._kube.objects import Obj
from .._plan.file_plan import RoleCall
from .._plan.plan import Plan
from .._settings.settings import with_variables
from . import history
from .planning import Request
from .state import State

# In place of the next phase: the run goes to its report, or it stops with its problems and no more queries.
END, STOP = "end", "stop"


@dataclass
class Step:
    """One task on the controller."""

    state: State
    request: Request
    connect: Callable[[], Api]
    report_progress: Callable[[str], object]
    # For the task's result, and for the operator to see at once.
    changed: bool = False
    diffs: list[Obj] = field(default_factory=list)
    announcements: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._use_recalled()

    def recall(self, or_latest: bool = False) -> None:
        """From now on, the run has the variables of the revision that it names, or of the latest if it has none."""
        if not self.state.recalled:
            self.state.variables, self.state.recalled = history.recall(self.api, self.request.settings, or_latest)
            self._use_recalled()

    def _use_recalled(self) -> None:
        if self.state.recalled:
            self.request = replace(self.request, settings=with_variables(self.request.settings, self.state.variables))

    @functools.cached_property
    def api(self) -> Api:
        try:
            return self.connect()
        except DnsError as error:
            raise Interrupted(str(error)) from error

    @functools.cached_property
    def lock(self) -> Lock:
        return Lock(self.api, self.state.lock_holder, self.state.process)

    def remember_connection(self) -> None:
        if "api" in vars(self):
            self.state.endpoint = self.api.endpoint


class Work(NamedTuple):
    """A phase on the controller. Its function may name another phase to follow than `then`."""

    title: str
    function: Callable[[Step], str | None]
    then: str
    on_failure: str = STOP
    # The task file that leads to it: "probe" lets the nodes send their queries first, and "again" reads the servers.
    after: Literal["step", "probe", "again"] = "step"
    # What the operator is told if the run has to stop here.
    left_behind: str = ""


class ServerWork(NamedTuple):
    """A phase on the servers. A failure ends it at once, since the files depend on each other, unless it `persists`."""

    calls: Callable[[Plan], list[RoleCall]]
    then: str
    on_failure: str
    # The problem, with a place for what each server has said.
    failure: str = "Not every server could do its part: {}."
    persists: bool = False

"""What goes wrong, as data. It is put into words only where it leaves the collection."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from .text import sentences

T = TypeVar("T")
FORBIDDEN = 403


class Problem(NamedTuple):
    cause: str
    remedy: str = ""

    def __str__(self) -> str:
        return sentences(*self)


class DnsError(Exception):
    """Something that stops the run."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        self.cause, self.remedy, self.problem = cause, remedy, Problem(cause, remedy)
        super().__init__(str(self.problem))


class ApiError(DnsError):
    """The Kubernetes API answered with an error, which may blame fields of the object."""

    def __init__(self, status: int, cause: str, remedy: str = "", fields: tuple[str, ...] = ()) -> None:
        super().__init__(cause, remedy)
        self.status, self.fields = status, fields

    @property
    def is_denial(self) -> bool:
        """Whether the user's rights, a quota or an admission rule refused the request."""
        return self.status in (400, 403, 422)


class HostProblem(DnsError):
    """A host could not do its part. The cause completes "HOST ..."."""


class Interrupted(Exception):
    """The run cannot go on. Not a DnsError, so that no step goes on, or undoes anything, after it."""


class LockLost(Interrupted):
    """The cluster is another run's now."""


def problem_of(error: Exception) -> Problem:
    if isinstance(error, DnsError):
        return error.problem
    if isinstance(error, (OSError, Interrupted)):
        return Problem(str(error))
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Problem(
        f"The collection met an error of its own, {error!r} in {Path(place.filename).name}, line {place.lineno}.",
        "Please report that.",
    )


def run_all(calls: Iterable[Callable[[], T]]) -> list[T]:
    """The calls' results. If any fail, one error names every cause, so that the user need not find them one by one."""
    results, problems = [], []
    for call in calls:
        try:
            results.append(call())
        except DnsError as error:
            problems.append(error.problem)
    if problems:
        *others, last = dict.fromkeys(problems)
        raise DnsError(sentences(*map(str, others), last.cause) if others else last.cause, last.remedy)
    return results

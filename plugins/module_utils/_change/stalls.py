"""Says why a pod does not get ready, and ends the wait for one that never will."""

from __future__ import annotations

import time
from dataclasses import replace

from .._common.errors import DnsError, Problem
from .._common.text import sentences
from .._kube.api import Api
from .._kube.objects import Obj, name_of
from .._kube.progress import Progress
from .._observe.readiness import explain_unready

# A pod is usually ready by then. Its log and its events are read no more often.
_SECONDS = 3


class Stall:
    def __init__(self, api: Api) -> None:
        self._api, self._pod, self._due, self._reason = api, "", 0.0, ""
        self._denial: Problem | None = None

    def explained(self, progress: Progress, unready: Obj | None) -> Progress:
        """Raises a denial that it sees twice in a row. The API may take a moment to learn of a new role."""
        if unready is None:
            return progress
        if name_of(unready) != self._pod:
            self._pod, self._due, self._reason, self._denial = name_of(unready), time.monotonic() + _SECONDS, "", None
        if time.monotonic() >= self._due:
            self._reason, denial = explain_unready(self._api, unready)
            if denial and self._denial:
                raise DnsError(f"The pod {self._pod} cannot get ready. {denial.cause}", denial.remedy)
            self._due, self._denial = time.monotonic() + _SECONDS, denial
        return replace(progress, obstacle=sentences(progress.obstacle, self._reason)) if self._reason else progress

"""What happens to the nodes and the DNS pods during a drill, for a reader who was not there."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .._common.errors import ApiError
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.nodes import Node
from .._kube.objects import name_of

MOST_ENTRIES = 200


class Entry(NamedTuple):
    second: int
    text: str


class Chronicle:
    def __init__(self, api: Api, namespace: str, selector: str, clock: Callable[[], float]) -> None:
        self._api, self._namespace, self._selector, self._clock = api, namespace, selector, clock
        self._states: dict[str, str] = {}
        self.entries: list[Entry] = []
        self.has_api = True

    def note(self, text: str) -> None:
        if len(self.entries) <= MOST_ENTRIES:
            is_full = len(self.entries) == MOST_ENTRIES
            self.entries.append(Entry(int(self._clock()), "Later events are left out." if is_full else text))

    def look(self) -> None:
        had_api, before = self.has_api, self._states
        try:
            self._states, self.has_api = self._read(), True
        except ApiError:
            self.has_api = False
        if self.has_api != had_api:
            self.note("The API answers again." if self.has_api else "The API does not answer the drill.")
        for subject in sorted({*before, *self._states} if before else ()):
            if (state := self._states.get(subject, "gone")) != before.get(subject):
                self.note(f"{subject} is {state}.")

    def _read(self) -> dict[str, str]:
        states = {}
        for node in map(Node.of, self._api.find("Node", retry_seconds=1)):
            states[f"Node {node.name}"] = "not ready" if not node.ready else "cordoned" if node.cordoned else "ready"
        for pod in self._api.find("Pod", self._namespace, self._selector, retry_seconds=1):
            if node_name := pod_state.node_of(pod):
                state = (
                    "stopping" if pod_state.is_stopping(pod) else "ready" if pod_state.is_ready(pod) else "not ready"
                )
                states[f"DNS pod {name_of(pod)} on {node_name}"] = state
        return states

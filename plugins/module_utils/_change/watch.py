"""Sends lookups from probe pods all the time, while the caller does something else.

Only the pod's own reply says that a lookup has failed. Silence may lie with the API, so it counts as not observed.
"""

from __future__ import annotations

import contextlib
import dataclasses
import socket
import threading
import time
from collections.abc import Collection, Sequence
from concurrent import futures

from .._common.errors import DnsError
from .._common.text import counted, listing
from .._common.threads import every, in_background
from .._dns.client import Question, ask_over_stream, cluster_question, look_up
from .._dns.sightings import ANSWERED, FAILED, LOST, UNOBSERVED, Sighting
from .._kube.api import Api
from .._kube.objects import Ref
from .._observe.observation import Network
from .._observe.reading import read_ready_node_names
from .._plan.probe_pod import WATCH_PORT
from .probe_pods import ProbePods
from .waiting import Waiter

MOST_WATCHED = 16
# Lookups in a second. Each that fails holds two connections to the API for two seconds.
_PER_NODE, _IN_ALL = 5, 40
_MOST_UNDER_WAY = 16
_RETRY_SECONDS = 1
# The pod gives up on a resolver after 2 s, and on all after 5 s. So a later answer was held up on the way to the API.
_LATEST_ANSWER_SECONDS = 2.5
_REPLY_SECONDS = 6
# CoreDNS closes a connection after 128 queries, or 8 s without one.
_MOST_USES, _MOST_IDLE_SECONDS = 100, 5
_REVIVAL_SECONDS = 3


@dataclasses.dataclass
class _Line:
    """A connection to a probe pod."""

    connection: socket.socket
    closer: contextlib.ExitStack
    uses: int = 0
    last_used: float = 0


class _Post:
    """The lookups from one pod."""

    def __init__(self, api: Api, pod: Ref, question: Question) -> None:
        self._api, self._pod, self._question = api, pod, question
        self._idle: list[_Line] = []
        self._turn = threading.Lock()
        self.under_way: list[futures.Future[None]] = []
        self.outcomes: list[tuple[float, str]] = []
        self.is_blind, self.observed, self.lost = False, 0, 0

    def start_lookup(self, moment: float) -> None:
        self.under_way = [each for each in self.under_way if not each.done()]
        if len(self.under_way) < (1 if self.is_blind else _MOST_UNDER_WAY):
            self.under_way.append(in_background(lambda: self._record(moment, self._look_up())))

    def close(self) -> None:
        with self._turn:
            while self._idle:
                self._idle.pop().closer.close()

    def _record(self, moment: float, sign: str) -> None:
        with self._turn:
            self.outcomes.append((moment, sign))
            self.observed += sign != UNOBSERVED
            self.lost += sign == LOST

    def _look_up(self) -> str:
        """The retry does not wait for the pod's verdict on the first try, which takes a second longer."""
        first = in_background(self._try)
        is_prompt = bool(futures.wait([first], _RETRY_SECONDS).done)
        retry = self._try() if not is_prompt or first.result() == FAILED else ANSWERED
        return LOST if first.result() == retry == FAILED else first.result()

    def _try(self) -> str:
        started, closer = time.monotonic(), contextlib.ExitStack()
        try:
            line = self._take_line() or _Line(closer.enter_context(self._api.tunnel(self._pod, WATCH_PORT)), closer)
        except DnsError:
            self.is_blind = True
            return UNOBSERVED
        outcome = look_up(lambda each: ask_over_stream(line.connection, each, _REPLY_SECONDS), self._question, 1)
        self.is_blind = not outcome["rcode"]
        if self.is_blind:
            line.closer.close()
            return UNOBSERVED
        line.uses, line.last_used = line.uses + 1, time.monotonic()
        with self._turn:
            self._idle.append(line)
        if outcome["error"]:
            return FAILED
        return ANSWERED if line.last_used - started < _LATEST_ANSWER_SECONDS else UNOBSERVED

    def _take_line(self) -> _Line | None:
        with self._turn:
            for line in list(self._idle):
                if line.uses >= _MOST_USES or time.monotonic() - line.last_used > _MOST_IDLE_SECONDS:
                    self._idle.remove(line)
                    line.closer.close()
            return self._idle.pop() if self._idle else None


class Watch:
    def __init__(self, api: Api, pods: ProbePods, nodes: Sequence[str], network: Network) -> None:
        question = cluster_question(network.domain, network.api_address)
        if network.has_cache:
            # The cache would answer the usual name all through an outage.
            question = Question(f"*.{question.name}", rcodes=("NXDOMAIN", "NOERROR"))
        self._api, self._pods = api, pods
        self._posts = {node: _Post(api, pods.ref(node), question) for node in nodes}
        self._started = self._revived = time.monotonic()
        self._stop = every(max(1 / _PER_NODE, len(nodes) / _IN_ALL), self._start_lookups)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def lost(self) -> int:
        return sum(post.lost for post in self._posts.values())

    @property
    def seeing(self) -> list[str]:
        return [node for node, post in self._posts.items() if not post.is_blind]

    def so_far(self) -> str:
        observed = sum(post.observed for post in self._posts.values())
        return f"{self.lost:,} of {observed:,} lookups lost; {len(self.seeing)} of {len(self._posts)} nodes observed"

    def _start_lookups(self) -> None:
        for post in self._posts.values():
            post.start_lookup(self.seconds)

    def end(self) -> dict[str, Sighting]:
        self._stop()
        seconds = self.seconds
        posts = self._posts.values()
        futures.wait([each for post in posts if not post.is_blind for each in post.under_way], _REPLY_SECONDS)
        for post in posts:
            post.close()
        return {node: Sighting.of(list(post.outcomes), max(1, int(seconds))) for node, post in self._posts.items()}

    def revive(self) -> None:
        """A drain evicts the probe pods too."""
        blind = [node for node, post in self._posts.items() if post.is_blind]
        if blind and time.monotonic() - self._revived > _REVIVAL_SECONDS:
            self._revived = time.monotonic()
            self._pods.revive(blind)

    def halt_if_lost(self, steady: Collection[str]) -> None:
        """Only the nodes count that lost nothing before, and are still ready."""
        losing = [node for node, post in self._posts.items() if post.lost and node in steady]
        ready = read_ready_node_names(self._api) if losing else []
        if lost := {node: self._posts[node].lost for node in losing if node in ready}:
            raise DnsError(
                f"The rollout was halted, since pods on {listing(lost)} lost {counted(sum(lost.values()), 'lookup')}.",
                "If the change is not the cause, diagnose.yml may find it.",
            )

    def guarding(self, waiter: Waiter, steady: Collection[str]) -> Waiter:
        """A waiter that a lost lookup interrupts."""

        def heartbeat() -> None:
            waiter.heartbeat()
            self.halt_if_lost(steady)
            self.revive()

        return dataclasses.replace(waiter, heartbeat=heartbeat)

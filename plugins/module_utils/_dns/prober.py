"""The one procedure that probes cluster DNS: from a node, from a pod or through the API."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._common.threads import side_by_side
from .client import MOST_TRIES, Question, ask, look_up
from .results import Check, Route

Job = tuple[Route, Sequence[Question]]


class Sender(NamedTuple):
    """How queries travel."""

    send: Callable[[Route, Sequence[Question]], list[Check]]
    most_at_once: int
    # A dead resolver makes each question slow, so one call of `send` gets only this many.
    per_call: int = 1
    heartbeat: Callable[[], None] = lambda: None

    def ask(self, jobs: Iterable[Job]) -> list[Check]:
        calls = []
        for route, questions in jobs:
            count = math.ceil(len(questions) / self.per_call)
            calls += [functools.partial(self.send, route, questions[index::count]) for index in range(count)]
        return [check for found in side_by_side(calls, self.most_at_once, self.heartbeat) for check in found]


class Probed(NamedTuple):
    checks: list[Check]
    repeats: list[Check]
    # The routes, of every kind, on which the cluster's own name was answered.
    working: list[Route]


def probe(
    sender: Sender,
    cluster: Question,
    routes: Iterable[Route],
    questions: Sequence[Question],
    *,
    also: Iterable[Job] = (),
    most_asked: int | None = None,
    repeater: Sender | None = None,
    most_repeated: int | None = None,
    udp_first: bool = False,
) -> Probed:
    """Asks the cluster's own name on each route, and the questions on those of its kind that work.

    `also` is asked beside the questions, whatever works. The repeats come last, so that no other query disturbs them.
    With `udp_first`, a name that fails over UDP is not asked over TCP, whose answer would stay in the cache.
    """
    checks = sender.ask((route, [replace(cluster, kind=route.kind)]) for route in routes)
    working = [each.route for each in checks if not each.error]
    asked = [route for route in working if route.kind == cluster.kind]
    later = [route for route in asked[:most_asked] if udp_first and route.protocol == "tcp"]
    checks += sender.ask([*((route, questions) for route in asked[:most_asked] if route not in later), *also])
    failed = {each.question.key for each in checks if each.error and not each.question.name.startswith("*.")}
    checks += sender.ask((route, [each for each in questions if each.key not in failed]) for route in later)
    repeats = (repeater or sender).ask((route, [cluster] * route.repeats) for route in asked[:most_repeated])
    return Probed(checks, repeats, working)


def _send_directly(route: Route, questions: Sequence[Question], tries: int = MOST_TRIES) -> list[Check]:
    (question,) = questions
    outcome = look_up(functools.partial(ask, route.server, route.protocol, port=route.port), question, tries, pause=0.3)
    # An upstream may well need more than the second that a try waits, so only the cluster's own name counts.
    retried = outcome["failed_tries"] > 0 and question.kind in ("service", "cache", "replica") and not question.about
    return [Check(route, question, outcome["error"], retried)]


DIRECT = Sender(_send_directly, most_at_once=128)
DIRECT_ONCE = DIRECT._replace(send=functools.partial(_send_directly, tries=1))

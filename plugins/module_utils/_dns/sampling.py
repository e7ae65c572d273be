"""Fresh lookups, each tried once, in numbers that show a loss which retries and caches would hide."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext

from .client import Question, Send, ask, look_up
from .prober import Probed, Sender
from .results import Check, Route, Sample, SampleRequest, losses

# So many show a loss of one in ten, 99 times in 100.
ENOUGH = 44
SAMPLES = 48
_PER_REPLICA = 24
_IN_TURN, _MOST_LOSSES = 12, 3
ON_THE_WAY = ("service", "service_address")


def fresh_question(domain: str) -> Question:
    """No cache has it, so it goes all the way to a replica, as the first steps of a pod's search list do."""
    return Question(f"*.invalid.svc.{domain}", rcodes=("NOERROR", "NXDOMAIN"), kind="service")


def sampler(connect: Callable[[Route], AbstractContextManager[Send]], most_at_once: int) -> Sender:
    """Few queries are under way at once, since a small resolver takes only a few connections."""

    def in_turn(route: Route, questions: Sequence[Question]) -> list[Check]:
        checks: list[Check] = []
        with connect(route) as send:
            # Each that is lost holds the others up for two seconds, and a few are evidence enough.
            while len(checks) < len(questions) and losses(checks) < _MOST_LOSSES:
                question = questions[len(checks)]
                checks.append(Check(route, question, look_up(send, question, 1)["error"]))
        return checks

    return Sender(in_turn, most_at_once, _IN_TURN)


def directly(route: Route) -> AbstractContextManager[Send]:
    """It waits a little less than CoreDNS, which hides a loss by asking its resolver again after two seconds."""
    return nullcontext(functools.partial(ask, route.server, route.protocol, port=route.port, timeout=1.9))


def take_samples(
    once: Sender, probed: Probed, fresh: Question, zones: SampleRequest
) -> tuple[list[Sample], list[Check]]:
    """On the routes that work. If those to the Service lose any, each replica is asked too, to show where.

    Also returns the tries through the Service.
    """
    usual = [route for route in probed.working if route.kind == "service"]
    failed = {(each.route.protocol, each.question.key) for each in probed.checks if each.error}
    jobs = [(route, [fresh] * SAMPLES) for route in probed.working if route.kind in ON_THE_WAY]
    keys = {}
    for fields, counts in zones:
        # An outside name of the operator's choice would come from the cache, and one below it does not.
        question = Question(**fields | {"name": f"*.{fields['name'].removeprefix('*.')}"})
        keys[question.key] = key = Question(**fields).key
        by_protocol = {each.protocol: each for each in reversed(usual) if (each.protocol, key) not in failed}
        jobs += [(route, [question] * counts[protocol]) for protocol, route in by_protocol.items()]
    tries = once.ask(jobs)
    to_service = [each for each in tries if each.question == fresh]
    earlier = [each for each in (*probed.checks, *probed.repeats) if each.question.kind in ON_THE_WAY]
    if losses([*to_service, *earlier]):
        direct = (route for route in probed.working if (route.kind, route.protocol) == ("replica", "udp"))
        tries += once.ask((route, [fresh] * _PER_REPLICA) for route in direct)
    return _counted(tries, keys), to_service


def _counted(tries: Sequence[Check], zone_keys: Mapping[str, str]) -> list[Sample]:
    groups: dict[tuple[str, str, str], list[Check]] = {}
    for each in tries:
        way = zone_keys.get(each.question.key, each.route.kind)
        groups.setdefault((way, each.route.protocol, each.route.replica_node), []).append(each)
    return [
        {
            "way": way,
            "protocol": protocol,
            "replica_node": node,
            "sent": len(group),
            "lost": losses(group),
            "error": next((each.error for each in group if each.error), ""),
        }
        for (way, protocol, node), group in groups.items()
    ]

"""Fresh lookups, each tried once, in numbers that show a loss which retries and caches would hide."""

from __future__ import annotations

from collections.abc import Sequence

from .client import Question
from .prober import Probed, Sender
from .results import Check, Route, Sample, SampleRequest, losses

# So many show a loss of one in ten, 99 times in 100.
ENOUGH = 44
SAMPLES = 48
_PER_REPLICA = 24
_ON_THE_WAY = ("service", "service_address")


def fresh_question(domain: str) -> Question:
    """No cache has it, so it goes all the way to a replica, as the first steps of a pod's search list do."""
    return Question(f"*.invalid.svc.{domain}", rcodes=("NOERROR", "NXDOMAIN"), kind="service")


def take_samples(
    once: Sender, probed: Probed, fresh: Question, zones: SampleRequest
) -> tuple[list[Sample], list[Check]]:
    """On the routes that work. If those to the Service lose any, each replica is asked too, to show where.

    Also returns the tries on the asker's usual way.
    """
    usual = [route for route in probed.working if route.kind == "service"]
    failed = {(each.route, each.question.key) for each in probed.checks if each.error}
    jobs = [(route, [fresh] * SAMPLES) for route in probed.working if route.kind in _ON_THE_WAY]
    for route in {each.protocol: each for each in reversed(usual)}.values():
        questions = ((Question(**each), count) for each, count in zones)
        jobs += [(route, [each] * count) for each, count in questions if (route, each.key) not in failed]
    tries = once.ask(jobs)
    to_service = [each for each in tries if each.question == fresh]
    earlier = [each for each in (*probed.checks, *probed.repeats) if each.question.kind in _ON_THE_WAY]
    if losses([*to_service, *earlier]):
        direct = (route for route in probed.working if (route.kind, route.protocol) == ("replica", "udp"))
        tries += once.ask((route, [fresh] * _PER_REPLICA) for route in direct)
    return _counted(tries, fresh), [each for each in to_service if each.route in usual]


def _counted(tries: Sequence[Check], fresh: Question) -> list[Sample]:
    groups: dict[tuple[str, str, str], list[Check]] = {}
    for each in tries:
        route: Route = each.route
        way = route.kind if each.question == fresh else each.question.key
        groups.setdefault((way, route.protocol, route.replica_node), []).append(each)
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

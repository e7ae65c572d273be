"""Errors in the logs, and error counters that rise. Each belongs to a finding, or is one.

One that is logged or counted during the diagnosis fails it. So does an earlier one whose query still fails, or that
names no query and is recent. Any other is only mentioned.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._common.text import counted, listing, note_if, sentences
from ..._kube.objects import Obj
from ..._observe.logs import LOG_SECONDS
from ..catalogue import ERROR
from ..finding import Finding, finding
from .evidence import CACHE, REPLICA, UPSTREAM, Cause, Trail

_MOST_SHOWN = 3
_OF_QUERIES = re.compile(r"plugin/(errors|forward)|coredns_(forward|proxy|dns_responses)_")
# What a sign is about, and the findings that account for such signs.
_ACCOUNTED = {
    re.compile("concurrent"): {"replica-flooded"},
    _OF_QUERIES: {
        *("name-failing", "outside-failing", "expected-name-failing", "logged-name-failing", "servfail-high"),
        *("upstream-oversized", "search-step-failing", "pods-blocked", "lookups-dropped", "conntrack-full"),
    },
    re.compile(r"kubernetes|rest_client|[Ff]ailed to (list|watch)|watch of"): {"stale-view", "api-access-denied"},
    re.compile("reload|[Rr]estart failed"): {"reload-failed"},
    re.compile("health"): {"replica-throttled", "replica-flooded"},
}


class Sign(NamedTuple):
    pod: str
    text: str
    times: int
    # The ADDRESS:PORT that a query could not be passed on to, if it names one.
    address: str = ""
    goes_on: bool = True


def unexplained(trail: Trail, found: Sequence[Finding]) -> Iterator[Cause]:
    """A pod that is not ready has its own finding, which cites its log."""
    evidence = trail.evidence
    signs = [sign for name, each in evidence.forwarders.items() if each["ready"] for sign in _signs(name, each)]
    signs = [each for each in signs if not _is_accounted_for(trail, each, found)]
    if present := [each for each in signs if each.goes_on]:
        is_outward = _OF_QUERIES.search(present[0].text)
        hop = CACHE if present[0].pod in evidence.caches else UPSTREAM if is_outward else REPLICA
        message = f"These errors have no cause that the diagnosis knows. {_evidence(present)}"
        remedy = f"Read on from there: {_logs_command(trail, present[0])}"
        yield Cause(hop, finding("unexplained-errors", _pods(trail, present), message, remedy))
    elif signs:
        message = f"Errors were logged in the last {LOG_SECONDS // 60} minutes, and have stopped. {_evidence(signs)}"
        remedy = f"If they match the trouble that you saw, read on: {_logs_command(trail, signs[0])}"
        yield Cause(REPLICA, finding("earlier-errors", _pods(trail, signs), message, remedy))


def _signs(name: str, vitals: Obj) -> Iterator[Sign]:
    for each in vitals["errors"]:
        # A query's error would have come again, since its name was asked. So would a denial, by the API's own word.
        was_tried = each["query"] or "forbidden" in each["error"]
        goes_on = each["is_current"] or (each["is_recent"] and not was_tried)
        text = each["error"] + (f", last for {each['query'][0]}" if each["query"] else "")
        yield Sign(name, text, each["count"], "".join(each["way"][1:]), goes_on)
    rises = Counter(vitals["load"].get("errors", {})) + Counter(vitals["traffic"].get("errors", {}))
    yield from (Sign(name, f"the counter {counter} rises", int(rise)) for counter, rise in rises.items())


def _is_accounted_for(trail: Trail, sign: Sign, found: Sequence[Finding]) -> bool:
    if sign.address.removesuffix(":53") in trail.evidence.addresses:
        return any(each.severity == ERROR for each in found)
    is_of_resolver = sign.address in trail.named_resolvers if sign.address else trail.named_resolvers
    ids = {each.id for each in found}
    return bool(is_of_resolver and _OF_QUERIES.search(sign.text)) or any(
        about.search(sign.text) and ids & accounting for about, accounting in _ACCOUNTED.items()
    )


def _evidence(signs: Sequence[Sign]) -> str:
    alike: dict[str, list[Sign]] = {}
    for each in signs:
        alike.setdefault(each.text, []).append(each)
    lines = [
        f"{counted(sum(one.times for one in group), 'time')} in {listing(one.pod for one in group)}: {text}"
        for text, group in alike.items()
    ]
    return sentences(*lines[:_MOST_SHOWN], *note_if(lines[_MOST_SHOWN:], f"There are {len(lines) - _MOST_SHOWN} more"))


def _pods(trail: Trail, signs: Sequence[Sign]) -> list[str]:
    return [f"Pod {trail.evidence.forwarders[each.pod]['pod'][2]}/{each.pod}" for each in signs]


def _logs_command(trail: Trail, sign: Sign) -> str:
    return f"kubectl -n {trail.evidence.forwarders[sign.pod]['pod'][2]} logs {sign.pod}"

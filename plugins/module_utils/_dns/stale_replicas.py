"""Finds a node's replicas that ask resolvers which the node has dropped. A pod gets them only when it starts."""

from __future__ import annotations

import contextlib
import functools
import http.client
import time
from collections.abc import Sequence

from .client import Question, ask, look_up
from .metrics import by_upstream, fetch_metrics
from .resolvers import are_usable, last_change, read_resolvers, split_port, with_port
from .results import Replica

# Longer than a health check of a silent resolver takes to fail.
_WATCH_SECONDS = 4


def stale_replicas(local: list[Replica], named: Sequence[str], questions: Sequence[Question]) -> dict[str, list[str]]:
    """By pod, the dropped resolvers. `named` are the Corefile's own, with an empty one if some are not known."""
    present = {with_port(address) for each in read_resolvers() if are_usable(each, ()) for address in each}
    if "" in named or not present or not questions:
        return {}
    found = {}
    for replica in (each for each in local if each["started"] < last_change()):
        with contextlib.suppress(OSError, http.client.HTTPException):
            if former := _still_asked(replica, {*present, *named}, questions[0]):
                found[replica["pod"][1]] = former
    return found


def _still_asked(replica: Replica, known: set[str], question: Question) -> list[str]:
    """The counters outlive a reload, so only one that still rises shows a resolver to be in use."""
    before = by_upstream(fetch_metrics(replica["address"]))
    unknown = sorted(each for each in before.keys() - known if are_usable([split_port(each)[0]], ()))
    deadline = time.monotonic() + _WATCH_SECONDS
    while unknown and time.monotonic() < deadline:
        look_up(functools.partial(ask, replica["address"], "udp", port=replica["port"]), question, 1)
        time.sleep(0.2)
        after = by_upstream(fetch_metrics(replica["address"]))
        if any(after.get(each) != before[each] for each in unknown):
            return [each for each in unknown if after.get(each) != before[each]]
    return []

"""What the replicas say of themselves: their counters and their logs."""

from __future__ import annotations

import contextlib
import functools
import re
import time
from collections import Counter
from collections.abc import Sequence

from .._common.errors import DnsError
from .._common.text import shortened
from .._common.threads import side_by_side
from .._corefile.reading import named_anywhere
from .._dns.metrics import METRICS_PORT, UPSTREAM_COUNTS, by_upstream, marked_queries, total
from .._kube.api import Api
from .._kube.objects import Obj, Ref
from .port_forward import MOST_AT_ONCE, http_get

_LOG_LINES = 500
_LOG_SECONDS = 3600
_MOST_ERRORS = 3
_ERROR = re.compile(r"^\[(?:ERROR|FATAL)\] (.*)$", re.MULTILINE)
# What differs between two errors of one cause: the name that was asked, and the source port.
_PARTICULARS = re.compile(r"(?<=^plugin/errors: )\d+ \S+ \w+: |\S+->")
_FAILED_ADDRESS = re.compile(r"(?:->|dial \w+ )(\S+:\d+): ")


def read_counters(api: Api, pods: Sequence[Ref], corefile: str) -> dict[str, Obj]:
    """By the pod's name. One that serves no metrics is left out."""
    given = (re.search(r":(\d+)$", each.words[-1]) for each in named_anywhere(corefile, "prometheus"))
    port = next((int(found[1]) for found in given if found), METRICS_PORT)

    def read(pod: Ref) -> Obj:
        with contextlib.suppress(DnsError):
            page = http_get(api, pod, port, "/metrics")
            return {
                "time": time.time(),
                "responses": total(page, "dns_responses_total"),
                "servfails": total(page, "dns_responses_total", rcode="SERVFAIL"),
                "udp": total(page, "dns_requests_total", proto="udp"),
                "marked": marked_queries(page),
                "failed_reloads": total(page, "reload_failed_total"),
                "upstreams": by_upstream(page),
            }
        return {}

    found = side_by_side((functools.partial(read, pod) for pod in pods), MOST_AT_ONCE)
    return {pod.name: counters for pod, counters in zip(pods, found) if counters}


def traffic(before: Obj, after: Obj) -> Obj:
    """What was counted between two readings. A restart in between has reset the counters, and leaves nothing."""
    if not (before and after) or after["responses"] < before["responses"]:
        return {}
    upstreams = {
        address: {name: counts[name] - before["upstreams"].get(address, {}).get(name, 0) for name in UPSTREAM_COUNTS}
        for address, counts in after["upstreams"].items()
    }
    return {name: after[name] - before[name] for name in ("time", "responses", "servfails")} | {"upstreams": upstreams}


def read_log(api: Api, pod: Ref, container: str) -> str:
    return api.log(pod, container, tailLines=_LOG_LINES, sinceSeconds=_LOG_SECONDS)


def commonest_errors(log: str) -> list[Obj]:
    counts = Counter(shortened(_PARTICULARS.sub("", line), 160) for line in _ERROR.findall(log))
    return [{"count": count, "error": error} for error, count in counts.most_common(_MOST_ERRORS)]


def failed_addresses(log: str) -> list[str]:
    """Each ADDRESS:PORT to which a query could not be passed on."""
    return sorted(set(_FAILED_ADDRESS.findall(log)))

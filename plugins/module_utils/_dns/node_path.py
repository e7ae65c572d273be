"""What lies on the way of a node's lookups. It is asked only to explain a fault, and decides no change."""

from __future__ import annotations

import contextlib
import functools
import http.client
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from .._common.threads import side_by_side
from .client import MOST_TRIES, Question, ask, look_up
from .resolvers import are_usable, joined, read_resolvers, read_search_domains, split_port, with_port
from .results import Check, PathFacts, PathRequest, latency
from .search_list import examine_search_list, search_domains

_MOST_AT_ONCE = 64
_CONNTRACK = Path("/proc/sys/net/netfilter")
_PROXY_HEALTH_PORT = 10256
_TIMED_TRIES = 16
_TIMING_SECONDS = 3
# The kubelet gives a pod no more resolvers than this.
_MOST_RESOLVERS = 3


def examine(
    wanted: PathRequest,
    domain: str,
    cluster: Question,
    node: str,
    has_replica: bool,
    service: str,
    checks: Sequence[Check],
) -> PathFacts:
    """`service` is an address of the DNS Service that answers here, if any does."""
    upstreams = [
        (address, Question(**question))
        for upstream in (wanted["upstreams"] if has_replica else ())
        for address in _addresses(upstream["address"])
        for question in upstream["questions"]
    ]
    jobs: dict[str, dict[str, tuple[Any, ...]]] = {
        "upstreams": {f"{to} {each.key}": (*split_port(to), each) for to, each in upstreams},
        "upstreams_over_tcp": {
            f"{to} {each.key}": (*split_port(to), each, "tcp") for to, each in upstreams if each.name.startswith("*.")
        },
        "nameservers": {each: (each, 53, cluster) for each in wanted["nameservers"].get(node, [])},
    }
    calls = (functools.partial(_outcome, *job) for group in jobs.values() for job in group.values())
    outcomes = iter(side_by_side(calls, _MOST_AT_ONCE))
    facts = cast(PathFacts, {name: {key: next(outcomes) for key in group} for name, group in jobs.items()})
    facts.update({"conntrack": _conntrack(), "proxy_health": _proxy_health()})
    if service:
        domains = [*search_domains(wanted["namespace"], domain), *read_search_domains()]
        facts.update(examine_search_list(functools.partial(ask, service, "udp", timeout=2), domains, checks))
        facts["latency"] = _latency(service, cluster)
    return facts


def _outcome(
    address: str, port: int, question: Question, protocol: str = "udp", tries: int = MOST_TRIES
) -> dict[str, Any]:
    # CoreDNS waits two seconds for an upstream too.
    send = functools.partial(ask, address, protocol, port=port, timeout=1 if tries == 1 else 2)
    return look_up(send, question, tries) | {"address": joined(address, port), "key": question.key}


def _addresses(upstream: str) -> list[str]:
    """An empty one stands for the node's own resolvers. One that means something else in a pod is left out."""
    own = next((each for each in read_resolvers() if are_usable(each, ())), [])[:_MOST_RESOLVERS]
    found = [upstream] if upstream else map(with_port, own)
    return [each for each in found if are_usable([split_port(each)[0]], ())]


def _latency(service: str, question: Question) -> dict[str, float]:
    """One at a time, or the queries would wait for each other."""
    outcomes: list[dict[str, Any]] = []
    deadline = time.monotonic() + _TIMING_SECONDS
    while len(outcomes) < _TIMED_TRIES and time.monotonic() < deadline:
        outcomes.append(_outcome(service, 53, question, tries=1))
    return latency([each["milliseconds"] for each in outcomes if not each["error"]])


def _conntrack() -> list[int]:
    """The entries and their limit."""
    with contextlib.suppress(OSError):
        return [int((_CONNTRACK / f"nf_conntrack_{name}").read_text()) for name in ("count", "max")]
    return []


def _proxy_health() -> int:
    """The status of kube-proxy's own check, or 0 if nothing answers. Before Kubernetes 1.28, it is 404."""
    connection = http.client.HTTPConnection("127.0.0.1", _PROXY_HEALTH_PORT, timeout=1)
    with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
        connection.request("GET", "/livez")
        return connection.getresponse().status
    return 0

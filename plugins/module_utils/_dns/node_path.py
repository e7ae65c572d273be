"""What lies on the way of a node's lookups. It is asked only to explain a fault, and decides no change."""

from __future__ import annotations

import contextlib
import functools
import http.client
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._common.threads import side_by_side
from .client import MOST_TRIES, Question, ask, look_up
from .prober import DIRECT_ONCE
from .resolvers import are_usable, joined, read_resolvers, read_search_domains, split_port, with_port
from .results import PathFacts, PathRequest, Replica, latency, losses, replica_route

_MOST_AT_ONCE = 64
_CONNTRACK = Path("/proc/sys/net/netfilter")
_PROXY_HEALTH_PORT = 10256
# The replicas get as many single tries as the Service, so that a lossy network shows in both.
_DIRECT_TRIES = 16
_TIMING_SECONDS = 3
# The kubelet gives a pod no more resolvers than this.
_MOST_RESOLVERS = 3
# No resolver has this name, so only a wildcard can answer for it below a search domain.
UNKNOWN_NAME = "invalid"


def examine(wanted: PathRequest, cluster: Question, node: str, replicas: Sequence[Replica], service: str) -> PathFacts:
    """`replicas` are those that answer here, and `service` is an address of the DNS Service that does, if any."""
    upstreams = {
        f"{address} {Question(**question).key}": (*split_port(address), Question(**question))
        for upstream in (wanted["upstreams"] if any(each["node"] == node for each in replicas) else ())
        for address in _addresses(upstream["address"])
        for question in upstream["questions"]
    }
    nameservers = {each: (each, 53, cluster) for each in wanted["nameservers"].get(node, [])}
    search = {
        domain: (service, 53, Question(f"*.{UNKNOWN_NAME}.{domain}", rcodes=("NOERROR", "NXDOMAIN")))
        for domain in (read_search_domains() if service else ())
    }
    jobs = [*upstreams.values(), *nameservers.values(), *search.values()]
    outcomes = iter(side_by_side((functools.partial(_outcome, *job) for job in jobs), _MOST_AT_ONCE))
    direct = [(replica_route(each, "udp"), [cluster]) for each in replicas]
    return {
        "upstreams": {key: next(outcomes) for key in upstreams},
        "nameservers": {key: next(outcomes) for key in nameservers},
        "search": {key: next(outcomes) for key in search},
        "failed_direct_tries": losses(DIRECT_ONCE.ask((direct * _DIRECT_TRIES)[:_DIRECT_TRIES])),
        "latency": _latency(service, cluster) if service else {},
        "conntrack": _conntrack(),
        "proxy_health": _proxy_health(),
    }


def _outcome(address: str, port: int, question: Question, tries: int = MOST_TRIES) -> dict[str, Any]:
    # CoreDNS waits two seconds for an upstream too.
    send = functools.partial(ask, address, "udp", port=port, timeout=1 if tries == 1 else 2)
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
    while len(outcomes) < _DIRECT_TRIES and time.monotonic() < deadline:
        outcomes.append(_outcome(service, 53, question, 1))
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

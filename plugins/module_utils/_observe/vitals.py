"""What the replicas and the node-local caches say of themselves: their counters and their logs."""

from __future__ import annotations

import contextlib
import functools
import re
import time
from collections.abc import Collection, Mapping, Sequence

from .._common.clock import epoch_seconds
from .._common.errors import DnsError
from .._common.threads import side_by_side
from .._corefile.reading import named_anywhere
from .._dns.metrics import METRICS_PORT, by_upstream, error_counts, marked_queries, of_process, total
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.objects import Obj, Ref, condition, dig, name_of, parse_quantity, ref_of
from .logs import busiest_client, errors_in, read_log
from .port_forward import MOST_AT_ONCE, http_get

_START_SECONDS = 120


def metrics_port(corefile: str) -> int | None:
    """None if CoreDNS serves no metrics."""
    given = [re.search(r":(\d+)$", each.words[-1]) for each in named_anywhere(corefile, "prometheus")]
    return next((int(found[1]) for found in given if found), METRICS_PORT if given else None)


def read_counters(api: Api, pods: Sequence[Ref], corefile: str) -> dict[str, Obj]:
    """By the pod's name. One that serves no metrics is left out."""
    port = metrics_port(corefile) or METRICS_PORT

    def read(pod: Ref) -> Obj:
        with contextlib.suppress(DnsError):
            page = http_get(api, pod, port, "/metrics")
            return {
                "time": time.time(),
                "responses": total(page, "dns_responses_total"),
                "servfails": total(page, "dns_responses_total", rcode="SERVFAIL"),
                "nxdomains": total(page, "dns_responses_total", rcode="NXDOMAIN"),
                "udp": total(page, "dns_requests_total", proto="udp"),
                "marked": marked_queries(page),
                "failed_reloads": total(page, "reload_failed_total"),
                "upstreams": by_upstream(page),
                "errors": error_counts(page),
                **of_process(page),
            }
        return {}

    found = side_by_side((functools.partial(read, pod) for pod in pods), MOST_AT_ONCE)
    return {pod.name: counters for pod, counters in zip(pods, found) if counters}


def traffic(before: Obj, after: Obj) -> Obj:
    """What was counted between two readings. A restart in between has reset the counters, and leaves nothing."""
    return _rise(before, after) if before and after and after["responses"] >= before["responses"] else {}


def _rise(before: Obj, after: Obj) -> Obj:
    return {
        name: _rise(before.get(name, {}), value) if isinstance(value, dict) else value - before.get(name, 0)
        for name, value in after.items()
    }


def read_vitals(api: Api, pods: Sequence[Obj], ready: Collection[str], corefile: str, seconds: float) -> dict[str, Obj]:
    """Before any query of ours: see Evidence.replicas. The load is what they count in so many seconds."""
    read = functools.partial(read_counters, api, [ref_of(each) for each in pods if name_of(each) in ready], corefile)
    first = counters = read()
    if seconds and first:
        time.sleep(seconds)
        counters = read()
    found = {
        name: {
            "pod": ref_of(pod),
            "container": (container := pod_state.dns_container(pod["spec"])).get("name", ""),
            "cpu_limit": float(parse_quantity(dig(container, "resources", "limits", "cpu", default=0))),
            "node": pod_state.node_of(pod),
            "address": next(iter(pod_state.addresses_of(pod)), ""),
            "ready": name in ready,
            "settled_at": _settled_at(pod) if name in ready else 0,
            "restarts": pod_state.restarts(pod),
            "counters": counters.get(name, {}),
            "load": traffic(first.get(name, {}), counters.get(name, {})) if seconds else {},
        }
        for name, pod in zip(map(name_of, pods), pods)
    }
    _add_logs(api, found)
    return found


def _settled_at(pod: Obj) -> float:
    """What a pod logs while it starts says nothing against it once it is ready. It may have been unready since."""
    ready = condition(pod, "Ready").get("lastTransitionTime")
    starts = filter(None, (dig(each, "state", "running", "startedAt") for each in pod_state.container_states(pod)))
    return min([epoch_seconds(ready) + 1 if ready else 0, *(epoch_seconds(each) + _START_SECONDS for each in starts)])


def read_vitals_again(api: Api, vitals: Mapping[str, Obj], corefile: str) -> None:
    """After our queries."""
    counters = read_counters(api, [Ref(*each["pod"]) for each in vitals.values() if each["counters"]], corefile)
    for name, each in vitals.items():
        each["traffic"] = traffic(each["counters"], counters.get(name, {}))
    _add_logs(api, vitals)


def _add_logs(api: Api, vitals: Mapping[str, Obj]) -> None:
    calls = (functools.partial(read_log, api, Ref(*each["pod"]), each["container"]) for each in vitals.values())
    for each, log in zip(vitals.values(), side_by_side(calls, MOST_AT_ONCE)):
        each.setdefault("clients", list(busiest_client(log)))
        earlier = each.setdefault("logged_until", log[-1][0] if log else "")
        each["errors"] = errors_in([line for line in log if epoch_seconds(line[0]) >= each["settled_at"]], earlier)

"""Pods that have left their owner but go on serving, until they are retired or attached again."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Iterable

from .._common.errors import ApiError, DnsError
from .._dns.metrics import METRICS_PORT, total
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.marks import delete_if, is_marked
from .._kube.objects import Obj, Ref, labels_of, ref_of
from .._kube.progress import Progress
from .._kube.services import sends_to_unready
from .._observe.port_forward import http_get
from .temporary import GRACE_SECONDS
from .waiting import Waiter

# Time for every node's proxy to forget a pod that has left the Service.
DRAIN_SECONDS = 3
# How much longer a pod stays while queries still come to it. Some may be sent to its own address.
_LINGER_SECONDS = 15
_QUIET_SECONDS = 2
_MOST_RETURNS = 3


def detached_pods(api: Api, refs: DnsRefs = USUAL) -> list[Obj]:
    found = api.find("Pod", refs.namespace, f"{names.TEMPORARY_LABEL}={names.RETIRING}")
    return [pod for pod in found if not pod_state.is_stopping(pod)]


def detach(api: Api, pods: Iterable[Obj]) -> None:
    for pod in pods:
        _relabel(api, pod, {names.REVISION_LABEL: None, names.TEMPORARY_LABEL: names.RETIRING})


def reattach(api: Api, pods: Iterable[Obj], refs: DnsRefs = USUAL) -> None:
    """With its labels, a pod is adopted again. Its name still has its ReplicaSet's."""
    for pod in pods:
        revision = None if names.MODE_LABEL in labels_of(pod) else pod["metadata"]["generateName"].split("-")[-2]
        _relabel(api, pod, {**refs.pod_labels, names.REVISION_LABEL: revision, names.TEMPORARY_LABEL: None})


def retire(api: Api, waiter: Waiter, pods: Iterable[Obj], refs: DnsRefs = USUAL) -> None:
    """A pod leaves the Service as not ready. It keeps its label, by which NetworkPolicies let its last queries in.

    The kubelet puts that status right every ten seconds, and then the wait begins again. It also does if the pod
    has counted further queries.
    """
    retiring, services = set(map(ref_of, pods)), api.find("Service", refs.namespace)
    left_at: dict[Ref, float] = {}
    returns: Counter[Ref] = Counter()
    counted: dict[Ref, float] = {}
    linger = DRAIN_SECONDS + max(_LINGER_SECONDS, api.caught_up_at - time.time())
    last_moment = time.monotonic() + linger

    def is_still_asked(ref: Ref) -> bool:
        before, counted[ref] = counted.get(ref), _udp_queries(api, ref)
        return before not in (None, counted[ref]) and time.monotonic() < last_moment

    def serves(pod: Obj) -> bool:
        labelled = refs.pod_labels.items() <= labels_of(pod).items()
        return labelled and (pod_state.is_ready(pod) or sends_to_unready(services, labels_of(pod)))

    def look() -> Progress:
        remaining = [pod for pod in detached_pods(api, refs) if ref_of(pod) in retiring]
        for pod in remaining:
            ref = ref_of(pod)
            if serves(pod):
                by_status = pod_state.is_ready(pod) and returns[ref] < _MOST_RETURNS and _set_unready(api, pod)
                if not by_status:
                    _relabel(api, pod, dict.fromkeys(refs.pod_labels))
                left_at[ref], returns[ref] = time.monotonic(), returns[ref] + 1
            elif is_still_asked(ref):
                left_at[ref] = max(left_at.get(ref, 0), time.monotonic() - DRAIN_SECONDS + _QUIET_SECONDS)
            elif time.monotonic() - left_at.setdefault(ref, time.monotonic()) >= DRAIN_SECONDS:
                delete_if(api, ref, lambda now: is_marked(now) and not serves(now), gracePeriodSeconds=GRACE_SECONDS)
        return Progress(not remaining, 0, "old pods are leaving the Service")

    if retiring:
        # A retirement takes a fixed time, so the user's timeout does not apply.
        waiter.lasting(linger + 10 * DRAIN_SECONDS * _MOST_RETURNS).until(look, "The retirement of the old pods")


def _udp_queries(api: Api, pod: Ref) -> float:
    """TCP queries say nothing, since a connection outlasts the proxy's rule. Without metrics, the count stays 0."""
    with contextlib.suppress(DnsError):
        return total(http_get(api, pod, METRICS_PORT, "/metrics"), "dns_requests_total", proto="udp")
    return 0


def _set_unready(api: Api, pod: Obj) -> bool:
    found = pod["status"]["conditions"]
    conditions = [each | {"status": "False"} if each["type"] == "Ready" else each for each in found]
    with contextlib.suppress(ApiError):
        api.patch_status(ref_of(pod), {"conditions": conditions})
        return True
    return False


def _relabel(api: Api, pod: Obj, labels: Obj) -> None:
    api.patch(ref_of(pod), {"metadata": {"labels": labels}})

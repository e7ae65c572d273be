"""The canary, the probe pods and the mark exist only during a run."""

from __future__ import annotations

import contextlib
import time

from .._common.errors import ApiError
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.marks import delete_if
from .._kube.objects import Obj, labels_of, ref_of
from .._observe.reading import read_temporary
from .waiting import POLL_SECONDS, Waiter

# Never 0. A pod that vanishes while it runs can crash a kubelet without QoS cgroups, whose pods then leave the Service.
# Not 0: a deletion by force can crash a kubelet that runs without QoS cgroups.
GRACE_SECONDS = 1
_STOP_SECONDS = 10


def remove_temporary(api: Api, dns_namespace: str, probe_namespace: str) -> None:
    """An empty probe namespace stands for all."""
    for obj in _temporary(api, dns_namespace, probe_namespace):
        delete_if(api, ref_of(obj), gracePeriodSeconds=GRACE_SECONDS)


def await_removal(api: Api, waiter: Waiter, dns_namespace: str, probe_namespace: str) -> None:
    """A stopping pod still takes room on its node and in a quota. On a lost node it never stops."""
    deadline = time.monotonic() + _STOP_SECONDS
    while time.monotonic() < deadline and any(
        pod_state.stops_soon(pod, _STOP_SECONDS) for pod in _temporary(api, dns_namespace, probe_namespace)
    ):
        waiter.sleep(POLL_SECONDS)


def _temporary(api: Api, dns_namespace: str, probe_namespace: str) -> list[Obj]:
    """Retiring pods still serve, and are left to the rollout."""
    found = read_temporary(api, dns_namespace)
    if probe_namespace != dns_namespace:
        with contextlib.suppress(ApiError):
            found += api.find("Pod", probe_namespace, f"{names.TEMPORARY_LABEL}={names.PROBE}")
    return [obj for obj in found if labels_of(obj)[names.TEMPORARY_LABEL] != names.RETIRING]

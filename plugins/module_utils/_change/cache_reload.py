"""Waits for a node-local cache to load its Corefile. It is its node's only resolver, so it is never restarted."""

from __future__ import annotations

import functools
import math
import re
import time

from .._common.errors import DnsError
from .._common.text import listing, shortened
from .._common.threads import side_by_side
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.objects import Obj, Ref, ref_of
from .._kube.progress import Progress
from .._kube.selectors import as_query
from .._observe.port_forward import MOST_AT_ONCE
from .._observe.reading import read_nodes
from .._observe.status import ready_replicas
from .rollout import touch
from .waiting import Waiter

# The cache looks at its template every 10 s, and the reload plugin at the result every 45 s at most.
RELOAD_SECONDS = 65
_POLL_SECONDS = 2
_LOADED = "Reloading complete"
_OUTCOME = re.compile(rf"{_LOADED}|(?:Restart failed|Corefile parse failed|reload failed).*")


def await_reload(api: Api, waiter: Waiter, cache: Ref, is_due: bool) -> None:
    """Call it once the text is written. Unless a reload `is_due`, a cache may have that text and stay silent."""
    started, workload = time.monotonic(), api.get(cache)
    if not workload:
        return

    def ready_pods() -> list[Obj]:
        pods = api.find("Pod", cache.namespace, as_query(workload["spec"]["selector"]))
        return [pod for pod in ready_replicas(pods, read_nodes(api)) if pod_state.belongs_to(pod, workload)]

    # A pod that starts later reads the new text anyway.
    waiting = {ref_of(pod) for pod in ready_pods()}
    # A change to a pod makes the kubelet refresh its volumes now, and not within a minute or two.
    side_by_side((functools.partial(touch, api, ref.new()) for ref in waiting), MOST_AT_ONCE, waiter.heartbeat)

    def outcome(pod: Obj) -> str:
        container = pod["spec"]["containers"][0]["name"]
        log = api.log(ref_of(pod), container, sinceSeconds=math.ceil(time.monotonic() - started))
        return "".join(_OUTCOME.findall(log)[-1:])

    def look() -> Progress:
        waiter.sleep(_POLL_SECONDS)
        pods = [pod for pod in ready_pods() if ref_of(pod) in waiting]
        outcomes = side_by_side((functools.partial(outcome, pod) for pod in pods), MOST_AT_ONCE, waiter.heartbeat)
        for pod, words in zip(pods, outcomes):
            if "failed" in words and is_due:
                cause = f"The cache on {pod_state.node_of(pod)} cannot load its edit: {shortened(words, 300)}"
                raise DnsError(cause, "Correct the variable or the line of the cache's Corefile that this names.")
            if words == _LOADED:
                waiting.discard(ref_of(pod))
        late = [pod_state.node_of(pod) for pod in pods if ref_of(pod) in waiting]
        is_over = not is_due and time.monotonic() - started > RELOAD_SECONDS
        obstacle = f"the log of the cache on {listing(late)} shows no reload yet"
        return Progress(not late or is_over, 0, obstacle, RELOAD_SECONDS)

    waiter.lasting(2 * RELOAD_SECONDS).until(look, f"The reload of {cache}")

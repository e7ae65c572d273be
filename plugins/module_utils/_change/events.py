"""What a drill can cause, as kubectl would. Each waits until the pods have settled, and helps no rollout along."""

from __future__ import annotations

from .._common.clock import timestamp
from .._common.errors import DnsError
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.merge import put
from .._kube.objects import Ref, dig, ref_of
from .._kube.selectors import as_query
from .._observe.reading import read_nodes
from .._observe.status import ready_replicas
from .rollout import Rollout
from .waiting import Waiter


def roll_out(api: Api, waiter: Waiter, workload: Ref) -> None:
    """One that does not finish is taken back, or the drill would leave it stuck."""

    def mark(value: str | None) -> str | None:
        before, _after = api.update(workload, lambda live: live and put(live, names.RESTART_MARK, value))
        earlier: str | None = dig(before, *names.RESTART_MARK)
        return earlier

    earlier = mark(timestamp())
    try:
        Rollout(api, workload, waiter, helps=False).wait(for_old_pods=True)
    except DnsError as error:
        mark(earlier)
        raise DnsError(error.cause, "The drill has taken its restart back. audit.yml may name the cause.") from error


def evict(api: Api, waiter: Waiter, workload: Ref, watched: list[str]) -> None:
    """One replica, best on a node that is watched."""
    live = api.get(workload) or {}
    pods = api.find("Pod", workload.namespace, as_query(dig(live, "spec", "selector", default={})))
    ready = [pod for pod in ready_replicas(pods, read_nodes(api)) if pod_state.belongs_to(pod, live)]
    if not ready:
        raise DnsError(f"{workload} has no ready pod to evict.", "diagnose.yml says why.")
    api.evict(ref_of(max(ready, key=lambda pod: pod_state.node_of(pod) in watched)))
    Rollout(api, workload, waiter, helps=False).wait(for_old_pods=True)

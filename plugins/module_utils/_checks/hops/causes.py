"""Follows the failures of a lookup to their causes."""

from __future__ import annotations

from .. import queries
from . import load, loss, pod, replica, service, transport, upstream
from .evidence import CACHE, POD, REPLICA, SERVICE, UPSTREAM, Cause, Trail

# A cause that is certain, or that breaks more, comes before one that is inferred from the failures that are left.
_CHECKS = (
    replica.access,
    replica.none_ready,
    service.ports,
    service.local_only,
    service.conntrack,
    load.throttled,
    load.flooded,
    loss.on_the_network,
    replica.silent,
    replica.views,
    pod.nameservers,
    pod.cluster_domain,
    pod.search_list,
    pod.host_network,
    service.cache,
    pod.bridge,
    pod.policies,
    replica.network,
    service.proxy,
    loss.elsewhere,
    service.slowness,
    transport.no_tcp,
    upstream.resolvers,
    transport.oversized,
    transport.lossy,
    upstream.differing,
    upstream.expected_names,
    pod.search_steps,
)
# The hop of each finding that is made without following a lookup, and that says what is broken now.
HOP_OF = {
    "cache-failing": CACHE,
    **dict.fromkeys(("dns-missing", "service-failing", "first-tries-failing"), SERVICE),
    **dict.fromkeys(("replica-failing", "node-names-failing", "name-failing"), REPLICA),
    **dict.fromkeys(("crash-looping", "oom-killed", "reload-failed", "rollout-unfinished", "memory-too-low"), REPLICA),
    **dict.fromkeys(("outside-failing", "logged-name-failing", "loopback-resolver", "resolvers-differ"), UPSTREAM),
    "node-not-ready": POD,
}


def find_causes(trail: Trail) -> list[Cause]:
    """The causes, and after them each symptom that none explains."""
    found = [cause for check in _CHECKS for cause in check(trail)]
    if not any(cause.hop == UPSTREAM for cause in found):
        found += replica.servfails(trail)
    left = queries.symptoms(trail.evidence.workload, trail.unexplained, trail.lossy)
    return [*found, *(Cause(HOP_OF[each.id], each) for each in left)]

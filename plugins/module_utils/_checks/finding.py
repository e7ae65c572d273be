"""What an audit can find. Pipelines act on the ids, so an id keeps its meaning in every release."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from .._common.errors import DnsError
from .._common.text import sentences

ERROR, WARNING, INFO = LEVELS = ("error", "warning", "info")

SEVERITIES = {
    # Does DNS work now?
    "run-failed": ERROR,
    "dns-missing": ERROR,
    "service-failing": ERROR,
    "replica-failing": ERROR,
    "cache-failing": ERROR,
    "outside-failing": WARNING,
    "node-names-failing": WARNING,
    "name-failing": ERROR,
    "expected-name-failing": ERROR,
    "logged-name-failing": WARNING,
    "unexplained-errors": WARNING,
    "earlier-errors": INFO,
    "too-few-lookups": WARNING,
    "not-coredns": INFO,
    "first-tries-failing": WARNING,
    "loopback-resolver": WARNING,
    "resolvers-differ": WARNING,
    "crash-looping": ERROR,
    "oom-killed": WARNING,
    "node-not-ready": WARNING,
    "nothing-probed": ERROR,
    "node-not-probed": INFO,
    "pod-not-probed": INFO,
    # Why not?
    "wrong-nameserver": ERROR,
    "wrong-cluster-domain": ERROR,
    "search-wildcard": ERROR,
    "search-step-failing": WARNING,
    "host-network-dns": WARNING,
    "lookups-dropped": ERROR,
    "pods-blocked": ERROR,
    "policy-blocks-dns": WARNING,
    "bridge-cuts-off-pods": ERROR,
    "bridge-unfiltered": WARNING,
    "conntrack-full": ERROR,
    "service-port-mismatch": ERROR,
    "stale-proxy-rules": ERROR,
    "proxy-not-running": WARNING,
    "lookups-slow": WARNING,
    "no-ready-replica": ERROR,
    "pod-network-failing": ERROR,
    "stale-view": ERROR,
    "api-access-denied": ERROR,
    "replica-throttled": WARNING,
    "replica-flooded": WARNING,
    "search-list-misses": INFO,
    "servfail-high": WARNING,
    "upstream-failing": ERROR,
    "upstream-lossy": WARNING,
    "upstream-no-tcp": WARNING,
    "upstream-oversized": ERROR,
    "upstream-slow": WARNING,
    "stale-resolvers": ERROR,
    # What if a node is lost or drained?
    "not-node-redundant": ERROR,
    "single-node": WARNING,
    "replicas-share-node": ERROR,
    "replicas-share-zone": WARNING,
    "thin-zone": WARNING,
    "no-same-node-routing": WARNING,
    "routing-not-in-effect": WARNING,
    "node-without-replica": WARNING,
    "local-only-routing": ERROR,
    "no-failover": WARNING,
    "slow-replacement": INFO,
    "no-budget": WARNING,
    "budget-blocks-drain": ERROR,
    "unready-pod-blocks-drain": INFO,
    # Will the next rollout finish?
    "rollout-unfinished": ERROR,
    "rollout-deadlock": ERROR,
    "rollout-outage": ERROR,
    "no-lameduck": WARNING,
    "memory-too-low": ERROR,
    "memory-tight": WARNING,
    "reload-failed": ERROR,
    # Will the next restart or upgrade undo something?
    "server-unconfigured": ERROR,
    "server-unchecked": WARNING,
    "settings-reset": ERROR,
    "hold-not-in-effect": ERROR,
    "upgrade-refused": WARNING,
    "installer-change-waiting": WARNING,
    "patch-file-missing": WARNING,
    "pending-change": WARNING,
    "variable-forgotten": WARNING,
    "upgrade-resets": INFO,
    "two-scalers": ERROR,
    "no-metrics-api": WARNING,
    "image-lags": INFO,
    "changes-carried": INFO,
    "not-planned": INFO,
    # What has a drill seen?
    "lookups-lost": ERROR,
    "event-failed": ERROR,
    "drill-inconclusive": ERROR,
    "not-observed": WARNING,
}


@dataclass(frozen=True)
class Finding:
    id: str
    severity: str
    objects: list[str]
    message: str
    remedy: str

    def __str__(self) -> str:
        return sentences(self.message, self.remedy)


def finding(name: str, objects: Iterable[object], message: str, remedy: str) -> Finding:
    return Finding(name, SEVERITIES[name], sorted(set(map(str, objects))), message, remedy)


def refuse_unknown_ids(ignored: Iterable[str]) -> None:
    for name in ignored:
        if name == "run-failed":
            raise DnsError("cluster_dns_ignore has run-failed, but a run that has measured nothing cannot pass.")
        if name not in SEVERITIES:
            (nearest,) = difflib.get_close_matches(name, SEVERITIES, 1, 0)
            raise DnsError(f"cluster_dns_ignore has {name}, which is no finding's id.", f"Did you mean {nearest}?")


def as_nodes(nodes: Iterable[str]) -> list[str]:
    return [f"Node {node}" for node in nodes]

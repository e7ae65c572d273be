"""What the workload's status shows. An audit and a run's summary say it in the same words."""

from __future__ import annotations

from collections.abc import Iterator

from .._common.text import listing
from .._observe.status import Status
from .._plan.sizing import SMALL_CLUSTER
from .finding import Finding, as_nodes, finding

UNTIL_NOTICED = "until Kubernetes notices the loss, in about a minute"
_PER_NODE_GAP = "Run site.yml, which tolerates new taints. cluster_dns_node_selector keeps pods off a node too."


def lost_nodes(status: Status) -> Iterator[Finding]:
    if status.lost_nodes:
        message = f"Not ready, so neither waited for nor probed: {listing(status.lost_nodes)}."
        remedy = f"Mend or remove it. `kubectl describe node {min(status.lost_nodes)}` shows its state."
        yield finding("node-not-ready", as_nodes(status.lost_nodes), message, remedy)


def unfinished_rollout(status: Status, workload: object, remedy: str) -> Iterator[Finding]:
    if status.obstacle:
        yield finding(
            "rollout-unfinished", [workload], f"The last rollout has not finished: {status.obstacle}.", remedy
        )


def routing_gaps(status: Status, workload: object, settings_home: str = "") -> Iterator[Finding]:
    """The nodes that same-node routing does not protect. With `settings_home`, no variable is a remedy."""

    def remedy(action: str, variable: str) -> str:
        return (
            f"{action}. Its settings belong {settings_home}." if settings_home else f"{action}. For that, {variable}."
        )

    if not status.same_node_routing:
        return
    if uncovered := status.nodes_without_replica:
        # Each such node spreads its lookups over all replicas.
        share = len(uncovered) / len(status.ready_nodes)
        worst = share * max(status.placement.values(), default=1) / max(sum(status.placement.values()), 1)
        means = "set cluster_dns_mode: per_node"
        if len(status.nodes) <= SMALL_CLUSTER:
            means = f"run site.yml, which by default does so on nodes that are neither cordoned nor tainted, or {means}"
        yield finding(
            "node-without-replica",
            as_nodes(uncovered),
            f"No replica runs on {listing(uncovered)}, so lookups from there go to other nodes: {share:.0%} of all, if "
            f"every node asks as much. The loss of a node with a replica fails {worst:.1%} of all {UNTIL_NOTICED}.",
            remedy("Run a replica on every node", means) if status.mode == "spread" else _PER_NODE_GAP,
        )
    if status.thin_zones:
        yield finding(
            "thin-zone",
            [workload],
            f"Zone {listing(status.thin_zones)} has several nodes but one replica. They all prefer it, so its loss "
            f"fails all their lookups {UNTIL_NOTICED}.",
            remedy("Run more replicas", "raise cluster_dns_min_replicas"),
        )

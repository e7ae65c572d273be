"""What happens if a node is lost or drained."""

from __future__ import annotations

from collections.abc import Iterator

from .._common.text import listing
from .._kube.nodes import LOST_NODE_TAINTS, schedulable_now, tolerates
from .._kube.objects import Obj, condition, dig, ref_of
from .._kube.pods import node_of
from .._plan.additions import supports_same_node_routing
from .._plan.sizing import only_zone, pod_to_move
from . import standing
from .finding import Finding, as_nodes, finding
from .target import AuditTarget

# Kubernetes's defaults: until it marks a node lost, and from then until it evicts the pods.
NOTICE_SECONDS = 50
DEFAULT_TOLERATION_SECONDS = 300
LOCAL_ONLY_REMEDY = "Set it to Cluster. trafficDistribution: PreferSameNode keeps queries local, and falls back."
_NO_SECOND_NODE = "the budget keeps a pod running, and no other node could take its replacement"


def findings(target: AuditTarget) -> Iterator[Finding]:
    yield from _placement(target)
    yield from _routing(target)
    yield from _budgets(target)
    status = target.status
    yield from standing.lost_nodes(status)
    if target.is_deployment and len(status.nodes) > 1 and not status.survives_server_loss:
        yield finding(
            "no-failover",
            as_nodes(node.name for node in target.seen.nodes if node.has_role("control-plane")),
            "The control plane stops when a server is lost, and nothing then takes a dead replica out of the Service.",
            "Run three servers. Until then, only nodes that ask their own replica keep all their lookups.",
        )
    seconds = toleration_seconds(target)
    if target.is_deployment and len(status.nodes) > 1 and (seconds is None or seconds >= DEFAULT_TOLERATION_SECONDS):
        when = "never replaced" if seconds is None else f"replaced only after {seconds} s or more"
        message = f"A replica on a lost node is {when}."
        yield finding("slow-replacement", [target.ref], message, target.remedy("Shorten its tolerationSeconds."))


def toleration_seconds(target: AuditTarget) -> int | None:
    """How long a pod stays on a lost node, or None for ever. The first toleration that matches decides."""
    lost = {"key": LOST_NODE_TAINTS[1], "effect": "NoExecute"}
    given = (each for each in target.template["spec"].get("tolerations", []) if tolerates([each], lost))
    return next((each.get("tolerationSeconds") for each in given), DEFAULT_TOLERATION_SECONDS)


def drain_obstacle(target: AuditTarget) -> str:
    """Why no drain could evict a healthy replica. A drain leaves a DaemonSet's pods alone."""
    budgets = target.budgets if target.is_deployment else []
    if len(budgets) > 1:
        return "several budgets select the pods, and Kubernetes evicts no pod that has more than one"
    for budget in budgets:
        status = budget.get("status", {})
        if condition(budget, "DisruptionAllowed").get("reason") == "SyncFailed":
            return "the budget cannot be computed"
        if status.get("desiredHealthy", 0) >= status.get("expectedPods", 0) > 0:
            return "the budget allows no disruption even when every pod is healthy"
        if status.get("desiredHealthy") and len(target.eligible_nodes) == 1:
            return _NO_SECOND_NODE
    return ""


def _placement(target: AuditTarget) -> Iterator[Finding]:
    status, nodes, pod_spec = target.status, target.seen.nodes, target.template["spec"]
    holders = list(status.placement)
    if len(nodes) < 2:
        yield finding("single-node", as_nodes(status.nodes), "With one node, DNS is not node-redundant.", "Add a node.")
    elif len(holders) == 1:
        yield finding(
            "not-node-redundant",
            [target.ref, *as_nodes(holders)],
            f"If {holders[0]} is lost, all lookups fail: no other node has a ready replica.",
            target.remedy("Run two replicas or more, spread by host.")
            if len(schedulable_now(nodes, pod_spec)) > 1
            else "Let the pods use a second node: uncordon or mend one, or tolerate its taints.",
        )
    if target.is_deployment and (crowded := pod_to_move(target.workload, target.pods, nodes)):
        # The placement counts only ready replicas.
        shared = {node_of(crowded), *(node for node, count in status.placement.items() if count > 1)}
        message = f"Replicas share {listing(shared)} while another node has none."
        yield finding("replicas-share-node", as_nodes(shared), message, target.remedy("Spread them by host."))
    if zone := only_zone(holders, nodes, pod_spec):
        yield finding(
            "replicas-share-zone",
            as_nodes(holders),
            f"All replicas are in the zone {zone}, though another has room.",
            "With a spread by zone, as site.yml sets it, a rollout restart moves them.",
        )


def _routing(target: AuditTarget) -> Iterator[Finding]:
    status, service = target.status, target.seen.dns.service
    if service is None or len(status.nodes) < 2:
        return
    uncovered = status.nodes_without_replica
    if status.local_only:
        if uncovered or target.is_deployment:
            yield finding(
                "local-only-routing",
                [ref_of(service), *as_nodes(uncovered)],
                "With internalTrafficPolicy Local, a node without a ready replica has no DNS at all.",
                LOCAL_ONLY_REMEDY,
            )
    elif not status.same_node_routing:
        yield finding(
            "no-same-node-routing",
            [ref_of(service)],
            "If a node with a replica is lost, its share of all lookups fails for about a minute.",
            target.remedy("Set trafficDistribution: PreferSameNode on the Service.")
            if supports_same_node_routing(target.seen)
            else "Same-node routing, which avoids that, needs Kubernetes 1.34.",
        )
    else:
        yield from standing.routing_gaps(status, target.ref, target.settings_home)


def _budgets(target: AuditTarget) -> Iterator[Finding]:
    budgets: list[Obj] = target.budgets
    if not target.is_deployment:
        return
    if obstacle := drain_obstacle(target):
        remedy = "Keep one budget, with a maxUnavailable of at least 1, and a revisionHistoryLimit above 0."
        if obstacle == _NO_SECOND_NODE:
            remedy = "Delete the budget, or let the pods use a second node."
        yield finding("budget-blocks-drain", map(ref_of, budgets), f"No drain can finish: {obstacle}.", remedy)
    elif not budgets and target.status.wanted > 1 and len(target.eligible_nodes) > 1:
        message = "Parallel drains can evict all replicas at once."
        yield finding("no-budget", [target.ref], message, target.remedy("Add a PodDisruptionBudget."))
    elif budgets and dig(budgets[0], "spec", "unhealthyPodEvictionPolicy") != "AlwaysAllow":
        yield finding(
            "unready-pod-blocks-drain",
            [ref_of(budgets[0])],
            "Once the budget is spent, it protects unready pods too, and drains wait for them.",
            "Set unhealthyPodEvictionPolicy: AlwaysAllow on it.",
        )

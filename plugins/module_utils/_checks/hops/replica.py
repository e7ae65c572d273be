"""The replicas: whether any is ready, whether each answers, and whether the network leads to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..._common.text import listing, sentences
from ..._kube.objects import Obj, Ref
from ..._observe.probing import THROUGH_API
from .. import verdict
from ..finding import as_nodes, finding
from ..queries import symptom
from ..verdict import Failure
from .evidence import REPLICA, Cause, Trail

_MOST_SERVFAIL_SHARE = 0.1
_LEAST_SERVFAILS = 10


def none_ready(trail: Trail) -> Iterator[Cause]:
    evidence, status = trail.evidence, trail.status
    if any(each["ready"] for each in evidence.replicas.values()):
        return
    trail.explain_every_way()
    # A pod that crashes may answer for a moment.
    trail.explain(lambda _each: True)
    if status.wanted:
        reason, remedy = status.obstacle, "Mend what keeps that pod from getting ready."
    else:
        reason, remedy = "it wants no pod", "Scale it up, or let its pods use a node. See what has scaled it down."
    message = f"{evidence.workload} has no ready replica: {reason or 'its nodes are not ready'}."
    yield Cause(REPLICA, finding("no-ready-replica", [evidence.workload], message, remedy))


def access(trail: Trail) -> Iterator[Cause]:
    evidence = trail.evidence
    if denial := evidence.denial:
        waiting = [name for name, each in evidence.replicas.items() if not each["ready"]]
        message = sentences(
            denial.cause,
            f"So {listing(waiting)} cannot get ready" if waiting else "So no new pod will get ready",
            *_stale_lines(trail),
        )
        remedy = sentences(
            denial.remedy, "Or run site.yml with the inventory, which does so" * evidence.site_mends_access
        )
        yield Cause(REPLICA, finding("api-access-denied", [evidence.workload], message, remedy))


def views(trail: Trail) -> Iterator[Cause]:
    evidence = trail.evidence
    if not (stale := evidence.stale_views):
        return
    wrong = " ".join(each for found in stale.values() for each in found)
    failing = Counter(key for key, _asker in {(each.key, each.asker) for each in trail.unexplained})

    def is_of_the_cluster(each: Failure) -> bool:
        """A short name is not forwarded if the search list finds it first."""
        return (
            each.key not in trail.forwarded_keys
            or f" {each.key.split()[0]}." in wrong
            or failing[each.key] < len(trail.askers)
        )

    trail.explain(lambda each: each.kind == "expected" and is_of_the_cluster(each))
    if not evidence.denial:
        logged = [each["error"] for name in stale for each in evidence.replicas[name]["errors"] if not each["query"]]
        message = sentences(*_stale_lines(trail), *(f"The log has: {each}" for each in logged[:1]))
        pods = [Ref(*evidence.replicas[name]["pod"]) for name in stale]
        remedy = (
            "It has lost its watch on the Kubernetes API. Check its way there, such as its node's firewall. If it does "
            f"not catch up in a minute: kubectl -n {pods[0].namespace} delete pod {pods[0].name}"
        )
        yield Cause(REPLICA, finding("stale-view", pods, message, remedy))


def _stale_lines(trail: Trail) -> list[str]:
    evidence = trail.evidence
    return [
        f"The view of {name} on {evidence.replicas[name]['node']} is stale: it {' and '.join(wrong[:2])}"
        for name, wrong in list(evidence.stale_views.items())[: verdict.MOST_DESCRIBED]
    ]


def silent(trail: Trail) -> Iterator[Cause]:
    """The replicas that fail even where no network lies between."""
    addresses = {
        each.server
        for each in trail.unexplained
        if each.kind == "replica" and not each.from_pod and each.node in (each.replica_node, THROUGH_API)
    }
    if failed := trail.explain(lambda each: each.kind == "replica" and each.server in addresses):
        trail.explain_every_way()
        limits = [each["cpu_limit"] for each in trail.evidence.replicas.values() if each["address"] in addresses]
        pods = listing(name for name, each in trail.evidence.replicas.items() if each["address"] in addresses)
        remedy = f"See the log of {pods}, and delete it. Kubernetes takes it for ready, but it fails on its own node."
        remedy += f" Its CPU limit of {1000 * max(limits):.0f}m may be what holds it up." if any(limits) else ""
        yield Cause(REPLICA, symptom("replica", failed, trail.evidence.workload, remedy))


def network(trail: Trail) -> Iterator[Cause]:
    """Blames the network only for a replica that has answered its own node, or the API."""
    vouched = set(trail.status.placement if THROUGH_API in verdict.by_node(trail.probes) else trail.nodes)
    failed = trail.explain(lambda each: each.kind == "replica" and each.replica_node in vouched - {each.node})
    if failed:
        trail.explain_way({each.node for each in failed})
        message = sentences(*verdict.describe(failed), "It answers on its own node.")
        remedy = "Check the network plugin on these nodes, and that no firewall blocks its traffic between them."
        nodes = as_nodes(node for each in failed for node in (each.node, each.replica_node))
        yield Cause(REPLICA, finding("pod-network-failing", nodes, message, remedy))


def servfails(trail: Trail) -> Iterator[Cause]:
    replicas = trail.evidence.replicas
    high = {name: each[span] for name, each in replicas.items() for span in ("traffic", "load") if _is_high(each[span])}
    if high:
        shares = listing(f"{name} ({each['servfails'] / each['responses']:.0%})" for name, each in high.items())
        logged = [each["error"] for name in high for each in replicas[name]["errors"]][:1]
        message = sentences(f"Many answers are SERVFAIL in {shares}", *(f"The log has: {each}" for each in logged))
        remedy = "Find the failing names in the log, and put them into cluster_dns_expect."
        yield Cause(REPLICA, finding("servfail-high", [trail.evidence.workload], message, remedy))


def _is_high(counted: Obj) -> bool:
    return bool(counted) and counted["servfails"] >= max(_LEAST_SERVFAILS, _MOST_SERVFAIL_SHARE * counted["responses"])

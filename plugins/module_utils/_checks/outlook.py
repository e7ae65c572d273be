"""What becomes of the other nodes' lookups if a node is lost or drained."""

from __future__ import annotations

from typing import NamedTuple

from .._common.text import listing, note_if
from .._corefile.reading import lameduck_seconds
from .._kube.nodes import schedulable_now
from .._kube.objects import Obj, dig
from .._observe.status import Status
from . import verdict
from .resilience import NOTICE_SECONDS, drain_obstacle, toleration_seconds
from .rollouts import is_short_of_memory
from .standing import UNTIL_NOTICED
from .target import AuditTarget
from .verdict import Probes

_FOR_GOOD = "(if it is a server, until it returns: this control plane cannot fail over)"
_UNHARMED = "no lookup fails"


class Prospects(NamedTuple):
    """What the outlook needs beside the status and the queries."""

    servers: list[str]
    # Seconds until a lost replica runs on another node, if one could take it.
    replaced_after: int | None
    drain_obstacle: str
    has_budget: bool
    has_lameduck: bool
    is_short_of_memory: bool

    @classmethod
    def of(cls, target: AuditTarget) -> Prospects:
        nodes, seconds = target.seen.nodes, toleration_seconds(target)
        spare = {node.name for node in schedulable_now(nodes, target.template["spec"])} - set(target.status.placement)
        return cls(
            servers=[node.name for node in nodes if node.has_role("control-plane") or node.has_role("etcd")],
            replaced_after=NOTICE_SECONDS + seconds if spare and seconds is not None else None,
            drain_obstacle=drain_obstacle(target),
            has_budget=any(dig(budget, "status", "desiredHealthy") != 0 for budget in target.budgets),
            has_lameduck=bool(lameduck_seconds(target.seen.dns.corefile)),
            is_short_of_memory=is_short_of_memory(target),
        )


class Outlook(NamedTuple):
    # The nodes that ask other nodes' replicas, and those that should ask their own but were not seen to.
    exposed: set[str]
    unmeasured: set[str]

    @classmethod
    def of(cls, status: Status, probes: Probes) -> Outlook:
        own_replica = set(status.placement) if status.same_node_routing or status.local_only else set()
        exposed = (status.ready_nodes - own_replica) | set(verdict.with_locality(probes, "remote"))
        local = verdict.local_for_pods(probes) if status.pod_proxy else verdict.with_locality(probes, "local")
        unmeasured = own_replica - exposed - set(local)
        return cls(exposed, set() if status.local_only else unmeasured)


def outlook_in_words(status: Status, probes: Probes) -> str:
    (exposed, unmeasured), alive, holders = Outlook.of(status, probes), status.ready_nodes, list(status.placement)
    if len(holders) < 2:
        remedy = "Add a node and run again." if len(alive) < 2 else "It needs replicas on two nodes."
        return f"DNS is not node-redundant: if {listing(holders) or 'its node'} is lost, all lookups fail. {remedy}"
    if not exposed and not unmeasured:
        return "If a node is lost, every other node goes on asking its own replica, and no lookup fails."
    until = UNTIL_NOTICED if status.survives_server_loss else f"{UNTIL_NOTICED} {_FOR_GOOD}"
    if not status.same_node_routing:
        return (
            f"If a node with a replica is lost, its share of all lookups will still fail {until}. "
            f"Same-node routing, which avoids that, is not on: site.yml sets it from Kubernetes 1.34."
        )
    parts = [
        *note_if(exposed, f"a share of the lookups from {listing(exposed)} will fail {until}"),
        *note_if(unmeasured, f"the lookups from {listing(unmeasured)} should not fail, but that was not measured"),
        *note_if(alive - exposed - unmeasured, "the other nodes ask their own replica and lose none"),
    ]
    return f"If a node with a replica is lost, {'; '.join(parts)}."


def outlook_by_node(status: Status, prospects: Prospects, probes: Probes) -> dict[str, Obj]:
    outlook = Outlook.of(status, probes)
    return {
        node: {
            "replicas": status.placement.get(node, 0),
            "if_lost": _if_lost(node, status, prospects, outlook),
            "if_drained": _if_drained(node, status, prospects),
        }
        for node in status.nodes
        if node not in status.lost_nodes
    }


def _if_lost(node: str, status: Status, prospects: Prospects, outlook: Outlook) -> str:
    for_good = node in prospects.servers and not status.survives_server_loss
    if node not in status.placement:
        return _UNHARMED if status.placement else "DNS is down already"
    if len(status.placement) == 1:
        replaced = (
            prospects.replaced_after and status.mode == "spread" and not (for_good or prospects.is_short_of_memory)
        )
        return f"all lookups fail {f'for about {prospects.replaced_after} s' if replaced else 'until it returns'}"
    if outlook.exposed - {node}:
        return f"some lookups fail {'until it returns' if for_good else f'for about {NOTICE_SECONDS} s'}"
    return "no lookup should fail (routing not measured)" if outlook.unmeasured - {node} else _UNHARMED


def _if_drained(node: str, status: Status, prospects: Prospects) -> str:
    if node not in status.placement or status.mode == "per_node":
        return _UNHARMED if status.placement else "DNS is down already"
    if prospects.drain_obstacle:
        return "the drain never finishes"
    if prospects.is_short_of_memory:
        return "its new pod may be killed for lack of memory"
    if len(status.placement) == 1 and (status.placement[node] == 1 or not prospects.has_budget):
        return "all lookups fail until a new pod is ready"
    return "no lookup is lost" if prospects.has_lameduck else "a few lookups are lost"

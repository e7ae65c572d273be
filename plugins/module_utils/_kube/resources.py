"""What pods take of a namespace's quotas and of a node."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from .._common.errors import DnsError
from .._common.text import counted
from .nodes import Node
from .objects import Obj, dig, parse_quantity, ref_of


def usage(pod_spec: Obj) -> dict[str, Decimal]:
    """The least that a pod takes of each resource, under each name that a quota has for that."""
    used: dict[str, Decimal] = defaultdict(Decimal, {"pods": Decimal(1), "count/pods": Decimal(1)})
    for container in pod_spec.get("containers", []):
        limits = dig(container, "resources", "limits", default={})
        for name, amount in limits.items():
            used[f"limits.{name}"] += parse_quantity(amount)
        for name, amount in (limits | dig(container, "resources", "requests", default={})).items():
            used[name] = used[f"requests.{name}"] = used[name] + parse_quantity(amount)
    return dict(used)


def refuse_over_quota(quotas: Iterable[Obj], pod_spec: Obj, count: int, outgoing: Sequence[Obj]) -> None:
    """A quota with scopes may not count these pods at all, so that is left to the API."""
    each, freed = usage(pod_spec), [usage(pod["spec"]) for pod in outgoing]
    for quota in (quota for quota in quotas if not {"scopes", "scopeSelector"} & quota["spec"].keys()):
        for name, hard in dig(quota, "status", "hard", default={}).items():
            others = parse_quantity(dig(quota, "status", "used", name, default=0)) - sum(x.get(name, 0) for x in freed)
            if each.get(name) and (room := max(0, int((parse_quantity(hard) - others) / each[name]))) < count:
                raise DnsError(
                    f"{ref_of(quota)} ({name}: {hard}) leaves room for {counted(room, 'DNS pod')}, and this run needs "
                    f"{count}. Nothing was changed.",
                    "Raise the quota, or ask for less with cluster_dns_replicas or cluster_dns_resources.",
                )


def refuse_oversized(pod_spec: Obj, nodes: Sequence[Node]) -> None:
    for name, amount in usage(pod_spec).items():
        if nodes and all(
            name in node.allocatable and amount > parse_quantity(node.allocatable[name]) for node in nodes
        ):
            raise DnsError(
                f"A DNS pod would be Unschedulable: it requests more {name} than any node that it may use has.",
                "Lower the request in cluster_dns_resources; nothing was changed.",
            )

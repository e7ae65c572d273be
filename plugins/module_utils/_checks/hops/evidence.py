"""What is known about the way of a lookup, and which of its failures still lack a cause."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._common.errors import Problem
from ..._dns.client import Question
from ..._dns.results import Result
from ..._kube.objects import Obj, dig
from ..._observe.observation import Network
from ..._observe.probing import THROUGH_API
from ..._observe.status import Status
from .. import verdict
from ..finding import Finding
from ..verdict import Failure, Probes

POD, CACHE, SERVICE, REPLICA, UPSTREAM = HOPS = ("pod", "node cache", "Service", "replica", "upstream")
# The kinds of the queries that go to the Service, or through it.
THROUGH_SERVICE = ("service", "service_address", "cache")
SLOW_MILLISECONDS = 100


class Cause(NamedTuple):
    hop: str
    finding: Finding


@dataclass
class Evidence:
    """What the API has shown."""

    workload: str
    service: str
    # The command that replaces the pods, and whether site.yml would do so too.
    restart_command: str
    site_replaces: bool
    # Whether CoreDNS's role and its binding are in a manifest of ours, or would be.
    site_mends_access: bool
    # Set if the Service's ports do not lead to CoreDNS.
    port_problem: Problem | None
    # The addresses that lead to the DNS pods, and the domains that these serve.
    addresses: list[str]
    domains: list[str]
    network: Network
    corefile: str
    kubelets: dict[str, Obj]
    # The probe pods' namespace, the NetworkPolicies that select them, and by namespace those that keep a pod from DNS.
    namespace: str
    selecting_policies: list[str]
    blocking_policies: dict[str, list[str]]
    # The fields of each Upstream, all that the Corefile names, and the nodes whose replicas ask the node's resolvers.
    upstreams: list[Obj]
    named_upstreams: list[str]
    forwarding: list[str]
    # By name, what `read_vitals` gives. What a pod counted before any query of ours is its `load`, and what it counted
    # during them its `traffic`.
    replicas: dict[str, Obj]
    # Only for a diagnosis: the same of the node-local cache's pods, and the pods that skip the cluster's DNS.
    caches: dict[str, Obj] = field(default_factory=dict)
    cache_corefile: str = ""
    host_network_pods: list[str] = field(default_factory=list)
    # By address, the pods that may be flooding a replica.
    clients: dict[str, str] = field(default_factory=dict)
    # What CoreDNS may not read, and by replica what it answers otherwise than the API.
    denial: Problem | None = None
    stale_views: dict[str, list[str]] = field(default_factory=dict)
    # By node: the `resolvers` that a new replica would get, and whether one `answers`.
    fresh_replicas: dict[str, Any] = field(default_factory=dict)

    @property
    def forwarders(self) -> dict[str, Obj]:
        return self.replicas | self.caches


class Trail:
    """Each check takes the failures that it explains, so that no later one blames something else for them."""

    def __init__(self, evidence: Evidence, status: Status, probes: Probes) -> None:
        self.evidence, self.status, self.probes = evidence, status, probes
        self.nodes = {node: each for node, each in verdict.by_node(probes).items() if node != THROUGH_API}
        self.pods = verdict.by_node(probes, from_pod=True)
        self.unexplained = verdict.failures(probes)
        # Those who had to send a query again, for no known reason.
        self.lossy = {name: each for name, each in verdict.results(probes).items() if each["failed_first_tries"]}
        self.slow = {
            name: each
            for name, each in verdict.results(probes).items()
            if dig(each, "path", "latency", "median", default=0) > SLOW_MILLISECONDS and name not in self.lossy
        }
        # What findings have named so far: the nodes with a broken way to the Service, the nodes whose replicas lose
        # packets, and the resolvers.
        self.broken_ways: set[str] = set()
        self.dropping_nodes: set[str] = set()
        self.named_resolvers: set[str] = set()

    @property
    def askers(self) -> list[Result]:
        return [*self.nodes.values(), *self.pods.values()]

    @property
    def forwarded_keys(self) -> set[str]:
        """Those of the questions that CoreDNS passes on to a resolver."""
        return {Question(**asked).key for each in self.evidence.upstreams for asked in each["questions"]}

    def failing(self, node: str, from_pod: bool, *kinds: str) -> list[Failure]:
        return [
            each for each in self.unexplained if (each.node, each.from_pod) == (node, from_pod) and each.kind in kinds
        ]

    def losses(self, node: str, from_pod: bool) -> int:
        result = self.lossy.get(verdict.asker(node, from_pod))
        return result["failed_first_tries"] if result else 0

    def explain(self, concerns: Callable[[Failure], object]) -> list[Failure]:
        found = list(filter(concerns, self.unexplained))
        self.unexplained = [each for each in self.unexplained if not concerns(each)]
        return found

    def explain_way(self, nodes: Collection[str], only_pods: bool = False) -> list[Failure]:
        """The way of these nodes to the Service is broken, and so any query through it may be lost."""

        def is_on(node: str, from_pod: bool) -> bool:
            return node in nodes and (from_pod or not only_pods)

        self.broken_ways.update(nodes)
        self.lossy = {name: each for name, each in self.lossy.items() if not is_on(each["node"], each["from_pod"])}
        return self.explain(lambda each: is_on(each.node, each.from_pod) and each.kind in THROUGH_SERVICE)

    def explain_every_way(self) -> None:
        self.explain_way([*self.nodes, *self.pods, THROUGH_API])

"""What the cluster holds at one moment."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .._corefile.reading import cluster_domain
from .._corefile.served import DNS_PORT
from .._kube.marks import is_marked
from .._kube.merge import Edit
from .._kube.nodes import Node
from .._kube.objects import Obj, Ref, dig, pod_spec_of, ref_of
from .._kube.services import dns_port
from .._kube.statements import Statement
from .caches import cache_addresses, service_behind
from .installation import Installation, addresses_of, locate


class Size(NamedTuple):
    # Each is None if it may not be listed.
    services: int | None = None
    slices: int | None = None
    endpoints: int | None = None
    pods: int | None = None
    # The most bytes that a replica's runtime holds.
    used: int = 0


@dataclass(frozen=True)
class Observation:
    version: str
    nodes: list[Node]
    # The distribution's objects under their usual names, and those that we have added.
    live: dict[Ref, Obj]
    api_address: str
    # Every pod behind the DNS Service.
    pods: list[Obj] = field(default_factory=list)
    # The other workloads, Services, budgets and autoscalers of the namespace, and the ConfigMaps that matter.
    neighbours: list[Obj] = field(default_factory=list)
    # All Services, read only where the DNS Service is missing, to see whether another holds its address.
    other_services: list[Obj] = field(default_factory=list)
    # What the distributions asked to have read.
    related: dict[Ref, Obj] = field(default_factory=dict)
    # Where pods are told to ask, if the cluster says.
    dns_addresses: list[str] = field(default_factory=list)
    root_authority: str = ""
    has_metrics_api: bool = False
    # Those of our monitoring objects whose type the cluster has.
    monitoring_types: list[Ref] = field(default_factory=list)
    has_backup: bool = False
    # When the backup was made, by the API's clock.
    adopted_at: str = ""
    # Whether another run, killed or under way, has a canary, a retiring pod, an undo record or the lock.
    has_leftovers: bool = False
    # Whether another run has left a change that is not verified.
    has_undo: bool = False
    # The names of our records and our lock that somebody else's objects have.
    taken_names: list[Ref] = field(default_factory=list)
    # The API of MutatingAdmissionPolicy, if there is one, and our policies and bindings.
    policy_api: str = ""
    policies: list[Obj] = field(default_factory=list)
    # The ConfigMaps that complete the records of our changes, and what Helm's record of the release states.
    annexes: list[Obj] = field(default_factory=list)
    released: dict[Ref, Statement] = field(default_factory=dict)
    # For an export: what earlier ones have changed, by object. Once applied, it would pass for the installer's own.
    exported: dict[str, list[Edit]] = field(default_factory=dict)
    # The add-on manager that reverts every edit of the DNS objects, if one does.
    addon_manager: str = ""
    size: Size = field(default_factory=Size)
    # Set by an inspection that has found no CoreDNS, to look at whatever serves DNS instead.
    any_program: bool = False

    @property
    def objects(self) -> list[Obj]:
        return [*self.live.values(), *self.neighbours]

    @functools.cached_property
    def dns(self) -> Installation:
        return locate(self.objects, self.dns_addresses, self.any_program)

    @functools.cached_property
    def reached_service(self) -> Obj | None:
        """The one through which pods' queries come to the replicas."""
        return service_behind(self.dns.service, self.objects, cluster_domain(self.dns.corefile)) or self.dns.service

    @property
    def installed(self) -> Obj | None:
        """The installer's workload. In per-node mode it is the idle Deployment, whose name our DaemonSet has."""
        workload = self.dns.workload
        is_ours = workload and workload["kind"] == "DaemonSet" and is_marked(workload)
        return self.find(ref_of(workload or {})._replace(kind="Deployment")) if is_ours else workload

    def find(self, ref: Ref) -> Obj | None:
        return next((obj for obj in self.objects if ref_of(obj) == ref), None)

    def data(self, config_map: Ref) -> dict[str, str]:
        return dict(dig(self.related.get(config_map), "data", default={}))


@dataclass(frozen=True)
class Network:
    domain: str
    addresses: list[str]
    family_policy: str
    # The address of the Service "kubernetes": the answer that a probe expects.
    api_address: str
    # The addresses of a node-local cache, which pods then ask instead of the Service.
    cache_addresses: list[str] = field(default_factory=list)
    # The pods' own port, to which the Service leads.
    port: int = DNS_PORT
    # Where a cache has taken the Service's address: the Service that the cache asks, and its addresses.
    behind_cache: Ref | None = None
    addresses_behind_cache: list[str] = field(default_factory=list)

    @property
    def has_cache(self) -> bool:
        return bool(self.cache_addresses or self.behind_cache)

    @property
    def reached_addresses(self) -> list[str]:
        return self.addresses_behind_cache or self.addresses


def with_caches(network: Network, seen: Observation) -> Network:
    behind = seen.reached_service if seen.reached_service != seen.dns.service else None
    return replace(
        network,
        cache_addresses=cache_addresses(seen.objects),
        behind_cache=ref_of(behind) if behind else None,
        addresses_behind_cache=addresses_of(behind),
    )


def live_network(seen: Observation) -> Network:
    spec = dig(seen.dns.service, "spec", default={})
    addresses, policy = spec.get("clusterIPs", []), spec.get("ipFamilyPolicy", "")
    domain, port = cluster_domain(seen.dns.corefile), dns_port(seen.dns.service, pod_spec_of(seen.installed))
    return with_caches(Network(domain, addresses, policy, seen.api_address, port=port), seen)

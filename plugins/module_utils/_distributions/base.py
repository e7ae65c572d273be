"""The questions that a distribution answers about itself."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .._checks.drift import edit_findings
from .._checks.finding import Finding
from .._checks.target import AuditTarget
from .._common.errors import DnsError
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.merge import Edit
from .._kube.nodes import Node
from .._kube.objects import Obj, Ref
from .._observe.host import Groups, Host, Members, Paths, Survey
from .._observe.observation import Observation
from .._observe.roster import Roster, take_roster
from .._observe.server import Server
from .._plan.inputs import PlanInput, Templates
from .._plan.plan import Plan
from .._settings.settings import Settings


class Rendering(NamedTuple):
    file_name: str
    manifest: str
    description: list[str]
    notes: list[str]


class Distribution:
    # As cluster_dns_distribution names it, and as people do.
    name = ""
    title = ""
    # Whether site.yml serves it only when cluster_dns_distribution names it.
    needs_naming = False
    # Whether the run brings all objects, the Corefile among them, from this file below roles/.
    template = ""
    # What export.yml writes: one of those in exports/formats.py.
    export_format = "kustomization"
    # What to read of the inventory's hosts and of the cluster, beside what all have.
    inventory_variables: tuple[str, ...] = ()
    kubeconfigs: tuple[str, ...] = ()
    related: tuple[Ref, ...] = ()
    # Regular expressions for the field managers under which its installer writes the DNS objects.
    managers: tuple[str, ...] = ()
    # Whether a server that needs our files may have no Node.
    has_nodeless_servers = False

    def members(self, groups: Groups, hosts: Mapping[str, Obj]) -> list[Members]:
        """Its hosts, in the inventories of its installers."""
        return []

    def usual_paths(self, settings: Settings) -> Paths:
        return Paths(self.kubeconfigs)

    def survey(self, host: Host, settings: Settings) -> Survey:
        """Every distribution reads every server, since only the API tells which one runs."""
        return Survey(kubeconfig="".join(host.texts(*self.kubeconfigs).values()))

    def dns_addresses(self, related: Mapping[Ref, Obj]) -> list[str]:
        """Where its pods are told to ask."""
        return []

    def runs(self, seen: Observation) -> bool:
        raise NotImplementedError

    def installs_dns(self, seen: Observation) -> bool:
        """False where its own CoreDNS has made way for another."""
        return True

    def installers(self, seen: Observation) -> list[str]:
        """The field managers whose writes are held back."""
        return list(self.managers)

    def refs(self, seen: Observation) -> DnsRefs:
        return USUAL

    def settings_home(self, settings: Settings) -> str:
        """Where site.yml leaves the cluster alone, this completes "Its settings belong ..."."""
        return ""

    def has_stacked_etcd(self, seen: Observation) -> bool:
        """Whether etcd runs on the control plane nodes, without a role to show it."""
        return False

    def resolves_node_names(self, corefile: str) -> bool:
        return False

    def has_own_resolv_conf(self, node: Node) -> bool:
        """Whether its pods are known to get another file than the node's usual one."""
        return False

    def addon_of(self, workload: Obj) -> str:
        return ""

    def roster(
        self,
        servers: Sequence[Server],
        nodes: Sequence[Node],
        absent_names: Collection[str],
        api_servers: Mapping[str, bool],
    ) -> Roster[Any]:
        return take_roster(servers, nodes, absent_names, api_servers)

    def plan(self, given: PlanInput) -> Plan:
        raise NotImplementedError

    def plan_restore(self, given: PlanInput) -> Plan:
        raise NotImplementedError

    def render(self, settings: Settings, templates: Templates) -> Rendering:
        """Only a distribution with a template can render its files."""
        raise DnsError(
            f"render.yml has nothing to write for {self.title}, whose own objects site.yml edits.", "Use export.yml."
        )

    def is_adopted(self, seen: Observation) -> bool:
        return seen.has_backup

    def own_edits(self, seen: Observation, plan: Plan, templates: Templates) -> list[Edit]:
        """What the last run made of the ConfigMap and the Deployment."""
        raise NotImplementedError

    def findings(self, target: AuditTarget, roster: Roster[Any]) -> Iterator[Finding]:
        yield from edit_findings(target) if self.is_adopted(target.seen) else ()

    def plan_findings(self, target: AuditTarget, plan: Plan) -> Iterator[Finding]:
        yield from ()

    def upgrade_resets(self, seen: Observation) -> str:
        """What its next upgrade undoes of the live objects, if anything."""
        return ""

    def upgrade_remedy(self, settings: Settings) -> str:
        return "Run site.yml."

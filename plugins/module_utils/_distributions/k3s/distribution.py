"""k3s, whose add-on the collection replaces with a manifest of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, cast

from ..._checks.drift import reset_values, unchecked_findings
from ..._checks.finding import Finding, as_nodes, finding
from ..._checks.target import AuditTarget
from ..._common.text import change_list, listing, sentences
from ..._kube import names
from ..._kube.merge import Edit
from ..._kube.nodes import Node
from ..._kube.objects import Obj, Ref, annotations_of, dig
from ..._kube.pods import image_of, version_of
from ..._observe.observation import Observation
from ..._observe.roster import Roster
from ..._plan.inputs import PlanInput, Templates
from ..._plan.plan import Plan
from ..base import Distribution
from . import addons, layout, node_hosts
from .carried import RECORD
from .giving_back import keep_additions
from .hold import with_hold
from .image import bundled_image
from .installers import INVENTORY_VARIABLES, k3s_members
from .keeping import edits_by_variables
from .ownership import has_our_addon
from .plan import K3sPlan
from .rendering import render_manifest
from .restore import plan_restore
from .roster import K3sRoster, node_flag, take_k3s_roster
from .survey import survey_k3s, usual_k3s_paths
from .takeover import plan_takeover


class K3s(Distribution):
    name = title = layout.NAME
    template = layout.TEMPLATE
    export_format = "k3s manifest"
    # Its deploy controller adds the server's name. Older releases wrote under the program's.
    managers = ("deploy(@.*)?", "k3s")
    inventory_variables = INVENTORY_VARIABLES
    related = (addons.addon_ref(""), layout.DNS_CONFIG, layout.CUSTOM_CONFIG, RECORD)
    has_nodeless_servers = True
    members = staticmethod(k3s_members)
    usual_paths = staticmethod(usual_k3s_paths)
    survey = staticmethod(survey_k3s)
    render = staticmethod(render_manifest)
    roster = staticmethod(take_k3s_roster)

    def dns_addresses(self, related: Mapping[Ref, Obj]) -> list[str]:
        return str(dig(related.get(layout.DNS_CONFIG), "data", "clusterDNS", default="")).split()

    def runs(self, seen: Observation) -> bool:
        return "k3s" in seen.version

    def installs_dns(self, seen: Observation) -> bool:
        return not seen.dns.workload or self.addon_of(seen.dns.workload) in (layout.STOCK_ADDON, layout.ADDON)

    def resolves_node_names(self, corefile: str) -> bool:
        """A whole Corefile of the user's may leave the node names out on purpose."""
        return node_hosts.KEY in corefile

    def has_own_resolv_conf(self, node: Node) -> bool:
        return bool(node_flag(node, "resolv-conf"))

    def addon_of(self, workload: Obj) -> str:
        return annotations_of(workload).get(addons.OWNER_ANNOTATION, "")

    def plan(self, given: PlanInput) -> K3sPlan:
        return with_hold(plan_takeover(given, cast(K3sRoster, given.roster)), given)

    def plan_restore(self, given: PlanInput) -> K3sPlan:
        return keep_additions(plan_restore(given.settings, given.seen, cast(K3sRoster, given.roster)), given)

    def is_adopted(self, seen: Observation) -> bool:
        return seen.has_backup or has_our_addon(seen)

    def own_edits(self, seen: Observation, plan: Plan, templates: Templates) -> list[Edit]:
        return edits_by_variables(seen, plan.network, templates)

    def findings(self, target: AuditTarget, roster: Roster[Any]) -> Iterator[Finding]:
        if self.is_adopted(target.seen):
            yield from _takeover_findings(target, cast(K3sRoster, roster))
            yield from unchecked_findings(roster)
        yield from _image_findings(target, cast(K3sRoster, roster))

    def plan_findings(self, target: AuditTarget, plan: Plan) -> Iterator[Finding]:
        if carried := cast(K3sPlan, plan).carried:
            verb = "Our manifest carries" if self.is_adopted(target.seen) else "site.yml would carry"
            remedy = "site.yml --check prints them as variables. cluster_dns_keep_existing: false drops them."
            yield finding(
                "changes-carried", [target.ref], f"{verb} changes made by hand: {change_list(carried)}.", remedy
            )

    def upgrade_resets(self, seen: Observation) -> str:
        if addons.applied_checksum(seen, layout.ADDON) or addons.addon_ref(layout.STOCK_ADDON) not in seen.related:
            return ""
        return "Each start of k3s resets the Corefile and all of the Deployment but its count."


def _takeover_findings(target: AuditTarget, roster: K3sRoster) -> Iterator[Finding]:
    seen = target.seen
    applied = addons.applied_checksum(seen, layout.ADDON)
    stale = [
        server.host
        for server in roster.present
        if server.checksums.get(layout.MANIFEST_FILE, applied) != applied
        or layout.MANIFEST_SKIP_FILE in server.checksums
        or not (layout.SKIP_FILE in server.checksums or server.disables_coredns)
    ]
    if stale:
        message = f"At its next start, k3s on {listing(stale)} applies its own add-on or another manifest than ours."
        yield finding("server-unconfigured", as_nodes(stale), message, target.remedy())
    taken = [ref for ref in names.STOCK if ref in seen.live and not addons.is_owned_by(seen.live[ref], layout.ADDON)]
    if taken:
        message = sentences("k3s's own add-on has taken objects back.", reset_values(target, taken))
        yield finding("settings-reset", taken, message, target.remedy())


def _image_findings(target: AuditTarget, roster: K3sRoster) -> Iterator[Finding]:
    running, bundled = image_of(target.workload), bundled_image(roster)
    if () < version_of(running) < version_of(bundled):
        message = f"DNS runs {running}, but this k3s bundles {bundled}."
        yield finding(
            "image-lags",
            [target.ref],
            message,
            "Run site.yml. If the image is pinned, first set cluster_dns_image to a newer one.",
        )

"""kubespray, which applies its own templates again at every run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from .._common.text import note_if, warning
from .._kube import strategy
from .._kube.field_owners import KUBECTL_APPLY
from .._kube.names import DEPLOYMENT
from .._kube.objects import Obj, annotations_of, dig, name_of
from .._kube.scalers import Proportional, proportional_scalers
from .._kube.statements import last_applied
from .._observe.host import Groups, Members, in_groups
from .._observe.observation import Observation
from .._plan.inputs import PlanInput
from .in_place import DeploymentEdit, InPlace, Persistence


class Kubespray(InPlace):
    name = title = "kubespray"
    export_format = "kubespray inventory"
    # Some of its releases run kubeadm's add-on too.
    managers = (KUBECTL_APPLY, "kubeadm")
    toleration_home = "kubespray's dns_extra_tolerations"
    corefile_home = "kubespray's inventory"
    corefile_settings: ClassVar[Mapping[str, str]] = {
        "upstreams": "upstream_dns_servers",
        "stub_zones": "coredns_external_zones",
        "static_hosts": "dns_etchosts",
        "rewrites": "coredns_rewrite_block",
        "cache": "coredns_default_zone_cache_block",
        "log_queries": "coredns_additional_configs",
        "corefile_lines": "coredns_additional_configs",
        "forward": "dns_upstream_forward_extra_opts",
    }

    def members(self, groups: Groups, hosts: Mapping[str, Obj]) -> list[Members]:
        return in_groups(groups, ("kube_control_plane", "kube_node"))

    def runs(self, seen: Observation) -> bool:
        marked = (dig(seen.installed, "spec", "template"), seen.dns.service)
        return any(annotations_of(each).get("createdby") == "kubespray" for each in marked)

    def upgrade_resets(self, seen: Observation) -> str:
        return "kubespray's next run resets the strategy, resources, tolerations, image and probe timing."

    def persist(self, given: PlanInput, edit: DeploymentEdit) -> Persistence:
        seen = given.seen
        has_twin = any(name_of(obj) == f"{DEPLOYMENT.name}-secondary" for obj in seen.neighbours)
        notes = note_if(has_twin, "coredns-secondary is left as it is.")
        if given.policy_api:
            return Persistence(notes=notes)
        room = strategy.room_for(edit.base["spec"]["template"], seen.nodes)
        if strategy.deadlocks(strategy.Strategy.of(edit.base), edit.floor, room):
            sticks = "This kubespray sets maxUnavailable 0, with which its next rollout would stick again."
            notes.append(warning(f"{sticks} From v2.24 it sets 1. With an older one, run site.yml after it."))
        return Persistence(
            description=[
                f"{self.upgrade_resets(seen)} The strategy and the timing have no variable: run site.yml after it.",
                "export.yml writes the rest as variables of kubespray's inventory.",
            ],
            notes=notes,
        )

    def autoscaling_obstacle(self, seen: Observation, running: list[Proportional], floor: int) -> str:
        if _applies_a_count(seen):
            return ""
        found = "" if proportional_scalers(DEPLOYMENT, seen.neighbours) else ", even though it is gone now"
        return (
            f"kubespray's next run starts its own{found}. Set enable_dns_autoscaler: false and coredns_replicas: "
            f"{floor} in its inventory (v2.29 or later), run kubespray, and then run this again."
        )


def _applies_a_count(seen: Observation) -> bool:
    """kubespray's template has a count only while its autoscaler is switched off."""
    return dig(last_applied(seen.installed), "spec", "replicas") is not None

"""kubespray, which applies its own templates again at every run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from .._common.text import note_if
from .._common.yaml_io import dump_inline
from .._kube import strategy
from .._kube.field_owners import KUBECTL_APPLY
from .._kube.names import DEPLOYMENT
from .._kube.objects import Obj, annotations_of, dig, name_of, pod_spec_of
from .._kube.scalers import Proportional, proportional_scalers
from .._kube.statements import last_applied
from .._observe.host import Groups, Members, in_groups
from .._observe.observation import Observation
from .._plan.inputs import PlanInput
from .advice import as_advice, given_resources, given_value, split_image
from .in_place import DeploymentEdit, InPlace, Persistence

_RESOURCES = {
    ("requests", "cpu"): "dns_cpu_requests",
    ("requests", "memory"): "dns_memory_requests",
    ("limits", "cpu"): "dns_cpu_limit",
    ("limits", "memory"): "dns_memory_limit",
}
_OWN_TOLERATION = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}


class Kubespray(InPlace):
    name = title = "kubespray"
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
            notes.append(
                "This kubespray sets maxUnavailable 0, with which its next rollout would stick again. From v2.24 it "
                "sets 1. With an older one, run site.yml after it."
            )
        return Persistence(
            description=[
                f"{self.upgrade_resets(seen)} The strategy and the timing have no variable: run site.yml after it.",
                f"To keep the rest, set in kubespray's inventory: {as_advice(_inventory_values(seen, edit))}.",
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


def _inventory_values(seen: Observation, edit: DeploymentEdit) -> Obj:
    pod, values = pod_spec_of(edit.wanted), given_resources(edit, _RESOURCES)
    if any(pod_spec_of(overlay).get("nodeSelector") for overlay in edit.overlays):
        # Its template puts this text below "nodeSelector:" as it is, and indents only the first line.
        values["coredns_deployment_nodeselector"] = dump_inline(pod.get("nodeSelector", {}))
    if image := given_value(edit, "image"):
        values["coredns_image_repo"], values["coredns_image_tag"] = split_image(image)
    if _applies_a_count(seen):
        values["coredns_replicas"] = edit.floor
    # An empty list would break its template.
    if extra := [each for each in pod.get("tolerations", []) if each != _OWN_TOLERATION]:
        values["dns_extra_tolerations"] = extra
    return values


def _applies_a_count(seen: Observation) -> bool:
    """kubespray's template has a count only while its autoscaler is switched off."""
    return dig(last_applied(seen.installed), "spec", "replicas") is not None

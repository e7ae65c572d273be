"""kOps, which applies its add-on again, by force, whenever that has changed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from .._kube.objects import Obj, dig, labels_of, ref_of
from .._kube.scalers import Proportional
from .._observe.observation import Observation
from .._plan.inputs import PlanInput
from .in_place import DeploymentEdit, InPlace, Persistence

_ADDON = "coredns.addons.k8s.io"


class Kops(InPlace):
    name = "kops"
    title = "kOps"
    export_format = "kOps cluster spec"
    managers = ("kops",)
    toleration_home = "spec.kubeDNS.tolerations of the cluster spec"
    corefile_home = "the cluster spec, whose spec.kubeDNS.externalCoreFile takes a whole Corefile"
    corefile_settings: ClassVar[Mapping[str, str]] = {"upstreams": "spec.kubeDNS.upstreamNameservers"}

    def runs(self, seen: Observation) -> bool:
        return _is_from_kops(seen.installed)

    def upgrade_resets(self, seen: Observation) -> str:
        return "An upgrade of kOps's add-on resets the strategy, resources, tolerations, image and probe timing."

    def persist(self, given: PlanInput, edit: DeploymentEdit) -> Persistence:
        lines = [
            f"{self.upgrade_resets(given.seen)} The strategy and the timing have no field: run site.yml after it.",
            "export.yml writes the rest as fields of the cluster spec.",
        ]
        return Persistence(description=[] if given.policy_api else lines)

    def autoscaling_obstacle(self, seen: Observation, running: list[Proportional], floor: int) -> str:
        """kOps cannot leave its autoscaler out, but states no count for it. So a count of 0 lasts."""
        for scaler in running:
            if _is_from_kops(scaler.deployment) and _states_a_count(scaler.deployment):
                return (
                    f"This kOps would start {ref_of(scaler.deployment)} again, and has no field to leave it out. "
                    f"Use cluster_dns_min_replicas instead."
                )
        return super().autoscaling_obstacle(
            seen, [each for each in running if not _is_from_kops(each.deployment)], floor
        )


def _is_from_kops(obj: Obj | None) -> bool:
    return labels_of(obj).get("addon.kops.k8s.io/name") == _ADDON


def _states_a_count(deployment: Obj) -> bool:
    owners = dig(deployment, "metadata", "managedFields", default=[])
    return any(
        each["manager"] == "kops" and dig(each, "fieldsV1", "f:spec", "f:replicas") is not None for each in owners
    )

"""The CoreDNS project's Helm chart, and RKE2, which installs a copy of it."""

from __future__ import annotations

from collections.abc import Mapping

from .._common.text import note_if
from .._kube.field_owners import HELM
from .._kube.objects import Obj, labels_of, name_of
from .._kube.scalers import Proportional
from .._observe.controllers import controller_of
from .._observe.host import Groups, Members, in_groups
from .._observe.observation import Observation
from .._plan.inputs import PlanInput
from .foreign import Other
from .in_place import DeploymentEdit, Persistence

_RKE2_CHART = "rke2-coredns"
_CHART_LABELS = ("helm.sh/chart", "helm.toolkit.fluxcd.io/name")


class Helm(Other):
    name = "helm"
    title = "Helm"
    export_format = "chart values"
    home = "in the release's values"
    toleration_home = "the chart's tolerations"
    corefile_home = "the chart's values, under servers"

    def runs(self, seen: Observation) -> bool:
        return "Helm" in controller_of(seen.installed)

    def installers(self, seen: Observation) -> list[str]:
        """A program that has Helm built in, such as Terraform, writes under its own name."""
        return sorted({HELM, *(each for each in super().installers(seen) if not each.startswith("kubectl"))})

    def owner(self, seen: Observation) -> str:
        return controller_of(seen.installed)

    def upgrade_resets(self, seen: Observation) -> str:
        return f"The next upgrade of {self.owner(seen) or 'the release'} resets what its chart renders."

    def persist(self, given: PlanInput, edit: DeploymentEdit) -> Persistence:
        values = f"The settings belong {self.home} too, and export.yml writes them so."
        return Persistence(description=[*note_if(not given.policy_api, self.upgrade_resets(given.seen)), values])

    def autoscaling_obstacle(self, seen: Observation, running: list[Proportional], floor: int) -> str:
        steps = f"Set autoscaler.enabled to false and replicaCount to {floor} {self.home}, and run again."
        return steps if running else ""


class Rke2(Helm):
    name = "rke2"
    title = "RKE2"
    needs_naming = False
    export_format = "HelmChartConfig"
    kubeconfigs = ("/etc/rancher/rke2/rke2.yaml",)
    home = f"in spec.valuesContent of the HelmChartConfig kube-system/{_RKE2_CHART}"

    def members(self, groups: Groups, hosts: Mapping[str, Obj]) -> list[Members]:
        return in_groups(groups, ("rke2_servers", "rke2_agents"))

    def runs(self, seen: Observation) -> bool:
        """False where RKE2's chart has made way for another CoreDNS."""
        workload = seen.installed
        is_its_own = labels_of(workload).get("app.kubernetes.io/name") == _RKE2_CHART
        return is_its_own or ("rke2" in seen.version and (not workload or name_of(workload).startswith(_RKE2_CHART)))

    def upgrade_resets(self, seen: Observation) -> str:
        return "Each Helm run of RKE2 resets what its chart renders, the autoscaler's parameters included."


def is_from_chart(workload: Obj | None) -> bool:
    """Argo CD renders a chart itself, and leaves no release."""
    labels = labels_of(workload)
    return labels.get("app.kubernetes.io/managed-by") == "Helm" or not labels.keys().isdisjoint(_CHART_LABELS)

"""The CoreDNS project's Helm chart, and RKE2, which installs a copy of it."""

from __future__ import annotations

from collections.abc import Mapping

from .._common.text import note_if
from .._kube import names
from .._kube.field_owners import HELM
from .._kube.objects import Obj, dig, labels_of, name_of, pod_spec_of
from .._kube.pods import dns_container
from .._kube.scalers import Proportional, proportional_scalers
from .._observe.controllers import controller_of
from .._observe.host import Groups, Members, in_groups
from .._observe.observation import Observation
from .._plan.inputs import PlanInput
from .advice import as_advice, given_value, split_image
from .foreign import Other
from .in_place import DeploymentEdit, Persistence

_RKE2_CHART = "rke2-coredns"
_POD_KEYS = ("nodeSelector", "tolerations", "topologySpreadConstraints")
_PROBE_KEYS = ("periodSeconds", "timeoutSeconds", "failureThreshold")


class Helm(Other):
    name = "helm"
    title = "Helm"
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
        values = (
            f"These chart values match the settings, and belong {self.home}: {as_advice(chart_values(given, edit))}."
        )
        return Persistence(description=[*note_if(not given.policy_api, self.upgrade_resets(given.seen)), values])

    def autoscaling_obstacle(self, seen: Observation, running: list[Proportional], floor: int) -> str:
        steps = f"Set autoscaler.enabled to false and replicaCount to {floor} {self.home}, and run again."
        return steps if running else ""


class Rke2(Helm):
    name = "rke2"
    title = "RKE2"
    needs_naming = False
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


def chart_values(given: PlanInput, edit: DeploymentEdit) -> Obj:
    pod, values = pod_spec_of(edit.wanted), _count_values(given, edit.floor)
    container = dns_container(pod)
    if image := given_value(edit, "image"):
        values["image"] = dict(zip(("repository", "tag"), split_image(image)))
    if given_value(edit, "resources"):
        values["resources"] = container["resources"]
    if given_value(edit, "readinessProbe"):
        probe = container["readinessProbe"]
        values["readinessProbe"] = {key: probe[key] for key in _PROBE_KEYS if key in probe}
    if given.same_node_routing:
        values["service"] = {"trafficDistribution": names.SAME_NODE}
    values |= {key: pod[key] for key in _POD_KEYS if pod.get(key)}
    return values | {"rollingUpdate": dig(edit.wanted, "spec", "strategy", "rollingUpdate")}


def _count_values(given: PlanInput, floor: int) -> Obj:
    if given.settings.mode == "per_node":
        return {"replicaCount": 0, "autoscaler": {"enabled": False}}
    if not any(each.runs for each in proportional_scalers(given.refs.deployment, given.seen.neighbours)):
        return {"replicaCount": floor}
    return {"autoscaler": {"min": floor, **({"max": floor} if given.settings.replicas else {})}}

"""Our defaults for availability. The count is in sizing.py, and the strategy that suits it in _kube/strategy.py."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._common.text import note_if
from .._kube import names
from .._kube.merge import Whole, merge, put, value_at
from .._kube.nodes import HOST_LABEL, LOST_NODE_TAINTS, ZONE_LABEL
from .._kube.objects import Obj, Ref, pod_spec_of
from .._kube.pods import dns_container
from .._kube.strategy import Strategy, is_zero, without_repulsion
from .._settings.settings import Settings
from .corefile import with_lameduck

# With a limit of 0, a pod on a dead node loses its ReplicaSet, and the budget then blocks every drain.
REVISIONS_KEPT = 10
# With same-node routing, a hung pod fails all of its node's lookups until it is found unready.
# With fewer than three failures, a replica on a busy node would drop out of the Service.
QUICK_READINESS = {"periodSeconds": 1, "timeoutSeconds": 1, "failureThreshold": 3}
_RELAXED = "Required anti-affinity with maxUnavailable 0 makes rollouts stick, so a spread by host takes its place."
_SPREAD = {HOST_LABEL: "DoNotSchedule", ZONE_LABEL: "ScheduleAnyway"}


def with_defaults(objects: Mapping[Ref, Obj]) -> dict[Ref, Obj]:
    """For a manifest of our own. No installer writes its objects, so our values replace the distribution's."""
    config, deployment = objects[names.CONFIG_MAP], objects[names.DEPLOYMENT]
    pod = pod_spec_of(deployment)
    other_rules = [each for each in pod.get("topologySpreadConstraints", []) if each["topologyKey"] not in _SPREAD]
    container = {"readinessProbe": QUICK_READINESS, "terminationMessagePolicy": "FallbackToLogsOnError"}
    patch = {
        "containers": [{"name": names.CONTAINER, **container}],
        "tolerations": Whole(tolerations(pod, Settings(), set_node_loss=True)),
        "topologySpreadConstraints": Whole([*_spread_rules(deployment).values(), *other_rules]),
    }
    corefile = with_lameduck(value_at(config, names.COREFILE_PATH))
    spec = {"revisionHistoryLimit": REVISIONS_KEPT, "template": {"spec": patch}}
    return {
        **objects,
        names.CONFIG_MAP: put(config, names.COREFILE_PATH, corefile),
        names.DEPLOYMENT: merge(deployment, {"spec": spec}),
    }


def pod_defaults(
    deployment: Obj, settings: Settings, same_node_routing: bool, exporting: bool
) -> tuple[Obj, list[str]]:
    """For a Deployment that stays its installer's: a patch of the pod's spec, and notes."""
    container, patch = dns_container(pod_spec_of(deployment)), {}
    if same_node_routing and "readinessProbe" in container:
        patch["containers"] = [{"name": container["name"], "readinessProbe": QUICK_READINESS}]
    # Pods with required anti-affinity would go on repelling those of the next upgrade, also if that no longer has it.
    # An export makes our strategy the installer's.
    sticks = is_zero(Strategy.of(deployment).max_unavailable) or (exporting and is_zero(settings.max_unavailable))
    relaxed = without_repulsion(deployment) if sticks or settings.mode == "per_node" else {}
    spread = {"topologySpreadConstraints": Whole(_completed_spread(deployment))}
    return {**patch, **spread, **relaxed}, note_if(relaxed and sticks, _RELAXED)


def _completed_spread(deployment: Obj) -> list[Obj]:
    """A rule of the distribution's stays as hard or soft as it is, or its next apply would add its own beside it."""
    present, ours = pod_spec_of(deployment).get("topologySpreadConstraints", []), _spread_rules(deployment)
    completed = [{**ours.get(each["topologyKey"], {}), **each} for each in present]
    return completed + [each for key, each in ours.items() if key not in (rule["topologyKey"] for rule in present)]


def _spread_rules(deployment: Obj) -> dict[str, Obj]:
    # Counting neither outgoing pods nor tainted nodes (dead, cordoned) leaves every new pod a place.
    return {
        topology_key: {
            "maxSkew": 1,
            "topologyKey": topology_key,
            "whenUnsatisfiable": when_unsatisfiable,
            "labelSelector": {"matchLabels": deployment["spec"]["selector"]["matchLabels"]},
            "matchLabelKeys": [names.REVISION_LABEL],
            "nodeTaintsPolicy": "Honor",
        }
        for topology_key, when_unsatisfiable in _SPREAD.items()
    }


def tolerations(pod: Obj, settings: Settings, set_node_loss: bool) -> list[Obj]:
    """The pod's own keep their order, so that a distribution which has been given the same ones causes no rollout."""
    theirs = pod.get("tolerations", [])
    ours = [*(_with_node_loss(theirs, settings) if set_node_loss else theirs), *settings.tolerations]
    ordered = [each for each in theirs if each in ours] + [each for each in ours if each not in theirs]
    return [each for index, each in enumerate(ordered) if each not in ordered[:index]]


def _with_node_loss(present: Sequence[Obj], settings: Settings) -> list[Obj]:
    timing = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": settings.node_loss_toleration_seconds}
    others = [each for each in present if each.get("key") not in LOST_NODE_TAINTS]
    return others + [{"key": key, **timing} for key in LOST_NODE_TAINTS]

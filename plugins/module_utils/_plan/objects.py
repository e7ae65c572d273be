"""Turns the settings and the cluster's facts into the objects of the manifest."""

from __future__ import annotations

from .. import _names as names
from .._errors import DnsError
from .._k3s.image import version_of
from .._k3s.network import Network
from .._kube import strategy
from .._kube.nodes import Node, minor_version, usable
from .._kube.objects import Obj, labels_of
from .._kube.scaling import autoscaler_of, choose_count
from .._kube.selectors import selects
from .._settings.settings import Settings
from . import manifest
from .corefile import render_corefile
from .corefile_checks import lameduck_seconds, refuse_unworkable
from .observation import Observation
from .patches import apply_patches, merge, refuse_strays
from .pod_checks import refuse_unworkable_pod
from .sizing import replicas_by_size, spread_count

SAME_NODE_SINCE_MINOR = 34


def supports_same_node_routing(seen: Observation) -> bool:
    """Every server must know the value, or it would fail on the manifest."""
    versions = [seen.version, *(node.version for node in seen.nodes if node.has_role("control-plane"))]
    return min(map(minor_version, versions)) >= SAME_NODE_SINCE_MINOR


def rival_budget(seen: Observation) -> Obj | None:
    """A budget of the user's on the DNS pods. Kubernetes refuses to evict a pod that has two."""
    labels = {**names.POD_LABELS, names.REVISION_LABEL: "any"}
    return next((each for each in seen.other_budgets if selects(each["spec"].get("selector"), labels)), None)


def build_objects(
    settings: Settings, seen: Observation, network: Network, image: str, same_node_routing: bool
) -> tuple[list[Obj], int]:
    """The objects in the order in which they are safe to apply, and the replica count."""
    refuse_strays(settings.patches)
    refuse_unworkable(settings, seen.custom_config, network.addresses)
    corefile = render_corefile(settings, network.domain, version_of(image))
    deployment = apply_patches(manifest.deployment(settings, image, corefile), settings.patches)
    template = deployment["spec"]["template"]
    refuse_unworkable_pod(template["spec"], lameduck_seconds(corefile))
    nodes = usable(seen.nodes, template["spec"])

    others = [*manifest.access_objects(), manifest.config_map(corefile), manifest.service(network, same_node_routing)]
    if len(nodes) > 1 and not rival_budget(seen):
        others.append(manifest.budget())
    objects = [*(apply_patches(obj, settings.patches) for obj in others), deployment]

    live_count = spread_count(seen.live.get(names.DEPLOYMENT))
    if settings.mode == "per_node":
        count = live_count
        deployment["spec"]["strategy"] = strategy.Strategy(1, 1).as_spec()
        objects.append(_daemon_set(settings, template, seen.nodes, lameduck_seconds(corefile)))
    else:
        _refuse_homeless(nodes, template)
        autoscaler = autoscaler_of(names.DEPLOYMENT.name, seen.autoscalers)
        floor = settings.min_replicas or (1 if autoscaler else replicas_by_size(nodes))
        count = choose_count(live_count, settings.replicas, floor, autoscaler)
        rolling = strategy.for_deployment(count, settings.max_unavailable, settings.max_surge)
        strategy.refuse_unfinishable(rolling, count, strategy.room_for(template, seen.nodes))
        _refuse_outage(rolling, rolling.stoppable(count), count)
        deployment["spec"]["strategy"] = rolling.as_spec()
    mark = {"metadata": {"annotations": {names.FORMAT_ANNOTATION: names.FORMAT}}}
    return [merge(obj, mark) for obj in objects], count


def _daemon_set(settings: Settings, template: Obj, nodes: list[Node], lameduck: float) -> Obj:
    rolling = strategy.for_daemon_set(settings.max_unavailable, settings.max_surge)
    daemon_set = apply_patches(manifest.daemon_set(template, rolling, nodes), settings.patches)
    template = daemon_set["spec"]["template"]
    refuse_unworkable_pod(template["spec"], lameduck)
    homes = usable(nodes, template["spec"])
    _refuse_homeless(homes, template)
    _refuse_outage(rolling, rolling.stoppable(len(homes), round_up=True), len(homes))
    if not selects(daemon_set["spec"]["selector"], labels_of(template)):
        raise DnsError("A patch changes the labels by which the DaemonSet selects its pods. Leave them out of it.")
    room = strategy.room_for(template, nodes)
    if room and not strategy.is_zero(rolling.max_surge):
        raise DnsError(
            f"In per_node mode a new pod starts beside the old one, but {room.rule}. "
            f"Remove that rule, or set cluster_dns_max_surge to 0."
        )
    return daemon_set


def _refuse_homeless(nodes: list[Node], template: Obj) -> None:
    if not nodes:
        wanted = ", ".join(f"{key}={value}" for key, value in template["spec"].get("nodeSelector", {}).items())
        raise DnsError(
            f"No node could run CoreDNS: none has the labels {wanted} and only tolerated taints. "
            f"Correct cluster_dns_node_selector, or add to cluster_dns_tolerations."
        )


def _refuse_outage(rolling: strategy.Strategy, stoppable: int, count: int) -> None:
    if stoppable >= count > 1:
        raise DnsError(
            f"cluster_dns_max_unavailable is {rolling.max_unavailable}, so a rollout could stop all {count} replicas "
            f"at once. Lower it, or leave it at auto."
        )

"""The DaemonSet of per-node mode."""

from __future__ import annotations

from collections.abc import Sequence

from .._common.errors import DnsError
from .._kube import names, strategy
from .._kube.dns_refs import DnsRefs
from .._kube.merge import merge, put
from .._kube.nodes import LOST_NODE_TAINTS, Node, eligible, is_selected, tolerates
from .._kube.objects import Obj, labels_of
from .._kube.scale import refuse_per_node_strategy
from .._kube.selectors import selects
from .._settings.settings import Settings
from .availability import REVISIONS_KEPT
from .inputs import PlanInput
from .patches import apply_patches
from .pod_checks import refuse_unworkable_pod, require_eligible_nodes


def plan_daemon_set(given: PlanInput, deployment: Obj, lameduck: float) -> Obj:
    settings, nodes = given.settings, given.seen.nodes
    daemon_set = daemon_set_for(settings, given.refs, deployment, nodes, lameduck)
    template = daemon_set["spec"]["template"]
    require_eligible_nodes(eligible(nodes, template["spec"]), template)
    refuse_per_node_strategy(strategy.for_daemon_set(settings.max_unavailable, settings.max_surge), template, nodes)
    return daemon_set


def daemon_set_for(settings: Settings, refs: DnsRefs, deployment: Obj, nodes: Sequence[Node], lameduck: float) -> Obj:
    rolling = strategy.for_daemon_set(settings.max_unavailable, settings.max_surge)
    daemon_set = apply_patches(_daemon_set(refs, deployment, rolling, nodes), settings.patches)
    template = daemon_set["spec"]["template"]
    refuse_unworkable_pod(template["spec"], lameduck)
    if not selects(daemon_set["spec"]["selector"], labels_of(template)):
        raise DnsError("A patch changes the labels by which the DaemonSet selects its pods.", "Leave them out of it.")
    return daemon_set


def _daemon_set(refs: DnsRefs, deployment: Obj, rolling: strategy.Strategy, nodes: Sequence[Node]) -> Obj:
    """The Deployment's pod, on every node. Taints are named: a blanket toleration would wait for dead nodes."""
    template = put(deployment, names.RESTART_MARK, None)["spec"]["template"]
    labels = {**refs.pod_labels, names.MODE_LABEL: names.PER_NODE}
    tolerations = [each for each in template["spec"].get("tolerations", []) if each["key"] not in LOST_NODE_TAINTS]
    taints = [taint for node in nodes if is_selected(node, template["spec"]) for taint in node.permanent_taints]
    keys = sorted({taint["key"] for taint in taints if not tolerates(tolerations, taint)})
    spec = {key: value for key, value in template["spec"].items() if key != "topologySpreadConstraints"}
    spec["tolerations"] = tolerations + [{"key": key, "operator": "Exists"} for key in keys]
    return refs.daemon_set.new(
        metadata={"labels": names.OBJECT_LABELS | refs.pod_labels},
        spec={
            "revisionHistoryLimit": REVISIONS_KEPT,
            "selector": {"matchLabels": labels},
            "updateStrategy": rolling.as_spec(),
            "template": {"metadata": merge(template["metadata"], {"labels": labels}), "spec": spec},
        },
    )

"""What every distribution gets beside the pods: same-node routing, one disruption budget, and monitoring."""

from __future__ import annotations

from .._common.text import listing, warning
from .._kube import names
from .._kube.dns_refs import DnsRefs
from .._kube.marks import marked
from .._kube.nodes import eligible, minor_version
from .._kube.objects import Obj, dig, labels_of, name_of, ref_of
from .._kube.selectors import selects
from .._observe.observation import Observation
from .._settings.settings import Settings
from .count import Count
from .inputs import PlanInput, Templates
from .monitoring import plan_monitoring

SAME_NODE_SINCE_MINOR = 34


def supports_same_node_routing(seen: Observation) -> bool:
    """Every server must know PreferSameNode, or it would reject the Service."""
    versions = [seen.version, *(node.version for node in seen.nodes if node.has_role("control-plane"))]
    return min(map(minor_version, versions)) >= SAME_NODE_SINCE_MINOR


def other_budgets(given: PlanInput) -> list[Obj]:
    """Others' budgets on the DNS pods. Kubernetes refuses to evict a pod that has two."""
    labels = {
        **labels_of(dig(given.seen.dns.workload, "spec", "template")),
        **given.refs.pod_labels,
        names.REVISION_LABEL: "any",
    }
    return [
        obj
        for obj in given.seen.neighbours
        if ref_of(obj)._replace(name=names.BUDGET.name) == given.refs.budget
        and selects(obj["spec"].get("selector"), labels)
    ]


def budget_if_needed(given: PlanInput, template: Obj) -> list[Obj]:
    needed = len(eligible(given.seen.nodes, template["spec"])) > 1 and not other_budgets(given)
    return budget(given.settings, given.templates, given.refs) if needed else []


def budget(settings: Settings, templates: Templates, refs: DnsRefs) -> list[Obj]:
    return templates.shared("budget", settings, namespace=refs.namespace, pod_labels=refs.pod_labels)


def _budget_notes(given: PlanInput) -> list[str]:
    found = list(map(name_of, other_budgets(given)))
    if found and given.settings.mode == "per_node":
        return [
            f"Kubernetes cannot compute the PodDisruptionBudget {listing(found)} over a DaemonSet's pods. It blocks no "
            "drain, since drains leave those pods alone."
        ]
    if len(found) > 1:
        cause = f"The PodDisruptionBudgets {listing(found)} all cover the DNS pods, which blocks drains."
        return [warning(f"{cause} Remove all but one with `kubectl -n {given.refs.namespace} delete pdb`.")]
    return [f"The PodDisruptionBudget {name} covers the DNS pods, so the run adds none." for name in found]


def plan_extras(given: PlanInput, objects: list[Obj], count: Count, least: int) -> tuple[list[Obj], list[str]]:
    """The autoscaler and the monitoring, and notes on all additions. `objects` end with the workload that serves."""
    settings, service = given.settings, next(obj for obj in objects if obj["kind"] == "Service")
    corefile = next(filter(None, (dig(obj, *names.COREFILE_PATH) for obj in objects)))
    monitoring, notes = plan_monitoring(given, service, objects[-1]["spec"]["template"], corefile, least)
    extras = list(map(marked, count.extras + monitoring))
    # Notes, not refusals: such a setting may serve another cluster, or this one on another day.
    kinds = {patch["kind"] for patch in settings.patches} - {obj["kind"] for obj in objects + extras}
    notes += [f"This run makes no {kind}, so the patch of that kind was not used." for kind in sorted(kinds)]
    if settings.max_replicas and not settings.autoscale:
        notes.append("cluster_dns_max_replicas is not used without cluster_dns_autoscale.")
    return extras, [*_budget_notes(given), *count.notes, *notes]

"""The user's partial objects, merged over ours."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._common.errors import DnsError
from .._kube.merge import merge
from .._kube.objects import Obj, Ref, dig, pod_spec_of, ref_of
from .._kube.pods import dns_container
from .._kube.services import udp_port

_ADDRESSING = ("type", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "selector")
_STRATEGY = "Use cluster_dns_max_unavailable and cluster_dns_max_surge."
_SELECTOR = "The object would have to be deleted and made anew."
_POD_LABELS = ("spec", "template", "metadata", "labels")
_GUARDED: dict[str, dict[tuple[str, ...], str]] = {
    "Deployment": {
        ("spec", "replicas"): "Use cluster_dns_replicas.",
        ("spec", "strategy"): _STRATEGY,
        ("spec", "paused"): "No rollout would finish.",
        ("spec", "selector"): _SELECTOR,
        (*_POD_LABELS, "k8s-app"): "The Service selects the pods by it.",
    },
    "DaemonSet": {("spec", "updateStrategy"): _STRATEGY, ("spec", "selector"): _SELECTOR},
    "Service": {
        **dict.fromkeys((("spec", key) for key in _ADDRESSING), "Every pod depends on it; add a second Service."),
        ("spec", "internalTrafficPolicy"): "Local has no fallback: a node without a DNS pod would have no DNS.",
    },
    "ConfigMap": {
        ("data", "Corefile"): "Use cluster_dns_corefile.",
        ("data", "NodeHosts"): "Use cluster_dns_static_hosts.",
    },
    "PodDisruptionBudget": {("spec", "selector"): "The budget would no longer count the right pods."},
    "HorizontalPodAutoscaler": {
        ("spec", key): "Use cluster_dns_min_replicas and cluster_dns_max_replicas."
        for key in ("minReplicas", "maxReplicas", "scaleTargetRef")
    },
    "ClusterRoleBinding": {("roleRef",): "Kubernetes does not allow that."},
}


def refuse_unknown_targets(patches: Sequence[Obj], patchable: Sequence[Ref]) -> None:
    targets = {ref.kind: ref for ref in patchable}
    for index, patch in enumerate(patches):
        target = targets.get(patch["kind"])
        if target is None:
            raise DnsError(
                f"cluster_dns_patches[{index}] has kind {patch['kind']}, which this run does not manage.",
                f"Use one of: {', '.join(targets)}.",
            )
        given = merge(target.new(), patch)
        if ref_of(given) != target or given.get("apiVersion") != target.group_version:
            raise DnsError(
                f"cluster_dns_patches[{index}] names another object than {target} ({target.group_version}).",
                "Correct its apiVersion and metadata, or leave them out.",
            )


def apply_patches(obj: Obj, patches: Sequence[Obj], source: str = "") -> Obj:
    for index, patch in enumerate(patches):
        if patch["kind"] == obj["kind"]:
            patched = merge(obj, patch)
            _refuse_harm(obj, patched, source or f"cluster_dns_patches[{index}]")
            obj = patched
    return obj


def _refuse_harm(before: Obj, after: Obj, patch_name: str) -> None:
    for path, why in _GUARDED.get(before["kind"], {}).items():
        if dig(before, *path) != dig(after, *path):
            raise DnsError(f"{patch_name} changes {'.'.join(path)} of the {before['kind']}, which is refused.", why)
    _refuse_misshapen(before, after, patch_name, before["kind"])
    number = udp_port(pod_spec_of(before))
    if _ports(before, number) != _ports(after, number):
        raise DnsError(
            f"{patch_name} changes port {number} of the {before['kind']}, which is refused: a later apply cannot "
            "tell its UDP and TCP entries apart.",
            "Leave them out of the patch.",
        )


def _refuse_misshapen(before: Any, after: Any, patch_name: str, path: str) -> None:
    """The plan reads on in the patched object, so what was a mapping or a list must stay one."""
    if isinstance(before, (dict, list)) and after is not None and not isinstance(after, type(before)):
        shape = "a mapping" if isinstance(before, dict) else "a list"
        raise DnsError(f"{patch_name} gives {path} the wrong type.", f"It must be {shape}.")
    if isinstance(before, dict) and after is not None:
        for key, value in before.items():
            if key in ("metadata", "spec", "template", "containers", "tolerations") and key not in after:
                raise DnsError(f"{patch_name} empties {path}.{key}, which is needed.", "Check the patch's indentation.")
            _refuse_misshapen(value, after.get(key), patch_name, f"{path}.{key}")
    if isinstance(before, list) and after is not None:
        for index, (old, new) in enumerate(zip(before, after)):
            _refuse_misshapen(old, new, patch_name, f"{path}[{index}]")


def _ports(obj: Obj, number: int) -> list[Obj]:
    container = dns_container(pod_spec_of(obj))
    ports = container.get("ports") or dig(obj, "spec", "ports", default=[])
    return [port for port in ports if number in (port.get("port"), port.get("containerPort"))]

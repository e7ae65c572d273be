"""Kubernetes's add-on manager, which applies its own copy of an object about once a minute."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .._common.errors import DnsError
from .._kube.api import Api
from .._kube.names import NAMESPACE
from .._kube.nodes import Node
from .._kube.objects import Obj, labels_of, ref_of

_MODE_LABEL = "addonmanager.kubernetes.io/mode"
_POD_SELECTOR = "component=kube-addon-manager"
_AKS, _GKE, _OWN = "AKS's add-on manager", "GKE's add-on manager", "kube-addon-manager"
# On a managed cluster it runs out of sight, but the provider labels the Nodes.
_PROVIDERS = {
    **{f"kubernetes.azure.com/{name}": _AKS for name in ("agentpool", "cluster", "mode", "role")},
    "cloud.google.com/gke-": _GKE,
}
SETTINGS_HOMES = {
    _AKS: "in the ConfigMap coredns-custom for the Corefile, and in the ConfigMap coredns-autoscaler for the count",
    _GKE: "in the ConfigMap kube-dns for zones and upstreams, and in the ConfigMap kube-dns-autoscaler for the count",
    _OWN: "in its manifests, below /etc/kubernetes/addons on the control plane nodes",
}


def find_addon_manager(api: Api, objects: Sequence[Obj], nodes: Iterable[Node]) -> str:
    """The manager of any of these objects. Their label is no proof: kubespray and MicroK8s set it and run none."""
    if any(labels_of(obj).get("kubernetes.azure.com/managedby") == "aks" for obj in objects):
        return _AKS
    if not any(labels_of(obj).get(_MODE_LABEL) == "Reconcile" for obj in objects):
        return ""
    keys = {key for node in nodes for key in node.labels}
    provider = (name for prefix, name in _PROVIDERS.items() if any(key.startswith(prefix) for key in keys))
    return next(provider, "") or (_OWN if api.find("Pod", NAMESPACE, _POD_SELECTOR) else "")


def refuse_reverted(manager: str, workload: Obj | None) -> None:
    if manager:
        raise DnsError(
            f"{ref_of(workload or {})} belongs to {manager}, which would undo this run within minutes.",
            f"Its settings belong {SETTINGS_HOMES[manager]}. The audit and the diagnosis work here too.",
        )

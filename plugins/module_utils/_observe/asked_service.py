"""Finds out which of several Services in front of the DNS pods the other pods are told to ask."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Sequence

from .._common.errors import ApiError
from .._common.yaml_io import load_documents
from .._corefile.reading import cluster_domain, forward_targets
from .._kube import names
from .._kube.api import Api
from .._kube.nodes import Node
from .._kube.objects import Obj, Ref, dig
from .caches import listening_addresses
from .installation import addresses_of, mounted_configs, services_of

# What the kubelets got at the last install or upgrade. They may have been told otherwise since.
_KUBELET_CONFIG = Ref("ConfigMap", "kubelet-config", names.NAMESPACE)
_MOST_KUBELETS = 3


def asked_addresses(api: Api, workload: Obj | None, objects: Sequence[Obj], nodes: Sequence[Node]) -> list[str]:
    """The addresses of the Service that pods ask. Empty if there is no choice, or if nothing tells."""
    services = services_of(workload, objects) if workload else []
    if not workload or len(services) < 2:
        return []
    by_address = {address: service for service in services for address in addresses_of(service)}
    caches = {address: obj for obj in objects for address in listening_addresses(obj)}
    told = _told_by_kubelets(api, nodes) or [*_told_at_install(api), *caches]
    for address in told:
        reached = [address]
        if address in caches and address not in by_address:
            # The cache's -upstreamsvc names a Service too, but its Corefile need not use that one.
            reached = forward_targets(_corefile(api, caches[address]), cluster_domain(_corefile(api, workload)))
        if asked := [by_address[each] for each in reached if each in by_address]:
            return addresses_of(asked[0])
    return []


def _told_by_kubelets(api: Api, nodes: Sequence[Node]) -> list[str]:
    """The nameservers that a few kubelets give their pods, the most common first."""
    sample = [node.name for node in nodes if node.ready][:_MOST_KUBELETS]
    told = Counter(address for name in sample for address in api.kubelet_config(name).get("clusterDNS") or [])
    return [address for address, _count in told.most_common()]


def _told_at_install(api: Api) -> list[str]:
    configs = load_documents(_value(api, _KUBELET_CONFIG, "kubelet"))
    return [address for config in configs for address in config.get("clusterDNS") or []]


def _corefile(api: Api, workload: Obj) -> str:
    return next(filter(None, (_value(api, ref, "Corefile") for ref in mounted_configs(workload))), "")


def _value(api: Api, config_map: Ref, key: str) -> str:
    """Empty if these credentials may not read it."""
    with contextlib.suppress(ApiError):
        return str(dig(api.get(config_map), "data", key, default=""))
    return ""

"""What the running kubelets tell their pods about DNS."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence

from .._common.threads import side_by_side
from .._dns.resolvers import RESOLVER_FILES
from .._kube.api import Api
from .._kube.objects import Obj
from .port_forward import MOST_AT_ONCE


def read_kubelets(api: Api, nodes: Sequence[str]) -> dict[str, Obj]:
    """A kubelet that is away, or may not be asked, is left out."""
    configs = side_by_side((functools.partial(api.kubelet_config, node) for node in nodes), MOST_AT_ONCE)
    return {
        node: {
            "nameservers": config.get("clusterDNS") or [],
            "domain": config.get("clusterDomain", "").strip(".").lower(),
            "resolv_conf": config.get("resolvConf", RESOLVER_FILES[0]),
        }
        for node, config in zip(nodes, configs)
        if config
    }


def passes_on_node_file(kubelets: Mapping[str, Obj], node: str) -> bool:
    """Whether the node's pods get its usual resolv.conf, as they do by default."""
    return node not in kubelets or kubelets[node]["resolv_conf"] in RESOLVER_FILES

"""The pods that ask CoreDNS, or that should: the node-local caches, the busiest clients, and those that skip it."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable

from .._common.errors import ApiError
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.objects import Obj, dig, name_of, ref_of
from .._kube.selectors import as_query
from .caches import configs_of, find_caches
from .observation import Observation
from .vitals import read_vitals


def read_caches(api: Api, seen: Observation, nodes: Collection[str]) -> tuple[dict[str, Obj], str]:
    """The vitals of the cache's ready pods on these nodes, and its Corefile."""
    for cache in find_caches(seen.objects):
        found = api.find("Pod", ref_of(cache).namespace, as_query(cache["spec"]["selector"]))
        pods = [each for each in found if pod_state.is_ready(each) and pod_state.node_of(each) in nodes]
        corefile = "".join(dig(each, *names.COREFILE_PATH, default="") for each in configs_of(cache, seen.objects))
        return read_vitals(api, pods, list(map(name_of, pods)), corefile, 0), corefile
    return {}, ""


def name_pods_at(api: Api, addresses: Iterable[str]) -> dict[str, str]:
    """A node's address is left out, since several pods may have it."""
    found = {}
    with contextlib.suppress(ApiError):
        for address in addresses:
            for pod in api.find("Pod", fields=f"status.podIP={address},status.phase=Running"):
                if address in pod_state.addresses_of(pod) and not pod["spec"].get("hostNetwork"):
                    found[address] = f"{ref_of(pod)} on {pod_state.node_of(pod)}"
    return found


def find_host_network_pods(api: Api, namespace: str) -> list[str]:
    """Those that have the default dnsPolicy, which for them means their node's resolver."""
    with contextlib.suppress(ApiError):
        return [
            str(ref_of(pod))
            for pod in api.each("Pod", namespace)
            if pod["spec"].get("hostNetwork")
            and pod["spec"].get("dnsPolicy", "ClusterFirst") == "ClusterFirst"
            and pod_state.is_active(pod)
            and not _is_part_of_a_node(pod)
        ]
    return []


def _is_part_of_a_node(pod: Obj) -> bool:
    """Proxies, network plugins and the control plane must start before DNS, and so do without it on purpose."""
    owners = {each["kind"] for each in dig(pod, "metadata", "ownerReferences", default=[])}
    is_systems = ref_of(pod).namespace == names.NAMESPACE and owners & {"DaemonSet", "Job"}
    return bool("Node" in owners or is_systems or pod["spec"].get("priorityClassName", "").startswith("system-"))

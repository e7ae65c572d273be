"""Finds the objects that make up a cluster's DNS. Each distribution has its own names for them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from .._common.flags import values_of
from .._kube import names
from .._kube.objects import Obj, Ref, annotations_of, command_lines, dig, labels_of, name_of, pod_spec_of, ref_of
from .._kube.pods import dns_container
from .._kube.selectors import selects


class Installation(NamedTuple):
    # The Deployment, or the DaemonSet where that is what serves.
    workload: Obj | None
    service: Obj | None
    config: Obj | None

    @property
    def corefile(self) -> str:
        return str(dig(self.config, "data", "Corefile", default=""))


def locate(objects: Sequence[Obj], dns_addresses: Collection[str] = (), any_program: bool = False) -> Installation:
    def serves_cluster(workload: Obj) -> bool:
        """A CoreDNS may serve something else than the cluster."""
        is_fit = _runs_coredns(workload) or (any_program and workload["kind"] in ("Deployment", "DaemonSet"))
        addresses = is_fit and addresses_of(service_of(workload, objects, dns_addresses))
        return bool(addresses and (not dns_addresses or set(addresses) & set(dns_addresses)))

    def rank(workload: Obj) -> tuple[bool, ...]:
        serves = dig(workload, "spec", "replicas") != 0
        # A workload that was replaced is often left behind, at 0 and without its Service.
        in_use = serves or service_of(workload, objects) is not None
        # A CoreDNS that serves something else than the cluster may have the usual name, but not this label.
        labelled = selects({"matchLabels": names.POD_LABELS}, labels_of(workload["spec"]["template"]))
        usual = ref_of(workload) in (names.DEPLOYMENT, names.DAEMON_SET)
        return in_use, labelled, serves, usual, workload["kind"] == "Deployment"

    candidates = [obj for obj in objects if ref_of(obj) in (names.DEPLOYMENT, names.DAEMON_SET) or serves_cluster(obj)]
    workload = max(candidates, key=rank, default=None)
    if workload is None:
        return Installation(None, None, None)
    configs = (obj for obj in objects if ref_of(obj) in mounted_configs(workload) and dig(obj, "data", "Corefile"))
    return Installation(workload, service_of(workload, objects, dns_addresses), next(configs, None))


def addresses_of(service: Obj | None) -> list[str]:
    return list(dig(service, "spec", "clusterIPs", default=[]))


def services_of(workload: Obj, objects: Sequence[Obj]) -> list[Obj]:
    """The Services on port 53 in front of its pods. A node-local cache adds one, and an upgrade may leave one."""
    return [
        obj
        for obj in objects
        if obj["kind"] == "Service"
        and ref_of(obj).namespace == ref_of(workload).namespace
        and obj["spec"].get("selector")
        and obj["spec"].get("clusterIP") != "None"
        and obj["spec"].get("type") != "ExternalName"
        and selects({"matchLabels": obj["spec"]["selector"]}, labels_of(workload["spec"]["template"]))
        and any(port["port"] == 53 for port in obj["spec"].get("ports", []))
    ]


def service_of(workload: Obj, objects: Sequence[Obj], dns_addresses: Collection[str] = ()) -> Obj | None:
    """The Service that pods are told to ask, and else the likeliest."""
    maker = annotations_of(workload["spec"]["template"]).get("createdby")

    def rank(service: Obj) -> tuple[bool, ...]:
        asked = any(address in dns_addresses for address in addresses_of(service))
        same_maker = bool(maker) and annotations_of(service).get("createdby") == maker
        marked = labels_of(service).get("kubernetes.io/cluster-service") == "true"
        usual, alike = ref_of(service) == names.SERVICE, name_of(service) == name_of(workload)
        inner = service["spec"].get("type", "ClusterIP") == "ClusterIP"
        return asked, not name_of(service).endswith("-upstream"), same_maker, usual, marked, alike, inner

    return max(services_of(workload, objects), key=rank, default=None)


def mounted_configs(workload: Obj) -> list[Ref]:
    volumes = pod_spec_of(workload).get("volumes", [])
    sources = (each for volume in volumes for each in dig(volume, "projected", "sources", default=[volume]))
    mounted = (dig(source, "configMap", "name") for source in sources)
    return [Ref("ConfigMap", name, ref_of(workload).namespace) for name in mounted if name]


def main_container(workload: Obj | None) -> Obj:
    return dns_container(pod_spec_of(workload))


def _runs_coredns(obj: Obj) -> bool:
    container = main_container(obj)
    is_coredns = container.get("name") == names.CONTAINER or "coredns" in container.get("image", "")
    if obj["kind"] not in ("Deployment", "DaemonSet") or not is_coredns:
        return False
    return not any(values_of(words, "localip") for words in command_lines(obj))

"""A pod that runs as the real ones will, with the real imports, but from its own copy of the ConfigMap."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence

from .._kube import names
from .._kube.dns_refs import DnsRefs
from .._kube.merge import merge
from .._kube.nodes import Node, schedulable_now
from .._kube.objects import Obj, Ref, dig, name_of
from .._kube.pods import container_ports, dns_container

_MARK = {names.TEMPORARY_LABEL: names.CANARY}


def canary_config(ref: Ref, config: Obj) -> Obj:
    content = {key: value for key, value in config.items() if key in ("data", "binaryData")}
    return ref.new(metadata={"labels": _MARK}, **content)


def canary_nodes(pod_spec: Obj, nodes: Sequence[Node], serving: Collection[str], living: Collection[str]) -> list[str]:
    """Best beside a replica, where the resolvers are known to work, and on a node that has just sent queries."""
    places = [node.name for node in schedulable_now(nodes, pod_spec)]
    free = [node for node in places if not (pod_spec.get("hostNetwork") and node in serving)]
    return sorted(free, key=lambda node: (node not in living, node not in serving))


def canary_pod(ref: Ref, template: Obj, config: Obj, node: str, seconds: int, refs: DnsRefs, labelled: bool) -> Obj:
    """NetworkPolicies know DNS pods by their label, so it keeps that, and a gate keeps it from being ready.

    It is bound to its node and has no priority, so nothing is evicted for it.
    """
    spec = merge(
        copy.deepcopy(template["spec"]),
        {
            "nodeName": node,
            "priorityClassName": None,
            "restartPolicy": "Never",
            "activeDeadlineSeconds": seconds,
            "readinessGates": [{"conditionType": names.GATE}],
            "topologySpreadConstraints": None,
            "affinity": None,
            "containers": [
                {"name": dns_container(template["spec"])["name"], "terminationMessagePolicy": "FallbackToLogsOnError"}
            ],
        },
    )
    for port in container_ports(spec):
        port.pop("hostPort", None)
    for volume in spec.get("volumes", []):
        for source in dig(volume, "projected", "sources", default=[volume]):
            if dig(source, "configMap", "name") == refs.config.name:
                source["configMap"]["name"] = name_of(config)
    # With an owner, no workload that selects the label can adopt it.
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": name_of(config), "uid": config["metadata"]["uid"]}
    labels = {**dict.fromkeys([names.MODE_LABEL, *(() if labelled else refs.pod_labels)]), **_MARK}
    metadata = merge(template["metadata"], {"labels": labels, "ownerReferences": [{**owner, "controller": True}]})
    return ref.new(metadata=metadata, spec=spec)


def without_requests(pod: Obj) -> Obj:
    """For a full node, where the real pods will have their priority."""
    result = copy.deepcopy(pod)
    for container in (*result["spec"]["containers"], *result["spec"].get("initContainers", [])):
        container.setdefault("resources", {}).setdefault("requests", {}).update(cpu="0", memory="0")
    return result

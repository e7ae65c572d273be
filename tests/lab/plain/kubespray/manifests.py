"""The DNS objects that kubespray's templates give for a set of inventory variables."""

from lab import node_cache
from lab.cluster import Cluster
from lab.kube import CONTROL_PLANE, Object
from lab.plain import objects
from lab.plain.autoscaler import service as autoscaler

RECONCILE = {"addonmanager.kubernetes.io/mode": "Reconcile"}
MARK = {"createdby": "kubespray"}
APART = {"labelSelector": {"matchLabels": objects.DNS_PODS}, "topologyKey": objects.HOSTNAME}
PREFER_APART = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": APART}]}
REQUIRE_APART = {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}

# None stands for a default that depends on the cluster or the release, or for no value.
DEFAULTS: Object = {
    "enable_dns_autoscaler": True,
    "dns_min_replicas": None,
    "dns_nodes_per_replica": 16,
    "dns_cores_per_replica": 256,
    "dns_prevent_single_point_failure": None,
    "coredns_replicas": 2,
    "dns_cpu_requests": "100m",
    "dns_memory_requests": "70Mi",
    "dns_cpu_limit": None,
    "dns_memory_limit": "300Mi",
    "dns_extra_tolerations": [],
    "coredns_affinity": None,
    "coredns_pod_disruption_budget": False,
    "coredns_pod_disruption_budget_max_unavailable": "30%",
    "enable_nodelocaldns": True,
}


def render(cluster: Cluster, image: str, variables: Object, before_2_24: bool) -> list[Object]:
    labels = RECONCILE | objects.DNS_PODS | {"kubernetes.io/name": "coredns"}
    items = [
        *objects.coredns_account(),
        objects.coredns_config(cluster.settings.cluster_domain, lameduck=5),
        _deployment(image, labels, variables, before_2_24),
        objects.dns_service("coredns", cluster.addresses.dns_service[0], labels, MARK),
    ]
    if variables["enable_dns_autoscaler"]:
        items.append(_autoscaler(len(cluster.members), variables))
    if variables["coredns_pod_disruption_budget"]:
        budget = variables["coredns_pod_disruption_budget_max_unavailable"]
        items.append(objects.disruption_budget("coredns", maxUnavailable=budget))
    if variables["enable_nodelocaldns"]:
        items += node_cache.manifests(cluster, RECONCILE)
    return items


def _deployment(image: str, labels: Object, variables: Object, before_2_24: bool) -> Object:
    resources = {
        "requests": {"cpu": variables["dns_cpu_requests"], "memory": variables["dns_memory_requests"]},
        "limits": {"memory": variables["dns_memory_limit"]},
    }
    if variables["dns_cpu_limit"] is not None:
        resources["limits"]["cpu"] = variables["dns_cpu_limit"]
    affinity = variables["coredns_affinity"]
    if affinity is None:
        affinity = {"podAntiAffinity": REQUIRE_APART if before_2_24 else PREFER_APART}
    timings = {"timeoutSeconds": 5, "successThreshold": 1, "failureThreshold": 10}
    pod = objects.coredns_pod(image, resources, timings, timings) | {
        "affinity": affinity,
        "tolerations": [{"key": CONTROL_PLANE, "effect": "NoSchedule"}, *variables["dns_extra_tolerations"]],
    }
    spec: Object = {"strategy": objects.rolling_update(0 if before_2_24 else 1)}
    if not variables["enable_dns_autoscaler"]:
        spec["replicas"] = variables["coredns_replicas"]
    pod_metadata = {"labels": objects.DNS_PODS, "annotations": MARK}
    return objects.workload("Deployment", "coredns", labels, pod_metadata, pod, **spec)


def _autoscaler(hosts: int, variables: Object) -> Object:
    least, guard = variables["dns_min_replicas"], variables["dns_prevent_single_point_failure"]
    least = min(2, hosts) if least is None else least
    linear = {
        "preventSinglePointFailure": least > 1 if guard is None else guard,
        "coresPerReplica": variables["dns_cores_per_replica"],
        "nodesPerReplica": variables["dns_nodes_per_replica"],
        "min": least,
    }
    return autoscaler.deployment("dns-autoscaler", RECONCILE, linear, [{"key": CONTROL_PLANE, "effect": "NoSchedule"}])

"""The objects of kOps's CoreDNS add-on for a cluster's spec.kubeDNS."""

from lab.cluster import Cluster
from lab.kube import Object
from lab.plain import objects
from lab.plain.autoscaler import service as autoscaler

ADDON = "coredns.addons.k8s.io"
MARKS = {"addon.kops.k8s.io/name": ADDON, "app.kubernetes.io/managed-by": "kops", "k8s-addon": ADDON}
CLUSTER_SERVICE = {"kubernetes.io/cluster-service": "true"}

DEFAULTS: Object = {
    "cpuRequest": "100m",
    "memoryRequest": "70Mi",
    "memoryLimit": "170Mi",
    "tolerations": [],
    "affinity": None,
    "podAnnotations": None,
    "externalCoreFile": None,
}


def render(cluster: Cluster, image: str, spec: Object) -> list[Object]:
    labels = CLUSTER_SERVICE | objects.DNS_PODS | {"kubernetes.io/name": "CoreDNS"}
    tolerations = spec["tolerations"] or [{"key": "CriticalAddonsOnly", "operator": "Exists"}]
    config = objects.coredns_config(cluster.settings.cluster_domain, lameduck=10)
    if spec["externalCoreFile"]:
        config["data"]["Corefile"] = spec["externalCoreFile"]
    linear = {"coresPerReplica": 256, "nodesPerReplica": 16, "preventSinglePointFailure": True}
    items = [
        *objects.coredns_account(),
        config,
        _deployment(image, labels, tolerations, spec),
        objects.dns_service("kube-dns", cluster.addresses.dns_service[0], labels, {}),
        objects.disruption_budget("kube-dns", maxUnavailable="33%", unhealthyPodEvictionPolicy="AlwaysAllow"),
        autoscaler.deployment("coredns-autoscaler", CLUSTER_SERVICE, linear, tolerations),
    ]
    for item in items:
        item["metadata"]["labels"] |= MARKS
    return items


def _deployment(image: str, labels: Object, tolerations: list[Object], spec: Object) -> Object:
    resources = {
        "requests": {"cpu": spec["cpuRequest"], "memory": spec["memoryRequest"]},
        "limits": {"memory": spec["memoryLimit"]},
    }
    liveness = {"initialDelaySeconds": 60, "timeoutSeconds": 5, "successThreshold": 1, "failureThreshold": 5}
    readiness = {"periodSeconds": 5, "timeoutSeconds": 5, "failureThreshold": 1}
    spread = {"maxSkew": 1, "labelSelector": {"matchLabels": objects.DNS_PODS}}
    pod = objects.coredns_pod(image, resources, liveness, readiness) | {
        "tolerations": tolerations,
        "topologySpreadConstraints": [
            spread | {"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"},
            spread
            | {"topologyKey": objects.HOSTNAME, "whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"},
        ],
    }
    if spec["affinity"]:
        pod["affinity"] = spec["affinity"]
    pod_metadata = {"labels": objects.DNS_PODS}
    if spec["podAnnotations"]:
        pod_metadata["annotations"] = spec["podAnnotations"]
    return objects.workload("Deployment", "coredns", labels, pod_metadata, pod, strategy=objects.rolling_update(1))

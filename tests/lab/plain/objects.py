"""The parts that the manifests of the kubespray and kOps stand-ins have in common."""

from lab.kube import Object

DNS_PODS = {"k8s-app": "kube-dns"}
LINUX = {"kubernetes.io/os": "linux"}
HOSTNAME = "kubernetes.io/hostname"
RBAC = "rbac.authorization.k8s.io"
PORTS = [("dns", 53, "UDP"), ("dns-tcp", 53, "TCP"), ("metrics", 9153, "TCP")]
SCRAPE = {"prometheus.io/port": "9153", "prometheus.io/scrape": "true"}

API_VERSIONS = {
    "ClusterRole": f"{RBAC}/v1",
    "ClusterRoleBinding": f"{RBAC}/v1",
    "ConfigMap": "v1",
    "DaemonSet": "apps/v1",
    "Deployment": "apps/v1",
    "PodDisruptionBudget": "policy/v1",
    "Service": "v1",
    "ServiceAccount": "v1",
}

COREFILE = """\
.:53 {{
    errors
    health {{
        lameduck {lameduck}s
    }}
    ready
    kubernetes {domain} in-addr.arpa ip6.arpa {{
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }}
    prometheus :9153
    forward . /etc/resolv.conf {{
        max_concurrent 1000
    }}
    cache 30
    loop
    reload
    loadbalance
}}
"""


def manifest(kind: str, name: str, labels: Object | None = None, **fields: object) -> Object:
    metadata: Object = {"name": name, "labels": dict(labels or {})}
    if not kind.startswith("Cluster"):
        metadata["namespace"] = "kube-system"
    return {"apiVersion": API_VERSIONS[kind], "kind": kind, "metadata": metadata, **fields}


def api_path(item: Object) -> str:
    root = "/api" if item["apiVersion"] == "v1" else "/apis"
    scope = f"/namespaces/{item['metadata']['namespace']}" if "namespace" in item["metadata"] else ""
    return f"{root}/{item['apiVersion']}{scope}/{item['kind'].lower()}s/{item['metadata']['name']}"


def workload(kind: str, name: str, labels: Object, pod_metadata: Object, pod: Object, **spec: object) -> Object:
    selector = {"matchLabels": pod_metadata["labels"]}
    template = {"metadata": pod_metadata, "spec": pod}
    return manifest(kind, name, labels, spec={"selector": selector, "template": template, **spec})


def coredns_account() -> list[Object]:
    readable = {"": ["endpoints", "services", "pods", "namespaces"], "discovery.k8s.io": ["endpointslices"]}
    rules = [
        {"apiGroups": [group], "resources": kinds, "verbs": ["list", "watch"]} for group, kinds in readable.items()
    ]
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "system:coredns"}
    account = {"kind": "ServiceAccount", "name": "coredns", "namespace": "kube-system"}
    return [
        manifest("ServiceAccount", "coredns"),
        manifest("ClusterRole", "system:coredns", rules=rules),
        manifest("ClusterRoleBinding", "system:coredns", roleRef=role, subjects=[account]),
    ]


def coredns_config(domain: str, lameduck: int) -> Object:
    corefile = COREFILE.format(domain=domain, lameduck=lameduck)
    return manifest(
        "ConfigMap", "coredns", {"addonmanager.kubernetes.io/mode": "EnsureExists"}, data={"Corefile": corefile}
    )


def coredns_pod(image: str, resources: Object, liveness: Object, readiness: Object) -> Object:
    """The two probes are given by their timings."""
    container = {
        "name": "coredns",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "args": ["-conf", "/etc/coredns/Corefile"],
        "resources": resources,
        "ports": [{"name": name, "containerPort": port, "protocol": protocol} for name, port, protocol in PORTS],
        "volumeMounts": [{"name": "config-volume", "mountPath": "/etc/coredns"}],
        "livenessProbe": {"httpGet": {"path": "/health", "port": 8080}, **liveness},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8181}, **readiness},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["all"]},
        },
    }
    return {
        "containers": [container],
        "dnsPolicy": "Default",
        "nodeSelector": LINUX,
        "priorityClassName": "system-cluster-critical",
        "serviceAccountName": "coredns",
        "volumes": [{"name": "config-volume", "configMap": {"name": "coredns"}}],
    }


def dns_service(name: str, address: str, labels: Object, annotations: Object) -> Object:
    ports = [{"name": name, "port": port, "protocol": protocol} for name, port, protocol in PORTS]
    service = manifest("Service", name, labels, spec={"clusterIP": address, "selector": DNS_PODS, "ports": ports})
    service["metadata"]["annotations"] = SCRAPE | annotations
    return service


def disruption_budget(name: str, **spec: object) -> Object:
    return manifest("PodDisruptionBudget", name, spec={"selector": {"matchLabels": DNS_PODS}, **spec})


def rolling_update(max_unavailable: int) -> Object:
    return {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": max_unavailable, "maxSurge": "10%"}}

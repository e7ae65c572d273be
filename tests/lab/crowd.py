"""Services and endpoints in the numbers of a large cluster. No pod stands behind them."""

import ipaddress
import uuid
from concurrent.futures import ThreadPoolExecutor

from lab.cluster import Cluster
from lab.kube import Object, ignoring

NAMESPACE = "crowd"
SERVICES = f"/api/v1/namespaces/{NAMESPACE}/services"
SLICES = f"/apis/discovery.k8s.io/v1/namespaces/{NAMESPACE}/endpointslices"
_FIRST_ADDRESS = ipaddress.ip_address("100.64.0.1")
# As many as Kubernetes puts into one slice.
_MOST_ENDPOINTS = 100


def grow_to(cluster: Cluster, services: int, endpoints_each: int) -> None:
    """They are headless, so the proxies write no rules for them, which the lab's processors could not carry."""
    api = cluster.api
    with ignoring("AlreadyExists"):
        api.create("/api/v1/namespaces", {"metadata": {"name": NAMESPACE}})

    def add(number: int) -> None:
        api.create(SERVICES, _service(name_of(number)))
        api.create(SLICES, _slice(number, endpoints_each))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(len(api.items(SERVICES)), services)))


def remove(cluster: Cluster) -> None:
    for collection in SLICES, SERVICES:
        while cluster.api.items(f"{collection}?limit=1"):
            cluster.api.delete(f"{collection}?limit=500")


def name_of(number: int) -> str:
    return f"application-{number}"


def _service(name: str) -> Object:
    labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/instance": name, "helm.sh/chart": "application-1.0.0"}
    ports = [{"name": "http", "port": 80, "targetPort": 8080}]
    return {"metadata": {"name": name, "labels": labels}, "spec": {"clusterIP": "None", "ports": ports}}


def _slice(number: int, count: int) -> Object:
    """With every field that Kubernetes fills in, since a starting CoreDNS holds them all for a moment."""
    name = name_of(number)
    endpoints = [
        {
            "addresses": [str(_FIRST_ADDRESS + number * _MOST_ENDPOINTS + index)],
            "conditions": {"ready": True, "serving": True, "terminating": False},
            "nodeName": f"worker-{index}.region.example",
            "zone": "region-1a",
            "targetRef": {
                "kind": "Pod",
                "namespace": NAMESPACE,
                "name": f"{name}-6d4cf56db6-{index:05}",
                "uid": str(uuid.uuid4()),
            },
        }
        for index in range(count)
    ]
    labels = {"kubernetes.io/service-name": name, "service.kubernetes.io/headless": ""}
    return {
        "metadata": {"name": name, "labels": labels},
        "addressType": "IPv4",
        "ports": [{"name": "http", "port": 8080}],
        "endpoints": endpoints,
    }

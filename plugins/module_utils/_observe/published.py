"""Reads the objects of the cluster from which DNS makes records, or that name hosts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._common.errors import ApiError
from .._common.text import checksum
from .._corefile.mentions import names_in
from .._kube.api import Api
from .._kube.objects import Obj, name_of, ref_of

_ROUTE_KINDS = {
    "networking.k8s.io/v1": ("Ingress",),
    "gateway.networking.k8s.io/v1": ("Gateway", "HTTPRoute", "GRPCRoute", "TLSRoute"),
    "route.openshift.io/v1": ("Route",),
    "traefik.io/v1alpha1": ("IngressRoute", "IngressRouteTCP"),
    "networking.istio.io/v1": ("VirtualService",),
}
# A list of routes may need a conversion webhook, which may be down for want of the very DNS that the run is to mend.
_ROUTE_SECONDS = 3
# Their endpoints are read, and may be many.
MOST_HEADLESS = 20
SERVICE_LABEL = "kubernetes.io/service-name"


class Published(NamedTuple):
    services: list[Obj]
    endpoint_slices: list[Obj]
    host_names: list[str]
    # The kinds that could not be listed.
    unread: list[str]


def read_published(api: Api) -> Published:
    unread = []

    def find(kind: str, **options: Any) -> list[Obj]:
        try:
            return api.find(kind, **options)
        except ApiError as error:
            if kind in ("Service", "EndpointSlice") and not error.is_denial:
                raise
            unread.append(kind)
            return []

    # In an order that has nothing to do with their names, so that a sample is from all over the cluster.
    services = sorted(find("Service"), key=lambda each: checksum(str(ref_of(each))))
    headless = [each for each in services if each["spec"].get("clusterIP") == "None"][:MOST_HEADLESS]
    slices = [
        obj
        for each in headless
        for obj in find("EndpointSlice", namespace=ref_of(each).namespace, labels=f"{SERVICE_LABEL}={name_of(each)}")
    ]
    routes = [
        obj
        for version, kinds in _ROUTE_KINDS.items()
        for kind in sorted(api.kinds(version).intersection(kinds))
        for obj in find(kind, api_version=version, retry_seconds=_ROUTE_SECONDS)
    ]
    hosts = {name for obj in (*services, *routes) for name in _host_names(obj)}
    return Published(services, slices, sorted(hosts, key=checksum), unread)


def _host_names(value: Any, field: str = "") -> Iterator[str]:
    """Those in any field or annotation that is called after hosts, or that holds a router's rule."""
    if isinstance(value, str) and ("host" in field.lower() or field in ("match", "externalName")):
        yield from names_in(value)
    for key, each in value.items() if isinstance(value, dict) else ():
        yield from _host_names(each, key)
    for each in value if isinstance(value, list) else ():
        yield from _host_names(each, field)

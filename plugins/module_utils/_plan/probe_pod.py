"""A pod that asks as any other does: the cluster's own CoreDNS image, passing each query on to the pod's resolver."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .._dns.metrics import METRICS_PORT
from .._dns.resolvers import joined
from .._dns.results import Route, route_to
from .._kube import names
from .._kube.objects import Obj, Ref
from .._kube.pods import dns_container

# The pod itself fails every query to this port, which tells a pod that cannot be reached from one that has no DNS.
SELF_PORT = 5300
# A query to the first of these ports goes on to the second once for each domain of the pod's search list.
SEARCH_PORT, _SEARCHED_PORT = 5310, 5311
SEARCHED = re.compile(r"SEARCHED list\.(\S*)")
SEARCH_BODIES = {
    SEARCH_PORT: f"    autopath /etc/resolv.conf\n    forward . 127.0.0.1:{_SEARCHED_PORT}\n",
    _SEARCHED_PORT: '    log . "SEARCHED {name}"\n    template ANY ANY {\n        rcode NXDOMAIN\n    }\n',
}
# No resolver gives this rcode for a usual query, so it can stand for no answer.
_NO_ANSWER_PORT, NO_ANSWER = 5312, "NOTIMP"
NO_ANSWER_BODIES = {_NO_ANSWER_PORT: f"    template ANY ANY {{\n        rcode {NO_ANSWER}\n    }}\n"}
# These lead to the pod's resolver for the watch, straight to the DNS Service, and to the same ports of the mark.
WATCH_PORT, SERVICE_PORT, MARK_PORTS = 5340, 5341, range(5350, 5366)
LIFE_SECONDS = 600
CONTAINER = "probe"
LABELS = {names.TEMPORARY_LABEL: names.PROBE}
OWN_RESOLVER = "the pod's resolver"
_COREFILE_ANNOTATION = names.PREFIX + "corefile"
# Each query goes from a new socket, and to the same address however often that has failed.
_FORWARD_OPTIONS = ("max_fails 0", "expire 1ms")


def routes(service_addresses: Sequence[str]) -> list[Route]:
    """Each with the port that takes the queries for it. A pod's resolv.conf may name just one address family."""
    addresses = service_addresses if len(service_addresses) > 1 else ()
    found = [Route(OWN_RESOLVER, protocol) for protocol in ("udp", "tcp")]
    found += [route_to(address, protocol) for address in addresses for protocol in ("udp", "tcp")]
    return [route._replace(port=port) for port, route in enumerate(found, SELF_PORT + 1)]


def forward(route: Route, policy: str = "random") -> str:
    target = "/etc/resolv.conf" if route.server == OWN_RESOLVER else route.server
    options = ("prefer_udp" if route.protocol == "udp" else "force_tcp", f"policy {policy}", *_FORWARD_OPTIONS)
    return "".join([f"    forward . {target} {{\n", *(f"        {each}\n" for each in options), "    }\n"])


def forward_once(route: Route) -> str:
    """CoreDNS would hide a failure by trying again. So its second resolver is the pod itself, which says so."""
    target = "/etc/resolv.conf" if route.server == OWN_RESOLVER else route.server
    return forward(route._replace(server=f"{target} 127.0.0.1:{_NO_ANSWER_PORT}"), "sequential")


def watch_bodies() -> dict[int, str]:
    """CoreDNS would hide a failure by trying again. So its second resolver is the pod itself, which fails."""
    once = forward(Route(f"/etc/resolv.conf 127.0.0.1:{SELF_PORT}", "udp"), "sequential")
    return {WATCH_PORT: f"    prometheus 127.0.0.1:{METRICS_PORT}\n{once}"}


def mark_bodies(service_address: str, mark_address: str) -> dict[int, str]:
    targets = {SERVICE_PORT: service_address} | {port: joined(mark_address, port) for port in MARK_PORTS}
    return {port: forward(Route(f"{to} 127.0.0.1:{SELF_PORT}", "udp"), "sequential") for port, to in targets.items()}


def _corefile(bodies: Mapping[int, str]) -> str:
    blocks = {SELF_PORT: "", **bodies}
    return "".join(f".:{port} {{\n    bind 127.0.0.1\n    errors\n{body}}}\n" for port, body in blocks.items())


def image_source(pod_spec: Obj) -> Obj:
    """What a probe pod takes over from a DNS pod."""
    container = dns_container(pod_spec)
    command = [word for word in container.get("command", [])[:1] if word.endswith("coredns")]
    return {
        "image": container["image"],
        "policy": "Never" if container.get("imagePullPolicy") == "Never" else "IfNotPresent",
        "command": command,
        "secrets": pod_spec.get("imagePullSecrets", []),
    }


def probe_pod(ref: Ref, node: str, source: Obj, bodies: Mapping[int, str], dns_policy: str = "ClusterFirst") -> Obj:
    """Bound to its node, with no priority and no request, so that nothing is ever evicted for it.

    `bodies` are those of its server blocks, by port.
    """
    container = {
        "name": CONTAINER,
        "image": source["image"],
        "imagePullPolicy": source["policy"],
        "command": source["command"],
        "args": ["-conf", "/etc/probe/Corefile"],
        "resources": {"requests": {"cpu": "0", "memory": "0"}, "limits": {"cpu": "500m", "memory": "128Mi"}},
        "volumeMounts": [{"name": "corefile", "mountPath": "/etc/probe", "readOnly": True}],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            # The binary bears this capability, and does not start without it.
            "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]},
        },
    }
    item = {"path": "Corefile", "fieldRef": {"fieldPath": f"metadata.annotations['{_COREFILE_ANNOTATION}']"}}
    return ref.new(
        metadata={"labels": LABELS, "annotations": {_COREFILE_ANNOTATION: _corefile(bodies)}},
        spec={
            "nodeName": node,
            "restartPolicy": "Never",
            "dnsPolicy": dns_policy,
            "activeDeadlineSeconds": LIFE_SECONDS,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "imagePullSecrets": source["secrets"],
            "tolerations": [{"operator": "Exists"}],
            "securityContext": {"runAsNonRoot": True, "runAsUser": 65532, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            "volumes": [{"name": "corefile", "downwardAPI": {"items": [item]}}],
        },
    )

"""A stand-in for NodeLocal DNSCache: CoreDNS on a link-local address of every node."""

from lab.cluster import Cluster, Node
from lab.kube import Object
from lab.plain import objects

ADDRESS = "169.254.25.10"
IMAGE = "registry.k8s.io/dns/k8s-dns-node-cache:1.25.0"
PROGRAM = "/node-cache"
# Its arguments begin with -localip ADDRESS.
SCRIPT = '#!/bin/sh\nip address add "$2/32" dev lo\nexec /coredns -conf /etc/coredns/Corefile.base\n'

COREFILE = """\
{domain}:53 in-addr.arpa:53 ip6.arpa:53 {{
    bind {address}
    errors
    cache 30
    reload
    health {address}:9254
    forward . {service} {{
        force_tcp
    }}
}}
.:53 {{
    bind {address}
    errors
    cache 30
    forward . /etc/resolv.conf
}}
"""


def manifests(cluster: Cluster, labels: Object) -> list[Object]:
    service = cluster.addresses.dns_service[0]
    corefile = COREFILE.format(domain=cluster.settings.cluster_domain, address=ADDRESS, service=service)
    container = {
        "name": "node-cache",
        "image": IMAGE,
        "args": ["-localip", ADDRESS, "-conf", "/etc/Corefile", "-upstreamsvc", "coredns"],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}},
        "volumeMounts": [{"name": "config-volume", "mountPath": "/etc/coredns"}],
    }
    files = {"name": "nodelocaldns", "items": [{"key": "Corefile", "path": "Corefile.base"}]}
    pod = {
        "containers": [container],
        "dnsPolicy": "Default",
        "hostNetwork": True,
        "priorityClassName": "system-node-critical",
        "terminationGracePeriodSeconds": 0,
        "tolerations": [{"operator": "Exists", "effect": effect} for effect in ("NoSchedule", "NoExecute")],
        "volumes": [{"name": "config-volume", "configMap": files}],
    }
    return [
        objects.manifest("ConfigMap", "nodelocaldns", data={"Corefile": corefile}),
        # As in kubespray, the DaemonSet itself has CoreDNS's label. Only its pods have their own.
        objects.workload(
            "DaemonSet", "nodelocaldns", labels | objects.DNS_PODS, {"labels": {"k8s-app": "node-local-dns"}}, pod
        ),
    ]


def remove_address(node: Node) -> None:
    node.network.ip(f"address flush dev lo to {ADDRESS}")

"""A stand-in for NodeLocal DNSCache: CoreDNS on a link-local address of every node, in the program's two forms."""

import contextlib
import json
from collections.abc import Iterator

from lab.cluster import Cluster, Node
from lab.commands import in_parallel, run
from lab.kube import SYSTEM, Object, ignoring
from lab.plain import objects
from lab.query import query
from lab.waiting import wait_for

# That of kubespray's form, and the one beside the Service's in the other.
ADDRESS, SECOND_ADDRESS = "169.254.25.10", "169.254.20.10"
IMAGE = "registry.k8s.io/dns/k8s-dns-node-cache:1.25.0"
PROGRAM = "/node-cache"
# Its arguments begin with -localip ADDRESSES -conf PATH. Like the real program, it makes that file from a template,
# at which it looks every 10 s.
SCRIPT = """\
#!/bin/sh
for address in $(echo "$2" | tr , " "); do ip address add "$address/32" dev lo; done
fill() {
    sed -e "s/__PILLAR__CLUSTER__DNS__/$KUBE_DNS_UPSTREAM_SERVICE_HOST/" \\
        -e "s#__PILLAR__UPSTREAM__SERVERS__#/etc/resolv.conf#" /etc/coredns/Corefile.base > "$1.new" && mv "$1.new" "$1"
}
fill "$4"
while sleep 10; do fill "$4"; done &
exec /coredns -conf "$4"
"""

_TEMPLATE = {"key": "Corefile", "path": "Corefile.base"}
_BLOCK = """\
{zone}:53 {{
    errors
    cache 30
    reload
    loop
    bind {addresses}
    {rest}
    prometheus :9253
}}
"""


def _corefile(domain: str, addresses: list[str], service: str, upstream: str) -> str:
    """It has a block for each zone, and knows the Service only by its address."""
    to_service = f"forward . {service} {{\n        force_tcp\n    }}"
    blocks = {
        domain: f"{to_service}\n    health {addresses[0]}:9254",
        "in-addr.arpa": to_service,
        "ip6.arpa": to_service,
        ".": f"forward . {upstream}",
    }
    return "".join(_BLOCK.format(zone=zone, addresses=" ".join(addresses), rest=rest) for zone, rest in blocks.items())


def _daemon_set(name: str, labels: Object, arguments: list[str]) -> Object:
    container = {
        "name": "node-cache",
        "image": IMAGE,
        "args": arguments,
        "securityContext": {"capabilities": {"add": ["NET_ADMIN"]}},
        "volumeMounts": [{"name": "config-volume", "mountPath": "/etc/coredns"}],
    }
    pod = {
        "containers": [container],
        "dnsPolicy": "Default",
        "hostNetwork": True,
        "priorityClassName": "system-node-critical",
        "terminationGracePeriodSeconds": 0,
        "tolerations": [{"operator": "Exists", "effect": effect} for effect in ("NoSchedule", "NoExecute")],
        "volumes": [{"name": "config-volume", "configMap": {"name": name, "items": [_TEMPLATE]}}],
    }
    return objects.workload("DaemonSet", name, labels, {"labels": {"k8s-app": "node-local-dns"}}, pod)


def manifests(cluster: Cluster, labels: Object) -> list[Object]:
    """kubespray's form: an address of its own, which the kubelets give to pods."""
    text = _corefile(cluster.settings.cluster_domain, [ADDRESS], cluster.addresses.dns_service[0], "/etc/resolv.conf")
    arguments = ["-localip", ADDRESS, "-conf", "/etc/Corefile", "-upstreamsvc", "coredns"]
    mode = {"addonmanager.kubernetes.io/mode": "EnsureExists"}
    return [
        objects.manifest("ConfigMap", "nodelocaldns", mode, data={"Corefile": text}),
        # As in kubespray, the DaemonSet itself has CoreDNS's label. Only its pods have their own.
        _daemon_set("nodelocaldns", labels | objects.DNS_PODS, arguments),
    ]


def taking_manifests(cluster: Cluster) -> str:
    """The other form: the Service's address beside its own, and a second Service to ask."""
    addresses = [SECOND_ADDRESS, cluster.addresses.dns_service[0]]
    domain = cluster.settings.cluster_domain
    text = _corefile(domain, addresses, "__PILLAR__CLUSTER__DNS__", "__PILLAR__UPSTREAM__SERVERS__")
    arguments = ["-localip", ",".join(addresses), "-conf", "/etc/Corefile", "-upstreamsvc", "kube-dns-upstream"]
    ports = [{"name": name, "port": port, "protocol": protocol} for name, port, protocol in objects.PORTS[:2]]
    items = [
        objects.manifest(
            "Service", "kube-dns-upstream", objects.DNS_PODS, spec={"selector": objects.DNS_PODS, "ports": ports}
        ),
        objects.manifest("ConfigMap", "node-local-dns", data={"Corefile": text}),
        _daemon_set("node-local-dns", {}, arguments),
    ]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


@contextlib.contextmanager
def taking_the_services_address(cluster: Cluster) -> Iterator[None]:
    """Call it once `taking_manifests` are applied. The real program writes these rules itself."""
    try:
        in_parallel(lambda node: wait_for_answer(node, SECOND_ADDRESS), cluster.members)
        in_parallel(lambda node: _untrack(cluster, node, "--append"), cluster.members)
        yield
    finally:
        with ignoring("NotFound"):
            cluster.api.delete(f"{SYSTEM.replace('/api/', '/apis/apps/')}/daemonsets/node-local-dns")
        for node in cluster.members:
            _untrack(cluster, node, "--delete")
            for address in SECOND_ADDRESS, cluster.addresses.dns_service[0]:
                remove_address(node, address)


def _untrack(cluster: Cluster, node: Node, verb: str) -> None:
    """A packet that is not tracked passes by kube-proxy's rules, and so comes to the node's own address."""
    address = cluster.addresses.dns_service[0]
    query_to, reply_from = f"--destination {address} --dport 53", f"--source {address} --sport 53"
    for protocol in "udp", "tcp":
        for chain, match in ("PREROUTING", query_to), ("OUTPUT", query_to), ("OUTPUT", reply_from):
            rule = f"--table raw {verb} {chain} --protocol {protocol} {match} --jump CT --notrack"
            run([*node.network.enter, "iptables", "--wait", *rule.split()], check=verb == "--append")


def wait_for_answer(node: Node, address: str = ADDRESS) -> None:
    wait_for(lambda: query(node.network, address, "example.com", "A").records, f"{node.name}'s cache")


def remove_address(node: Node, address: str = ADDRESS) -> None:
    node.network.ip(f"address flush dev lo to {address}")

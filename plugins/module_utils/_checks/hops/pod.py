"""The first hop: what a pod is told, and whether its queries get off its node."""

from __future__ import annotations

import ipaddress
from collections import defaultdict
from collections.abc import Iterator

from ..._common.text import listing, sentences
from ..._dns.resolvers import split_port
from ..._dns.search_list import NO_RECORDS, NO_SUCH_NAME, UNKNOWN_NAME
from ..._kube.objects import dig
from ..._observe.kubelets import passes_on_node_file
from ..finding import as_nodes, finding
from ..node_faults import BRIDGE_REMEDY
from .evidence import POD, Cause, Trail

_NEW_PODS = "restart the kubelet, and replace the pods that it has started since."
_EFFECTS = {
    NO_RECORDS: "musl, the resolver of Alpine images, ends its search there and finds no address",
    NO_SUCH_NAME: "The name has an IPv4 address, but musl, the resolver of Alpine images, then finds none",
}
_STALLS = "That fails or delays a lookup with musl, the resolver of Alpine images, and can delay it with glibc"


def nameservers(trail: Trail) -> Iterator[Cause]:
    evidence = trail.evidence
    wrong = {node: told for node in {*evidence.kubelets, *trail.pods} if (told := _wrong_nameservers(trail, node))}
    if wrong:
        trail.explain_way(wrong, only_pods=True)
        message = (
            f"Pods on {listing(wrong)} are told to ask {listing(each for told in wrong.values() for each in told)}, "
            f"which does not answer for the cluster. Its DNS is at {listing(evidence.addresses)}."
        )
        remedy = f"Correct clusterDNS in the kubelet's configuration there (on k3s and RKE2, cluster-dns), {_NEW_PODS}"
        yield Cause(POD, finding("wrong-nameserver", as_nodes(wrong), message, remedy))


def _wrong_nameservers(trail: Trail, node: str) -> list[str]:
    pod, known = trail.pods.get(node), trail.evidence.addresses
    if node not in trail.evidence.kubelets:
        asks_another = pod and not pod["protocols"] and "service_address" in pod["path"]["answering"]
        failed = [split_port(each)[0] for each in dig(pod, "path", "failed_addresses", default=[])]
        if not asks_another or trail.failing(node, True, "cache") or (failed and set(failed) <= set(known)):
            return []
        return [each for each in failed if each not in known] or ["another resolver"]
    told = trail.evidence.kubelets[node]["nameservers"]
    unknown = [each for each in told if each not in known]
    if not told:
        return ["the node's own resolver"]
    if pod and unknown == told:
        return [] if pod["protocols"] else unknown
    if node in trail.nodes:
        return [each for each in unknown if dig(trail.nodes[node], "path", "nameservers", each, "error")]
    # A cache that runs outside Kubernetes has such an address, and nothing here could ask it.
    return [each for each in unknown if not ipaddress.ip_address(each).is_link_local]


def cluster_domain(trail: Trail) -> Iterator[Cause]:
    evidence = trail.evidence
    told = {node: each["domain"] for node, each in evidence.kubelets.items() if each["nameservers"]}
    wrong = {node: domain or "no domain" for node, domain in told.items() if domain not in evidence.domains}
    wrong |= {
        node: "another domain"
        for node, pod in trail.pods.items()
        if node not in evidence.kubelets and pod["path"].get("short_name") == "NXDOMAIN"
    }
    if wrong:
        message = (
            f"Pods on {listing(wrong)} search {listing(wrong.values())} for the cluster's names, but CoreDNS serves "
            f"{evidence.domains[0]}. A short name such as kubernetes.default does not resolve there."
        )
        remedy = f"Set the kubelet's clusterDomain there to {evidence.domains[0]}, {_NEW_PODS}"
        yield Cause(POD, finding("wrong-cluster-domain", as_nodes(wrong), message, remedy))


def search_list(trail: Trail) -> Iterator[Cause]:
    nodes = set()
    answers: dict[str, list[str]] = defaultdict(list)
    for result in trail.askers:
        if result["from_pod"] or passes_on_node_file(trail.evidence.kubelets, result["node"]):
            for domain, outcome in result["path"].get("search", {}).items():
                if outcome["answers"]:
                    nodes.add(result["node"])
                    answers[domain] += outcome["answers"]
    if nodes:
        message = (
            f"Every name below {listing(answers)}, a search domain of {listing(nodes)}, has an address. Pods try "
            f"outside names there first, and so get {listing(each for found in answers.values() for each in found)} "
            "for all of them."
        )
        remedy = "Remove the wildcard record. Or take the domain out of the nodes' resolv.conf, and replace the pods."
        yield Cause(POD, finding("search-wildcard", as_nodes(nodes), message, remedy))


def host_network(trail: Trail) -> Iterator[Cause]:
    if pods := trail.evidence.host_network_pods:
        message = (
            f"With hostNetwork and the dnsPolicy ClusterFirst, a pod asks its node's resolver, which has none of the "
            f"cluster's names: {listing(pods)}."
        )
        remedy = "Set dnsPolicy: ClusterFirstWithHostNet in it, or Default if it needs no such name."
        yield Cause(POD, finding("host-network-dns", pods, message, remedy))


def search_steps(trail: Trail) -> Iterator[Cause]:
    """A step that gets no answer says nothing new where the way or a resolver is known to fail."""
    nodes = set()
    lines: dict[str, str] = {}
    for result in trail.askers:
        is_given = result["from_pod"] or passes_on_node_file(trail.evidence.kubelets, result["node"])
        is_known = result["node"] in trail.broken_ways or trail.named_resolvers or trail.unexplained
        for each in result["path"].get("stumbles", []) if is_given else ():
            if effect := _EFFECTS.get(each["reply"], "" if is_known else _STALLS):
                nodes.add(result["node"])
                name = (
                    each["name"]
                    .replace(f"*.{UNKNOWN_NAME}.", "any name below ")
                    .replace(f"*.{UNKNOWN_NAME}", "an outside name")
                )
                lines[effect] = min(lines.get(effect, "~"), f"the {each['type']} query for {name} gets {each['reply']}")
    if nodes:
        message = sentences(*(f"On {listing(nodes)}, {line}. {effect}" for effect, line in lines.items()))
        remedy = (
            "Have that name's server answer both A and AAAA, with NXDOMAIN only for a name that it lacks. Or take a "
            "search domain out of the nodes' resolv.conf, and replace the pods."
        )
        yield Cause(POD, finding("search-step-failing", as_nodes(nodes), message, remedy))


def bridge(trail: Trail) -> Iterator[Cause]:
    unfiltered = [node for node, result in trail.nodes.items() if result["unfiltered_bridge"]]
    beside = [node for node in unfiltered if node in trail.status.placement]
    cut_off = [node for node in beside if _loses_replies(trail, node)]
    cut_off += [
        node
        for node, pod in trail.pods.items()
        if node not in {*trail.nodes, *trail.dropping_nodes} and pod["path"].get("lost_replies")
    ]
    if cut_off:
        trail.explain_way(cut_off, only_pods=True)
        message = (
            f"On {listing(cut_off)}, traffic across the pods' bridge bypasses iptables. The replies of the replica "
            "there do not get the Service's address back, so the pods beside it drop them."
        )
        yield Cause(POD, finding("bridge-cuts-off-pods", as_nodes(cut_off), message, f"{BRIDGE_REMEDY}."))
    # Pods that work beside a replica show that the network plugin needs no such filter.
    is_needless = any(node in trail.pods and node not in cut_off for node in beside)
    if not is_needless and (others := [node for node in unfiltered if node not in cut_off]):
        message = (
            f"On {listing(others)}, traffic across the pods' bridge bypasses iptables, so a replica there would take "
            "DNS from the pods beside it."
        )
        yield Cause(POD, finding("bridge-unfiltered", as_nodes(others), message, f"{BRIDGE_REMEDY}."))


def _loses_replies(trail: Trail, node: str) -> bool:
    if node in trail.pods:
        return bool(trail.failing(node, True, "service_address") or trail.losses(node, True))
    # Only kube-proxy needs the bridge's filter.
    return bool(trail.nodes[node]["path"].get("proxy_health"))


def policies(trail: Trail) -> Iterator[Cause]:
    evidence = trail.evidence
    blocking, target = dict(evidence.blocking_policies), f"port {evidence.network.port} of the DNS pods"
    if blocked := [node for node in trail.pods if _is_blocked(trail, node)]:
        first = next(iter(trail.failing(blocked[0], True, "service")))
        trail.explain_way(blocked, only_pods=True)
        trail.explain(lambda each: each.from_pod and each.node in blocked and each.kind == "replica")
        named = blocking.get(evidence.namespace) or evidence.selecting_policies
        message = sentences(
            f"Pods on {listing(blocked)} get no answer on port 53 ({first.protocol.upper()}: {first.error}), though "
            "the replicas answer others",
            f"The probe pod in {evidence.namespace} is subject to {listing(named) or 'no NetworkPolicy'}",
        )
        allow = f"Allow UDP and TCP to {target} in a policy. If they do, look" if named else "Look"
        remedy = f"{allow} for a firewall rule on that node, or a policy of the network plugin's own."
        yield Cause(POD, finding("pods-blocked", [*as_nodes(blocked), *named], message, remedy))
    # The pods have shown what the policies do. If they got through, the network plugin enforces none.
    if trail.pods and evidence.namespace in blocking:
        return
    if blocking:
        named = [each for found in blocking.values() for each in found]
        message = f"A pod in {listing(blocking)} may not reach {target}, because of {listing(named)}."
        yield Cause(POD, finding("policy-blocks-dns", named, message, "Allow UDP and TCP to that port in a policy."))


def _is_blocked(trail: Trail, node: str) -> bool:
    failed = {each.protocol for each in trail.failing(node, True, "service")}
    if node in trail.nodes:
        return bool(failed) and not trail.failing(node, False, "service")
    answering = trail.pods[node]["path"]["answering"]
    return bool(failed) and ("replica" not in answering or ("service_address" in answering and failed == {"tcp"}))

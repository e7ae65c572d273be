"""Whether DNS works now, by the real queries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._common.text import listing, note_if, sentences
from .._observe.probing import THROUGH_API
from .._observe.status import CILIUM, Status
from . import node_faults, verdict
from .finding import Finding, as_nodes, finding
from .verdict import Failure, Probes

ADMIT_PODS = "Allow the probe pods, or give cluster_dns_probe_namespace a namespace that admits them."
_BY_KIND = {
    "service": ("service-failing", "Run diagnose.yml, which finds the hop that fails."),
    "replica": ("replica-failing", "Run diagnose.yml, which reads the pod's log and tests the pod network."),
    "cache": (
        "cache-failing",
        "Check the cache's pod there. Its Corefile must pass such a name on to CoreDNS, which site.yml sees to for the "
        "names of its variables.",
    ),
    "outside": ("outside-failing", "Check the upstream resolvers. Without any, set cluster_dns_outside_name: none."),
    "node_name": ("node-names-failing", "Check the key NodeHosts. Where k3s does not keep it, site.yml renews it."),
    "name": ("name-failing", "Check the resolver or the entry that is named, or take it out of the Corefile."),
    "logged": ("logged-name-failing", "Check the name at its resolver, or find the client that asks for it."),
    "expected": ("expected-name-failing", "Check the resolver that serves the name, or correct cluster_dns_expect."),
}


def symptom(kind: str, failed: Sequence[Failure], workload: str, remedy: str = "") -> Finding:
    name, usual_remedy = _BY_KIND[kind]
    nodes = {node for each in failed for node in (each.node, each.replica_node)} - {"", THROUGH_API}
    return finding(name, as_nodes(nodes) or [workload], " ".join(verdict.describe(failed)), remedy or usual_remedy)


def symptoms(workload: str, failures: Sequence[Failure], probes: Probes) -> Iterator[Finding]:
    for kind in _BY_KIND:
        if failed := [each for each in failures if each.kind.removesuffix("_address") == kind]:
            yield symptom(kind, failed, workload)
    if losses := verdict.first_try_losses(probes):
        lossy = {each["node"] for each in verdict.results(probes).values() if each["failed_first_tries"]}
        remedy = "Check the network there, and that kube-proxy runs. If it goes on, diagnose.yml measures where."
        yield finding("first-tries-failing", as_nodes(lossy - {THROUGH_API}) or [workload], losses, remedy)


def routing_findings(status: Status, probes: Probes) -> Iterator[Finding]:
    if ignoring := verdict.with_locality(probes, "remote"):
        yield finding(
            "routing-not-in-effect",
            as_nodes(ignoring),
            f"Same-node routing is not in effect on {listing(ignoring)}: the Service asks for it, but queries from "
            f"{listing(ignoring)} went to other nodes.",
            "Set Cilium's loadBalancer.serviceTopology to true."
            if status.pod_proxy == CILIUM
            else "Use a proxy or network plugin that honours trafficDistribution: PreferSameNode.",
        )


def node_coverage(status: Status, probes: Probes, is_sampled: bool) -> Iterator[Finding]:
    asked, silent = {each["node"] for each in verdict.results(probes).values()}, verdict.unprobed(probes)
    problems = [f"{host} {result['problem']}, so it was not probed." for host, result in silent.items()][:3]
    unprobed = status.ready_nodes - asked
    remedy = "Run with an inventory that reaches them."
    if is_sampled:
        remedy = "The nodes that sent queries are a sample. cluster_dns_probe_hosts chooses them."
    if not asked:
        yield finding("nothing-probed", as_nodes(unprobed), sentences("No query could be sent.", *problems), remedy)
    elif unprobed or problems:
        untested = f"No queries were sent from {listing(unprobed)}, so their way to the Service is untested."
        nodes = unprobed or [each["expected_node"] or host for host, each in silent.items()]
        yield finding("node-not-probed", as_nodes(nodes), sentences(untested if unprobed else "", *problems), remedy)


def pod_coverage(probes: Probes) -> Iterator[Finding]:
    if missing := list(verdict.unprobed(probes, from_pod=True).values()):
        nodes = [each["expected_node"] for each in missing]
        standing_in = note_if(
            verdict.by_node(probes).keys() & set(nodes),
            "The nodes' own queries stand in, but they skip the bridge, the pod's resolv.conf and NetworkPolicies.",
        )
        message = sentences(f"Not proved from a pod on {listing(nodes)}.", missing[0]["problem"], *standing_in)
        yield finding("pod-not-probed", as_nodes(nodes), message, ADMIT_PODS)


def resolver_findings(resolver_nodes: dict[str, list[str]], forwarding: list[str], probes: Probes) -> Iterator[Finding]:
    if loopback := node_faults.loopback_nodes(resolver_nodes, probes):
        yield finding("loopback-resolver", as_nodes(loopback), *node_faults.loopback_problem(loopback))
    odd, problem = node_faults.differing_resolvers(forwarding, probes)
    if problem:
        yield finding("resolvers-differ", as_nodes(odd), *problem)

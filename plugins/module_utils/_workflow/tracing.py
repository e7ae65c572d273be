"""Gathers the evidence of an audit or a diagnosis: some before the nodes' queries, and the rest after them."""

from __future__ import annotations

import contextlib
import functools
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict

from .._change.lock import new_holder
from .._change.tracing_pods import FreshReplicas, TracingPods
from .._change.waiting import Waiter
from .._checks.hops import upstream
from .._checks.hops.evidence import Evidence, Trail
from .._checks.target import AuditTarget
from .._common.errors import ApiError, Problem
from .._common.text import listing, note_if
from .._common.threads import side_by_side
from .._corefile.reading import cluster_domains, listening_ports
from .._dns.client import Question
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.network_policies import End, blocking, selecting
from .._kube.objects import Obj, Ref, labels_of, name_of, ref_of
from .._kube.services import port_faults
from .._observe.installation import addresses_of, services_of
from .._observe.kubelets import passes_on_node_file, read_kubelets
from .._observe.observation import Observation, live_network
from .._observe.port_forward import MOST_AT_ONCE
from .._observe.probing import MOST_AUDITED
from .._observe.status import ready_replicas
from .._observe.vitals import commonest_errors, failed_addresses, read_counters, read_log, traffic
from .._plan import probe_pod
from .._plan.upstreams import plan_upstreams
from .planning import Request, mounted_files
from .state import Run

# For a replica's rate of queries, before any of ours.
LOAD_SECONDS = 2
MOST_REPLICAS_READ = 50


def read_replicas(api: Api, seen: Observation, with_load: bool) -> dict[str, Obj]:
    """See Evidence.replicas. Those that are not ready come first, and those that have restarted next."""
    ready = list(map(name_of, ready_replicas(seen.pods, seen.nodes)))
    active = sorted(filter(pod_state.is_active, seen.pods), key=pod_state.restarts, reverse=True)
    pods = [each for each in active if name_of(each) not in ready][: MOST_REPLICAS_READ // 2]
    pods = [*pods, *(each for each in active if name_of(each) in ready)][:MOST_REPLICAS_READ]
    read = functools.partial(
        read_counters, api, [ref_of(each) for each in pods if name_of(each) in ready], seen.dns.corefile
    )
    first = counters = read()
    if with_load and first:
        time.sleep(LOAD_SECONDS)
        counters = read()
    return {
        name: {
            "pod": ref_of(pod),
            "container": pod_state.dns_container(pod["spec"]).get("name", ""),
            "node": pod_state.node_of(pod),
            "address": next(iter(pod_state.addresses_of(pod)), ""),
            "ready": name in ready,
            "restarts": pod_state.restarts(pod),
            "counters": counters.get(name, {}),
            "load": traffic(first.get(name, {}), counters.get(name, {})) if with_load else {},
        }
        for name, pod in zip(map(name_of, pods), pods)
    }


def gather(
    api: Api, request: Request, target: AuditTarget, run: Run, replicas: dict[str, Obj], diagnosing: bool
) -> Evidence:
    """Also adds to the run's probe what the nodes are to look at."""
    seen, service, network = target.seen, target.seen.dns.service or {}, live_network(target.seen)
    namespace, questions = request.settings.probe_namespace, run.probing.questions
    nodes = _sample_nodes(run, bool(request.settings.probe_hosts))
    run.probing.pod_nodes = [node for node in run.probing.pod_nodes if node in nodes]
    kubelets, (selected, blocked) = read_kubelets(api, nodes), _policies(api, target, run, namespace)
    upstreams = plan_upstreams(seen.dns.corefile, mounted_files(seen, None), questions, network.domain, network.port)
    addresses = [address for each in services_of(target.workload, seen.objects) for address in addresses_of(each)]
    ref = target.ref
    evidence = Evidence(
        workload=str(ref),
        service=str(ref_of(service)),
        restart_command=f"kubectl -n {ref.namespace} rollout restart {ref.kind.lower()}/{ref.name}",
        site_replaces=not (target.settings_home or target.refusal),
        port_problem=_port_problem(target, service),
        addresses=[*addresses, *network.cache_addresses],
        domains=[network.domain, *sorted(cluster_domains(seen.dns.corefile))],
        network=network,
        corefile=seen.dns.corefile,
        kubelets=kubelets,
        namespace=namespace,
        selecting_policies=selected,
        blocking_policies={each: found for each, found in blocked.items() if each in (namespace, "default")},
        upstreams=list(map(asdict, upstreams)),
        named_upstreams=run.probing.request["named_upstreams"],
        forwarding=[node for node in run.forwarding if passes_on_node_file(kubelets, node)],
        replicas=replicas,
    )
    run.probing.request["path"] = {
        "upstreams": [asdict(each) for each in upstreams if each.is_plain],
        "nameservers": {
            node: [each for each in kubelet["nameservers"] if each not in evidence.addresses]
            for node, kubelet in kubelets.items()
        },
    }
    others = blocked.keys() - evidence.blocking_policies.keys()
    run.notes += note_if(
        others and diagnosing,
        f"NetworkPolicies may keep pods in {listing(others)} from DNS. cluster_dns_probe_namespace asks from there.",
    )
    return evidence


def trace(api: Api, run: Run, evidence: Evidence, report_progress: Callable[[str], object]) -> None:
    """Asks from pods where the run has chosen nodes for that, and reads what the replicas made of all queries."""
    questions = [Question(**each) for each in run.probing.request["questions"]]
    common = (
        api,
        Waiter(0, report_progress=report_progress),
        evidence.network,
        evidence.namespace,
        run.probing.pod_source,
        run.probing.request,
    )
    if run.probing.pod_nodes:
        pods = TracingPods(*common, new_holder())
        with contextlib.suppress(ApiError):
            pods.remove_abandoned()
        run.probing.of_pods = pods.ask(run.probing.pod_nodes, questions)
    _read_vitals(api, evidence.replicas, evidence.corefile)
    trail = Trail(evidence, run.status, run.probing.results)
    # Only a node itself, or a new pod, can tell which resolvers it has now.
    if unseen := sorted(upstream.doubtful_nodes(trail) & trail.pods.keys() - trail.nodes.keys()):
        outside = [each for each in questions if each.kind == "outside"]
        evidence.fresh_replicas = FreshReplicas(*common, new_holder()).ask(unseen, outside)


def _read_vitals(api: Api, replicas: Mapping[str, Obj], corefile: str) -> None:
    counters = read_counters(api, [Ref(*each["pod"]) for each in replicas.values() if each["counters"]], corefile)
    calls = (functools.partial(read_log, api, Ref(*each["pod"]), each["container"]) for each in replicas.values())
    for (name, replica), log in zip(replicas.items(), side_by_side(calls, MOST_AT_ONCE)):
        replica["traffic"] = traffic(replica["counters"], counters.get(name, {}))
        replica |= {"errors": commonest_errors(log), "failed_addresses": failed_addresses(log)}


def _sample_nodes(run: Run, only_probed: bool) -> list[str]:
    """Those of the probe's hosts, and others up to the limit."""
    probed = list(filter(None, run.probing.hosts.values()))
    others = sorted(run.status.ready_nodes.difference(probed))
    room = 0 if only_probed and probed else max(0, MOST_AUDITED - len(probed))
    return probed + random.sample(others, min(len(others), room))


def _port_problem(target: AuditTarget, service: Obj) -> Problem | None:
    listening, ref = listening_ports(target.seen.dns.corefile), ref_of(service)
    faults = port_faults(service, target.template["spec"], listening)
    number = 53 if 53 in listening else min(listening, default="CoreDNS's port")
    remedy = (
        f"Give it port 53 for UDP and for TCP, both with the targetPort {number}: "
        f"kubectl -n {ref.namespace} edit service {ref.name}"
    )
    return Problem(f"{ref} does not lead to CoreDNS: {'; '.join(faults)}.", remedy) if faults else None


def _policies(api: Api, target: AuditTarget, run: Run, namespace: str) -> tuple[list[str], dict[str, list[str]]]:
    """Those that select a probe pod, and by namespace those that would keep one from the DNS pods."""
    try:
        policies = api.find("NetworkPolicy")
        labels = {name_of(each): labels_of(each) for each in (api.find("Namespace") if policies else ())}
    except ApiError as error:
        run.notes.append(f"The NetworkPolicies were not checked. {error}")
        return [], {}

    def client(name: str) -> End:
        return End(name, labels.get(name, {}), probe_pod.LABELS)

    def named(found: list[Obj]) -> list[str]:
        return sorted({str(ref_of(each)) for each in found})

    server = End(target.ref.namespace, labels.get(target.ref.namespace, {}), labels_of(target.template))
    port = next((each["port"] for each in run.probing.request["replicas"]), 53)
    blocked = {name: named(blocking(policies, client(name), server, port)) for name in labels}
    return named(selecting(policies, client(namespace), "Egress")), {
        name: each for name, each in blocked.items() if each
    }

"""Gathers the evidence of an audit or a diagnosis: some before the nodes' queries, and the rest after them."""

from __future__ import annotations

import contextlib
import math
import random
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from .._change.lock import new_holder
from .._change.tracing_pods import FreshReplicas, TracingPods
from .._change.waiting import Waiter
from .._checks import verdict
from .._checks.hops import load, upstream
from .._checks.hops.evidence import Evidence, Trail
from .._checks.target import AuditTarget
from .._common.errors import ApiError, DnsError, Problem
from .._common.text import listing, note_if
from .._corefile.reading import cluster_domains, listening_ports
from .._dns.client import Question
from .._dns.results import SampleRequest
from .._dns.sampling import SAMPLES
from .._dns.wire import TYPES
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.network_policies import End, blocking, selecting
from .._kube.objects import Obj, Ref, labels_of, name_of, ref_of
from .._kube.services import port_faults
from .._observe.clients import find_host_network_pods, name_pods_at, read_caches
from .._observe.installation import addresses_of, services_of
from .._observe.kubelets import passes_on_node_file, read_kubelets
from .._observe.observation import Observation, live_network
from .._observe.port_forward import probe_through_api
from .._observe.probing import MOST_AUDITED
from .._observe.readiness import find_denial
from .._observe.status import ready_replicas
from .._observe.views import Views
from .._observe.vitals import read_vitals, read_vitals_again
from .._plan import probe_pod
from .._plan.upstreams import own_addresses, plan_upstreams
from .planning import Request, mounted_files
from .state import Run

# For a replica's rate of queries, before any of ours.
LOAD_SECONDS = 2
MOST_REPLICAS_READ = 50
_MOST_OUTSIDE_SAMPLES, _MOST_SAMPLED_ZONES = 5 * SAMPLES, 12
_MOST_LOGGED_NAMES, _MOST_CLIENTS = 5, 10
# A name that begins with a random label is our own, from an earlier run.
_PLAIN_NAME = re.compile(r"(?![0-9a-f]{12}\.)[a-z0-9_.-]{1,253}")


def read_replicas(api: Api, seen: Observation, with_load: bool) -> dict[str, Obj]:
    """See Evidence.replicas. Those that are not ready come first, and those that have restarted next."""
    ready = list(map(name_of, ready_replicas(seen.pods, seen.nodes)))
    active = sorted(filter(pod_state.is_active, seen.pods), key=pod_state.restarts, reverse=True)
    pods = [each for each in active if name_of(each) not in ready][: MOST_REPLICAS_READ // 2]
    pods = [*pods, *(each for each in active if name_of(each) in ready)][:MOST_REPLICAS_READ]
    return read_vitals(api, pods, ready, seen.dns.corefile, LOAD_SECONDS * with_load)


def gather(
    api: Api, request: Request, target: AuditTarget, run: Run, replicas: dict[str, Obj], diagnosing: bool, is_ours: bool
) -> Evidence:
    """Also adds to the run's probe what the nodes are to look at."""
    seen, service, network = target.seen, target.seen.dns.service or {}, live_network(target.seen)
    namespace, questions = request.settings.probe_namespace, run.probing.questions
    nodes = _sample_nodes(run, bool(request.settings.probe_hosts))
    caches, cache_corefile = read_caches(api, seen, nodes) if diagnosing else ({}, "")
    logged = _logged_questions(replicas | caches, questions) if diagnosing else []
    questions = [*questions, *logged]
    run.probing.request["questions"] = [*run.probing.request["questions"], *map(asdict, logged)]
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
        site_mends_access=is_ours,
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
        caches=caches,
        cache_corefile=cache_corefile,
        host_network_pods=find_host_network_pods(api, namespace) if diagnosing else [],
        denial=_denial(api, target, replicas),
    )
    run.probing.request["path"] = {
        "upstreams": [asdict(each) for each in upstreams if each.is_plain],
        "nameservers": {
            node: [each for each in kubelet["nameservers"] if each not in evidence.addresses]
            for node, kubelet in kubelets.items()
        },
        "namespace": namespace,
        "zones": _zones(evidence, len(run.probing.hosts), SAMPLES) if diagnosing else [],
        "senders": any(map(load.is_busy, replicas.values())),
    }
    others = blocked.keys() - evidence.blocking_policies.keys()
    run.notes += note_if(
        others and diagnosing,
        f"NetworkPolicies may keep pods in {listing(others)} from DNS. cluster_dns_probe_namespace asks from there.",
    )
    run.notes += _unread(api, replicas) if diagnosing and seen.dns.config else []
    unasked = "No kubelet could be asked what it tells its pods. That needs the right to get nodes/proxy."
    run.notes += note_if(diagnosing and nodes and not kubelets, unasked)
    return evidence


def _unread(api: Api, replicas: Mapping[str, Obj]) -> list[str]:
    ready = [each for each in replicas.values() if each["ready"]]
    # CoreDNS logs its version when it starts, so a log that can be read is never empty.
    found = {
        "logs": any(api.log(Ref(*each["pod"]), each["container"], tailLines=1) for each in ready[:2]),
        "counters": any(each["counters"] for each in ready),
    }
    return [
        f"The replicas' {what} could not be read, so errors there were not seen."
        for what, is_read in found.items()
        if ready and not is_read
    ]


def trace(api: Api, run: Run, evidence: Evidence, report_progress: Callable[[str], object]) -> None:
    """Asks from pods where the run has chosen nodes for that, and reads what the replicas made of all queries."""
    probing, views = run.probing, _first_look(api, run, evidence)
    questions = [Question(**each) for each in probing.request["questions"]]
    waiter = Waiter(0, report_progress=report_progress)
    common = (api, waiter, evidence.network, evidence.namespace, probing.pod_source, probing.request)
    if probing.pod_nodes:
        zones = _zones(evidence, len(probing.pod_nodes), _MOST_OUTSIDE_SAMPLES)
        pods = TracingPods(*common, new_holder(), zones=zones, resolvers=_resolvers(evidence))
        with contextlib.suppress(ApiError):
            pods.remove_abandoned()
        probing.of_pods = pods.ask(probing.pod_nodes, questions)
    if not (probing.hosts or probing.through_api):
        # These go over TCP, whose answers would stay in the cache. So they come last, and leave out what has failed.
        failed = {each.key for each in verdict.unanswered(probing.results)}
        asked = [asdict(each) for each in questions if each.key not in failed or each.name.startswith("*.")]
        probing.through_api = probe_through_api(api, probing.request | {"questions": asked})
    read_vitals_again(api, evidence.replicas, evidence.corefile)
    read_vitals_again(api, evidence.caches, evidence.cache_corefile)
    trail = Trail(evidence, run.status, probing.results)
    evidence.clients = _name_clients(api, trail)
    evidence.stale_views = views.stale() if views else {}
    # Only a node itself, or a new pod, can tell which resolvers it has now.
    if unseen := sorted(upstream.doubtful_nodes(trail) & trail.pods.keys() - trail.nodes.keys()):
        outside = [each for each in questions if each.kind == "outside"]
        evidence.fresh_replicas = FreshReplicas(*common, new_holder()).ask(unseen, outside)


def _first_look(api: Api, run: Run, evidence: Evidence) -> Views | None:
    replicas = [each for each in run.probing.request["replicas"] if each["pod"][1] in evidence.replicas]
    try:
        return Views(api, replicas, evidence.corefile, evidence.network.domain)
    except DnsError as error:
        run.notes.append(f"The replicas' answers were not compared with the API's newest Services. {error}")
        return None


def _zones(evidence: Evidence, askers: int, outside: int) -> SampleRequest:
    """The askers share the fresh names of a zone, since a resolver may limit how many it takes."""
    questions = {each["zone"]: each["questions"][0] for each in evidence.upstreams}

    def share(total: int) -> int:
        return min(SAMPLES, math.ceil(total / max(askers, 1)))

    return [
        (questions[zone], {"udp": share(outside if zone == "." else SAMPLES), "tcp": share(SAMPLES)})
        for zone in sorted(questions, key=lambda zone: zone != ".")[:_MOST_SAMPLED_ZONES]
    ]


def _resolvers(evidence: Evidence) -> dict[str, set[str]]:
    """See TracingPods.resolvers. The nodes' own are known by the replicas' counters."""
    counted = {address for each in evidence.replicas.values() for address in each["counters"].get("upstreams", {})}
    of_nodes = counted - {*evidence.named_upstreams, *own_addresses(evidence.network.port)}
    found: dict[str, set[str]] = {}
    for each in (each for each in evidence.upstreams if each["is_plain"] and each["questions"][1:]):
        for address in [each["address"]] if each["address"] else of_nodes:
            found.setdefault(address, set()).update(Question(**one).key for one in each["questions"][1:])
    return found


def _name_clients(api: Api, trail: Trail) -> dict[str, str]:
    busy = list(filter(load.is_busy, trail.evidence.replicas.values()))
    senders = sorted(
        (one for each in trail.nodes.values() for one in each["path"].get("senders", [])), key=lambda one: -one[1]
    )
    addresses = [
        *(one for each in busy for one in each["clients"]),
        *(one for found, _rate in senders for one in found[:1]),
    ]
    return name_pods_at(api, addresses[:_MOST_CLIENTS])


def _logged_questions(vitals: Mapping[str, Obj], asked: Sequence[Question]) -> list[Question]:
    """To ask a name again shows whether its error goes on."""
    known = {each.name for each in asked}
    queries = (
        (name.rstrip(".").lower(), kind)
        for one in vitals.values()
        for each in one["errors"]
        for name, kind in filter(None, [each["query"]])
    )
    plain = [
        (name, kind) for name, kind in queries if _PLAIN_NAME.fullmatch(name) and kind in TYPES and name not in known
    ]
    return [
        Question(name, kind, rcodes=("NOERROR", "NXDOMAIN"), kind="logged", about=f"{name} {kind} from the log")
        for name, kind in list(dict.fromkeys(plain))[:_MOST_LOGGED_NAMES]
    ]


def _denial(api: Api, target: AuditTarget, replicas: Mapping[str, Obj]) -> Problem | None:
    lines = [each["error"] for one in replicas.values() for each in one["errors"] if each["is_recent"]]
    pod = Ref("Pod", "", target.ref.namespace).new(spec=target.template["spec"])
    return find_denial(api, pod, target.seen.dns.corefile, lines) if target.seen.dns.config else None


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

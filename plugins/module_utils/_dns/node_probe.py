"""What one node sees of cluster DNS."""

from __future__ import annotations

import http.client
import random
from dataclasses import replace

from .bridges import unfiltered_bridge
from .client import Question, address_question, ask, cluster_question
from .host_addresses import own_node
from .locality import BATCHES, are_counted, locality, marked_question
from .metrics import fetch_metrics, marked_queries
from .node_path import examine
from .prober import DIRECT, DIRECT_ONCE, probe
from .resolvers import read_resolvers, read_search_domains
from .results import Attempt, Check, PathFacts, ProbeRequest, replica_route, route_to, tally
from .sampling import directly, fresh_question, sampler, take_samples
from .senders import busiest_senders
from .stale_replicas import stale_replicas

# Enough that a Service with one dead replica among three is missed once in 600 probes.
REPEATS = 16
MOST_LOCAL_REPLICAS = 32
MOST_REMOTE_REPLICAS = 8


def probe_node(request: ProbeRequest) -> Attempt:
    node = own_node(request["nodes"], request["other_names"], request["expected_node"])
    if not node:
        return {"node": ""}
    local = [replica for replica in request["replicas"] if replica["node"] == node][:MOST_LOCAL_REPLICAS]
    remote = [replica for replica in request["replicas"] if replica["node"] != node]
    sample = random.sample(remote, min(len(remote), MOST_REMOTE_REPLICAS))
    cluster = cluster_question(request["domain"], request["api_address"])
    services, questions = request["reached_addresses"], [Question(**each) for each in request["questions"]]
    outside = [each for each in questions if each.kind == "outside"]
    if request["node_names"] and request["nodes"][node]:
        questions.append(address_question(node, request["nodes"][node][0], "node_name"))
    routes = []
    for protocol, count in (("udp", REPEATS), ("tcp", 0)):
        routes += [route_to(address, protocol, repeats=count) for address in services]
        routes += [route_to(address, protocol, "cache") for address in request["cache_addresses"]]
        routes += [replica_route(replica, protocol) for replica in local + sample]
    # During a change of mode the Service may pick one of the outgoing pods, so each replica is asked too.
    also = [(replica_route(replica, "udp"), outside) for replica in local]
    path = request["path"]
    senders = busiest_senders() if path and path["senders"] else []
    probed = probe(DIRECT, cluster, routes, questions, also=also, repeater=DIRECT_ONCE, udp_first=bool(path))
    checks, repeats, working = probed

    caches = [route for route in working if (route.kind, route.protocol) == ("cache", "udp")]
    checks += DIRECT.ask((route, _for_a_cache(checks)) for route in caches[:1])

    service = next((each.server for each in working if (each.kind, each.protocol) == ("service", "udp")), "")
    measurable = request["same_node_routing"] and local and remote and service == services[0]
    facts: PathFacts = {}
    if path:
        samples, tries = take_samples(sampler(directly, 64), probed, fresh_question(request["domain"]), path["zones"])
        repeats += tries
        facts = examine(path, request["domain"], cluster, node, bool(local), service, checks)
        facts.update({"samples": samples, "senders": senders})
    return tally(node, checks, repeats) | {
        "locality": _locality(service, [each["address"] for each in local], request["domain"]) if measurable else "",
        "resolvers": read_resolvers(),
        "search_domains": read_search_domains(),
        "unfiltered_bridge": unfiltered_bridge(),
        "stale_replicas": stale_replicas(local, request["named_upstreams"], outside),
        "path": facts,
    }


def _for_a_cache(checks: list[Check]) -> list[Question]:
    """What the variables ask for and the Service has answered."""
    passed = (each for each in checks if each.question.is_wanted and not each.error and each.route.protocol == "udp")
    return list({each.question.key: replace(each.question, kind="cache", rule="") for each in passed}.values())


def _locality(service: str, local_pods: list[str], domain: str) -> str:
    def count() -> float:
        return sum(marked_queries(fetch_metrics(address)) for address in local_pods)

    def all_stay_local() -> bool:
        counted, name = count(), marked_question(domain).name.replace("*", "local")
        for size in BATCHES:
            for _query in range(size):
                ask(service, "udp", replace(marked_question(domain), name=name))
            if not (counted := are_counted(count, counted + size)):
                return False
        return True

    try:
        return locality(all_stay_local)
    except (OSError, ValueError, http.client.HTTPException):
        return "unknown"

"""What one node sees of cluster DNS."""

from __future__ import annotations

import http.client
import random
import time

from .bridges import unfiltered_bridge
from .client import Question, address_question, ask, cluster_question
from .host_addresses import own_node
from .metrics import MARKED_TYPE, fetch_metrics, marked_queries
from .node_path import examine
from .prober import DIRECT, DIRECT_ONCE, probe
from .resolvers import read_resolvers, read_search_domains
from .results import Attempt, ProbeRequest, replica_route, route_to, tally
from .stale_replicas import stale_replicas

# Enough that a Service with one dead replica among three is missed once in 600 probes.
REPEATS = 16
MOST_LOCAL_REPLICAS = 32
MOST_REMOTE_REPLICAS = 8
LOCALITY_QUERIES = 20
LOCALITY_ROUNDS = 4


def probe_node(request: ProbeRequest) -> Attempt:
    node = own_node(request["nodes"], request["other_names"], request["expected_node"])
    if not node:
        return {"node": ""}
    local = [replica for replica in request["replicas"] if replica["node"] == node][:MOST_LOCAL_REPLICAS]
    remote = [replica for replica in request["replicas"] if replica["node"] != node]
    sample = random.sample(remote, min(len(remote), MOST_REMOTE_REPLICAS))
    cluster = cluster_question(request["domain"], request["api_address"])
    services, questions = request["service_addresses"], [Question(**each) for each in request["questions"]]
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
    checks, repeats, working = probe(DIRECT, cluster, routes, questions, also=also, repeater=DIRECT_ONCE)

    service = next((each.server for each in working if (each.kind, each.protocol) == ("service", "udp")), "")
    measurable = request["same_node_routing"] and local and remote and service == services[0]
    silent = {each.route.server for each in checks if each.question.kind == "replica" and each.error}
    reachable = [each for each in local + sample if each["address"] not in silent]
    return tally(node, checks, repeats) | {
        "locality": _locality(service, [each["address"] for each in local], cluster.name) if measurable else "",
        "resolvers": read_resolvers(),
        "search_domains": read_search_domains(),
        "unfiltered_bridge": unfiltered_bridge(),
        "stale_replicas": stale_replicas(local, request["named_upstreams"], outside),
        "path": examine(request["path"], cluster, node, reachable, service) if request["path"] else {},
    }


def _locality(service: str, local_pods: list[str], name: str) -> str:
    try:
        # One stray query proves little: the proxy may lag, or an old flow may still hold the source port.
        for _round in range(LOCALITY_ROUNDS):
            if _all_stay_local(service, local_pods, name):
                return "local"
            time.sleep(1)
    except (OSError, ValueError, http.client.HTTPException):
        return "unknown"
    return "remote"


def _all_stay_local(service: str, local_pods: list[str], name: str) -> bool:
    """Whether the node's own pods count every query that it sends to the Service."""
    counted = _marked_queries(local_pods)
    for _query in range(LOCALITY_QUERIES):
        ask(service, "udp", Question(name, MARKED_TYPE))
        before, counted = counted, _marked_queries(local_pods)
        if counted <= before:
            # CoreDNS counts a query after it has replied.
            time.sleep(0.02)
            counted = _marked_queries(local_pods)
        if counted <= before:
            return False
    return True


def _marked_queries(pods: list[str]) -> float:
    return sum(marked_queries(fetch_metrics(address)) for address in pods)

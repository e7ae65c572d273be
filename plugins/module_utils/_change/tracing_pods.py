"""The probe pods of a diagnosis, which ask each hop by itself."""

from __future__ import annotations

import contextlib
import functools
import random
import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._common.errors import DnsError
from .._common.threads import side_by_side
from .._dns.client import MOST_TRIES, Question, ask_over_stream, look_up
from .._dns.metrics import MARKED_TYPE, METRICS_PORT, by_upstream
from .._dns.node_path import UNKNOWN_NAME
from .._dns.prober import Sender, probe
from .._dns.resolvers import joined
from .._dns.results import PathFacts, Replica, Result, Route, latency, losses, replica_route, route_to, tally
from .._dns.wire import Reply
from .._kube.objects import Obj
from .._observe.port_forward import MOST_REPLICAS, TIMEOUT_SECONDS, ask_pod, http_get
from .._observe.vitals import failed_addresses, read_log
from .._plan.probe_pod import CONTAINER, SELF_PORT, forward, probe_pod, routes
from .probe_pods import ProbePods

REPEATS = 24
_MOST_REMOTE_REPLICAS = 8
_LEAST_LOST_REPLIES = 3
_SEARCH_PORT, _FIRST_HOP_PORT = SELF_PORT + 20, SELF_PORT + 21
# The pod's own resolver, over UDP.
_OWN = routes(())[0]._replace(repeats=REPEATS)
# Queries are timed inside the pod, so that the way through the API does not count.
_TIMING = '    log . "TIMED {name} {rcode} {rsize} {duration}"\n'
# A query that got no reply is logged with NOERROR too, but with a size of 0.
_TIMED = re.compile(r"TIMED (\S+) NOERROR [1-9]\d* ([0-9.e-]+)s")
# autopath walks the pod's own search list, and says by an alias which name had the records.
_SEARCHING = "    autopath /etc/resolv.conf\n"


class TracingPods(ProbePods):
    @property
    def _replicas(self) -> list[Replica]:
        return self._request["replicas"]

    def _hops(self, node: str) -> list[Route]:
        """Each with the port that takes the queries for it. A node's are the same each time."""
        local = [each for each in self._replicas if each["node"] == node]
        remote = [each for each in self._replicas if each["node"] != node]
        sample = random.Random(node).sample(remote, min(len(remote), _MOST_REMOTE_REPLICAS))
        found = [route_to(address, "udp", "cache") for address in self._network.cache_addresses]
        found += [route_to(address, "udp", "service_address") for address in self._network.reached_addresses]
        found += [replica_route(each, "udp") for each in local + sample]
        return [route._replace(port=port) for port, route in enumerate(found, _FIRST_HOP_PORT)]

    def _bodies(self, node: str) -> dict[int, str]:
        ports = {each["address"]: each["port"] for each in self._replicas}
        bodies = super()._bodies(node) | {_OWN.port: _TIMING + forward(_OWN), _SEARCH_PORT: _SEARCHING + forward(_OWN)}
        for hop in self._hops(node):
            bodies[hop.port] = forward(hop._replace(server=joined(hop.server, ports.get(hop.server, 53))))
        return bodies

    def _probe(self, node: str, sender: Sender, questions: Sequence[Question]) -> Result:
        cluster, every_route = self._cluster, [_OWN, *routes(self._network.addresses)[1:], *self._hops(node)]
        checks, repeats, working = probe(sender, cluster, every_route, questions, repeater=sender._replace(per_call=3))
        search = self._search(node) if _OWN in working else {}
        direct = [(route, [cluster]) for route in working if route.kind == "replica"]
        tries = sender.ask((direct * REPEATS)[:REPEATS]) if losses(repeats) else []
        is_harmed = bool(losses(repeats)) or any(each.error for each in checks if each.question.kind == "service")
        lost_replies = is_harmed and any(each.replica_node == node for each in working) and self._loses_replies(node)
        log = read_log(self._api, self.ref(node), CONTAINER)
        times = [float(took) * 1000 for name, took in _TIMED.findall(log) if name == f"{cluster.name}."]
        path: PathFacts = {
            "latency": latency(times),
            "failed_addresses": failed_addresses(log),
            "failed_direct_tries": losses(tries),
            "answering": sorted({each.question.kind for each in checks if not each.error}),
            "lost_replies": lost_replies,
            **search,
        }
        return {**tally(node, checks, repeats), "path": path}

    def _send(self, node: str, port: int, question: Question) -> Reply:
        with self._api.tunnel(self.ref(node), port) as connection:
            return ask_over_stream(connection, question, TIMEOUT_SECONDS)

    def _loses_replies(self, node: str) -> bool:
        """Whether the replicas get more of the pod's queries than it gets answers."""
        arrivals = functools.partial(self._marked_queries, self._replicas[:MOST_REPLICAS])
        send, question = functools.partial(self._send, node, _OWN.port), Question(self._cluster.name, MARKED_TYPE)
        with self._counting, contextlib.suppress(DnsError):
            before = arrivals()
            outcomes = side_by_side([functools.partial(look_up, send, question, 1)] * REPEATS, REPEATS)
            return arrivals() - before - sum(not each["error"] for each in outcomes) >= _LEAST_LOST_REPLIES
        return False

    def _search(self, node: str) -> PathFacts:
        """A resolver starts with the pod's own namespace. autopath goes on from there."""
        send = functools.partial(self._send, node, _SEARCH_PORT)
        first, unknown = f"{self._namespace}.svc.{self._network.domain}", f"{secrets.token_hex(6)}.{UNKNOWN_NAME}"
        short = look_up(send, replace(self._cluster, name=f"kubernetes.default.{first}"), MOST_TRIES)
        found = look_up(send, Question(f"{unknown}.{first}"), 1)
        domain = "".join(found["aliases"][:1]).removeprefix(unknown).strip(".")
        return {"short_name": short["error"], "search": {domain: found} if domain and found["answers"] else {}}


class FreshReplicas(ProbePods):
    """Pods that get a node's resolvers as a new replica would. They show what those are where no SSH can."""

    def _pod(self, node: str) -> Obj:
        counted = f"    prometheus 127.0.0.1:{METRICS_PORT}\n{forward(_OWN, 'round_robin')}"
        return probe_pod(self.ref(node), node, self._source, {_OWN.port: counted}, dns_policy="Default")

    def _ask_one(self, node: str, questions: Sequence[Question]) -> Any:
        """An entry of Evidence.fresh_replicas, and no Result."""
        try:
            checks = ask_pod(self._api, self.ref(node), _OWN, list(questions) * 3)
            counted = by_upstream(http_get(self._api, self.ref(node), METRICS_PORT, "/metrics"))
        except DnsError as error:
            return {"problem": error.cause}
        asked = {*counted, *failed_addresses(read_log(self._api, self.ref(node), CONTAINER))}
        return {"resolvers": sorted(asked), "answers": not any(each.error for each in checks)}

"""The probe pods of a diagnosis, which ask each hop by itself."""

from __future__ import annotations

import contextlib
import functools
import random
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._common.errors import DnsError
from .._common.threads import side_by_side
from .._dns.client import MOST_TRIES, Question, Send, look_up
from .._dns.metrics import MARKED_TYPE, METRICS_PORT, by_upstream
from .._dns.prober import Sender, probe
from .._dns.resolvers import joined
from .._dns.results import (
    Check,
    PathFacts,
    Replica,
    Result,
    Route,
    SampleRequest,
    latency,
    losses,
    replica_route,
    route_to,
    tally,
)
from .._dns.sampling import fresh_question, sampler, take_samples
from .._dns.search_list import examine_search_list, search_domains
from .._dns.wire import Reply
from .._kube.objects import Obj
from .._observe.logs import errors_in, failed_addresses, read_log
from .._observe.port_forward import MOST_REPLICAS, ask_pod, connected, http_get
from .._plan.probe_pod import (
    CONTAINER,
    NO_ANSWER,
    NO_ANSWER_BODIES,
    SELF_PORT,
    forward,
    forward_once,
    probe_pod,
    routes,
)
from .probe_pods import ProbePods

REPEATS = 24
_MOST_REMOTE_REPLICAS = _MOST_RESOLVERS = 8
_LEAST_LOST_REPLIES = _MOST_NAMES = 3
_SEARCH_PORT, _FIRST_HOP_PORT, _FIRST_RESOLVER_PORT = SELF_PORT + 20, SELF_PORT + 21, SELF_PORT + 80
# The port that tries once is this far above the one that tries again.
_ONCE = 100
# The pod's own resolver, over UDP.
_OWN = routes(())[0]
# The pod itself tells of a loss, so this need only be longer than the way through a busy API takes.
_PATIENCE_SECONDS = 6
# Queries are timed inside the pod, so that the way through the API does not count.
_TIMING = '    log . "TIMED {name} {rcode} {duration}"\n'
_TIMED = re.compile(r"TIMED (\S+) NXDOMAIN ([0-9.e-]+)s")
# autopath walks the pod's own search list.
_SEARCHING = "    autopath /etc/resolv.conf\n"


@dataclass
class TracingPods(ProbePods):
    zones: SampleRequest = ()
    # By ADDRESS:PORT, the keys of the questions that CoreDNS passes on to that resolver.
    resolvers: Mapping[str, Collection[str]] = field(default_factory=dict)

    @property
    def _replicas(self) -> list[Replica]:
        return self._request["replicas"]

    def _routes(self, node: str) -> list[Route]:
        """Each with the port that takes the queries for it. A node's are the same each time."""
        local = [each for each in self._replicas if each["node"] == node]
        remote = [each for each in self._replicas if each["node"] != node]
        sample = random.Random(node).sample(remote, min(len(remote), _MOST_REMOTE_REPLICAS))
        found = [route_to(address, "udp", "cache") for address in self._network.cache_addresses]
        found += [route_to(address, "udp", "service_address") for address in self._network.reached_addresses]
        found += [replica_route(each, "udp") for each in local + sample]
        hops = [route._replace(port=port) for port, route in enumerate(found, _FIRST_HOP_PORT)]
        return [*routes(self._network.addresses), *hops]

    @property
    def _resolver_routes(self) -> list[Route]:
        addresses = sorted(self.resolvers)[:_MOST_RESOLVERS]
        return [Route(address, "tcp", port=port) for port, address in enumerate(addresses, _FIRST_RESOLVER_PORT)]

    def _bodies(self, node: str) -> dict[int, str]:
        ports = {each["address"]: each["port"] for each in self._replicas}
        bodies = super()._bodies(node) | NO_ANSWER_BODIES | {_SEARCH_PORT: _SEARCHING + forward(_OWN)}
        for route in self._routes(node):
            target = (
                route._replace(server=joined(route.server, ports[route.server])) if route.server in ports else route
            )
            bodies |= {
                route.port: forward(target),
                route.port + _ONCE: _TIMING * (route == _OWN) + forward_once(target),
            }
        return bodies | {route.port + _ONCE: forward_once(route) for route in self._resolver_routes}

    def _probe(self, node: str, sender: Sender, questions: Sequence[Question], domains: Sequence[str]) -> Result:
        probed = probe(sender, self._cluster, self._routes(node), questions, udp_first=True)
        checks, _repeats, working = probed
        once = sampler(functools.partial(self._once, node), sender.most_at_once)
        # With no cache in between, the pod's resolver is the Service.
        sampled = [each for each in working if each.kind != "service_address" or self._network.has_cache]
        fresh = fresh_question(self._network.domain)
        samples, tries = take_samples(once, probed._replace(working=sampled), fresh, self.zones)
        is_harmed = bool(losses(tries)) or any(each.error for each in checks if each.question.kind == "service")
        log = read_log(self._api, self.ref(node), CONTAINER)
        timed = (found for _time, line in log if (found := _TIMED.search(line)))
        path: PathFacts = {
            "latency": latency([float(each[2]) * 1000 for each in timed if each[1].endswith(f"{fresh.name[1:]}.")]),
            "failed_addresses": failed_addresses(errors_in(log)),
            "samples": samples,
            "upstreams": self._ask_resolvers(node, checks),
            "answering": sorted({each.question.kind for each in checks if not each.error}),
            "lost_replies": is_harmed
            and any(each.replica_node == node for each in working)
            and self._loses_replies(node),
            **(self._search(node, domains, checks) if _OWN in working and 2 * losses(tries) < len(tries) else {}),
        }
        # The pod itself tells of a sample's loss. Any other answer may be late only because the API is slow.
        return {**tally(node, [each._replace(retried=False) for each in checks], tries), "path": path}

    @contextlib.contextmanager
    def _once(self, node: str, route: Route) -> Iterator[Send]:
        with connected(self._api, self.ref(node), route.port + _ONCE, _PATIENCE_SECONDS) as send:

            def send_once(question: Question) -> Reply:
                if (reply := send(question)).rcode == NO_ANSWER:
                    raise TimeoutError("no answer")
                return reply

            yield send_once

    def _ask_resolvers(self, node: str, checks: Sequence[Check]) -> dict[str, Obj]:
        """For the names that have failed. It is over TCP, which shows the size of any answer."""
        failed = {each.question.key: replace(each.question, search=()) for each in checks if each.error}
        outcomes = {}
        for route in self._resolver_routes:
            for key in [key for key in self.resolvers[route.server] if key in failed][:_MOST_NAMES]:
                with self._once(node, route) as send:
                    outcome = look_up(send, failed[key], 1)
                # A policy may keep this pod from a resolver that the replicas reach.
                if outcome["rcode"]:
                    outcomes[f"{route.server} {key}"] = outcome | {"address": route.server, "key": key}
        return outcomes

    def _send(self, node: str, port: int, question: Question) -> Reply:
        with connected(self._api, self.ref(node), port) as send:
            return send(question)

    def _loses_replies(self, node: str) -> bool:
        """Whether the replicas get more of the pod's queries than it gets answers."""
        arrivals = functools.partial(self._marked_queries, self._replicas[:MOST_REPLICAS])
        send, question = functools.partial(self._send, node, _OWN.port), Question(self._cluster.name, MARKED_TYPE)
        with self._counting, contextlib.suppress(DnsError):
            before = arrivals()
            outcomes = side_by_side([functools.partial(look_up, send, question, 1)] * REPEATS, REPEATS)
            return arrivals() - before - sum(not each["error"] for each in outcomes) >= _LEAST_LOST_REPLIES
        return False

    def _search(self, node: str, of_node: Sequence[str], checks: Sequence[Check]) -> PathFacts:
        """A resolver starts with the pod's own namespace. autopath goes on from there."""
        domains = search_domains(self._namespace, self._network.domain)
        short_name = replace(self._cluster, name=f"kubernetes.default.{domains[0]}")
        short = look_up(functools.partial(self._send, node, _SEARCH_PORT), short_name, MOST_TRIES)
        with connected(self._api, self.ref(node), _OWN.port) as send:
            return {"short_name": short["error"], **examine_search_list(send, [*domains, *of_node], checks)}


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
        asked = {*counted, *failed_addresses(errors_in(read_log(self._api, self.ref(node), CONTAINER)))}
        return {"resolvers": sorted(asked), "answers": not any(each.error for each in checks)}

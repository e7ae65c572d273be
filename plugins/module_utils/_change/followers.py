"""Whether the nodes' proxies follow changes to Services.

A temporary Service, the mark, gets a new port that leads to certain pods. A node whose pods get an answer there
reaches those pods, and has taken in every earlier change. One that gets none, but is answered by the DNS Service,
lives on old rules.
"""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from .._common.errors import ApiError, DnsError, Problem
from .._common.text import listing
from .._dns.client import Question, ask_over_stream, cluster_question, look_up
from .._dns.locality import marked_question
from .._dns.results import Check, Route
from .._dns.sightings import Sighting
from .._kube import names
from .._kube.api import Api
from .._kube.objects import Obj, Ref, dig, labels_of, name_of, ref_of
from .._kube.services import dns_port
from .._observe.port_forward import TIMEOUT_SECONDS, through_api
from .._observe.reading import read_ready_node_names
from .._observe.vitals import read_counters
from .._plan.plan import Plan
from .._plan.probe_pod import MARK_PORTS, SERVICE_PORT
from .probe_pods import ProbePods
from .waiting import POLL_SECONDS, Waiter, judged

FOLLOWS, LAGS, NO_DNS, SILENT = "follows", "lags", "has no DNS", "cannot be asked"
_USUAL_SECONDS = 10
# A proxy may well take a second, and a first try that has come too early should not cost more.
_TRY_SECONDS = (0.5, 1, TIMEOUT_SECONDS)
# So many that a pod which a node still has in its rules is all but sure to get one.
_QUERIES_PER_POD = 12


@dataclass
class Oversight:
    """What the phases of a change know of the nodes."""

    # The nodes under watch, and those of them on which a lost lookup is news.
    watched: list[str] = field(default_factory=list)
    steady: list[str] = field(default_factory=list)
    sightings: dict[str, Sighting] = field(default_factory=dict)
    # Empty if there is no mark.
    mark_address: str = ""
    lagging: list[str] = field(default_factory=list)

    def has_lost(self, node: str) -> bool:
        return node in self.sightings and self.sightings[node].lost > 0


def mark_ref(plan: Plan) -> Ref:
    return Ref("Service", f"{names.OUR_NAME}-mark", plan.refs.namespace)


def make_mark(api: Api, plan: Plan) -> str:
    """Its address. There is none if it is denied, or if it could take that of a missing DNS Service."""
    if not (plan.network.reached_addresses and api.get(plan.service)):
        return ""
    ref, family = mark_ref(plan), "IPv6" if ":" in plan.network.reached_addresses[0] else "IPv4"
    spec = {"ipFamilies": [family], "ports": [{"port": MARK_PORTS[0], "protocol": "UDP"}]}
    try:
        api.create_once(ref.new(metadata={"labels": {names.TEMPORARY_LABEL: names.MARK}}, spec=spec))
    except ApiError as error:
        if not error.is_denial:
            raise
    mark = api.get(ref)
    return str(dig(mark, "spec", "clusterIP")) if labels_of(mark).get(names.TEMPORARY_LABEL) == names.MARK else ""


def not_following(nodes: Sequence[str]) -> Problem:
    return Problem(
        f"Pods on {listing(nodes)} are answered by the DNS pods that were there before, but do not reach a new "
        "endpoint. Most likely kube-proxy there has stopped or cannot reach the API, so replacing those DNS pods "
        "would take DNS from them.",
        "Restart kube-proxy there (on k3s, the k3s service), and run again.",
    )


class Followers:
    def __init__(
        self, api: Api, waiter: Waiter, plan: Plan, pods: ProbePods, nodes: Sequence[str], oversight: Oversight
    ) -> None:
        """`nodes` are those on which a probe pod has worked."""
        self._api, self._waiter, self._plan, self._nodes = api, waiter, plan, nodes
        self.pods, self.oversight = pods, oversight
        self._cluster = cluster_question(plan.network.domain, plan.network.api_address)
        # By the latest check: the nodes that follow, and the ready ones of which nothing is known.
        self.following: list[str] = []
        self.unknown: list[str] = []

    def lagging(self, replicas: Sequence[Obj]) -> list[str]:
        """The ready nodes that do not come to reach these pods. One that has lagged before is not waited for again."""
        port = self._point_mark_at(replicas) if replicas and self.oversight.mark_address else 0
        states: dict[str, object] = dict.fromkeys(self._nodes if port else (), SILENT)
        deadline, excused = time.monotonic() + self._waiter.lag_seconds, set[str]()
        while True:
            ready = read_ready_node_names(self._api)
            pending = [node for node in ready if states.get(node) in (LAGS, SILENT)]
            if excused.issuperset(pending) or time.monotonic() > deadline:
                break
            self._report(f"Waiting for the pods on {listing(pending)} to reach a new endpoint", deadline)
            self._waiter.sleep(POLL_SECONDS)
            states |= self.pods.on_each(pending, functools.partial(self._at_the_mark, port))
            # Where the new pods do harm, the watch knows it by now.
            self._waiter.heartbeat()
            states |= self.pods.on_each([node for node in pending if states[node] == LAGS], self._at_the_service)
            excused = set(self.oversight.lagging)
        self.following = [node for node in ready if states.get(node) == FOLLOWS]
        self.unknown = [node for node in ready if states.get(node) not in (FOLLOWS, LAGS, NO_DNS)]
        self.oversight.lagging = [node for node in ready if states.get(node) == LAGS]
        return self.oversight.lagging

    def require(self, replicas: Sequence[Obj]) -> None:
        if lagging := self.lagging(replicas):
            raise DnsError(*not_following(lagging))

    def asked_by(self, nodes: Sequence[str], pods: Sequence[Obj], others: int) -> list[Obj]:
        """Those of the pods that get these nodes' queries, or have no counters to say."""
        count = functools.partial(read_counters, self._api, list(map(ref_of, pods)), self._plan.corefile)
        questions = [marked_question(self._plan.network.domain)] * _QUERIES_PER_POD * (len(pods) + others)
        before = count()
        self.pods.on_each(nodes, functools.partial(self._ask, SERVICE_PORT, questions))
        after = count()
        counts = {name: (before[name]["marked"], after[name]["marked"]) for name in before.keys() & after.keys()}
        idle = {name for name, (first, last) in counts.items() if first == last}
        return [pod for pod in pods if name_of(pod) not in idle]

    def _report(self, wait: str, deadline: float) -> None:
        seconds = self._waiter.lag_seconds - (deadline - time.monotonic())
        self._waiter.report_progress(judged(wait, seconds, _USUAL_SECONDS))

    def ask_alone(self, pod: Obj, node: str, questions: Sequence[Question]) -> list[Check]:
        """From a probe pod on that node, and over UDP. The pod need not be ready."""
        port, deadline = self._point_mark_at([pod], even_unready=True), time.monotonic() + self._waiter.lag_seconds

        def is_led_there(_node: str) -> bool:
            return any(self._try(node, port, seconds)["rcode"] not in ("", "SERVFAIL") for seconds in _TRY_SECONDS)

        # The probe pod says SERVFAIL for want of a reply, and so also until the proxy has the port.
        while port and self.pods.on_each([node], is_led_there)[node] is False and time.monotonic() < deadline:
            self._report(f"Waiting for a reply of {name_of(pod)} to a pod on {node}", deadline)
            self._waiter.sleep(POLL_SECONDS)
        checks = self.pods.on_each([node], functools.partial(self._ask, port, questions))[node] if port else []
        return checks if isinstance(checks, list) else []

    def _point_mark_at(self, pods: Sequence[Obj], even_unready: bool = False) -> int:
        """Returns the port, if the mark is there. Its name is new too, so that the EndpointSlice must also change."""
        mark = self._api.get(mark_ref(self._plan))
        if mark is None:
            return 0
        service = self._api.get(self._plan.reached_service)
        port = MARK_PORTS[(MARK_PORTS.index(mark["spec"]["ports"][0]["port"]) + 1) % len(MARK_PORTS)]
        shared = dict(set.intersection(*(set(labels_of(pod).items()) for pod in pods)))
        target = dns_port(service, pods[0]["spec"])
        spec = {
            "selector": dict.fromkeys(mark["spec"].get("selector") or ()) | shared,
            "ports": [{"name": f"mark-{port}", "port": port, "protocol": "UDP", "targetPort": target}],
            "publishNotReadyAddresses": even_unready,
            "trafficDistribution": dig(service, "spec", "trafficDistribution"),
        }
        self._api.patch(ref_of(mark), {"spec": spec})
        return port

    def _at_the_mark(self, port: int, node: str) -> str:
        with contextlib.suppress(DnsError):
            return FOLLOWS if any(not self._try(node, port, seconds)["error"] for seconds in _TRY_SECONDS) else LAGS
        return SILENT

    def _at_the_service(self, node: str) -> str:
        with contextlib.suppress(DnsError):
            if any(not self._try(node, SERVICE_PORT, TIMEOUT_SECONDS)["error"] for _try in range(3)):
                return LAGS
            self.pods.check_itself(node)
            return NO_DNS
        return SILENT

    def _try(self, node: str, port: int, seconds: float) -> Obj:
        with self._api.tunnel(self.pods.ref(node), port) as connection:
            return look_up(lambda question: ask_over_stream(connection, question, seconds), self._cluster, 1)

    def _ask(self, port: int, questions: Sequence[Question], node: str) -> list[Check]:
        return through_api(self._api, self.pods.ref(node)).ask(
            [(Route(f"a pod on {node}", "udp", port=port), questions)]
        )

"""Real queries from a pod on each node, a batch at a time."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from .._common.clock import seconds_since
from .._common.errors import ApiError, DnsError
from .._common.text import checksum, counted
from .._common.threads import side_by_side
from .._corefile.served import is_within
from .._dns.client import Question, cluster_question
from .._dns.locality import QUERIES, are_counted, locality, marked_question
from .._dns.metrics import METRICS_PORT, marked_queries
from .._dns.prober import Sender, probe
from .._dns.results import Attempt, Check, ProbeRequest, Replica, Result, Route, Unprobed, tally
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.marks import delete_if
from .._kube.merge import merge
from .._kube.objects import Obj, Ref, name_of, ref_of
from .._observe.observation import Network
from .._observe.port_forward import ask_pod, http_get, through_api
from .._observe.reading import read_nodes, read_ready_node_names
from .._plan.probe_pod import (
    CONTAINER,
    LIFE_SECONDS,
    SEARCH_BODIES,
    SEARCH_PORT,
    SEARCHED,
    SELF_PORT,
    forward,
    probe_pod,
    routes,
)
from .temporary import GRACE_SECONDS
from .waiting import POLL_SECONDS, Waiter

BATCH = 20
START_SECONDS = 30
# How long a quota may take to get back the room of pods that are stopping.
ROOM_SECONDS = 15
REPEATS = 8
_SELF_CHECK = Question("probe.invalid", rcodes=("SERVFAIL", "REFUSED"))
_SELF_CHECK_ROUNDS = 3

T = TypeVar("T")


@dataclass
class ProbePods:
    _api: Api
    _waiter: Waiter
    _network: Network
    _namespace: str
    _source: Obj
    _request: ProbeRequest
    # The pods' names follow from it, so one step can start them and the next can ask them.
    _round_id: str
    # For pods that outlast one question: their further server blocks, and the nodes on which they stay in between.
    more_bodies: Mapping[int, str] = field(default_factory=dict)
    kept: Collection[str] = ()
    life_seconds: int = LIFE_SECONDS
    role: str = names.PROBE
    # The counters do not say whose queries they have counted.
    _counting: threading.Lock = field(default_factory=threading.Lock)

    @property
    def _cluster(self) -> Question:
        return cluster_question(self._network.domain, self._network.api_address)

    def start(self, nodes: Sequence[str]) -> tuple[list[str], ApiError | None]:
        """Those that have their pod, with a batch of new ones or as many as are admitted; and the denial, if any."""
        started: list[str] = []
        try:
            present = self._present() if nodes else {}
            pods = {node: present.get(self.ref(node).name) for node in nodes}
            started += [node for node, pod in pods.items() if pod and not pod_state.is_stopping(pod)]
            for node in [node for node, pod in pods.items() if not pod][:BATCH]:
                self._api.create_once(self._fitted(self._pod(node), node))
                started.append(node)
        except ApiError as error:
            if not error.is_denial:
                raise
            return started, error
        return started, None

    def revive(self, nodes: Sequence[str]) -> None:
        with contextlib.suppress(ApiError):
            for node in set(nodes).intersection(self.kept):
                delete_if(self._api, self.ref(node), pod_state.has_ended, gracePeriodSeconds=GRACE_SECONDS)
            self.start([node for node in nodes if node in self.kept])

    def give_way(self) -> bool:
        """Frees the pods' share of a quota. Whether they had any."""
        nodes, self.kept = self.kept, ()
        self.remove(nodes)
        return bool(nodes)

    def remove(self, nodes: Iterable[str]) -> None:
        for node in nodes:
            # Only this run knows the pod's name, so no mark need prove that it is ours.
            self._api.delete(self.ref(node), gracePeriodSeconds=GRACE_SECONDS)

    def remove_abandoned(self) -> None:
        """Removes the pods of a killed run. A living one's are younger than their deadline, and still run."""
        for pod in self._present().values():
            age = seconds_since(pod["metadata"]["creationTimestamp"])
            if pod_state.has_ended(pod) or age > pod["spec"].get("activeDeadlineSeconds", LIFE_SECONDS):
                delete_if(self._api, ref_of(pod), gracePeriodSeconds=GRACE_SECONDS)

    def ask(self, nodes: Sequence[str], questions: Sequence[Question]) -> dict[str, Attempt]:
        self._waiter.report_progress(f"Asking from pods on {counted(len(nodes), 'node')}")
        return self.on_each(nodes, lambda node: self._ask_one(node, questions))

    def on_each(self, nodes: Sequence[str], work: Callable[[str], T]) -> dict[str, T | Unprobed]:
        """Does the work for each node when its pod runs."""
        found: dict[str, T | Unprobed] = {}
        deadline = time.monotonic() + ROOM_SECONDS
        while waiting := [node for node in nodes if node not in found]:
            batch, denial = self.start(waiting)
            is_full = bool(denial and "exceeded quota" in denial.cause)
            if batch:
                troubles = self._wait_for_start(batch)
                running = [node for node in batch if node not in troubles]
                calls = [functools.partial(work, node) for node in running]
                found |= zip(running, side_by_side(calls, BATCH, self._waiter.heartbeat))
                found |= {node: _unprobed(node, f"The pod did not start: {why}") for node, why in troubles.items()}
                self.remove(node for node in batch if is_full or node in troubles or node not in self.kept)
                deadline = time.monotonic() + ROOM_SECONDS
            elif (denial and not is_full) or time.monotonic() > deadline:
                why = denial.cause if denial else "An earlier probe pod does not stop"
                found |= {node: _unprobed(node, why) for node in waiting}
            else:
                self._waiter.sleep(1)
        return found

    def ask_one_of(self, nodes: Sequence[str], questions: Sequence[Question]) -> list[Check]:
        """From the first pod that runs, which stays for `ask`."""
        started, _denial = self.start(nodes)
        troubles = self._wait_for_start(started)
        if not (running := [node for node in started if node not in troubles]):
            raise DnsError("No probe pod could run.")
        return through_api(self._api, self.ref(running[0]), self._waiter.heartbeat).ask([(routes(())[0], questions)])

    def ref(self, node: str) -> Ref:
        return Ref("Pod", f"coredns-probe-{checksum(f'{self._round_id} {node}')[:12]}", self._namespace)

    def _pod(self, node: str) -> Obj:
        return probe_pod(self.ref(node), node, self._source, {**self._bodies(node), **self.more_bodies})

    @functools.cached_property
    def _node_uids(self) -> dict[str, str]:
        return {node.name: node.uid for node in read_nodes(self._api)}

    def _fitted(self, pod: Obj, node: str) -> Obj:
        """`kubectl drain` refuses a node with a pod that has no controller, so the node is made that."""
        uid = self._node_uids.get(node)
        owners = [{"apiVersion": "v1", "kind": "Node", "name": node, "uid": uid, "controller": True}] if uid else None
        metadata = {"labels": {names.TEMPORARY_LABEL: self.role}, "ownerReferences": owners}
        return dict(merge(pod, {"metadata": metadata, "spec": {"activeDeadlineSeconds": self.life_seconds}}))

    def _bodies(self, node: str) -> dict[int, str]:
        return {route.port: forward(route) for route in routes(self._network.addresses)} | SEARCH_BODIES

    def _present(self) -> dict[str, Obj]:
        found = self._api.find("Pod", self._namespace, f"{names.TEMPORARY_LABEL}={self.role}")
        return {name_of(pod): pod for pod in found}

    def _wait_for_start(self, nodes: list[str]) -> dict[str, str]:
        """What is wrong with each pod that does not run. For pods that stay, a kubelet that lags is waited for."""
        started = time.monotonic()
        while True:
            by_name, waited = self._present(), time.monotonic() - started
            pods = {node: by_name.get(self.ref(node).name, pod_state.DELETED) for node in nodes}
            late = {node: pod for node, pod in pods.items() if not pod_state.containers_are_ready(pod)}
            awaited = [node for node, pod in late.items() if not pod_state.cannot_start(pod)]
            if waited > START_SECONDS:
                ready = set(self.kept).intersection(read_ready_node_names(self._api))
                awaited = [node for node in awaited if node in ready and not pod_state.container_states(late[node])]
            if not awaited or waited > max(START_SECONDS, self._waiter.lag_seconds):
                return {node: pod_state.trouble(pod) for node, pod in late.items()}
            self._waiter.sleep(POLL_SECONDS)

    def _ask_one(self, node: str, questions: Sequence[Question]) -> Attempt:
        try:
            self.check_itself(node)
            domains, sender = self._search_domains(node), through_api(self._api, self.ref(node))
            searched = [replace(each, search=[*each.search, *domains]) if each.search else each for each in questions]
            result = self._probe(node, sender, searched, domains)
            reach = self._locality(node, sender) if "udp" in result["protocols"] else ""
            # A pod that has died meanwhile says nothing of DNS.
            if result["failures"]:
                self.check_itself(node)
        except DnsError as error:
            return _unprobed(node, error.cause)
        return result | {"from_pod": True, "search_domains": domains, "locality": reach}

    def _probe(self, node: str, sender: Sender, questions: Sequence[Question], _domains: Sequence[str]) -> Result:
        own = [route._replace(repeats=REPEATS) for route in routes(self._network.addresses)]
        checks, repeats, _working = probe(sender, self._cluster, own, questions, most_repeated=1)
        return tally(node, checks, repeats)

    def _search_domains(self, node: str) -> list[str]:
        """Those that the pod has from its node. No API shows them, so the pod walks its list and logs each step."""
        domain = self._network.domain
        first = Question(f"list.{self._namespace}.svc.{domain}", rcodes=("NXDOMAIN",), most_tries=1)
        ask_pod(self._api, self.ref(node), Route("itself", "tcp", port=SEARCH_PORT), [first])
        for _look in range(_SELF_CHECK_ROUNDS):
            # The name by itself comes last.
            if "" in (found := SEARCHED.findall(self._api.log(self.ref(node), CONTAINER))):
                break
            time.sleep(0.1)
        return [name for each in dict.fromkeys(found) if (name := each.rstrip(".")) and not is_within(name, domain)]

    def _marked_queries(self, replicas: Iterable[Replica]) -> float:
        pods = (Ref(*each["pod"]) for each in replicas)
        return sum(marked_queries(http_get(self._api, pod, METRICS_PORT, "/metrics")) for pod in pods)

    def _locality(self, node: str, sender: Sender) -> str:
        """The nodes take turns, so only a sample of them is measured."""
        holders = sorted({each["node"] for each in self._request["replicas"]}, key=checksum)
        if not self._request["same_node_routing"] or node not in holders[:BATCH] or len(holders) < 2:
            return ""
        count = functools.partial(
            self._marked_queries, [one for one in self._request["replicas"] if one["node"] == node]
        )

        def all_stay_local() -> bool:
            with self._counting:
                before = count()
                sender.ask([(routes(())[0], [marked_question(self._network.domain)] * QUERIES)])
                return bool(are_counted(count, before + QUERIES))

        try:
            return locality(all_stay_local)
        except DnsError:
            return "unknown"

    def check_itself(self, node: str) -> None:
        for _round in range(_SELF_CHECK_ROUNDS):
            (check,) = ask_pod(self._api, self.ref(node), Route("itself", "tcp", port=SELF_PORT), [_SELF_CHECK])
            if not check.error:
                return
        raise DnsError(f"The pod cannot be reached through the API's port-forward: {check.error}")


def _unprobed(node: str, problem: str) -> Unprobed:
    return {"problem": problem, "expected_node": node, "from_pod": True}

"""A site that lives: its controllers make and remove pods while the code under test sleeps, which takes no time."""

import contextlib
import copy
import itertools
import math
import socket
import struct
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._change import (
    cache_reload,
    followers,
    lock,
    probe_pods,
    replacement,
    retirement,
    rollout,
    stalls,
    temporary,
    waiting,
    watch,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._common import clock
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError, DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns import client, locality
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.metrics import MARKED_TYPE
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.wire import TYPES
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import (
    Obj,
    Ref,
    condition,
    labels_of,
    ref_of,
    without_server_fields,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.plan import Plan
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.probe_pod import MARK_PORTS, SELF_PORT
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.outcome import Outcome
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import GUARDED
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import drill
from unit import builders, simulated_controllers
from unit.fake_api import Connection, FakeApi, stored
from unit.simulated_controllers import Controllers, is_ready
from unit.simulated_play import Play
from unit.simulated_proxies import Proxies
from unit.simulated_servers import Servers
from unit.sites import Site, system

# A pod of this image never starts, and with this upstream no outside name resolves.
MISSING_IMAGE = "coredns:0.0.0-missing"
DEAD_UPSTREAM = "192.0.2.250"
START_SECONDS = 2
# The proxies go on sending queries to a pod for this long after it has left the Service.
PROXY_SECONDS = 2
STOP_SECONDS = 5
# How often a kubelet puts a pod's status right.
STATUS_SECONDS = 10


class Clock:
    """Stands in for `time` and `datetime`."""

    fromisoformat = staticmethod(datetime.fromisoformat)

    def __init__(self, meanwhile: Callable[[], None]) -> None:
        self.elapsed, self._meanwhile = 1.0, meanwhile
        # Probes sleep in several threads.
        self.turn = threading.RLock()
        self._repeated: list[Callable[[], None]] = []

    def every(self, _seconds: float, call: Callable[[], None]) -> Callable[[], None]:
        """Now, and twice in each second."""
        self._repeated.append(call)
        call()
        return lambda: self._repeated.remove(call)

    def monotonic(self) -> float:
        return self.elapsed

    time = monotonic

    def sleep(self, seconds: float) -> None:
        with self.turn:
            before, self.elapsed = self.elapsed, self.elapsed + max(seconds, 0.001)
            self._meanwhile()
        for call in list(self._repeated) if int(2 * before) < int(2 * self.elapsed) else ():
            call()

    def now(self, _zone: object = None) -> datetime:
        return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=self.elapsed)

    def stamp(self, ahead: float = 0) -> str:
        return (self.now() + timedelta(seconds=ahead)).strftime("%Y-%m-%dT%H:%M:%SZ")


class LiveCluster(FakeApi):
    def __init__(self, site: Site, monkeypatch: Any) -> None:
        super().__init__(site.version)
        self.site, self.optional_kinds = site, site.optional_kinds
        self.servers, self.controllers, self.proxies = Servers(self), Controllers(self), Proxies(self)
        self.clock, self.serial = Clock(self._reconcile), itertools.count(1)
        timed = (waiting, rollout, lock, client, locality, probe_pods, replacement, retirement, temporary, cache_reload)
        for module in (*timed, followers, watch, stalls):
            monkeypatch.setattr(module, "time", self.clock)
        for module in watch, drill:
            monkeypatch.setattr(module, "every", self.clock.every)
        monkeypatch.setattr(watch, "in_background", _at_once)
        monkeypatch.setattr(clock, "datetime", self.clock)
        # Says why the scheduler has no place for a pod, if it has none.
        self.obstacle: Callable[[Obj], str] = lambda _pod: ""
        # Says why the API denies a pod, if it does; and whether the pods of a node get no answer.
        self.denial: Callable[[Obj], str] = lambda _pod: ""
        self.has_no_dns: Callable[[str], bool] = lambda _node: False
        # Whether a DNS pod fails the queries that reach it through the DNS Service.
        self.is_faulty: Callable[[Obj], bool] = lambda _pod: False
        # The pods that exited while queries still came to them, and the fewest that were ever in the Service.
        self.cut_off: list[str] = []
        self.fewest_serving = 0
        # The pods that were deleted without waiting for their kubelet.
        self.forced: list[str] = []
        self._last_served: dict[str, float] = {}
        self._used: set[str] = set()
        self._born: dict[str, float] = {}
        self._status_due: dict[str, float] = {}
        for obj in site.api().objects.values():
            if obj["kind"] not in ("Pod", *simulated_controllers.KINDS):
                self.create(obj)
        self.settle()

    def create(self, obj: Obj, dry_run: bool = False) -> Obj:
        before, obj = self.objects.get(ref_of(obj), {}), stored(copy.deepcopy(obj))
        if obj["kind"] == "Pod" and not before and (denial := self.denial(obj)):
            raise ApiError(403, denial)
        if obj["kind"] == "Service":
            obj["spec"].setdefault("clusterIP", "10.96.0.99")
        metadata, earlier, serial = obj["metadata"], before.get("metadata", {}), str(next(self.serial))
        metadata["uid"], metadata["resourceVersion"] = earlier.get("uid", serial), serial
        metadata["creationTimestamp"] = earlier.get("creationTimestamp", self.clock.stamp())
        metadata["generation"] = earlier.get("generation", 0) + (before.get("spec") != obj.get("spec"))
        result = super().create(obj | ({"status": before["status"]} if "status" in before else {}), dry_run)
        self._watch()
        return result

    def delete(self, ref: Ref, **options: Any) -> None:
        obj = self.objects.get(ref)
        super().delete(ref, **options)
        if obj and ref.kind == "Pod":
            self._stop(obj, options.get("gracePeriodSeconds", STOP_SECONDS))
        self._watch()
        for pod in self.controllers.pods_of(obj) if obj and ref.kind in ("DaemonSet", "ReplicaSet") else ():
            pod["metadata"]["ownerReferences"] = []
            if options.get("propagationPolicy") != "Orphan":
                self.delete(ref_of(pod))

    def bind(self, pod: Ref, node: str) -> None:
        self.objects[pod]["spec"]["nodeName"] = node

    def evict(self, pod: Ref) -> None:
        self.delete(pod)

    def patch_status(self, ref: Ref, status: Obj) -> None:
        super().patch_status(ref, status)
        self._status_due[ref.name] = math.ceil(self.clock.elapsed / STATUS_SECONDS) * STATUS_SECONDS
        self._watch()

    @contextlib.contextmanager
    def tunnel(self, pod: Ref, port: int) -> Iterator[Connection]:
        if pod not in self.objects:
            raise DnsError(f"The API could not forward a port of {pod}: it is not there")
        self.tunnels.append(pod)

        def reply(sent: bytes) -> bytes:
            with self.clock.turn:
                if not (asked := self.objects.get(pod)):
                    return b""
                if sent.startswith(b"GET"):
                    return b"HTTP/1.0 200 OK\r\n\r\n" + self.metrics(pod.name, self._corefile_of(asked)).encode()
                if labels_of(asked).get(names.TEMPORARY_LABEL) in (names.PROBE, names.DRILL):
                    asked = self._pass_on(sent, asked["spec"]["nodeName"], port)
                corefile = self._corefile_of(asked or {})
            return self.answer(sent, corefile, not asked)

        yield Connection(reply)

    def _pass_on(self, sent: bytes, node: str, port: int) -> Obj | None:
        """The pod that answers a probe pod's query, if one does."""
        if port == SELF_PORT or self.has_no_dns(node):
            return None
        is_marked = int.from_bytes(sent[-4:-2]) == TYPES[MARKED_TYPE]
        pod = self.proxies.deliver(node, port, MARKED_TYPE if is_marked else "A")
        return None if pod and port not in MARK_PORTS and self.is_faulty(pod) else pod

    def _corefile_of(self, pod: Obj) -> str:
        mounted = [each["configMap"]["name"] for each in pod.get("spec", {}).get("volumes", []) if "configMap" in each]
        config = self.objects.get(system("ConfigMap", "".join(mounted[:1]))) or self.objects[names.CONFIG_MAP]
        return str(config["data"]["Corefile"])

    def metrics(self, pod: str, _corefile: str) -> str:
        counts = {kind: self.proxies.queries[pod, kind] for kind in ("A", MARKED_TYPE)}
        return "".join(f'coredns_dns_requests_total{{proto="udp",type="{x}"}} {n}\n' for x, n in counts.items())

    def answer(self, sent: bytes, corefile: str, fails: bool) -> bytes:
        address = self.objects[Ref("Service", "kubernetes", "default")]["spec"]["clusterIP"]
        identifier, question = sent[2:4], sent[14:]
        known, inside = b"kubernetes" in question and not fails, b"cluster" in question
        rcode = 0 if known else 2 if fails or (DEAD_UPSTREAM in corefile and not inside) else 3
        record = b"\xc0\x0c" + struct.pack("!HHIH", 1, 1, 5, 4) + socket.inet_aton(address) if known else b""
        message = identifier + struct.pack("!5H", 0x8000 | rcode, 1, known, 0, 0) + question + record
        return struct.pack("!H", len(message)) + message

    def settle(self) -> None:
        """Lets the controllers finish, and forgets what has happened so far."""
        for _second in range(30):
            self.clock.sleep(1)
        self.cut_off, self.written, self.fewest_serving = [], [], len(self.serving)

    @property
    def pods(self) -> list[Obj]:
        return [obj for ref, obj in self.objects.items() if ref.kind == "Pod"]

    @property
    def serving(self) -> list[Obj]:
        return [pod for pod in self.pods if labels_of(pod).get("k8s-app") == "kube-dns" and is_ready(pod)]

    @property
    def placement(self) -> Counter[str]:
        return Counter(pod["spec"]["nodeName"] for pod in self.serving)

    @property
    def corefile(self) -> str:
        return str(self.objects[names.CONFIG_MAP]["data"]["Corefile"])

    @property
    def image(self) -> str:
        return str(self.objects[names.DEPLOYMENT]["spec"]["template"]["spec"]["containers"][0]["image"])

    @property
    def leftovers(self) -> list[Ref]:
        marked = [ref for ref, obj in self.objects.items() if names.TEMPORARY_LABEL in labels_of(obj)]
        alive = [ref for ref in marked if "deletionTimestamp" not in self.objects[ref]["metadata"]]
        return alive + [ref for ref in (names.UNDO, names.LOCK) if ref in self.objects]

    def snapshot(self) -> dict[Ref, Obj]:
        passing = ("Pod", *simulated_controllers.KINDS)
        return {ref: without_server_fields(obj) for ref, obj in self.objects.items() if ref.kind not in passing}

    def edit(self, ref: Ref, patch: Obj) -> None:
        """As somebody else would."""
        self.create(merge(self.objects[ref], patch))

    def replace(self, obj: Obj) -> None:
        """With another object of the same name."""
        self.objects.pop(ref_of(obj), None)
        self.create(obj)

    def connect(self) -> "LiveCluster":
        return self

    def retirer(self, plan: Plan, waiter: waiting.Waiter) -> retirement.Retirer:
        """For a test of one part of a change. It has no probe pods."""
        pods = probe_pods.ProbePods(self, waiter, plan.network, names.NAMESPACE, {}, {}, "")
        return retirement.Retirer(
            self, waiter, plan, followers.Followers(self, waiter, plan, pods, [], followers.Oversight())
        )

    def start(
        self, restoring: bool = False, check_mode: bool = False, forgetful: bool = False, **variables: Any
    ) -> Play:
        """Unless it is `forgetful`, a run empties the guarded variables that earlier ones had and it has not."""
        self._used.update(variables.keys() & set(GUARDED))
        variables = variables if forgetful else dict.fromkeys(self._used) | variables
        return Play(self, "restore" if restoring else "site", check_mode, variables)

    def drill(self, check_mode: bool = False, **variables: Any) -> Outcome:
        return Play(self, "drill", check_mode, variables).to_the_end().outcome()

    def inspect(self, purpose: str, **variables: Any) -> Outcome:
        return Play(self, purpose, False, variables).to_the_end().outcome()

    def run(self, restoring: bool = False, **variables: Any) -> Play:
        return self.start(restoring, **variables).to_the_end()

    def _watch(self) -> None:
        serving = self.serving
        self.fewest_serving = min(self.fewest_serving, len(serving))
        self._last_served |= {pod["metadata"]["name"]: self.clock.elapsed for pod in serving}

    def _stop(self, pod: Obj, grace: float) -> None:
        name, lingers = pod["metadata"]["name"], grace >= PROXY_SECONDS and "lameduck" in self.corefile
        is_recent = self.clock.elapsed - self._last_served.get(name, -math.inf) < PROXY_SECONDS
        if (is_recent and not lingers) or self.proxies.depend_on(pod):
            self.cut_off.append(name)
        if grace:
            self.objects[ref_of(pod)] = merge(pod, {"metadata": {"deletionTimestamp": self.clock.stamp(grace)}})
        else:
            self.forced.append(name)

    def _reconcile(self) -> None:
        self._watch()
        for pod in self.pods:
            self._run_pod(pod)
        self.controllers.reconcile()
        self._watch()

    def _run_pod(self, pod: Obj) -> None:
        """The scheduler and the kubelet."""
        metadata, spec = pod["metadata"], pod["spec"]
        if "deletionTimestamp" in metadata:
            if metadata["deletionTimestamp"] <= self.clock.stamp():
                del self.objects[ref_of(pod)]
            return
        if "nodeName" not in spec:
            if reason := self.obstacle(pod):
                refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": reason}
                pod["status"] = {"phase": "Pending", "conditions": [refusal]}
                return
            peers = Counter(each["spec"].get("nodeName") for each in self.pods if labels_of(each) == labels_of(pod))
            spec["nodeName"] = min((node.name for node in self.site.nodes), key=peers.__getitem__)
        age = self.clock.elapsed - self._born.setdefault(metadata["name"], self.clock.elapsed)
        starting = "ContainerCreating" if age < START_SECONDS else ""
        reason = "ImagePullBackOff" if spec["containers"][0]["image"] == MISSING_IMAGE else starting
        if self.clock.elapsed < self._status_due.get(metadata["name"], 0):
            return
        gate = condition(pod, names.GATE)
        pod["status"] = builders.pod("", "", reason)["status"] | {"podIPs": [{"ip": "10.244.0.1"}]}
        if spec.get("readinessGates"):
            pod["status"]["conditions"][0]["status"] = gate.get("status", "False")
            pod["status"]["conditions"] += filter(None, [gate])


def _at_once(call: Callable[[], Any]) -> Future[Any]:
    outcome: Future[Any] = Future()
    outcome.set_result(call())
    return outcome

"""A site that lives: its controllers make and remove pods while the code under test sleeps, which takes no time."""

import contextlib
import copy
import itertools
import json
import math
import socket
import struct
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._change import (
    cache_reload,
    lock,
    probe_pods,
    replacement,
    retirement,
    rollout,
    temporary,
    waiting,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._common import clock
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.text import checksum
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns import client, locality
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.metrics import MARKED_TYPE
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.wire import TYPES
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import (
    Obj,
    Ref,
    dig,
    labels_of,
    ref_of,
    without_server_fields,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.probe_pod import SELF_PORT
from unit import builders
from unit.fake_api import Connection, FakeApi, stored
from unit.simulated_play import Play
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

    def monotonic(self) -> float:
        return self.elapsed

    time = monotonic

    def sleep(self, seconds: float) -> None:
        with self.turn:
            self.elapsed += max(seconds, 0.001)
            self._meanwhile()

    def now(self, _zone: object = None) -> datetime:
        return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=self.elapsed)

    def stamp(self, ahead: float = 0) -> str:
        return (self.now() + timedelta(seconds=ahead)).strftime("%Y-%m-%dT%H:%M:%SZ")


class LiveCluster(FakeApi):
    def __init__(self, site: Site, monkeypatch: Any) -> None:
        super().__init__(site.version)
        self.site, self.optional_kinds = site, site.optional_kinds
        self.servers = Servers(self)
        self.clock, self._serial = Clock(self._reconcile), itertools.count(1)
        timed = (waiting, rollout, lock, client, locality, probe_pods, replacement, retirement, temporary, cache_reload)
        for module in timed:
            monkeypatch.setattr(module, "time", self.clock)
        monkeypatch.setattr(clock, "datetime", self.clock)
        # Says why the scheduler has no place for a pod, if it has none.
        self.obstacle: Callable[[Obj], str] = lambda _pod: ""
        # Says why the API denies a pod, if it does; and whether the pods of a node get no answer.
        self.denial: Callable[[Obj], str] = lambda _pod: ""
        self.has_no_dns: Callable[[str], bool] = lambda _node: False
        # Whether a node's pods ask the replica beside them, and how many marked queries each node's replicas have had.
        self.routes_locally: Callable[[str], bool] = lambda _node: True
        self._marked: Counter[str] = Counter()
        # The pods that exited while queries still came to them, and the fewest that were ever in the Service.
        self.cut_off: list[str] = []
        self.fewest_serving = 0
        # The pods that were deleted without waiting for their kubelet.
        self.forced: list[str] = []
        self._last_served: dict[str, float] = {}
        self._born: dict[str, float] = {}
        self._status_due: dict[str, float] = {}
        for obj in site.api().objects.values():
            if obj["kind"] != "Pod":
                self.create(obj)
        self.settle()

    def create(self, obj: Obj, dry_run: bool = False) -> Obj:
        before, obj = self.objects.get(ref_of(obj), {}), stored(copy.deepcopy(obj))
        if obj["kind"] == "Pod" and not before and (denial := self.denial(obj)):
            raise ApiError(403, denial)
        metadata, earlier, serial = obj["metadata"], before.get("metadata", {}), str(next(self._serial))
        metadata["uid"], metadata["resourceVersion"] = earlier.get("uid", serial), serial
        metadata["creationTimestamp"] = earlier.get("creationTimestamp", self.clock.stamp())
        metadata["generation"] = earlier.get("generation", 0) + (before.get("spec") != obj.get("spec"))
        result = super().create(obj | ({"status": before["status"]} if "status" in before else {}), dry_run)
        self._watch()
        return result

    def delete(self, ref: Ref, **options: Any) -> None:
        pod = self.objects.get(ref) if ref.kind == "Pod" else None
        super().delete(ref, **options)
        if pod:
            self._stop(pod, options.get("gracePeriodSeconds", STOP_SECONDS))
        self._watch()
        if ref == names.DAEMON_SET and options.get("propagationPolicy") != "Orphan":
            for each in self._owned_by("DaemonSet"):
                self.delete(ref_of(each))

    def patch_status(self, ref: Ref, status: Obj) -> None:
        super().patch_status(ref, status)
        self._status_due[ref.name] = math.ceil(self.clock.elapsed / STATUS_SECONDS) * STATUS_SECONDS
        self._watch()

    @contextlib.contextmanager
    def tunnel(self, pod: Ref, port: int) -> Iterator[Connection]:
        with self.clock.turn:
            spec, is_probe = (
                self.objects[pod]["spec"],
                labels_of(self.objects[pod]).get(names.TEMPORARY_LABEL) == "probe",
            )
            config = names.CONFIG_MAP if is_probe else system("ConfigMap", spec["volumes"][0]["configMap"]["name"])
            corefile = self.objects[config]["data"]["Corefile"]
            fails = is_probe and (port == SELF_PORT or not self.serving or self.has_no_dns(spec["nodeName"]))
            self.tunnels.append(pod)

        def reply(sent: bytes) -> bytes:
            if not (is_probe or port == 53):
                return b"HTTP/1.0 200 OK\r\n\r\n" + self.metrics(spec["nodeName"], corefile).encode()
            with self.clock.turn:
                is_marked = int.from_bytes(sent[-4:-2]) == TYPES[MARKED_TYPE]
                self._marked[spec["nodeName"]] += is_marked and self.routes_locally(spec["nodeName"])
            return self.answer(sent, corefile, fails)

        yield Connection(reply)

    def metrics(self, node: str, _corefile: str) -> str:
        return f'coredns_dns_requests_total{{type="{MARKED_TYPE}"}} {self._marked[node]}\n'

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
        return [pod for pod in self.pods if labels_of(pod).get("k8s-app") == "kube-dns" and _is_ready(pod)]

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
        return {ref: without_server_fields(obj) for ref, obj in self.objects.items() if ref.kind != "Pod"}

    def edit(self, ref: Ref, patch: Obj) -> None:
        """As somebody else would."""
        self.create(merge(self.objects[ref], patch))

    def replace(self, obj: Obj) -> None:
        """With another object of the same name."""
        self.objects.pop(ref_of(obj), None)
        self.create(obj)

    def connect(self) -> "LiveCluster":
        return self

    def start(self, restoring: bool = False, check_mode: bool = False, **variables: Any) -> Play:
        return Play(self, restoring, check_mode, variables)

    def run(self, restoring: bool = False, **variables: Any) -> Play:
        return self.start(restoring, **variables).to_the_end()

    def _watch(self) -> None:
        serving = self.serving
        self.fewest_serving = min(self.fewest_serving, len(serving))
        self._last_served |= {pod["metadata"]["name"]: self.clock.elapsed for pod in serving}

    def _stop(self, pod: Obj, grace: float) -> None:
        name, lingers = pod["metadata"]["name"], grace >= PROXY_SECONDS and "lameduck" in self.corefile
        if not lingers and self.clock.elapsed - self._last_served.get(name, -math.inf) < PROXY_SECONDS:
            self.cut_off.append(name)
        if grace:
            self.objects[ref_of(pod)] = merge(pod, {"metadata": {"deletionTimestamp": self.clock.stamp(grace)}})
        else:
            self.forced.append(name)

    def _reconcile(self) -> None:
        self._watch()
        for pod in self.pods:
            self._run_pod(pod)
        if deployment := self.objects.get(names.DEPLOYMENT):
            self._roll_deployment(deployment)
        if daemon_set := self.objects.get(names.DAEMON_SET):
            self._roll_daemon_set(daemon_set)
        self._watch()

    def _run_pod(self, pod: Obj) -> None:
        """The scheduler and the kubelet, and the ReplicaSet, which owns the pods that bear its label."""
        metadata, spec = pod["metadata"], pod["spec"]
        if "deletionTimestamp" in metadata:
            if metadata["deletionTimestamp"] <= self.clock.stamp():
                del self.objects[ref_of(pod)]
            return
        if _owner(pod) == "ReplicaSet" and names.REVISION_LABEL not in labels_of(pod):
            del metadata["ownerReferences"]
        elif revision := labels_of(pod).get(names.REVISION_LABEL):
            metadata["ownerReferences"] = [{"kind": "ReplicaSet", "name": f"coredns-{revision}"}]
        if "nodeName" not in spec:
            if reason := self.obstacle(pod):
                condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": reason}
                pod["status"] = {"phase": "Pending", "conditions": [condition]}
                return
            peers = Counter(each["spec"].get("nodeName") for each in self.pods if labels_of(each) == labels_of(pod))
            spec["nodeName"] = min((node.name for node in self.site.nodes), key=peers.__getitem__)
        age = self.clock.elapsed - self._born.setdefault(metadata["name"], self.clock.elapsed)
        starting = "ContainerCreating" if age < START_SECONDS else ""
        reason = "ImagePullBackOff" if spec["containers"][0]["image"] == MISSING_IMAGE else starting
        if self.clock.elapsed < self._status_due.get(metadata["name"], 0):
            return
        pod["status"] = builders.pod("", "", reason)["status"] | {"podIPs": [{"ip": "10.244.0.1"}]}
        if spec.get("readinessGates"):
            pod["status"]["conditions"][0]["status"] = "False"

    def _roll_deployment(self, deployment: Obj) -> None:
        count, amounts = deployment["spec"]["replicas"], deployment["spec"]["strategy"]["rollingUpdate"]
        surge = _amount(amounts.get("maxSurge", "25%"), count, math.ceil)
        unavailable = _amount(amounts.get("maxUnavailable", "25%"), count, math.floor)
        (new, old), self._replica_failure = self._generations(deployment, "ReplicaSet"), []
        for _pod in range(min(count - len(new), count + surge - len(new) - len(old))):
            self._make_pod(deployment)
        spare = sum(map(_is_ready, new + old)) - (count - unavailable)
        ready = list(filter(_is_ready, old))
        for pod in [
            *sorted(new, key=_is_ready, reverse=True)[count:],
            *itertools.filterfalse(_is_ready, old),
            *ready[: max(spare, 0)],
        ]:
            self.delete(ref_of(pod))
        new, old = self._generations(deployment, "ReplicaSet")
        deployment["status"] = {
            "observedGeneration": deployment["metadata"]["generation"],
            "replicas": len(new + old),
            "updatedReplicas": len(new),
            "availableReplicas": sum(map(_is_ready, new + old)),
            "conditions": self._replica_failure,
        }

    def _roll_daemon_set(self, daemon_set: Obj) -> None:
        new, old = self._generations(daemon_set, "DaemonSet")
        placed = {pod["spec"]["nodeName"]: _is_ready(pod) for pod in new}
        for node in (node for node in self.site.nodes if node.name not in placed):
            self._make_pod(daemon_set, nodeName=node.name)
        for pod in (pod for pod in old if placed.get(pod["spec"]["nodeName"]) or not _is_ready(pod)):
            self.delete(ref_of(pod))
        daemon_set["status"] = {
            "observedGeneration": daemon_set["metadata"]["generation"],
            "desiredNumberScheduled": len(self.site.nodes),
            "currentNumberScheduled": len(self.site.nodes),
            "updatedNumberScheduled": len(new),
            "numberAvailable": sum(placed.values()),
        }

    def _owned_by(self, kind: str) -> list[Obj]:
        return [pod for pod in self.pods if _owner(pod) == kind and "deletionTimestamp" not in pod["metadata"]]

    def _generations(self, workload: Obj, owner: str) -> tuple[list[Obj], list[Obj]]:
        pods, prefix = self._owned_by(owner), f"coredns-{_revision(workload)}-"
        new = [pod for pod in pods if pod["metadata"]["name"].startswith(prefix)]
        return new, [pod for pod in pods if pod not in new]

    def _make_pod(self, workload: Obj, **spec: Any) -> None:
        template, revision = workload["spec"]["template"], _revision(workload)
        own: Obj = {"ownerReferences": [{"kind": "DaemonSet", "name": "coredns"}]}
        if workload["kind"] == "Deployment":
            owner = {"kind": "ReplicaSet", "name": f"coredns-{revision}"}
            own = {"ownerReferences": [owner], "labels": {names.REVISION_LABEL: revision}}
        own["generateName"] = f"coredns-{revision}-"
        ref = system("Pod", f"coredns-{revision}-{next(self._serial)}")
        try:
            self.create(ref.new(metadata=merge(template["metadata"], own), spec=template["spec"] | spec))
        except ApiError as error:
            self._replica_failure = [{"type": "ReplicaFailure", "message": error.cause}]


def _is_ready(pod: Obj) -> bool:
    conditions = dig(pod, "status", "conditions", default=[])
    return "deletionTimestamp" not in pod["metadata"] and {"type": "Ready", "status": "True"} in conditions


def _owner(pod: Obj) -> str:
    owners = pod["metadata"].get("ownerReferences", [])
    return next((each["kind"] for each in owners if each["name"].startswith("coredns")), "")


def _revision(workload: Obj) -> str:
    return checksum(json.dumps(workload["spec"]["template"], sort_keys=True))[:8]


def _amount(value: int | str, count: int, rounded: Callable[[float], int]) -> int:
    return rounded(count * int(value[:-1]) / 100) if isinstance(value, str) else value

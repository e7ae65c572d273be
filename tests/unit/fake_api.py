"""An API that keeps its objects in a dictionary."""

import contextlib
import copy
import io
import re
from collections.abc import Callable, Iterator
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError, DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import put
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import (
    Obj,
    Ref,
    labels_of,
    name_of,
    parse_quantity,
    ref_of,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.held import policy_name
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.policy import TRIAL_ANNOTATION

# What a pod's port replies to the bytes that it is sent.
Listener = Callable[[bytes], bytes]

_PROBE_DEFAULTS = {"periodSeconds": 10, "timeoutSeconds": 1, "successThreshold": 1, "failureThreshold": 3}
_DEFAULTS: dict[str, Obj] = {
    "containers": {"imagePullPolicy": "IfNotPresent", "terminationMessagePath": "/dev/termination-log"},
    "readinessProbe": _PROBE_DEFAULTS,
    "livenessProbe": _PROBE_DEFAULTS,
    "httpGet": {"scheme": "HTTP"},
    "configMap": {"defaultMode": 420},
    "ports": {"protocol": "TCP"},
}
_DROPPED_IF_EMPTY = ("annotations", "labels", "nodeSelector", "limits", "requests", "tolerations", "env")


def stored(value: Any, field: str = "") -> Any:
    """What the API server makes of an object: it adds defaults, drops what is empty and respells quantities."""
    if isinstance(value, list):
        return [stored(each, field) for each in value]
    if not isinstance(value, dict):
        return value
    if field in ("limits", "requests"):
        return {name: _respelt(name, amount) for name, amount in value.items()}
    fields = {key: stored(each, key) for key, each in (_DEFAULTS.get(field, {}) | value).items()}
    return {key: each for key, each in fields.items() if each or key not in _DROPPED_IF_EMPTY}


def _respelt(name: str, amount: object) -> str:
    number = parse_quantity(amount)
    if name == "cpu":
        return f"{int(number * 1000)}m" if number % 1 else str(int(number))
    units = (("Gi", 1 << 30), ("Mi", 1 << 20), ("", 1))
    return next(f"{int(number // size)}{unit}" for unit, size in units if number % size == 0)


def _merge_patched(value: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    fields = (value or {}) | {key: _merge_patched((value or {}).get(key), each) for key, each in patch.items()}
    return {key: each for key, each in fields.items() if each is not None}


class Connection:
    def __init__(self, listener: Listener) -> None:
        self._listener, self._sent = listener, b""

    def settimeout(self, _seconds: float) -> None:
        pass

    def close(self) -> None:
        pass

    def sendall(self, data: bytes) -> None:
        self._sent += data

    def makefile(self, _mode: str) -> io.BytesIO:
        sent, self._sent = self._sent, b""
        return io.BytesIO(self._listener(sent))


class FakeApi:
    def __init__(self, version: str = "") -> None:
        self.objects: dict[Ref, Obj] = {}
        self.optional_kinds: dict[str, set[str]] = {}
        # By pod name and port. The port-forward to any other is refused.
        self.listeners: dict[tuple[str, int], Listener] = {}
        # By node. The kubelet of any other does not answer.
        self.cluster_dns: dict[str, list[str]] = {}
        self.cluster_domain = "cluster.local"
        self.logs: dict[str, str | Callable[[], str]] = {}
        # The resources that CoreDNS may not read.
        self.denied: tuple[str, ...] = ()
        self.written: list[Ref] = []
        self.tunnels: list[Ref] = []
        self.endpoint = "fake"
        self._version = version

    def version(self) -> str:
        return self._version

    def kinds(self, group_version: str) -> set[str]:
        return self.optional_kinds.get(group_version, set())

    def kubelet_config(self, node: str) -> Obj:
        if node not in self.cluster_dns:
            return {}
        return {"clusterDNS": self.cluster_dns[node], "clusterDomain": self.cluster_domain}

    def log(self, pod: Ref, _container: str, **_options: object) -> str:
        log = self.logs.get(pod.name, "")
        return log() if callable(log) else log

    def get(self, ref: Ref) -> Obj | None:
        obj: Obj | None = stored(self.objects.get(ref))
        return obj

    def find(self, kind: str, namespace: str = "", labels: str = "", fields: str = "", **_options: object) -> list[Obj]:
        terms = [re.fullmatch("([^!=]+)(!?=)?(.*)", term).groups() for term in labels.split(",") if term]
        return [
            stored(self.objects[ref])
            for ref in sorted(ref for ref in self.objects if ref.kind == kind and namespace in ("", ref.namespace))
            if all(
                (labels_of(self.objects[ref]).get(key) == value) == (sign == "=")
                if sign
                else key in labels_of(self.objects[ref])
                for key, sign, value in terms
            )
        ]

    def count(self, kind: str) -> int:
        return len(self.find(kind))

    def rows(self, kind: str) -> list[Obj]:
        """Only of EndpointSlices."""
        slices = ([each["addresses"][0] for each in obj["endpoints"]] for obj in self.find(kind))
        cells = (",".join(each[:3]) + (f" + {len(each) - 3} more..." if each[3:] else "") for each in slices)
        return [{"Endpoints": each or "<unset>"} for each in cells]

    def each(self, kind: str, namespace: str = "", labels: str = "", **_options: object) -> list[Obj]:
        return self.find(kind, namespace, labels)

    def create(self, obj: Obj, dry_run: bool = False) -> Obj:
        if obj["kind"] == "SubjectAccessReview":
            return obj | {"status": {"allowed": obj["spec"]["resourceAttributes"]["resource"] not in self.denied}}
        if not dry_run:
            self.objects[ref_of(obj)] = copy.deepcopy(obj)
            self.written.append(ref_of(obj))
        return dict(stored(obj))

    def create_once(self, obj: Obj) -> None:
        if ref_of(obj) not in self.objects:
            self.create(obj)

    def rehearse_as(self, _user: str, obj: Obj) -> None:
        self.create(obj, dry_run=True)

    def rehearse_update(self, _manager: str, obj: Obj) -> Obj:
        """It runs no CEL: a bound policy keeps the whole object. The lab tests what a real one does."""
        policy, binding = (self.find(kind) for kind in names.POLICY_KINDS)
        name = policy_name(ref_of(obj))
        if name not in map(name_of, binding):
            return obj
        last_step = next(each for each in policy if name_of(each) == name)["spec"]["mutations"][-1]
        (answer,) = re.findall(r"\b[0-9a-f]{16}\b", last_step["jsonPatch"]["expression"])
        return put(self.objects[ref_of(obj)], ["metadata", "annotations", TRIAL_ANNOTATION], answer)

    def update(
        self, ref: Ref, change: Callable[[Obj | None], Obj | None], dry_run: bool = False
    ) -> tuple[Obj | None, Obj | None]:
        before = self.get(ref)
        wanted = change(self.get(ref))
        return before, before if wanted is None or wanted == before else self.create(wanted, dry_run)

    def patch(self, ref: Ref, patch: Obj) -> Obj | None:
        return self.create(_merge_patched(self.objects[ref], patch)) if ref in self.objects else None

    def patch_status(self, ref: Ref, status: Obj) -> None:
        self.objects[ref]["status"] |= status

    def delete(self, ref: Ref, **options: Any) -> None:
        if (
            ref in self.objects
            and not options.get("preconditions", {}).items() <= self.objects[ref]["metadata"].items()
        ):
            raise ApiError(409, f"The API refused to delete {ref}: Precondition failed")
        if self.objects.pop(ref, None):
            self.written.append(ref)

    @contextlib.contextmanager
    def tunnel(self, pod: Ref, port: int) -> Iterator[Connection]:
        self.tunnels.append(pod)
        if (pod.name, port) not in self.listeners:
            raise DnsError(f"The API could not forward a port of {pod}: Forbidden")
        yield Connection(self.listeners[pod.name, port])

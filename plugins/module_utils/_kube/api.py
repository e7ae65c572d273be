"""Requests to the Kubernetes API, which outlast its absence."""

from __future__ import annotations

import contextlib
import copy
import functools
import json
import socket
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Optional

from .._common.errors import ApiError, DnsError
from .._common.threads import within
from .field_owners import could_conflict, disowned
from .names import FIELD_MANAGER
from .objects import Obj, Ref, dig, ref_of

try:
    import kubernetes
    import urllib3
    from kubernetes.stream.ws_client import portforward_call
except ImportError:
    HAS_CLIENT = False
else:
    HAS_CLIENT = True

CONNECT_SECONDS = 8
REQUEST_SECONDS = 15
# Long enough for a server to restart in the middle of a run.
RETRY_SECONDS = 90
# An API that has just come back may refuse until it has read who is allowed what.
WARMING_SECONDS = 10
CONFLICT_TRIES = 8
PAGE_ITEMS = 500
_TRANSIENT_STATUSES = (0, 429, 500, 502, 503, 504)

# Takes the words for a wait. Without it, an API that does not answer at first is not waited for.
WaitReporter = Optional[Callable[[str], object]]


class Api:
    """A cluster's API, reached through whichever of its endpoints answers."""

    def __init__(self, connectors: dict[str, Callable[[], Any]], remedy: str, report_wait: WaitReporter = None) -> None:
        self._connectors, self._remedy = connectors, remedy
        self.endpoint, self._last_away = "", float("-inf")
        self._reconnecting, started = threading.Lock(), time.monotonic()
        while True:
            try:
                return self._connect()
            except ApiError:
                if not report_wait or time.monotonic() - started >= RETRY_SECONDS:
                    raise
                report_wait("Waiting for the API to answer")
            time.sleep(1)

    def version(self) -> str:
        return str(self._request("get", "/version")["gitVersion"])

    def kinds(self, group_version: str) -> set[str]:
        """The types of an API that the cluster may lack."""
        return {
            each["kind"] for each in (self._unless_missing("get", f"/apis/{group_version}") or {}).get("resources", [])
        }

    def kubelet_config(self, node: str) -> Obj:
        """What the running kubelet uses. It is asked once, and gives nothing if it is away or may not be asked."""
        with contextlib.suppress(ApiError, ValueError):
            config = json.loads(self._send("get", f"{_path(Ref('Node', node))}/proxy/configz", None, ()))
            return dict(config.get("kubeletconfig", {}))
        return {}

    def log(self, pod: Ref, container: str, **options: object) -> str:
        """Like the kubelet's configuration, it is asked for once, and may be empty."""
        query = [("container", container), *((key, str(value).lower()) for key, value in options.items())]
        with contextlib.suppress(ApiError):
            return self._send("get", f"{_path(pod)}/log", None, query).decode(errors="replace")
        return ""

    def get(self, ref: Ref) -> Obj | None:
        return self._unless_missing("get", _path(ref))

    def find(
        self,
        kind: str,
        namespace: str = "",
        labels: str = "",
        fields: str = "",
        api_version: str = "",
        retry_seconds: float | None = None,
    ) -> list[Obj]:
        ref = Ref(kind, "", namespace, api_version)
        query = [(key, value) for key, value in (("labelSelector", labels), ("fieldSelector", fields)) if value]
        found = self._unless_missing("get", _path(ref), query=query, retry_seconds=retry_seconds) or {}
        return [{**item, "apiVersion": ref.group_version, "kind": kind} for item in found.get("items") or []]

    def count(self, kind: str) -> int:
        page = self._request("get", _path(Ref(kind, "")), query=[("limit", "1")])
        return len(page.get("items") or []) + int(page["metadata"].get("remainingItemCount", 0))

    def rows(self, kind: str) -> Iterator[Obj]:
        """What `kubectl get` would print of all objects, by column. It is a hundredth of their size."""
        for page in self._pages(Ref(kind, ""), [("includeObject", "None")], "Table"):
            columns = [each["name"] for each in page["columnDefinitions"]]
            yield from (dict(zip(columns, row["cells"])) for row in page["rows"] or [])

    def each(self, kind: str, namespace: str = "", labels: str = "", only_metadata: bool = False) -> Iterator[Obj]:
        """Like `find`, for objects that may be too many to hold."""
        form = "PartialObjectMetadataList" if only_metadata else ""
        for page in self._pages(Ref(kind, "", namespace), [("labelSelector", labels)], form):
            yield from (item | {"kind": kind} for item in page.get("items") or [])

    def _pages(self, ref: Ref, query: list[tuple[str, str]], form: str) -> Iterator[Obj]:
        headers, mark = {"Accept": f"application/json;as={form};g=meta.k8s.io;v=v1"} if form else {}, ""
        while True:
            position = [("limit", str(PAGE_ITEMS)), ("continue", mark)]
            yield (page := self._request("get", _path(ref), query=query + position, headers=headers))
            if not (mark := page["metadata"].get("continue")):
                return

    def create(self, obj: Obj, dry_run: bool = False) -> Obj:
        return self._request("post", _path(ref_of(obj)._replace(name="")), obj, _write_options(dry_run))

    def create_once(self, obj: Obj) -> None:
        """A request that is sent again may find that it had arrived."""
        try:
            self.create(obj)
        except ApiError as error:
            if error.status != 409:
                raise

    def rehearse_as(self, user: str, obj: Obj) -> None:
        """A dry run of its creation by somebody else."""
        self._send("post", _path(ref_of(obj)._replace(name="")), obj, _write_options(True), {"Impersonate-User": user})

    def update(
        self, ref: Ref, change: Callable[[Obj | None], Obj | None], dry_run: bool = False
    ) -> tuple[Obj | None, Obj | None]:
        """Read, change and write an object, afresh after a conflict. Returns it before and after.

        `change` gets None for a missing object, and returns None to write nothing.
        """
        before, after = self._update(ref, change, dry_run)
        return before, after if dry_run else self._disown(after, before)

    def rehearse_update(self, manager: str, obj: Obj) -> Obj:
        """A dry run of a write under another field manager's name."""
        return self._request("put", _path(ref_of(obj)), obj, [("fieldManager", manager), ("dryRun", "All")])

    def _disown(self, obj: Obj | None, before: Obj | None = None) -> Obj | None:
        """The API credits us with what a write changes, so giving that up takes a second one."""
        if obj is None or not could_conflict(obj, before):
            return obj
        return self._update(ref_of(obj), functools.partial(disowned, before=before), False)[1]

    def _update(
        self, ref: Ref, change: Callable[[Obj | None], Obj | None], dry_run: bool
    ) -> tuple[Obj | None, Obj | None]:
        for _attempt in range(CONFLICT_TRIES):
            before = self.get(ref)
            wanted = change(copy.deepcopy(before))
            try:
                if wanted is None or wanted == before:
                    return before, before
                if before is None:
                    return None, self.create(wanted, dry_run)
                # In a copy, since `change` may return an object that the caller goes on using.
                metadata = wanted["metadata"] | {"resourceVersion": before["metadata"]["resourceVersion"]}
                return before, self._request(
                    "put", _path(ref), wanted | {"metadata": metadata}, _write_options(dry_run)
                )
            except ApiError as error:
                if error.status != 409:
                    raise
                time.sleep(0.1)
        raise DnsError(
            f"{ref} changed under {CONFLICT_TRIES} attempts to write it.", "Stop the other writer and rerun."
        )

    def patch(self, ref: Ref, patch: Obj) -> Obj | None:
        return self._disown(self._unless_missing("patch", _path(ref), patch, _write_options(False)))

    def patch_status(self, ref: Ref, status: Obj) -> Obj | None:
        return self._unless_missing("patch", f"{_path(ref)}/status", {"status": status}, _write_options(False))

    def bind(self, pod: Ref, node: str) -> None:
        """Places a pod, unless the scheduler has done so meanwhile."""
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod.name}, "target": {"name": node}}
        try:
            self._unless_missing("post", f"{_path(pod)}/binding", binding)
        except ApiError as error:
            if error.status != 409:
                raise

    def evict(self, pod: Ref) -> None:
        """As a drain does. It is asked for once, since a budget refuses with the status of an overloaded API."""
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        self._send("post", f"{_path(pod)}/eviction", eviction, ())

    def delete(self, ref: Ref, **options: Any) -> None:
        self._unless_missing("delete", _path(ref), {"propagationPolicy": "Background", **options})

    @contextlib.contextmanager
    def tunnel(self, pod: Ref, port: int) -> Iterator[socket.socket]:
        """A TCP connection to a pod, through the API's port-forward."""
        threading.excepthook = _report_unless_tunnel_closed
        try:
            forward = self._forward(pod, port)
        except DnsError:
            self.version()  # Waits for an API that is away.
            forward = self._forward(pod, port)
        with contextlib.closing(forward.socket(port)) as connection:
            yield connection

    def _forward(self, pod: Ref, port: int) -> Any:
        # A private call: the public one needs CoreV1Api, which takes a second to import.
        configuration = self._client.client.configuration
        headers = {each["key"]: each["value"] for each in configuration.auth_settings().values()}
        url, query = f"{configuration.host}{_path(pod)}/portforward", [("ports", str(port))]
        start = functools.partial(portforward_call, configuration, "GET", url, query_params=query, headers=headers)
        try:
            return within(CONNECT_SECONDS, start)
        except (kubernetes.client.ApiException, TimeoutError) as error:
            is_socks = str(configuration.proxy).startswith("socks")
            reason = "the Python client cannot do so through a SOCKS proxy" if is_socks else _first_line(error)
            raise DnsError(f"The API could not forward a port of {pod}: {reason}") from error

    def _connect(self) -> None:
        failures = []
        for endpoint, connector in self._connectors.items():
            try:
                self._client = connector()
            except Exception as error:  # The client raises whatever its parsers and sockets do.
                failures.append(f"{endpoint}: {_first_line(error)}")
            else:
                self.endpoint = endpoint
                return
        self._last_away = time.monotonic()
        raise ApiError(0, f"The Kubernetes API cannot be reached ({'; '.join(failures)}).", self._remedy)

    def _unless_missing(self, *arguments: Any, **options: Any) -> Obj | None:
        try:
            return self._request(*arguments, **options)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _request(
        self,
        method: str,
        path: str,
        body: Obj | None = None,
        query: Sequence[tuple[str, str]] = (),
        retry_seconds: float | None = None,
        headers: Obj | None = None,
    ) -> Obj:
        started = time.monotonic()
        while True:
            try:
                return dict(json.loads(self._send(method, path, body, query, headers)))
            except ApiError as error:
                if error.status in _TRANSIENT_STATUSES:
                    self._last_away = time.monotonic()
                elif error.status != 403 or time.monotonic() - self._last_away > WARMING_SECONDS:
                    raise
                if time.monotonic() - started > (retry_seconds or RETRY_SECONDS):
                    raise
            time.sleep(1)
            self._reconnect()

    def _reconnect(self) -> None:
        """One thread does it for all."""
        if self._reconnecting.acquire(blocking=False):
            try:
                with contextlib.suppress(ApiError):
                    self._connect()
            finally:
                self._reconnecting.release()

    def _send(
        self, method: str, path: str, body: Obj | None, query: Sequence[tuple[str, str]], headers: Obj | None = None
    ) -> bytes:
        try:
            response = self._client.request(
                method,
                path,
                body=body,
                query_params=list(query),
                header_params=dict(headers or {}),
                content_type="application/merge-patch+json" if method == "patch" else "application/json",
                serialize=False,
                _request_timeout=REQUEST_SECONDS,
            )
            return bytes(response.data)
        except kubernetes.client.ApiException as error:
            raise _refusal(f"{method.upper()} {path}", error) from error
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise ApiError(0, f"The API at {self.endpoint} stopped answering: {_first_line(error)}") from error


def _path(ref: Ref) -> str:
    root, namespace = "api" if ref.group_version == "v1" else "apis", ref.namespace and f"namespaces/{ref.namespace}"
    plural = f"{ref.kind.lower()}s".replace("policys", "policies").replace("sss", "sses")
    return "/" + "/".join(filter(None, [root, ref.group_version, namespace, plural, ref.name]))


def _write_options(dry_run: bool) -> list[tuple[str, str]]:
    return [("fieldManager", FIELD_MANAGER), ("fieldValidation", "Strict"), *([("dryRun", "All")] if dry_run else [])]


def _refusal(request: str, error: Any) -> ApiError:
    try:
        status = json.loads(error.body)
    except (TypeError, ValueError):
        status = {}
    reason = dig(status, "message", default=f"{error.status} {error.reason}")
    fields = tuple(each.get("field", "") for each in dig(status, "details", "causes", default=[]))
    return ApiError(error.status or 0, f"The API refused {request}: {reason}", fields=fields)


def _first_line(error: BaseException) -> str:
    text = str(getattr(error, "reason", None) or error)
    return (text.strip().splitlines() or [type(error).__name__])[0]


def _report_unless_tunnel_closed(failure: threading.ExceptHookArgs) -> None:
    """The client's relay thread fails if a reply comes after we have stopped waiting for it."""
    is_relay = failure.thread and failure.thread.name.startswith("Kubernetes port forward proxy")
    if not (is_relay and isinstance(failure.exc_value, OSError)):
        traceback.print_exception(failure.exc_type, failure.exc_value, failure.exc_traceback)

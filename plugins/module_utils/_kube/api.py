"""The one place that touches kubernetes.core and the Kubernetes client."""

from __future__ import annotations

import contextlib
import copy
import functools
import json
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Optional

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.kubernetes.core.plugins.module_utils.args_common import AUTH_ARG_SPEC
from ansible_collections.kubernetes.core.plugins.module_utils.k8s.client import get_api_client
from ansible_collections.kubernetes.core.plugins.module_utils.k8s.core import AnsibleK8SModule

from .._common.errors import ApiError, DnsError
from .._common.threads import within
from .field_owners import could_conflict, disowned
from .nameless_files import nameless_file
from .names import FIELD_MANAGER
from .objects import Obj, Ref, dig, ref_of
from .ssh_tunnel import SCHEME

try:
    import kubernetes
    import urllib3
    import yaml
    from kubernetes.stream.ws_client import portforward_call
except ImportError:
    HAS_CLIENT = False
else:
    HAS_CLIENT = True

CLIENT_REQUIREMENT = "kubernetes>=28.1.0"
CONNECT_SECONDS = 8
TUNNEL_SECONDS = 25
REQUEST_SECONDS = 15
# Long enough for a server to restart in the middle of a run.
RETRY_SECONDS = 90
# An API that has just come back may refuse until it has read who is allowed what.
WARMING_SECONDS = 10
CONFLICT_TRIES = 8
# Proxies and kubelets try again after a pause of up to a minute, and list afresh after another one. The pauses grow
# with earlier absences too, so the length of this one says nothing.
CATCH_UP_SECONDS = 120
_TRANSIENT_STATUSES = (0, 429, 500, 502, 503, 504)

# Takes the words for a wait. Without it, an API that does not answer at first is not waited for.
Patience = Optional[Callable[[str], object]]


class Api:
    """A cluster's API, reached through whichever of its endpoints answers."""

    def __init__(self, connectors: dict[str, Callable[[], Any]], remedy: str, patience: Patience = None) -> None:
        self._connectors, self._remedy = connectors, remedy
        self.endpoint, self._last_away = "", float("-inf")
        # Until this time, the proxies and kubelets may not have got over the API's absence, and may follow no change.
        self.caught_up_at = 0.0
        started = time.monotonic()
        while True:
            try:
                return self._connect()
            except ApiError:
                if not patience or time.monotonic() - started >= RETRY_SECONDS:
                    raise
                patience("Waiting for the API to answer")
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
        self, kind: str, namespace: str = "", labels: str = "", fields: str = "", api_version: str = ""
    ) -> list[Obj]:
        ref = Ref(kind, "", namespace, api_version)
        query = [(key, value) for key, value in (("labelSelector", labels), ("fieldSelector", fields)) if value]
        found = self._unless_missing("get", _path(ref), query=query) or {}
        return [{**item, "apiVersion": ref.group_version, "kind": kind} for item in found.get("items") or []]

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
        # Not through CoreV1Api, which takes a second to import.
        configuration = self._client.client.configuration
        headers = {each["key"]: each["value"] for each in configuration.auth_settings().values()}
        url, query = f"{configuration.host}{_path(pod)}/portforward", [("ports", str(port))]
        start = functools.partial(portforward_call, configuration, "GET", url, query_params=query, headers=headers)
        try:
            return within(CONNECT_SECONDS, start)
        except (kubernetes.client.ApiException, TimeoutError) as error:
            raise DnsError(f"The API could not forward a port of {pod}: {_first_line(error)}") from error

    def _connect(self) -> None:
        def greet(connector: Callable[[], Any]) -> Any:
            client = connector().client
            client.request("get", "/version", serialize=False)
            return client

        failures = []
        for endpoint, connector in self._connectors.items():
            seconds = TUNNEL_SECONDS if endpoint.startswith(SCHEME) else CONNECT_SECONDS
            try:
                self._client = within(seconds, functools.partial(greet, connector))
            except Exception as error:  # The client raises whatever its parsers and sockets do.
                failures.append(f"{endpoint}: {_first_line(error)}")
            else:
                self.endpoint = endpoint
                return
        self._last_away, self.caught_up_at = time.monotonic(), time.time() + CATCH_UP_SECONDS
        raise ApiError(0, f"The Kubernetes API cannot be reached ({'; '.join(failures)}).", self._remedy)

    def _unless_missing(self, *arguments: Any, **options: Any) -> Obj | None:
        try:
            return self._request(*arguments, **options)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _request(self, method: str, path: str, body: Obj | None = None, query: Sequence[tuple[str, str]] = ()) -> Obj:
        started = time.monotonic()
        while True:
            try:
                return dict(json.loads(self._send(method, path, body, query)))
            except ApiError as error:
                if error.status in _TRANSIENT_STATUSES:
                    self._last_away = time.monotonic()
                elif error.status != 403 or time.monotonic() - self._last_away > WARMING_SECONDS:
                    raise
                if time.monotonic() - started > RETRY_SECONDS:
                    raise
            time.sleep(1)
            with contextlib.suppress(ApiError):
                self._connect()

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


def with_connection_options(options: Obj) -> Obj:
    return {**copy.deepcopy(AUTH_ARG_SPEC), **options}


def connect_by_options(module: AnsibleModule) -> Api:
    """Connect as kubernetes.core's own modules do."""
    _prepare()
    # The client writes a cache. Keep it where the task's end, or SIGTERM, removes it.
    tempfile.tempdir = module.tmpdir
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))  # pylint: disable=ansible-bad-function
    wrapped = AnsibleK8SModule(module_class=lambda: module)
    return Api(
        {module.params["host"] or "the configured cluster": functools.partial(get_api_client, wrapped)},
        "Check the kubeconfig, context and host options.",
    )


def connect_with_kubeconfig(path: str, context: str | None, url: str | None, patience: Patience) -> Api:
    """With the user's file, and nothing from the environment."""
    _prepare(use_environment=False)
    connector = functools.partial(get_api_client, kubeconfig=os.path.expanduser(path), context=context, host=url)
    return Api({url or path: connector}, "Check cluster_dns_kubeconfig, or set cluster_dns_api_url.", patience)


def connect_with_environment(url: str | None, patience: Patience) -> Api:
    """With the K8S_AUTH_* variables, which is how AWX passes a Kubernetes credential."""
    _prepare()
    host = url or os.environ.get("K8S_AUTH_HOST")
    if not (host and os.environ.get("K8S_AUTH_API_KEY")) and not os.environ.get("K8S_AUTH_KUBECONFIG"):
        raise DnsError(
            "cluster_dns_use_k8s_auth is set, but the environment has neither K8S_AUTH_HOST and K8S_AUTH_API_KEY nor "
            "K8S_AUTH_KUBECONFIG.",
            "Attach a Kubernetes credential to the job.",
        )
    return Api(
        {host or "K8S_AUTH_KUBECONFIG": functools.partial(get_api_client, host=host, validate_certs=True)},
        "Check the credential. TLS is always verified, so it must hold the cluster's certificate authority.",
        patience,
    )


def connect_as_server(kubeconfig: str, routes: dict[str, Callable[[], str]], patience: Patience) -> Api:
    """With a server's kubeconfig, by the first route that works. Each route gives a URL."""
    _prepare(use_environment=False)

    def through(route: Callable[[], str]) -> Any:
        config, url = yaml.safe_load(kubeconfig), route()
        for entry in config["clusters"]:
            # Every API certificate holds this name, so TLS verifies through any tunnel or NAT.
            entry["cluster"].update({"server": url, "tls-server-name": "kubernetes"})
        return get_api_client(kubeconfig=config)

    return Api(
        {name: functools.partial(through, route) for name, route in routes.items()},
        "Set cluster_dns_api_url to an address of the API that this controller can reach, or cluster_dns_kubeconfig "
        "to a kubeconfig that works here. The way through SSH needs a key, and a server that allows TCP forwarding.",
        patience,
    )


def _prepare(use_environment: bool = True) -> None:
    if not HAS_CLIENT:
        raise DnsError(
            f"The Python library {CLIENT_REQUIREMENT} is missing for {sys.executable}.",
            f"Install it there: {sys.executable} -m pip install '{CLIENT_REQUIREMENT}'",
        )
    # These would override explicit credentials, and may be another cluster's.
    for name in [name for name in os.environ if name.startswith("K8S_AUTH_") and not use_environment]:
        del os.environ[name]
    # No proxy can reach a tunnel's end on this machine. The client and its websockets each read these.
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if exempt != "*":
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [exempt, "127.0.0.1", "localhost"]))
    kubernetes.config.kube_config._create_temp_file_with_content = nameless_file


def _path(ref: Ref) -> str:
    root, namespace = "api" if ref.group_version == "v1" else "apis", ref.namespace and f"namespaces/{ref.namespace}"
    plural = f"{ref.kind.lower()}s".replace("policys", "policies")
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

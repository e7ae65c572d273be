"""Which credentials a run uses, and by which ways it tries the API."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence

from .._kube.api import Api
from .._kube.connecting import connect_as_server, connect_with_environment, connect_with_kubeconfig
from .._kube.ssh_tunnel import SCHEME, open_tunnel
from .._observe.server import Server
from .._settings.settings import Settings
from .planning import Request
from .state import INSPECTIONS, State

_BY_JUMP_HOST = re.compile(r"proxyjump|proxycommand|(^| )-J", re.IGNORECASE)


def connect(state: State, request: Request, credentials: str, report_progress: Callable[[str], object]) -> Api:
    """`credentials` is a server's kubeconfig, unless the settings name others."""
    settings = request.settings
    # An address that the user has given may be misspelt, and an inspection says at once that the API is away.
    is_doubtful = settings.kubeconfig or settings.use_k8s_auth or settings.api_url or state.purpose in INSPECTIONS
    report_wait = report_progress if state.endpoint or not is_doubtful else None
    if settings.kubeconfig:
        return connect_with_kubeconfig(settings.kubeconfig, settings.context, settings.api_url, report_wait)
    if settings.use_k8s_auth:
        return connect_with_environment(settings.api_url, report_wait)
    return connect_as_server(credentials, routes(settings, request.servers, state.endpoint), report_wait)


def routes(settings: Settings, servers: Sequence[Server], last: str) -> dict[str, Callable[[], str]]:
    """Each server directly and then through its SSH; the other way round behind a jump host."""
    if settings.api_url:
        return {settings.api_url: functools.partial(str, settings.api_url)}
    found: dict[str, Callable[[], str]] = {}
    for server in (each for each in servers if each.has_started):
        direct: dict[str, Callable[[], str]] = {url: functools.partial(str, url) for url in server.api_urls}
        tunnel = {SCHEME + server.host: functools.partial(open_tunnel, server.ssh_command, server.api_target)}
        if not server.ssh_command:
            found.update(direct)
        elif _BY_JUMP_HOST.search(" ".join(server.ssh_command)):
            found.update({**tunnel, **direct})
        else:
            found.update({**direct, **tunnel})
    return dict(sorted(found.items(), key=lambda route: route[0] != last))

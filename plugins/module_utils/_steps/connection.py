"""Which credentials a run uses, and by which ways it tries the API."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence

from .._kube.api import Api, WaitReporter
from .._kube.connecting import connect_as_server, connect_with_environment, connect_with_kubeconfig
from .._kube.ssh_tunnel import SCHEME, open_tunnel
from .._observe.server import Server
from .._settings.settings import Settings

_BY_JUMP_HOST = re.compile(r"proxyjump|proxycommand|(^| )-J", re.IGNORECASE)


def connect(
    settings: Settings,
    servers: Sequence[Server],
    credentials: str,
    last: str,
    patience: WaitReporter,
    urgent: bool = False,
) -> Api:
    """`last` is the endpoint that answered in the previous step. An `urgent` run says at once that none ever has."""
    # An address that the user has given may be misspelt, until it has answered. A running server's own cannot.
    if not last and (urgent or settings.kubeconfig or settings.use_k8s_auth or settings.api_url):
        patience = None
    if settings.kubeconfig:
        return connect_with_kubeconfig(settings.kubeconfig, settings.context, settings.api_url, patience)
    if settings.use_k8s_auth:
        return connect_with_environment(settings.api_url, patience)
    return connect_as_server(credentials, routes(settings, servers, last), patience)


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

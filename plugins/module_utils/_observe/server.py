"""What the plan knows about one server. It holds no secret."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from .._common.text import checksum
from .._common.yaml_io import load_documents
from .._kube.objects import Obj

_HTTPS_PORT = 443
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True)
class Server:
    host: str
    # Inventory names and addresses, which still identify a server that cannot be reached.
    names: list[str] = field(default_factory=list)
    # Why the server could not be read; empty if it was.
    problem: str = ""
    addresses: list[str] = field(default_factory=list)
    # The name that its operating system has, which need not be its Node's name.
    hostname: str = ""
    # Digests of the cluster's CA certificates; empty until Kubernetes has started here.
    authorities: list[str] = field(default_factory=list)
    api_urls: list[str] = field(default_factory=list)
    # The API's address as the server itself uses it, and the command that logs in there.
    api_target: str = ""
    ssh_command: list[str] = field(default_factory=list)
    follows_peer: bool = False
    # What each distribution has read here, by its name.
    details: dict[str, Obj] = field(default_factory=dict)

    @property
    def has_started(self) -> bool:
        return bool(self.authorities)


def with_api(server: Server, kubeconfig: str, other_addresses: Iterable[str]) -> Server:
    """The server with its cluster's identity and the ways to its API, from its admin kubeconfig."""
    cluster: Obj = next((each["clusters"][0]["cluster"] for each in load_documents(kubeconfig)), {})
    own_url = urlsplit(cluster.get("server", ""))
    port = own_url.port or _HTTPS_PORT
    # A host other than the loopback may be a load balancer.
    shared = "" if own_url.hostname in _LOOPBACK else own_url.hostname or ""
    return replace(
        server,
        authorities=authority_digests(base64.b64decode(cluster.get("certificate-authority-data", "")).decode()),
        api_urls=_urls([server.names[-1], *other_addresses, shared], port) if cluster else [],
        api_target=own_url.netloc if own_url.port else f"{own_url.netloc}:{port}",
    )


def _urls(hosts: Iterable[str], port: int) -> list[str]:
    return [f"https://{f'[{host}]' if ':' in host else host}:{port}" for host in dict.fromkeys(hosts) if host]


def authority_digests(pem: str) -> list[str]:
    bodies = re.findall(r"-BEGIN CERTIFICATE-+(.*?)-+END CERTIFICATE-", pem, re.DOTALL)
    return [checksum("".join(body.split())) for body in bodies]

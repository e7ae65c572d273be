"""The resolvers to which a Corefile passes queries on, and what to ask each of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from .._corefile.own_names import ZONE
from .._corefile.reading import named_anywhere
from .._corefile.relay import BACK_TO_CLUSTER_PORT, LOOPBACK, OUTSIDE_PORT
from .._corefile.served import DNS_PORT, is_within
from .._dns.client import Question
from .._dns.resolvers import RESOLVER_FILES, joined, with_port
from .._kube.objects import Obj, dig
from .questions import readable_names, served_by


@dataclass(frozen=True)
class Upstream:
    zone: str
    # Empty for those of a file or a variable.
    address: str
    # Whether a node can ask it in the same way: in plain DNS, and knowing the address.
    is_plain: bool
    # One that any living resolver of the zone answers, and then the expected and the logged names that it serves.
    questions: list[Obj]


def own_addresses(port: int) -> list[str]:
    """CoreDNS itself, as another server block."""
    return [joined(LOOPBACK, each) for each in (port, BACK_TO_CLUSTER_PORT, OUTSIDE_PORT)]


def plan_upstreams(
    corefile: str, files: Mapping[str, str], asked: Sequence[Question], domain: str, port: int = DNS_PORT
) -> list[Upstream]:
    """Only of the zones that are asked: without an outside name, no resolver need answer for the rest."""
    names, found = readable_names(corefile, files, port) or [], []
    expected = [each for each in asked if each.kind in ("expected", "logged") and not is_within(each.name, domain)]
    for zone in (each for each in names if each.kind == ZONE):
        general = [
            each for each in asked if (each.kind == "outside" if zone.name == "." else each.name == f"*.{zone.name}")
        ]
        own = [replace(each, search=()) for each in expected if served_by(each.name, names) == {zone}]
        for target in zone.targets if general else ():
            is_plain = target == RESOLVER_FILES[0] or (bool(with_port(target)) and not target.startswith("tls://"))
            found.append(Upstream(zone.name, with_port(target), is_plain, list(map(asdict, [general[0], *own]))))
    return [each for each in found if each.address not in own_addresses(port)]


def named_upstreams(corefile: str, files: Mapping[str, str], pod_spec: Obj) -> list[str]:
    """All that a replica may ask beside its node's resolvers. An empty one stands for any that cannot be known."""
    forwards = (each for text in (corefile, *files.values()) for each in named_anywhere(text, "forward"))
    targets = {target for each in forwards for target in each.words[2:]} - {RESOLVER_FILES[0]}
    targets.update(dig(pod_spec, "dnsConfig", "nameservers", default=[]))
    mounts = [
        each["mountPath"] for container in pod_spec.get("containers", []) for each in container.get("volumeMounts", [])
    ]
    is_nodes = pod_spec.get("dnsPolicy") == "Default" and RESOLVER_FILES[0] not in mounts
    return sorted({*map(with_port, targets), *([] if is_nodes else [""])})

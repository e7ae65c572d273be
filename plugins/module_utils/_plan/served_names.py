"""All the names that the cluster may serve, as far as its objects and its Corefile show them."""

from __future__ import annotations

import ipaddress
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from .._corefile.mentions import ANY_LABEL, Mention
from .._dns.wire import TYPES
from .._kube.objects import Obj, dig, labels_of, name_of, ref_of
from .._observe.published import SERVICE_LABEL, Published

T = TypeVar("T")
# The kinds that the Kubernetes DNS specification has.
OF_THE_CLUSTER = ("Service", "headless Service", "endpoint", "port", "ExternalName", "reverse name", "pod", "version")
_SERVICES_BELOW_A_ZONE = 3
_ENDPOINTS_OF_A_SLICE = 3


class Served(NamedTuple):
    # A sample takes from each kind in turn.
    kind: str
    name: str
    type: str
    # The record that the cluster's objects or its texts give it, if they tell.
    record: str = ""


def served_names(published: Published, pods: Sequence[str], lines: Sequence[Mention], domain: str) -> list[Served]:
    """`pods` are the addresses of some in kube-system."""
    found = [Served("version", f"dns-version.{domain}", "TXT")]
    found += [each for service in published.services for each in _of_service(service, domain)]
    found += [each for obj in published.endpoint_slices for each in _of_endpoints(obj, domain)]
    found += [_address("pod", f"{_dashed(each)}.kube-system.pod.{domain}", each) for each in pods]
    found += [Served("host name", name, kind) for name in published.host_names for kind in ("A", "AAAA")]
    found += [each for line in lines for each in _of_line(line)]
    zones = dict.fromkeys(name for line in lines if not line.is_record for name in line.names)
    outer = [each for each in published.services if external_addresses(each)][: _SERVICES_BELOW_A_ZONE - 1]
    services = [*((name_of(each), ref_of(each).namespace) for each in outer), ("kubernetes", "default")]
    found += in_turns(_below(zone, services) for zone in zones if not zone.endswith(".arpa"))
    return [each for each in dict.fromkeys(found) if len(each.name) < 254]


def in_turns(groups: Iterable[Iterable[T]]) -> list[T]:
    return list(filter(None, itertools.chain.from_iterable(itertools.zip_longest(*groups))))


def external_addresses(service: Obj) -> list[str]:
    balancers = dig(service, "status", "loadBalancer", "ingress", default=[])
    return [*service["spec"].get("externalIPs", []), *(each.get("ip") or each.get("hostname") for each in balancers)]


def _of_service(service: Obj, domain: str) -> Iterator[Served]:
    spec, name = service["spec"], f"{name_of(service)}.{ref_of(service).namespace}.svc.{domain}"
    if target := spec.get("externalName"):
        yield Served("ExternalName", name, "CNAME", target.rstrip("."))
        return
    for address in (each for each in spec.get("clusterIPs", []) if each != "None"):
        yield from (_address("Service", name, address), _reverse("reverse name", address, name))
        yield from _ports(spec, name, name)


def _of_endpoints(obj: Obj, domain: str) -> Iterator[Served]:
    service = f"{labels_of(obj)[SERVICE_LABEL]}.{ref_of(obj).namespace}.svc.{domain}"
    ready = [each for each in obj.get("endpoints") or [] if dig(each, "conditions", "ready") is not False]
    for endpoint in ready[: _ENDPOINTS_OF_A_SLICE if obj["addressType"] != "FQDN" else 0]:
        address = endpoint["addresses"][0]
        name = f"{endpoint.get('hostname') or _dashed(address)}.{service}"
        yield _address("headless Service", service, address)
        yield from (_address("endpoint", name, address), _reverse("endpoint", address, name))
        yield from _ports(obj, service, name)


def _ports(owner: Obj, service: str, target: str) -> Iterator[Served]:
    for port in (each for each in owner.get("ports") or [] if each.get("name")):
        yield Served("port", f"_{port['name']}._{port.get('protocol', 'TCP').lower()}.{service}", "SRV", target)


def _of_line(line: Mention) -> Iterator[Served]:
    kind = f"record in {line.source}" if line.is_record else "word"
    types = {word.upper() for word in line.words} & TYPES.keys() | {_type_of(each) for each in line.addresses}
    for name in line.names:
        for each in sorted(types if line.is_record else {*types, "SRV" if name.startswith("_") else "A", "SOA"}):
            yield Served(kind, name, each)
        yield from (_reverse(kind, address, name) for address in line.addresses if line.is_record)


def _below(zone: str, services: Sequence[tuple[str, str]]) -> Iterator[Served]:
    prefixes = (each for name, space in services for each in (f"{name}.{space}", f"{name}.{space}.svc", name))
    return (Served("name below a zone", f"{prefix}.{zone}", "A") for prefix in (ANY_LABEL, *prefixes))


def _address(kind: str, name: str, address: str) -> Served:
    return Served(kind, name, _type_of(address), address)


def _reverse(kind: str, address: str, name: str) -> Served:
    return Served(kind, ipaddress.ip_address(address).reverse_pointer, "PTR", name)


def _type_of(address: str) -> str:
    return "AAAA" if ":" in address else "A"


def _dashed(address: str) -> str:
    return address.replace(".", "-").replace(":", "-")

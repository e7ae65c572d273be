"""How a Service leads to its pods."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from .merge import put
from .names import TEMPORARY_LABEL
from .objects import Obj, dig, labels_of, named
from .pods import container_ports
from .selectors import selects


def dns_port(service: Obj | None, pod_spec: Obj) -> int:
    """A CoreDNS without privileges may listen on another port than the Service's."""
    ports = dig(service, "spec", "ports", default=[])
    target = next((each.get("targetPort", 53) for each in ports if each["port"] == 53), 53)
    if isinstance(target, str):
        target = named(container_ports(pod_spec), target).get("containerPort", 53)
    return int(target)


def dead_ports(service: Obj | None, pod_spec: Obj) -> list[Obj]:
    """The ports 53 whose target is a name that no port of the pod has, for that protocol. They get no endpoint."""
    exposed = {(each.get("name"), each.get("protocol", "TCP")) for each in container_ports(pod_spec)}
    return [
        port
        for port in dig(service, "spec", "ports", default=[])
        if port["port"] == 53
        and isinstance(port.get("targetPort"), str)
        and (port["targetPort"], port.get("protocol", "TCP")) not in exposed
    ]


def port_faults(service: Obj, pod_spec: Obj, listening: Collection[int]) -> list[str]:
    """In words, each protocol by which the Service does not lead to one of the `listening` ports, if they are known."""
    ports = {each.get("protocol", "TCP"): each for each in service["spec"]["ports"] if each["port"] == 53}
    numbers = {each.get("name"): each["containerPort"] for each in container_ports(pod_spec)}
    faults = [f"it has no port 53 for {protocol}" for protocol in ("UDP", "TCP") if protocol not in ports]
    for protocol, port in ports.items():
        target = port.get("targetPort", 53)
        if port in dead_ports(service, pod_spec):
            faults.append(f"its {protocol} port has the targetPort {target}, which is no {protocol} port of the pods")
        elif listening and (number := numbers.get(target, target)) not in listening:
            faults.append(f"its {protocol} port leads to port {number}, on which CoreDNS does not listen")
    return faults


def udp_port(pod_spec: Obj) -> int:
    """DNS has the same number for both protocols, and no other port of CoreDNS is for UDP."""
    return next((each["containerPort"] for each in container_ports(pod_spec) if each.get("protocol") == "UDP"), 53)


def with_working_ports(service: Obj, pod_spec: Obj) -> Obj:
    dead, number = dead_ports(service, pod_spec), udp_port(pod_spec)
    ports = [port | {"targetPort": number} if port in dead else port for port in service["spec"].get("ports", [])]
    return put(service, ["spec", "ports"], ports) if dead else service


def sends_to_unready(services: Iterable[Obj], labels: Mapping[str, str]) -> bool:
    return any(
        spec.get("publishNotReadyAddresses")
        and spec.get("selector")
        and selects({"matchLabels": spec["selector"]}, labels)
        for spec in (each["spec"] for each in services if TEMPORARY_LABEL not in labels_of(each))
    )

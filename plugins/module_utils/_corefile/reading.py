"""What a Corefile says."""

from __future__ import annotations

import contextlib
import re

from .._common.errors import DnsError
from .model import Directive, directives_in, parse
from .served import Corefile

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_REVERSE_ZONE = re.compile(r"(in-addr|ip6)\.arpa\.?$|/")


def _readable_part(corefile: str) -> Corefile:
    """A broken Corefile must not stop the run that mends it."""
    root = Corefile()
    with contextlib.suppress(DnsError):
        parse(corefile, root=root)
    return root


def named_anywhere(corefile: str, name: str) -> list[Directive]:
    return [each for each in _readable_part(corefile).walk() if each.name == name]


def lameduck_seconds(corefile: str) -> float:
    duration = next(("".join(each.words[1:2]) for each in named_anywhere(corefile, "lameduck")), "")
    parts = re.findall(r"([0-9]+(?:\.[0-9]+)?)(ms|s|m|h)", duration)
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def cluster_domain(corefile: str) -> str:
    zones = (zone for each in named_anywhere(corefile, "kubernetes") for zone in each.words[1:])
    forward = (zone.strip(".").lower() for zone in zones if not _REVERSE_ZONE.search(zone))
    return next(filter(None, forward), "cluster.local")


def forward_targets(corefile: str, name: str) -> list[str]:
    """The addresses on port 53 to which a query for this name is passed on."""
    block = _readable_part(corefile).block_for(name) or Directive()
    targets = (target for each in block.body if each.name == "forward" for target in each.words[2:])
    return [re.sub(r"^(?:\[(.*)\]|([0-9.]+)):53$", r"\1\2", target.removeprefix("dns://")) for target in targets]


def listening_ports(corefile: str) -> set[int]:
    """The ports for plain DNS. Empty if a key leaves its port to a flag or a variable, or the text is unreadable."""
    blocks = directives_in(corefile)
    keys = (key for block in blocks if block.closing and not block.name.startswith("(") for key in block.words)
    ports = [re.search(r":(\d+),?$", key) for key in keys if "://" not in key.removeprefix("dns://")]
    return {int(each[1]) for each in ports if each} if all(ports) else set()


def cluster_domains(corefile: str) -> set[str]:
    """The cluster's domain, and the names that a rewrite may turn into it."""
    lines = (each for name in ("kubernetes", "rewrite") for each in named_anywhere(corefile, name))
    words = (word for line in lines for each in (line, *line.body) for word in each.words[1:])
    found = (re.search(r"[a-z0-9][a-z0-9.-]*(?=\W*$)", word.replace("\\", "").lower()) for word in words)
    return {cluster_domain(corefile), *(each[0].strip(".").rpartition("svc.")[2] for each in found if each)}

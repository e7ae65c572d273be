"""What an inspection can find, and what a run's summary warns of."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

from .._common.errors import DnsError
from .._common.text import sentences
from .catalogue import SEVERITIES


@dataclass(frozen=True)
class Finding:
    id: str
    severity: str
    objects: list[str]
    message: str
    remedy: str

    def __str__(self) -> str:
        return sentences(self.message, self.remedy)


def finding(name: str, objects: Iterable[object], message: str, remedy: str) -> Finding:
    return Finding(name, SEVERITIES[name], sorted(set(map(str, objects))), message, remedy)


def refuse_unknown_ids(ignored: Iterable[str]) -> None:
    for name in ignored:
        if name == "run-failed":
            raise DnsError(
                "cluster_dns_ignore has run-failed, but a run that has measured nothing cannot pass.", "Take it out."
            )
        if name not in SEVERITIES:
            (nearest,) = difflib.get_close_matches(name, SEVERITIES, 1, 0)
            raise DnsError(f"cluster_dns_ignore has {name}, which is no finding's id.", f"Did you mean {nearest}?")


def as_nodes(nodes: Iterable[str]) -> list[str]:
    return [f"Node {node}" for node in nodes]

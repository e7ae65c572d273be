"""Which server blocks of a Corefile answer the cluster's pods."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

from .model import Directive, directives_in, parse

DNS_PORT = 53
_PLAIN_KEY = re.compile(r"(?:dns://)?([^:()]+?)\.?(?::(\d+|\{[$%][^}]*\}))?,?", re.IGNORECASE)


class Key(NamedTuple):
    """One zone of a server block in plain DNS. The port is as typed: a number, a variable or nothing."""

    zone: str
    port: str


@functools.lru_cache(maxsize=4096)
def key_of(word: str) -> Key | None:
    found = _PLAIN_KEY.fullmatch(word)
    return Key(found[1].lower(), found[2] or "") if found else None


def keys_of(block: Directive) -> list[Key]:
    return list(filter(None, map(key_of, block.words))) if block.closing else []


def spelt_alike(block: Directive) -> list[str]:
    """Its words. A server block's keys are spelt in one way, since a chart has its own."""
    keys = zip(block.words, map(key_of, block.words))
    return [f"{key.zone}:{key.port or DNS_PORT}" if key and block.closing else word for word, key in keys]


def means_the_same(one: str, other: str) -> bool:
    """Whether two Corefiles differ only in comments, spacing, the spelling of keys and the order of blocks."""
    first, second = (
        sorted((spelt_alike(each), str(each.meaning[1])) for each in directives_in(text)) for text in (one, other)
    )
    return bool(first) and first == second


def is_within(name: str, zone: str) -> bool:
    return zone == "." or f".{name}".endswith(f".{zone}")


def reverse_zone(word: str) -> str:
    """For a range of addresses, which a plugin takes in place of a zone: the top of its reverse names."""
    return ("ip6.arpa" if ":" in word else "in-addr.arpa") if re.fullmatch(r"[0-9a-fA-F.:]+/\d+", word) else ""


@dataclass(eq=False)
class Corefile(Directive):
    # The port to which the DNS Service leads, and the ways in which this file's keys may spell it.
    port: int = DNS_PORT
    spellings: tuple[str, ...] = (str(DNS_PORT), "")

    @classmethod
    def read(cls, text: str, port: int = DNS_PORT) -> Corefile:
        """Where no key has the number, a variable or the flag -dns.port must be giving it."""
        corefile = cls(port=port)
        parse(text, root=corefile)
        typed = {key.port for block in corefile.body for key in keys_of(block) if not block.name.startswith("(")}
        unnumbered = sorted(each for each in typed if not each.isdigit())
        indirect = [] if str(port) in typed or (port == DNS_PORT and "" in typed) else unnumbered
        corefile.spellings = (*filter(None, indirect), str(port), *([""] if port == DNS_PORT or "" in indirect else []))
        return corefile

    @property
    def served_blocks(self) -> list[Directive]:
        return list(filter(self.zones_of, self.body))

    def zones_of(self, block: Directive) -> list[str]:
        """The zones for which pods reach this block."""
        return [key.zone for key in keys_of(block) if key.port in self.spellings]

    def block_for(self, name: str) -> Directive | None:
        """The server block that a pod's query for this name reaches."""
        zones = {zone: block for block in self.body for zone in self.zones_of(block) if is_within(name, zone)}
        return zones[max(zones, key=lambda zone: len(zone.strip(".")))] if zones else None

    def served_key(self, zone: str) -> str:
        return f"{zone}:{self.spellings[0]}"

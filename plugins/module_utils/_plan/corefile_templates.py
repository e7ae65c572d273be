"""Wildcard hosts and the block of AAAA queries. Both need the template plugin, which answers before all others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._common.errors import DnsError
from .._common.text import listing
from .._corefile.model import Directive, directive
from .._corefile.own_names import below_pattern
from .._corefile.served import Corefile, is_within
from .._settings.settings import Settings

_TTL_SECONDS = 60
_FOR_ALL_AAAA = (["AAAA"], ["AAAA", "."])


def set_wildcards(corefile: Corefile, settings: Settings, domain: str) -> None:
    """A static host that a template would hide gets one of its own, and the more exact come first."""
    hosts = settings.static_hosts
    zones = [name[2:] for name in hosts if name.startswith("*.")]
    wanted = []
    for name in sorted(hosts, key=lambda name: (name.startswith("*."), -name.count("."), name)):
        blocked = settings.block_aaaa and any(":" in each for each in hosts[name]) and not is_within(name, domain)
        if blocked or any(name.endswith(f".{zone}") for zone in zones):
            wanted += [(corefile.block_for(name) or corefile, each) for each in _templates(name, hosts[name])]
    ours = {template.meaning for _block, template in wanted}
    for zone in zones:
        _refuse_hiding(corefile.block_for(f"*.{zone}") or corefile, zone, hosts, ours)
    first = {block: block.find("template") or block.find("hosts") for block, _template in wanted}
    present = {block: {each.meaning for each in block.body} for block in first}
    for block, template in wanted:
        if template.meaning not in present[block]:
            block.insert(template, first[block])


def _templates(name: str, addresses: Sequence[str]) -> Iterator[Directive]:
    """A template for each address family. An empty answer keeps an upstream from denying that the name exists."""
    zone = name.removeprefix("*.")
    pattern = below_pattern(zone) if zone != name else "^" + below_pattern(zone).removeprefix(r"\.")
    for kind in ("A", "AAAA"):
        own = (each for each in addresses if (":" in each) == (kind == "AAAA"))
        answers = (f'answer "{{{{ .Name }}}} {_TTL_SECONDS} IN {kind} {each}"' for each in own)
        yield directive(f"template IN {kind} {zone}", f"match {pattern}", *answers, "fallthrough")


def _refuse_hiding(block: Directive, zone: str, hosts: Mapping[str, object], ours: set[tuple[object, ...]]) -> None:
    templates = (each for each in block.body if each.name == "template" and each.meaning not in ours)
    hidden = [each.head for each in templates if any(is_within(_plain(word), zone) for word in each.words[3:])]
    hidden += [name for _address, name in _entries(block) if name.endswith(f".{zone}") and name not in hosts]
    if hidden:
        raise DnsError(
            f"*.{zone} of cluster_dns_static_hosts collides with {listing(hidden)} in the Corefile.",
            "Move that into cluster_dns_static_hosts, or take it out.",
        )


def block_aaaa(corefile: Corefile, settings: Settings, domain: str) -> None:
    for block in corefile.served_blocks:
        if all(is_within(zone, domain) or zone.endswith(".arpa") for zone in corefile.zones_of(block)):
            continue
        serves_cluster = any(is_within(domain, zone) for zone in corefile.zones_of(block))
        options = [f"match {outside_pattern(domain)}", "rcode NOERROR", "fallthrough"]
        template = directive("template IN AAAA", *(options if serves_cluster else options[1:2]))
        if template.meaning in (each.meaning for each in block.body):
            continue
        colliding = [each.head for each in block.body if each.name == "template" and each.words[2:] in _FOR_ALL_AAAA]
        colliding += [name for address, name in _entries(block) if ":" in address and name not in settings.static_hosts]
        if colliding:
            raise DnsError(
                f"cluster_dns_block_aaaa collides with {listing(colliding)} in the Corefile's block {block.head}.",
                "Take a template out, and move a host into cluster_dns_static_hosts.",
            )
        block.insert(template)


def outside_pattern(domain: str) -> str:
    """Matches the names that are not in the domain. Go has no lookahead, so each letter is ruled out in turn."""
    pattern = "[^.]"
    for letter in domain:
        escaped = letter.replace(".", r"\.")
        pattern = f"(^|[^{letter}]|{pattern}{escaped})"
    return pattern + r"\.$"


def _entries(block: Directive) -> Iterator[tuple[str, str]]:
    """The address and the name of each of its inline hosts."""
    for entry in (block.find("hosts") or Directive()).body:
        yield from ((entry.name, _plain(word)) for word in entry.words[1:] if "." in entry.name or ":" in entry.name)


def _plain(name: str) -> str:
    return name.lower().rstrip(".")

"""The names that a Corefile answers in a way of its own: those of stub zones, static hosts and rewrites."""

from __future__ import annotations

import contextlib
import fnmatch
import ipaddress
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from .model import Directive, directives_in
from .relay import catch_all, relay_of
from .served import DNS_PORT, Corefile, is_within, keys_of

ZONE, HOST, REWRITE, SUFFIX_REWRITE = "zone", "host", "rewrite", "suffix_rewrite"
_NAME = re.compile(r"(?=.{1,230}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
# The patterns that say no more than a name or a suffix does.
_PLAIN_PATTERN = re.compile(r"\^?(\(\.[*+]\)\\\.)?((?:[\w-]|\\?\.)+?)(?:\\?\.\??)?\$?")
_ADDRESS_ANSWER = re.compile(r"\{\{ ?\.Name ?\}\} (?:\d+ )?IN (?:A|AAAA) ([0-9a-f.:]+)")
_MOST_IMPORT_DEPTH = 4


class OwnName(NamedTuple):
    kind: str
    name: str
    # The resolvers, the addresses, or what the name is rewritten to.
    targets: tuple[str, ...]

    def covers(self, name: str) -> bool:
        below = self.kind in (ZONE, SUFFIX_REWRITE) or self.name.startswith("*.")
        return is_within(name, self.name.removeprefix("*.")) if below else name == self.name


def own_names(corefile: str, files: Mapping[str, str], port: int = DNS_PORT) -> list[OwnName]:
    """The zone "." stands for the upstreams. `files` are what the Corefile may import. Raises if it is unreadable."""
    root = Corefile.read(corefile, port)
    _take_in_imports(root, root, files)
    found = [
        each
        for block in root.served_blocks
        for each in (*_zones(root, block), *_hosts(block, files), *_wildcards(block), *_rewrites(block))
        if (each.name == "." or _NAME.fullmatch(each.name.removeprefix("*."))) and root.block_for(each.name) is block
    ]
    return list(dict.fromkeys(found))


def importing_keys(corefile: str, files: Mapping[str, str], port: int, names: Iterable[str]) -> dict[str, str]:
    """For each name that reaches an imported server block: the file with that block."""
    root = Corefile.read(corefile, port)
    own = set(root.body)
    _take_in_imports(root, root, files)
    keys = {each.head: key for key, text in reversed(list(files.items())) for each in directives_in(text)}
    blocks = {name: root.block_for(name) for name in names} if not own.issuperset(root.body) else {}
    return {
        name: keys[block.head] for name, block in blocks.items() if block and block not in own and block.head in keys
    }


def _take_in_imports(block: Directive, root: Directive, files: Mapping[str, str]) -> None:
    for _level in range(_MOST_IMPORT_DEPTH):
        block.body = [line for each in block.body for line in _imported(each, root, files)]
    for server in block.body if block is root else ():
        _take_in_imports(server, root, files)


def _imported(line: Directive, root: Directive, files: Mapping[str, str]) -> list[Directive]:
    if line.name != "import" or len(line.words) < 2:
        return [line]
    if snippet := root.find(f"({line.words[1]})"):
        return snippet.body
    imported = fnmatch.filter(sorted(files), PurePosixPath(line.words[1]).name)
    # An unreadable one is left out: CoreDNS itself says best what is wrong with it.
    return [each for name in imported for each in directives_in(files[name])]


def _plain(name: str) -> str:
    return name.lower().strip(".") or "."


def _zones(root: Corefile, block: Directive) -> Iterator[OwnName]:
    relay = relay_of(root, block)
    lines = [*(each for each in block.body if each is not catch_all(block)), *relay.body] if relay else block.body
    for forward in (each for each in lines if each.name == "forward" and each.words[2:]):
        source = _plain(forward.words[1])
        for zone in root.zones_of(block) if source == "." else [source]:
            yield OwnName(ZONE, zone, tuple(forward.words[2:]))
    for behind in (each for each in root.body if relay and each is not relay):
        for key in (key for key in keys_of(behind) if relay and key.port == keys_of(relay)[0].port):
            yield OwnName(ZONE, key.zone, tuple((catch_all(behind) or Directive()).words[2:]))


def _hosts(block: Directive, files: Mapping[str, str]) -> Iterator[OwnName]:
    hosts = block.find("hosts") or Directive()
    text = files.get(PurePosixPath("".join(hosts.words[1:2])).name, "")
    lines = [*(each.words for each in hosts.body), *(line.partition("#")[0].split() for line in text.splitlines())]
    zones = list(map(_plain, hosts.words[2:])) or ["."]
    addresses: dict[str, list[str]] = {}
    for words in filter(None, lines):
        # Any other line is an option.
        with contextlib.suppress(ValueError):
            address = ipaddress.ip_address(words[0])
            for name in map(_plain, words[1:]):
                addresses.setdefault(name, []).append(str(getattr(address, "ipv4_mapped", None) or address))
    for name, found in addresses.items():
        if any(is_within(name, zone) for zone in zones):
            yield OwnName(HOST, name, tuple(sorted(set(found))))


def _wildcards(block: Directive) -> Iterator[OwnName]:
    """The templates that give all names below one zone the same addresses."""
    for template in (each for each in block.body if each.name == "template" and len(each.words) == 4):
        zone, options = _plain(template.words[3]), [each.words for each in template.body]
        answers = (_ADDRESS_ANSWER.fullmatch(" ".join(each[1:])) for each in options if each[0] == "answer")
        addresses = sorted(each.group(1) for each in answers if each)
        if addresses and [each[1:] for each in options if each[0] == "match"] in ([], [[below_pattern(zone)]]):
            yield OwnName(HOST, f"*.{zone}", tuple(addresses))


def below_pattern(zone: str) -> str:
    return f".{zone}.".replace(".", r"\.") + "$"


def _rewrites(block: Directive) -> Iterator[OwnName]:
    for rewrite in (each for each in block.body if each.name == "rewrite"):
        words = [*rewrite.words[1:], *(word for line in rewrite.body for word in line.words)]
        field, *rule = [word for word in words if word not in ("stop", "continue")] or [""]
        match, source, target = (["exact", *rule] if len(rule) == 2 else [*rule, "", "", ""])[:3]
        if field != "name":
            continue
        if match in ("exact", "suffix"):
            yield OwnName(REWRITE if match == "exact" else SUFFIX_REWRITE, _plain(source), (_plain(target),))
        elif match == "regex" and (plain := _PLAIN_PATTERN.fullmatch(source)):
            name, to = _plain(plain.group(2).replace("\\", "")), _plain(target.removeprefix("{1}"))
            yield OwnName(SUFFIX_REWRITE if plain.group(1) else REWRITE, name, (to,))

"""The words of a Corefile and of its files that look like names. It knows no plugin, so it misses none."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

_LABEL = r"[a-z0-9_][a-z0-9_-]{0,62}"
_DOTTED = re.compile(rf"(?<![\w/-])(?<!\w\.)(?:{_LABEL}\.){{1,20}}[a-z][a-z0-9-]{{0,23}}(?![\w/-]|\.\w)")
_PLAIN = re.compile(r"([a-z][a-z0-9-]{0,23})\.?(?::\d+)?,?")
# Each name that is found is sent to a resolver, which must not happen to a credential.
_SECRET = re.compile("secret|key|token|pass|credential")
# Stands for the asterisk of a wildcard.
ANY_LABEL = "any-name"


class Mention(NamedTuple):
    """One line."""

    source: str
    words: list[str]
    names: list[str]
    addresses: list[str]
    # A line of a hosts file or a zone file has records. Any other may name zones.
    is_record: bool
    # The names of the server block that it is in.
    keys: list[str]


def mentions(texts: Mapping[str, str]) -> list[Mention]:
    found = [each for source, text in texts.items() for each in _lines(source, text)]
    for source in (source for source, text in texts.items() if re.search(r"\sSOA\s", text, re.IGNORECASE)):
        users = (each for each in found if any(word.rpartition("/")[2] == source for word in each.words[1:]))
        origins = [name for each in users for name in each.names or each.keys]
        lines = [each for each in found if each.source == source]
        found = [each for each in found if each.source != source] + list(_with_owners(lines, origins))
    return found


def _lines(source: str, text: str) -> Iterator[Mention]:
    depth = 0
    keys: list[str] = []
    for line in text.lower().splitlines():
        words = re.sub(r"#.*|(^|\s);.*", "", line).split()
        addresses = list(filter(None, (_address(word.strip('"')) for word in words)))
        is_entry, opens = bool(words and _address(words[0])), words[-1:] == ["{"]
        # A plugin's arguments are zones by convention, so there a single label counts too.
        plain = words if opens and not depth else words[1:] if is_entry or depth < 2 else []
        names = [found[1] for word in plain if (found := _PLAIN.fullmatch(word))]
        names += names_in(" ".join(words))
        keys = keys if depth else names
        if words and (opens or not _SECRET.search(words[0]) or line[:1].strip()):
            yield Mention(source, [*([""] if line[:1].isspace() else []), *words], names, addresses, is_entry, keys)
        depth = max(0, depth + words.count("{") - words.count("}"))


def _with_owners(lines: list[Mention], origins: list[str]) -> Iterator[Mention]:
    """A zone file's names are relative to its origin, and an indented line has the name of the one before."""
    owner = "@"
    for line in lines:
        first = line.words[0]
        if first == "$origin":
            origins = [word.rstrip(".") for word in line.words[1:2]]
        elif not first.startswith("$"):
            owner = first.replace("*", ANY_LABEL) or owner
        names = [owner[:-1]] if owner.endswith(".") else [f"{owner}.{each}".removeprefix("@.") for each in origins]
        yield line._replace(
            names=[each for each in names if _DOTTED.fullmatch(each) or each in origins], is_record=True
        )


def _address(word: str) -> str:
    try:
        return str(ipaddress.ip_address(word))
    except ValueError:
        return ""


def names_in(text: str) -> list[str]:
    """Also in a URL, or in a regular expression."""
    plain = re.sub(r"\\\.|\[\.\]", ".", text.lower()).replace("://", " ")
    return _DOTTED.findall(re.sub(r"(?<!\S)\*\.", f"{ANY_LABEL}.", plain))

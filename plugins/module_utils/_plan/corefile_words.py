"""The change of a Corefile in the user's terms: its zones, hosts and rewrites, and then any other lines."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from .._common.errors import DnsError
from .._common.text import listing, note_if, shortened
from .._corefile.model import Directive, directives_in
from .._corefile.own_names import HOST, REWRITE, SUFFIX_REWRITE, ZONE, own_names
from .._corefile.served import keys_of
from .._settings.credentials import holds_credential

_NOUNS = {ZONE: "stub zone", HOST: "host", REWRITE: "rewrite", SUFFIX_REWRITE: "rewrite"}
ABOUT_NAMES = tuple(f"the {noun}" for noun in (*_NOUNS.values(), "upstreams"))
_MOST_LINES = 3

# The targets of each name, by its noun and the name.
_Named = dict[tuple[str, str], tuple[str, ...]]


def corefile_words(before: str, after: str, port: int, is_of_cache: bool) -> list[str]:
    """A cache only follows what CoreDNS serves."""
    if is_of_cache:
        return ["the node-local cache's Corefile is updated"]
    old, new = _named(before, port), _named(after, port)
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    parts = [*_of_names(changed, old, new), *_of_lines(directives_in(before), directives_in(after), changed)]
    return parts or ["the Corefile is laid out anew"]


def _named(corefile: str, port: int) -> _Named:
    found: _Named = defaultdict(tuple)
    try:
        for kind, name, targets in own_names(corefile, {}, port):
            found[_NOUNS[kind], name] += tuple(each.removesuffix(":53") if kind == ZONE else each for each in targets)
    except DnsError:
        return {}
    return dict(found)


def _of_names(changed: Collection[tuple[str, str]], old: _Named, new: _Named) -> Iterator[str]:
    """What is taken away comes first."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key in sorted(changed, key=lambda key: key in new):
        noun, name = key
        if name == ".":
            yield f"the upstreams {' → '.join(', '.join(each.get(key, ['none'])) for each in (old, new))}"
        else:
            groups[noun, "removed" if key not in new else "changed" if key in old else "added"].append(name)
    for (noun, verb), names in groups.items():
        subject = f"the {noun}s {listing(names)} are" if names[1:] else f"the {noun} {names[0]} is"
        target = f" to {', '.join(new[noun, names[0]])}" if verb == "changed" and not names[1:] else ""
        yield f"{subject} {verb}{target}"


def _of_lines(before: list[Directive], after: list[Directive], changed: Collection[tuple[str, str]]) -> list[str]:
    names = {name.removeprefix("*.") for _noun, name in changed}
    zones = {name for noun, name in changed if noun == _NOUNS[ZONE]} - {"."}

    def is_told(line: Directive) -> bool:
        if line.name in ("hosts", "rewrite", "template"):
            text = str(line).replace("\\", "")
            has_hosts = line.name == "hosts" and any(noun == _NOUNS[HOST] for noun, _name in changed)
            return has_hosts or any(name in text for name in names - {"."})
        return bool(zones.intersection(key.zone for key in keys_of(line)))

    def heads(lines: list[Directive]) -> Iterator[str]:
        for line in (each for each in lines if not is_told(each)):
            yield from note_if(line.words[:2] != ["forward", "."] or "." not in names, " ".join(line.head.split()))
            yield from heads(line.body)

    old, new, parts = Counter(heads(before)), Counter(heads(after)), []
    for verb, lines in ("gains", list(new - old)), ("loses", list(old - new)):
        shown = (f"{line.split()[0]} ..." if holds_credential(line) else shortened(line, 40) for line in lines)
        quoted = ", ".join(f"'{line}'" for line in list(shown)[:_MOST_LINES])
        more = f" and {len(lines) - _MOST_LINES} more" if len(lines) > _MOST_LINES else ""
        parts += note_if(lines, f"{verb} {quoted}{more}")
    return note_if(parts, f"the Corefile {' and '.join(parts)}")

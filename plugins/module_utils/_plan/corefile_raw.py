"""The user's own directives and server blocks, beside what the Corefile has."""

from __future__ import annotations

from .._common.errors import DnsError
from .._common.text import listing
from .._corefile.model import Directive, parse
from .._corefile.served import DNS_PORT, Corefile, key_of, spelt_alike
from .._settings.settings import Settings

# The plugins that a block may have several times, and how many words tell one use from another.
_REPEATABLE = {"rewrite": 99, "import": 99, "template": 99, "log": 99, "acl": 99, "forward": 2, "file": 2, "view": 2}


def add_lines(main: Directive, text: str) -> None:
    lines = _not_yet_in(main, parse(text).body)
    if colliding := [each.head for each in lines if _identity(each) in map(_identity, main.body)]:
        raise DnsError(
            f"cluster_dns_corefile_lines has {listing(colliding)}, which collides with what the main block has.",
            "Set that with its own variable, or take it out of the Corefile.",
        )
    # Forwarders are tried in order.
    catch_all = main.find("forward")
    for line in lines:
        main.insert(line, catch_all if line.name == "forward" else None)


def add_blocks(corefile: Corefile, settings: Settings) -> None:
    given = parse(settings.corefile_blocks or "").body
    for block in given if str(DNS_PORT) not in corefile.spellings else ():
        _move_to_served_port(corefile, block)
    blocks = _not_yet_in(corefile, given)
    taken = {key for each in corefile.body for key in _keys(corefile, each)}
    taken.update(map(corefile.served_key, settings.stub_zones))
    if colliding := [key for each in blocks for key in _keys(corefile, each) & taken]:
        raise DnsError(
            f"cluster_dns_corefile_blocks has {listing(colliding)}, which collides with a block of the Corefile or of "
            "cluster_dns_stub_zones.",
            "Keep one.",
        )
    first = next(iter(corefile.body), None)
    for block in blocks:
        # A snippet must come before its use.
        corefile.insert(block, first if block.name.startswith("(") else None)


def _move_to_served_port(corefile: Corefile, block: Directive) -> None:
    """A block for port 53 is meant for pods, whose queries the Service may bring to another port."""

    def moved(word: str) -> str:
        key = key_of(word)
        return corefile.served_key(key.zone) if key and key.port in ("", str(DNS_PORT)) else word

    if block.closing:
        block.reword(list(map(moved, block.words)))


def _not_yet_in(block: Directive, given: list[Directive]) -> list[Directive]:
    """A directive that is already there may have got more options from the other variables."""

    def is_in(new: Directive, old: Directive) -> bool:
        is_same = new.words == old.words or (not block.words and spelt_alike(new) == spelt_alike(old))
        return is_same and {each.meaning for each in new.body} <= {each.meaning for each in old.body}

    return [new for new in given if not any(is_in(new, old) for old in block.body)]


def _identity(line: Directive) -> object:
    # The name of a rewrite may be all that stands before its braces.
    return line.meaning if line.name == "rewrite" else line.words[: _REPEATABLE.get(line.name, 1)]


def _keys(corefile: Corefile, block: Directive) -> set[str]:
    """The block's keys in one spelling. Those of a view do not count, since several views may share a key."""
    if block.name == "import" or block.find("view"):
        return set()

    def spelt(word: str) -> str:
        if key := key_of(word):
            return corefile.served_key(key.zone) if key.port in corefile.spellings else f"{key.zone}:{key.port}"
        return word.lower().rstrip(",")

    return set(map(spelt, block.words))

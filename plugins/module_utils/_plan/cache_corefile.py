"""The edit of a node-local cache's Corefile.

The cache gets no answers of its own, but passes the variables' names on to the Service. So they have one source.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

from .._common.errors import DnsError
from .._common.text import checksum
from .._corefile.mentions import mentions
from .._corefile.model import Directive, directive
from .._corefile.own_names import ZONE, OwnName
from .._corefile.relay import catch_all
from .._corefile.served import Corefile, is_within
from .._kube import names
from .._kube.objects import Obj, ref_of
from .._observe.caches import flag_of
from .._settings.settings import Settings
from .corefile import zone_block
from .corefile_templates import block_aaaa

# What the block for single names takes over. It needs no cache, since CoreDNS has their records at hand.
_KEPT_FOR_NAMES = ("acl", "bind", "errors", "log", "prometheus")


def edit_cache_corefile(
    text: str, own: Collection[str], cache: Obj, settings: Settings, wanted: Sequence[OwnName], domain: str
) -> str:
    """`own` are the names that the cache answers itself."""
    corefile = Corefile.read(text)
    main, inner = corefile.block_for("."), corefile.block_for(domain)
    if not (main and inner and (service := _targets(inner))):
        raise unserved(cache, f"its Corefile lacks a block for . or a forward for {domain}", "Add it")
    if not any(each.name == "reload" for each in corefile.walk()) and not flag_of(cache, "reloadwithsignal"):
        raise unserved(cache, "it would have to restart, since its Corefile lacks the reload plugin", "Add that")

    def pass_on(block: Directive) -> None:
        # Not by force over TCP, since CoreDNS would ask a stub zone's resolver in the same way.
        if _targets(block) != service:
            block.replace(catch_all(block), directive(f"forward . {' '.join(service)}"))

    for zone in sorted({each.name for each in wanted if each.kind == ZONE}):
        if _targets(corefile.block_for(zone)) != service:
            pass_on(zone_block(corefile, main, zone))
    if settings.block_aaaa:
        block_aaaa(corefile, settings, domain)
    # A cache reloads when its text changes, and so forgets the earlier answers.
    keys = [f"{checksum(str(sorted(wanted)))[:8]}.{names.OUR_NAME}.invalid"]
    for name in sorted({each.name.removeprefix("*.") for each in wanted if each.kind != ZONE}):
        block = corefile.block_for(name) or main
        is_zone = name in corefile.zones_of(block)
        if is_zone and _targets(block) != service and not any(each.covers(f"below.{name}") for each in wanted):
            reason = f"it has a resolver of its own for the zone {name}, and can only pass all of that zone on"
            raise unserved(cache, reason, "Give that resolver in cluster_dns_stub_zones too")
        if is_zone or any(each.endswith(f".{name}") for each in own):
            pass_on(zone_block(corefile, main, name))
        else:
            keys.append(name)
    kept = [each.copy() for each in inner.body if each.name in _KEPT_FOR_NAMES]
    corefile.insert(single := directive(" ".join(map(corefile.served_key, keys)), *kept))
    pass_on(single)
    return str(corefile)


def own_names_of(texts: Mapping[str, str]) -> set[str]:
    """The names in a cache's hosts, rewrites and templates, which are all but the keys of its blocks."""
    return {name for line in mentions(texts) if line.is_record or line.names != line.keys for name in line.names}


def passed_on_anew(old: Mapping[str, str], new: Mapping[str, str], domain: str) -> Callable[[str], bool]:
    """Tells the names for which the cache has asked a resolver, and will ask CoreDNS."""
    before, after, own = Corefile.read(old["Corefile"]), Corefile.read(new["Corefile"]), own_names_of(old)
    service = _targets(after.block_for(domain))

    def is_new(name: str) -> bool:
        moves = _targets(after.block_for(name)) == service != _targets(before.block_for(name))
        return moves and not any(is_within(name, each) for each in own)

    return is_new


def unserved(cache: Obj, reason: str, remedy: str) -> DnsError:
    return DnsError(
        f"Pods ask the node-local cache {ref_of(cache)}, which cannot be made to pass the variables on: {reason}.",
        f"{remedy}, and run again; nothing was changed.",
    )


def _targets(block: Directive | None) -> list[str]:
    forward = catch_all(block) if block else None
    return forward.words[2:] if forward else []

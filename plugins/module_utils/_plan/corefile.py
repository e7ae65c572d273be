"""Puts the variables into a Corefile, in forms that CoreDNS 1.8.4 and current releases both accept."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

from .._common.errors import DnsError, run_all
from .._common.text import listing
from .._corefile.mentions import names_in
from .._corefile.model import Directive, directive
from .._corefile.relay import catch_all
from .._corefile.served import DNS_PORT, Corefile, is_within, reverse_zone
from .._kube.objects import Obj
from .._settings.settings import Settings
from . import corefile_forwarding as forwarding
from . import corefile_raw as raw
from . import corefile_templates as templates
from .corefile_checks import refuse_other_port, refuse_shadowing

_HOSTS_OPTIONS = ("fallthrough", "no_reverse", "reload", "ttl")
# What the block of a stub zone takes over from the one that served its names.
_SHARED_PLUGINS = ("acl", "bind", "cache", "errors", "hosts", "loadbalance", "log", "prometheus", "rewrite", "template")


def edit_corefile(
    base: str, settings: Settings, domain: str, image_version: tuple[int, ...], port: int = DNS_PORT
) -> str:
    """A variable replaces what the base says of the same thing. All else stays as it is written."""
    if settings.corefile:
        refuse_other_port(settings.corefile, port)
        return settings.corefile
    corefile = Corefile.read(base, port)
    main = corefile.block_for(".")
    _set_lameduck(corefile, main, settings)
    if main:
        run_all(_edits(corefile, main, settings, domain, image_version))
    elif settings.shapes_corefile:
        raise DnsError(f"The Corefile has no server block for . on port {port} to take the variables.", "Add one.")
    return str(corefile)


def with_lameduck(base: str) -> str:
    corefile = Corefile.read(base)
    _set_lameduck(corefile, corefile.block_for("."), Settings(explicit=["lameduck_seconds"]))
    return str(corefile)


def _edits(
    corefile: Corefile, main: Directive, settings: Settings, domain: str, version: tuple[int, ...]
) -> Iterator[Callable[[], None]]:
    """Each edit is made before the next is asked for, and may be refused without stopping the others."""
    yield functools.partial(refuse_shadowing, settings, domain)
    yield functools.partial(raw.add_blocks, corefile, settings)
    # A server block for each zone, because older releases of CoreDNS allow one forward in a block.
    stubs = {_stub_block(corefile, main, zone): each for zone, each in sorted(settings.stub_zones.items())}
    for block, upstreams in {main: settings.upstreams, **stubs}.items():
        if upstreams:
            yield functools.partial(forwarding.set_upstreams, corefile, block, upstreams, version)
        if settings.forward:
            yield functools.partial(forwarding.set_forward_options, corefile, block, settings.forward)
        forwarding.bound_queries_in_flight(corefile, block)
    rules = [(corefile.block_for(rule["from"]), rule) for rule in settings.rewrites]
    for block in corefile.served_blocks:
        _set_log(block, settings)
        _add_rewrites(corefile, block, [rule for serving, rule in rules if serving is block], domain)
    for block in (main, *stubs) if settings.cache else ():
        yield functools.partial(forwarding.set_cache, corefile, block, settings.cache, domain)
    for name in sorted(name for name in settings.static_hosts if not name.startswith("*.")):
        yield functools.partial(_set_host, corefile.block_for(name) or main, name, settings.static_hosts[name])
    yield functools.partial(templates.set_wildcards, corefile, settings, domain)
    if settings.block_aaaa:
        yield functools.partial(templates.block_aaaa, corefile, settings, domain)
    yield functools.partial(raw.add_lines, main, settings.corefile_lines or "")


def _set_lameduck(corefile: Corefile, main: Directive | None, settings: Settings) -> None:
    checks = [each for each in corefile.walk() if each.name == "health"]
    health = max(checks, key=lambda each: bool(each.find("lameduck")), default=Directive())
    if main and not checks and settings.lameduck_seconds:
        main.insert(health := directive("health"))
    present = health.find("lameduck")
    if present and not settings.lameduck_seconds:
        health.remove(present)
    elif health.words and settings.lameduck_seconds and (not present or "lameduck_seconds" in settings.explicit):
        health.replace(present, directive(f"lameduck {settings.lameduck_seconds}s"))


def _stub_block(corefile: Corefile, main: Directive, zone: str) -> Directive:
    """Where a plugin has records in the zone, such as the cluster's reverse names, it is asked before the resolver."""
    block = corefile.block_for(zone) or main
    sources = (each for each in block.body if each.name not in (*_SHARED_PLUGINS, "forward"))
    theirs = {reverse_zone(word) or word.lower().strip(".") for each in sources for word in each.words[1:]}
    # A rewrite may lead to any plugin, so a copy of it in the zone's block would not do.
    rules = (" ".join(each.words) for line in block.body if line.name == "rewrite" for each in (line, *line.body))
    theirs.update(name for rule in rules for name in names_in(rule)[:1])
    overlaps = any(is_within(zone, each) or is_within(each, zone) for each in theirs - {""})
    if overlaps and zone not in corefile.zones_of(block) and catch_all(block):
        return forwarding.zone_behind(corefile, block, zone)
    return zone_block(corefile, main, zone)


def zone_block(corefile: Corefile, main: Directive, zone: str) -> Directive:
    """The block that serves this zone alone. A new one answers as the block did that its queries reached before."""
    block = corefile.block_for(zone) or main
    keys = [key for key in block.words if corefile.zones_of(Directive([key], closing="}")) != [zone]]
    if not keys:
        return block
    shared = [each for each in block.body if each.name in _SHARED_PLUGINS or keys != block.words]
    if keys != block.words:
        block.reword([key.rstrip(",") for key in keys])
    new = directive(corefile.served_key(zone), *(each.copy() for each in shared))
    later = corefile.body[corefile.body.index(main) :]
    corefile.insert(new, next((each for each in later if each.name == "import"), None))
    return new


def _set_log(block: Directive, settings: Settings) -> None:
    """The first rule that covers a name decides what is logged of it."""
    present, first = block.find("log"), _first(block, "log", "import")
    logs_all = present and present is first and not present.body and present.words[1:2] in ([], ["."])
    if settings.log_queries and not logs_all:
        block.insert(directive("log"), first if present else _first(block, "hosts", "import"))
    elif present and not settings.log_queries and "log_queries" in settings.explicit:
        block.remove(present)


def _first(block: Directive, *plugins: str) -> Directive | None:
    return next((each for each in block.body if each.name in plugins), None)


def _add_rewrites(corefile: Corefile, block: Directive, rules: list[Obj], domain: str) -> None:
    """New rules go before those that are there, since the first that matches wins."""
    present, before = [each.meaning for each in block.body], _first(block, "rewrite", "hosts", "import")
    for rule in rules:
        if _rewrite(rule).meaning not in present:
            block.insert(_rewrite(rule), before)
    if any(is_within(rule["to"], domain) for rule in rules):
        forwarding.lead_back_to_cluster(corefile, block, domain)


def _set_host(block: Directive, name: str, addresses: list[str]) -> None:
    """A block takes one hosts directive, so static hosts share it with whatever is in it."""
    hosts = block.find("hosts")
    if hosts is None:
        block.insert(hosts := directive("hosts", "fallthrough"))
    zones = [zone.rstrip(".").lower() or "." for zone in hosts.words[2:]]
    if zones and not any(is_within(name, zone) for zone in zones):
        raise DnsError(
            f"The Corefile's hosts plugin is limited to {listing(zones)}, so it cannot answer {name}.", "Widen it."
        )
    for entry in [each for each in hosts.body if each.name not in _HOSTS_OPTIONS]:
        others = [word for word in entry.words[1:] if word.lower().rstrip(".") != name]
        if others:
            entry.reword([entry.name, *others])
        else:
            hosts.remove(entry)
    first_option = next((each for each in hosts.body if each.name in _HOSTS_OPTIONS), None)
    for address in addresses:
        hosts.insert(directive(f"{address} {name}"), first_option)


def _rewrite(rule: Obj) -> Directive:
    def mapping(source: str, target: str) -> str:
        escaped = source.replace(".", r"\.")
        return rf"^(.*)\.{escaped}\.$ {{1}}.{target}."

    if rule["match"] == "exact":
        return directive(f"rewrite stop name exact {rule['from']}. {rule['to']}.")
    # Resolvers drop an answer whose name is not the one they asked for, so it is rewritten back.
    there, back = mapping(rule["from"], rule["to"]), mapping(rule["to"], rule["from"])
    # On one line, since kubeadm's upgrade objects to "answer" between braces.
    return directive(f"rewrite stop name regex {there} answer name {back}")

"""What can be told about the Corefile variables without running CoreDNS. The canary finds the rest."""

from __future__ import annotations

from collections.abc import Collection

from .._common.errors import DnsError, Problem
from .._common.text import warn_if
from .._corefile.model import parse
from .._corefile.served import Corefile, is_within
from .._settings.settings import Settings

_OLD_MOST_CACHE_SECONDS, _LONGER_CACHE_SINCE = 3600, (1, 14, 4)
NO_LAMEDUCK = Problem(
    "The Corefile has no lameduck, so a drain or a rollout by others drops lookups.",
    "Give its health plugin one, or set cluster_dns_lameduck_seconds.",
)


def refuse_unworkable(settings: Settings, own_addresses: Collection[str]) -> None:
    for upstreams in (settings.upstreams, *settings.stub_zones.values()):
        for upstream in upstreams:
            if upstream["address"] in own_addresses:
                raise DnsError(
                    f"The upstream {upstream['address']} is the cluster's DNS Service itself, so queries would loop.",
                    "Give the address of a resolver outside the cluster.",
                )
    if settings.corefile:
        plugins = {each.name for each in parse(settings.corefile, "cluster_dns_corefile").walk()}
        for plugin in sorted({"health", "ready"} - plugins):
            raise DnsError(f"cluster_dns_corefile lacks the {plugin} plugin, which the pods' probes ask.", "Add it.")


def refuse_other_port(whole: str, port: int) -> None:
    corefile = Corefile.read(whole, port)
    if not corefile.served_blocks and not corefile.find("import"):
        raise DnsError(
            f"cluster_dns_corefile has no server block on port {port}, to which the DNS Service leads.",
            f"Write its blocks as in .:{port} {{ ... }}.",
        )


def refuse_shadowing(settings: Settings, domain: str) -> None:
    zones = {f"stub zone {zone}": zone for zone in settings.stub_zones if is_within(zone, domain)}
    zones |= {f"static host {name}": name[2:] for name in settings.static_hosts if name.startswith("*.")}
    for what, zone in zones.items():
        if is_within(domain, zone) or is_within(zone, f"svc.{domain}"):
            raise DnsError(f"The {what} would capture the cluster's own names in {domain}.", "Narrow it.")
    for rule in settings.rewrites:
        if not is_within(rule["to"], domain) and _zone_of(rule["from"], settings) != _zone_of(rule["to"], settings):
            raise DnsError(
                f"The rewrite of {rule['from']} to {rule['to']} crosses the edge of a stub zone. CoreDNS picks the "
                "upstream before it rewrites, so the wrong one would be asked.",
                f"Rewrite within one zone, or to a name in {domain}.",
            )


def _zone_of(name: str, settings: Settings) -> str:
    """The server block that a query for this name reaches."""
    return max((zone for zone in settings.stub_zones if is_within(name, zone)), key=len, default=".")


def corefile_notes(settings: Settings, version: tuple[int, ...]) -> list[str]:
    capped = settings.cache.get("seconds", 0) > _OLD_MOST_CACHE_SECONDS and () < version < _LONGER_CACHE_SINCE
    note = f"CoreDNS before 1.14.4 caches for {_OLD_MOST_CACHE_SECONDS} s at most. Lower cluster_dns_cache.seconds."
    return warn_if(capped, note)

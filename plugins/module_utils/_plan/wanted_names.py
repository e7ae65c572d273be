"""The zones, hosts and rewrites that the variables ask for, whatever becomes of them in the Corefile."""

from __future__ import annotations

from collections.abc import Mapping

from .._common.errors import DnsError
from .._corefile.own_names import HOST, REWRITE, SUFFIX_REWRITE, ZONE, OwnName, importing_keys, own_names
from .._corefile.served import Corefile
from .._dns.resolvers import joined
from .._kube.objects import Obj
from .._settings.settings import Settings


def wanted_names(settings: Settings) -> list[OwnName]:
    """The zone "." stands for the upstreams."""
    zones = {".": settings.upstreams, **settings.stub_zones}
    return [
        *(OwnName(ZONE, zone, tuple(map(_target, upstreams))) for zone, upstreams in zones.items() if upstreams),
        *(OwnName(HOST, name, tuple(sorted(set(each)))) for name, each in settings.static_hosts.items()),
        *(
            OwnName(REWRITE if rule["match"] == "exact" else SUFFIX_REWRITE, rule["from"], (rule["to"],))
            for rule in settings.rewrites
        ),
    ]


def names_in_own_text(settings: Settings, port: int) -> list[OwnName]:
    """Those of the variables that hold a Corefile, or parts of one."""
    text = settings.corefile or f"{settings.corefile_blocks or ''}\n.:{port} {{\n{settings.corefile_lines or ''}\n}}\n"
    corefile = Corefile.read(text, port)
    zones = [OwnName(ZONE, zone, ()) for block in corefile.body for zone in corefile.zones_of(block) if zone != "."]
    return [*own_names(text, {}, port), *zones]


def _target(upstream: Obj) -> str:
    return f"{'tls://' if upstream['tls'] else ''}{joined(upstream['address'], upstream['port'])}"


def refuse_imported_over(settings: Settings, corefile: str, files: Mapping[str, str], port: int) -> None:
    """A query goes to the server block with the nearest zone, and a run edits none that is imported."""
    named = wanted_names(settings) if files and "import" in corefile else []
    keys = importing_keys(corefile, files, port, (each.name for each in named)) if named else {}
    for wanted in named:
        if key := keys.get(wanted.name):
            raise DnsError(
                f"The variables' {wanted.kind.replace('_', ' ')} {wanted.name} would have no effect: its queries go to "
                f"a server block in the key {key}, which the Corefile imports.",
                f"Put it into {key}, or replace that block with cluster_dns_stub_zones; nothing was changed.",
            )

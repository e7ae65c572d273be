"""NodeLocal DNSCache, which pods ask in place of the Service. It may also take the Service's address."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Sequence

from .._common.flags import values_of
from .._corefile.reading import forward_targets
from .._kube.objects import Obj, command_lines, dig, name_of, ref_of
from .installation import addresses_of, mounted_configs

# In its Corefile, the cache replaces this with the address of the Service that -upstreamsvc names.
_UPSTREAM_SERVICE = "__PILLAR__CLUSTER__DNS__"


def flag_of(cache: Obj, name: str) -> list[str]:
    lines = command_lines(cache) if cache["kind"] == "DaemonSet" else ()
    return [each.strip() for words in lines for value in values_of(words, name) for each in value.split(",")]


def find_caches(objects: Iterable[Obj]) -> list[Obj]:
    return [obj for obj in objects if flag_of(obj, "localip")]


def listening_addresses(cache: Obj) -> list[str]:
    """Without an interface of its own, as under Cilium's redirect policy, it is asked at the Service's address."""
    return [] if "false" in flag_of(cache, "setupinterface") else list(filter(_is_address, flag_of(cache, "localip")))


def cache_addresses(objects: Iterable[Obj]) -> list[str]:
    return sorted({address for cache in find_caches(objects) for address in listening_addresses(cache)})


def configs_of(cache: Obj, objects: Iterable[Obj]) -> list[Obj]:
    return [obj for obj in objects if ref_of(obj) in mounted_configs(cache)]


def service_behind(service: Obj | None, objects: Sequence[Obj], domain: str) -> Obj | None:
    """The Service that a cache asks, if it has taken this one's address."""
    for cache in find_caches(objects):
        own = listening_addresses(cache)
        if own and set(own).isdisjoint(addresses_of(service)):
            continue
        texts = (dig(each, "data", "Corefile", default="") for each in configs_of(cache, objects))
        targets = {target for text in texts for target in forward_targets(text, domain)}
        named = flag_of(cache, "upstreamsvc")[-1:] if _UPSTREAM_SERVICE in targets else []
        for each in (obj for obj in objects if obj["kind"] == "Service" and obj != service):
            if name_of(each) in named or targets.intersection(addresses_of(each)):
                return each
    return None


def _is_address(text: str) -> bool:
    try:
        return not ipaddress.ip_address(text).is_unspecified
    except ValueError:
        return False

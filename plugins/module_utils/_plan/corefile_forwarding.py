"""The upstreams of a server block, and the cache in front of them."""

from __future__ import annotations

from collections.abc import Sequence

from .._common.errors import DnsError
from .._corefile import relay
from .._corefile.model import Directive, directive
from .._corefile.served import Corefile, keys_of
from .._kube.objects import Obj

# 9984 is CoreDNS's default capacity, which must be spelled out to reach the time that follows it.
_CACHE_OPTIONS = {"negative_seconds": "denial 9984 {}", "prefetch": "prefetch {}"}
# kubeadm's default too.
MOST_IN_FLIGHT = 1000
_TRANSPORTS = {"tcp": "force_tcp", "udp": "prefer_udp"}
# The first releases that take a TLS server name for each upstream, and that do so for an IPv6 address.
_NAME_PER_UPSTREAM_SINCE, _NAME_PER_IPV6_UPSTREAM_SINCE = (1, 13, 2), (1, 14, 2)


def set_upstreams(corefile: Corefile, block: Directive, upstreams: Sequence[Obj], version: tuple[int, ...]) -> None:
    """Options stay, but those of TLS belong to the upstreams that go. With no policy, the order is kept."""
    forwarder, new = relay.relay_of(corefile, block) or block, _forward(upstreams, version)
    old = relay.catch_all(forwarder)
    kept = [each for each in (old.body if old else []) if not each.name.startswith("tls")]
    if old and len(kept) == len(old.body) and not new.body:
        old.reword(new.words)
    else:
        forwarder.replace(old, directive(new.head, *new.body, *kept))
    forward = _catch_all(forwarder, "cluster_dns_upstreams")
    if len(upstreams) > 1 and not forward.find("policy"):
        forward.insert(directive("policy sequential"))


def set_forward_options(corefile: Corefile, block: Directive, options: Obj) -> None:
    forward = _catch_all(relay.relay_of(corefile, block) or block, "cluster_dns_forward")
    for name in (name for name in ("policy", "max_concurrent") if name in options):
        forward.replace(forward.find(name), directive(f"{name} {options[name]}"))
    if options.get("transport") == "udp" and any(word.startswith("tls://") for word in forward.words):
        raise DnsError(
            f"cluster_dns_forward.transport is udp, but {block.head} has upstreams that take TLS.", "Leave it out."
        )
    if "transport" in options:
        present = next((each for each in forward.body if each.name in _TRANSPORTS.values()), None)
        forward.replace(present, directive(_TRANSPORTS[options["transport"]]))


def bound_queries_in_flight(corefile: Corefile, block: Directive) -> None:
    """Each query that waits for a dead resolver holds about 30 kB, so with no bound a flood kills the pod."""
    forward = relay.catch_all(relay.relay_of(corefile, block) or block)
    if forward and not forward.find("max_concurrent"):
        forward.insert(directive(f"max_concurrent {MOST_IN_FLIGHT}"))


def zone_behind(corefile: Corefile, block: Directive, zone: str) -> Directive:
    """A block for the names of the zone that this one passes on, having found no record of its own."""
    forward = _catch_all(block, f"The stub zone {zone}")
    own = relay.relay_of(corefile, block) or relay.add_relay(corefile, block, forward, relay.OUTSIDE_PORT)
    key = f"{zone}:{keys_of(own)[0].port}"
    return corefile.find(key) or relay.listen(corefile, key, directive(forward.head), after=own)


def lead_back_to_cluster(corefile: Corefile, block: Directive, domain: str) -> None:
    """Sends a name that is rewritten to one of the cluster's back to the cluster's block.

    A kubernetes plugin in each such block would cost another copy of all Services, and delay the start.
    """
    itself = corefile.served_key(relay.LOOPBACK)
    if _serves_cluster(corefile, block, domain) or any(each.words[:2] == ["forward", domain] for each in block.body):
        return
    if not (forward := relay.catch_all(block)):
        block.insert(directive(f"forward {domain} {itself}"))
        return
    own = relay.relay_of(corefile, block) or relay.add_relay(corefile, block, forward, relay.BACK_TO_CLUSTER_PORT)
    if not corefile.find(key := f"{domain}:{relay.BACK_TO_CLUSTER_PORT}"):
        relay.listen(corefile, key, directive(f"forward . {itself}"), after=own)


def set_cache(corefile: Corefile, block: Directive, options: dict[str, int], domain: str) -> None:
    cache = block.find("cache")
    if options.get("seconds") == 0:
        if cache:
            block.remove(cache)
        return
    if cache is None:
        block.insert(cache := directive("cache 30"))
    if "seconds" in options:
        cache.reword(["cache", str(options["seconds"]), *(word for word in cache.words[1:] if not word.isdigit())])
    for key in (key for key in _CACHE_OPTIONS if key in options):
        _set_option(cache, _CACHE_OPTIONS[key], options[key])
    if "serve_stale_seconds" in options:
        _set_serve_stale(corefile, block, cache, options["serve_stale_seconds"], domain)


def _set_serve_stale(corefile: Corefile, block: Directive, cache: Directive, seconds: int, domain: str) -> None:
    """Only a cache without the cluster's names may serve stale answers, since a Service may have moved."""
    outside = relay.relay_of(corefile, block)
    if seconds and not outside and _serves_cluster(corefile, block, domain):
        forward = _catch_all(block, "cluster_dns_cache.serve_stale_seconds")
        outside = relay.add_relay(corefile, block, forward, relay.OUTSIDE_PORT)
    _set_option(cache, "serve_stale {}s", 0 if outside else seconds)
    if outside and (seconds or outside.find("cache")):
        head = " ".join(word for word in cache.words if word == "cache" or word.isdigit())
        outside.replace(outside.find("cache"), directive(head, *([f"serve_stale {seconds}s"] if seconds else [])))


def _set_option(plugin: Directive, form: str, value: int) -> None:
    present = plugin.find(form.split()[0])
    if value:
        plugin.replace(present, directive(form.format(value)))
    elif present:
        plugin.remove(present)


def _serves_cluster(corefile: Corefile, block: Directive, domain: str) -> bool:
    return block is corefile.block_for(domain) or bool(block.find("kubernetes"))


def _catch_all(block: Directive, variable: str) -> Directive:
    if forward := relay.catch_all(block):
        return forward
    zones = ", ".join(key.zone for key in keys_of(block))
    raise DnsError(f"{variable} needs a forward in the Corefile's block for {zones}.", "Set cluster_dns_upstreams.")


def _forward(upstreams: Sequence[Obj], image_version: tuple[int, ...]) -> Directive:
    secured = [each for each in upstreams if each["tls"]]
    server_names = {each["server_name"] for each in secured}
    mixed = len(server_names) > 1
    has_ipv6 = any(":" in each["address"] for each in secured)
    since = _NAME_PER_IPV6_UPSTREAM_SINCE if has_ipv6 else _NAME_PER_UPSTREAM_SINCE
    if mixed and () < image_version < since:
        have, needed = (".".join(map(str, each)) for each in (image_version, since))
        raise DnsError(
            f"The TLS upstreams of one zone have different server names, which CoreDNS {have} cannot do.",
            f"Use one provider, or an image of {needed} or later.",
        )

    def target(upstream: Obj) -> str:
        host = upstream["address"] + (f"%{upstream['server_name']}" if mixed and upstream["server_name"] else "")
        host = f"[{host}]" if ":" in host else host
        return f"{'tls://' if upstream['tls'] else ''}{host}:{upstream['port']}"

    options = [f"tls {each['ca_file']}" for each in secured[:1] if each["ca_file"]]
    options += [f"tls_servername {name}" for name in server_names if name and not mixed]
    return directive(f"forward . {' '.join(map(target, upstreams))}", *options)

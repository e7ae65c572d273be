"""Resolvers that answer, but not every query: they drop some, take no TCP, or send too much over UDP."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..._common.text import counted, listing, note_if, sentences
from ..._dns.client import Question
from ..._kube.objects import Obj, dig
from ..finding import finding
from .evidence import UPSTREAM, Cause, Trail
from .loss import lost, samples_of, share
from .upstream import keys_at, upstreams_at

# The most that an answer may have over UDP, unless the query allows more.
_UDP_BYTES = 512
_OVERFLOW = ("overflow", "buffer size too small")
_BY_TCP = "Or have CoreDNS ask over TCP: set cluster_dns_forward.transport to tcp, and run site.yml."


def no_tcp(trail: Trail) -> Iterator[Cause]:
    evidence = trail.evidence
    if not (refusing := _without_tcp(trail)):
        return
    keys = {key for address in refusing for key in keys_at(trail, address)}
    caches = {each["node"] for each in evidence.caches.values() if refusing.keys() & _logged(each, "tcp")}
    is_set = "force_tcp" in evidence.corefile
    failed = trail.explain(lambda each: each.key in keys and (each.protocol == "tcp" or each.node in caches or is_set))
    trail.named_resolvers |= refusing.keys()
    is_forced = any(each.protocol == "udp" for each in failed)
    forcing = "the node-local cache" if caches else "CoreDNS"
    message = sentences(
        f"The resolver {listing(refusing)} takes no queries over TCP ({min(refusing.values())})",
        f"But {forcing} asks it only so, and its names fail" if is_forced else "So answers too large for UDP fail",
    )
    remedy = sentences(
        "Let it take TCP on its port",
        *note_if(is_forced, f"Or take force_tcp out of its forward in {forcing}'s Corefile"),
    )
    yield Cause(UPSTREAM, finding("upstream-failing" if is_forced else "upstream-no-tcp", refusing, message, remedy))


def _without_tcp(trail: Trail) -> dict[str, str]:
    """By resolver that is alive over UDP, why TCP fails. A log's word counts only if its names fail."""
    failing = {each.key for each in trail.unexplained}
    silent: dict[str, dict[str, str]] = {}
    for protocol, table in ("udp", "upstreams"), ("tcp", "upstreams_over_tcp"):
        logged = (pair for each in trail.evidence.forwarders.values() for pair in _logged(each, protocol).items())
        silent[protocol] = {address: why for address, why in logged if failing & keys_at(trail, address)}
        silent[protocol] |= {each["address"]: each["error"] for each in _direct(trail, table) if not each["rcode"]}
    # A resolver that takes TLS has no UDP to compare with.
    return {
        address: why
        for address, why in silent["tcp"].items()
        if address not in silent["udp"] and all(each["is_plain"] for each in upstreams_at(trail, address))
    }


def _logged(vitals: Obj, protocol: str) -> dict[str, str]:
    """By ADDRESS:PORT, why a query could not be passed on to it just now."""
    errors = (each for each in vitals["errors"] if each["is_current"] and each["way"][:1] == [protocol])
    return {each["way"][1]: each["error"].rpartition(": ")[2] for each in errors}


def _direct(trail: Trail, table: str) -> list[Obj]:
    """The outcomes of queries straight to the resolvers that are in use."""
    evidence = trail.evidence
    return [
        each
        for result in trail.askers
        for each in dig(result, "path", table, default={}).values()
        if result["from_pod"] or result["node"] in evidence.forwarding or each["address"] in evidence.named_upstreams
    ]


def oversized(trail: Trail) -> Iterator[Cause]:
    # A probe pod passes an answer on without compression, so the least size is the resolver's.
    outcomes = sorted(_direct(trail, "upstreams"), key=lambda each: -each["size"])
    large = {each["key"]: each for each in outcomes if each["size"] > _UDP_BYTES}
    failed = trail.explain(
        lambda each: each.key in large and each.protocol == "udp" and each.error.endswith(("timed out", "SERVFAIL"))
    )
    answers = {each.key.split()[0]: large[each.key] for each in failed}
    logged = [
        error
        for each in trail.evidence.forwarders.values()
        for error in each["errors"]
        if any(word in error["error"] for word in _OVERFLOW) and (failed or error["is_current"])
    ]
    if not (failed or logged):
        return
    sizes = (
        f"{each['address']} answers {name} with {counted(len(each['answers']), 'record')} in {each['size']:,} bytes"
        for name, each in answers.items()
    )
    message = sentences(
        *sizes,
        f"{'That' if answers else 'An answer for ' + listing(name for each in logged for name in each['query'][:1])} "
        "is too large for UDP, and CoreDNS gets no truncated answer that would make it ask over TCP",
        *(f"The log has: {each['error']}" for each in logged[:1]),
    )
    remedy = f"Make the resolver truncate such answers, and let fragments through to the nodes. {_BY_TCP}"
    objects = [each["address"] for each in answers.values()] or [trail.evidence.workload]
    yield Cause(UPSTREAM, finding("upstream-oversized", objects, message, remedy))


def lossy(trail: Trail) -> Iterator[Cause]:
    """Fresh names of a zone are lost on a way that delivers the cluster's own."""
    askers = [each for each in trail.askers if each["node"] not in trail.broken_ways]
    lines, keys = [], set()
    resolvers: set[str] = set()
    for key, zone in {Question(**each["questions"][0]).key: each["zone"] for each in trail.evidence.upstreams}.items():
        samples = {by: [one for each in askers for one in samples_of(each, key, protocol=by)] for by in ("udp", "tcp")}
        shares = [f"{share(each)} over {by.upper()}" for by, each in samples.items() if lost(each)]
        failing = _unanswered(trail, zone)
        known = {each["address"] for each in _direct(trail, "upstreams") if each["key"] == key}
        suspects = [address for address, count in failing.items() if 4 * count >= max(failing.values())] or known
        if not shares or trail.named_resolvers.intersection(suspects) or (trail.dropping_nodes and not failing):
            continue
        keys.add(key)
        resolvers.update(suspects)
        error = next(one["error"] for each in samples.values() for one in each if one["lost"])
        lines.append(
            f"The resolver {listing(suspects) or 'of the nodes'} fails some of the fresh lookups for "
            f"{'outside names' if zone == '.' else zone}: {' and '.join(shares)} ({error})"
        )
    if lines:
        trail.explain(lambda each: each.key in keys)
        trail.named_resolvers |= resolvers
        message = sentences(*lines, "Each such lookup takes seconds longer, or fails")
        remedy = "Mend it or the way to it, and look for a rate limit. Or name another: cluster_dns_upstreams."
        yield Cause(UPSTREAM, finding("upstream-lossy", resolvers or [trail.evidence.workload], message, remedy))


def _unanswered(trail: Trail, zone: str) -> Counter[str]:
    """By resolver, the queries that got no answer or an error. A node that drops packets is no witness."""
    counts: Counter[str] = Counter()
    for each in (each for each in trail.evidence.forwarders.values() if each["node"] not in trail.dropping_nodes):
        for address, rise in each["traffic"].get("upstreams", {}).items():
            if any(one["zone"] == zone for one in upstreams_at(trail, address)):
                counts[address] += int(max(rise["tries"] - rise["answers"], 0) + rise["errors"])
    return +counts

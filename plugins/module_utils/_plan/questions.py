"""The names by which a run and an audit judge DNS, beside the cluster's own."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from .._common.errors import DnsError
from .._common.text import checksum, listing
from .._corefile.own_names import HOST, REWRITE, SUFFIX_REWRITE, ZONE, OwnName, own_names
from .._corefile.served import DNS_PORT, is_within
from .._dns.client import BYPASS, NEW, ONLY_COMPARED, Question
from .._dns.search_list import NDOTS, search_domains
from .._kube.objects import Obj
from .._settings.settings import Settings
from .corefile_templates import outside_pattern
from .wanted_names import names_in_own_text, wanted_names

MOST_OWN_NAMES = 50
MOST_BYPASS_ZONES = 5
# "No such name" is an answer too.
_ANSWERED = ("NOERROR", "NXDOMAIN")


def plan_questions(
    settings: Settings,
    live: str,
    planned: str,
    files: Mapping[str, str],
    domain: str,
    nodes: Collection[str] = (),
    last_good: str = "",
    port: int = DNS_PORT,
) -> list[Question]:
    """Only what the planned Corefile has is asked: a name that it lacks is meant to go. Nodes ask their own names.

    `last_good` is the Corefile from before a killed run. What that run has added is as unproved as what this one adds.
    """
    wanted, earlier = readable_names(planned, files, port) or [], {live, last_good or live}
    # A broken Corefile says nothing of what the pods run, so nothing counts as new beside it.
    states = [wanted if (found := readable_names(text, files, port)) is None else found for text in earlier]
    zones = set.intersection(*({each.name for each in state if each.kind == ZONE} for state in states))
    changed = {each for state in states for each in set(wanted) ^ set(state)}
    questions = list(_outside(settings.outside_name))
    search = _search_list(settings, domain)
    questions.append(
        Question(f"*.{search[0]}", rcodes=_ANSWERED, about="a name of the search list", rule=ONLY_COMPARED)
    )
    if (blocker := outside_pattern(domain)) in planned:
        is_new = any(blocker not in text for text in earlier)
        block = Question("*.invalid", "AAAA", about="the block of AAAA", rule=NEW * is_new)
        questions.append(replace(block, is_wanted=settings.block_aaaa))
    own = [each for each in wanted if not _is_standard(each, domain) and each.name not in nodes]
    asked_for = {(each.kind, each.name) for each in wanted_names(settings)}
    for_pods = asked_for | {(each.kind, each.name) for each in names_in_own_text(settings, port)}
    for each in _sample(own, changed):
        spoken_for = any(is_within(expected["name"], each.name) for expected in settings.expect)
        beside = wanted if (each.kind, each.name) in asked_for else None
        asked = _about(each, each in changed, domain, beside, with_apex=each.name in zones and not spoken_for)
        questions += [_as_wanted(one, search) if (each.kind, each.name) in for_pods else one for one in asked]
    for expected in settings.expect:
        rerouted = any(served_by(expected["name"], wanted) != served_by(expected["name"], state) for state in states)
        questions.append(_expected(expected, search, rerouted))
    return questions


def wanted_questions(
    settings: Settings, added: Sequence[OwnName], planned: Sequence[OwnName], domain: str
) -> list[Question]:
    """For each of the names that the variables add, however many. `planned` are all those of the new Corefile."""
    asked = (one for each in added if not _is_standard(each, domain) for one in _about(each, True, domain, planned))
    return [_as_wanted(each, _search_list(settings, domain)) for each in asked]


def bypass_questions(settings: Settings) -> list[Question]:
    """Any resolver answers that a name does not exist. Only the zone's own knows its apex."""
    return [
        Question(zone, "SOA", kind=BYPASS, about=f"the stub zone {zone}", rule=ONLY_COMPARED, is_wanted=True)
        for zone in sorted(settings.stub_zones)[:MOST_BYPASS_ZONES]
    ]


def readable_names(corefile: str, files: Mapping[str, str], port: int) -> list[OwnName] | None:
    try:
        return own_names(corefile, files, port) if corefile else None
    except DnsError:
        return None


def _is_standard(own: OwnName, domain: str) -> bool:
    return own.kind == ZONE and own.name in (".", domain, "in-addr.arpa", "ip6.arpa")


def served_by(name: str, names: Sequence[OwnName]) -> set[OwnName]:
    """Its hosts and rewrites, and the nearest zone."""
    covering = [each for each in names if each.covers(name)]
    nearest = sorted((each for each in covering if each.kind == ZONE), key=lambda each: len(each.name.strip(".")))
    return {*(each for each in covering if each.kind != ZONE), *nearest[-1:]}


def _sample(names: Sequence[OwnName], changed: Collection[OwnName]) -> list[OwnName]:
    """Those that change come first, and the kinds take turns. Each run picks the same, from all over the alphabet."""
    kinds: dict[str, list[OwnName]] = {}
    for each in sorted(names, key=lambda each: (each not in changed, checksum(each.name))):
        kinds.setdefault(each.kind, []).append(each)
    in_turns = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*kinds.values())))
    return sorted(in_turns, key=lambda each: each not in changed)[:MOST_OWN_NAMES]


def _search_list(settings: Settings, domain: str) -> list[str]:
    return search_domains(settings.probe_namespace, domain)


def _about(
    own: OwnName, is_new: bool, domain: str, beside: Sequence[OwnName] | None, with_apex: bool = False
) -> Iterator[Question]:
    if own.kind == ZONE:
        return _zone(own, is_new, with_apex)
    return _host(own, is_new) if own.kind == HOST else _rewrite(own, is_new, domain, beside)


def _as_wanted(question: Question, search: Sequence[str]) -> Question:
    """A pod's resolver tries its search list first for a name with few dots."""
    is_searched = question.type != "SOA" and question.name.count(".") < NDOTS and len(question.name) < 128
    return replace(question, search=search if is_searched else (), is_wanted=question.rule != ONLY_COMPARED)


def _outside(name: str) -> Iterator[Question]:
    if name != "none":
        yield Question("*.invalid" if name == "auto" else name, rcodes=_ANSWERED, kind="outside")
    if name not in ("none", "auto"):
        yield Question(name, needs_records=True, about=f"the outside name {name}", rule=ONLY_COMPARED)


def _zone(zone: OwnName, is_new: bool, with_apex: bool) -> Iterator[Question]:
    about = f"the stub zone {zone.name} (at {listing(zone.targets)})"
    yield Question(f"*.{zone.name}", rcodes=_ANSWERED, about=about, rule=NEW * is_new)
    # A living resolver that lacks the zone denies that it exists.
    if with_apex:
        yield Question(zone.name, "SOA", about=about, rule=ONLY_COMPARED)


def _host(host: OwnName, is_new: bool) -> Iterator[Question]:
    for kind in ("A", "AAAA"):
        if addresses := [each for each in host.targets if (":" in each) == (kind == "AAAA")]:
            yield Question(host.name, kind, addresses, about=f"the static host {host.name}", rule=NEW * is_new)


def _rewrite(rewrite: OwnName, is_new: bool, domain: str, beside: Sequence[OwnName] | None) -> Iterator[Question]:
    """`beside` are the Corefile's names, if a variable asks for this rewrite and so says what its answer must be."""
    (target,), known = rewrite.targets, f"kubernetes.default.svc.{domain}"
    prefix = known.removesuffix(target) if known.endswith(f".{target}") else "*."
    name, like = (prefix + each if rewrite.kind == SUFFIX_REWRITE else each for each in (rewrite.name, target))
    # A query for the target would be rewritten too, which the rewritten one is not.
    if beside is None or any(each.kind in (REWRITE, SUFFIX_REWRITE) and each.covers(like) for each in beside):
        like = ""
    about = f"the rewrite of {rewrite.name} to {target}"
    yield Question(name, rcodes=_ANSWERED, about=about, like=like, rule=NEW * is_new)
    if not is_new:
        yield Question(name, needs_records=True, about=about, rule=ONLY_COMPARED)


def _expected(expected: Obj, search: Sequence[str], rerouted: bool) -> Question:
    about = f"{expected['name']} {expected['type']} of cluster_dns_expect"
    question = Question(expected["name"], expected["type"], expected["answers"], needs_records=True, kind="expected")
    return replace(
        question, search=search if expected["searched"] else [], about=about, rule=NEW * rerouted, is_wanted=True
    )

"""Which names a change must keep, and which of them it has lost.

A record that the cluster or its files hold must stay the same. For one from a resolver, any other will do. A name may
go if its object has left the cluster, if a variable says what becomes of it, or with the variable that brought it.
Files from Secrets or from the node are not read, so their names are not compared.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from .._common.errors import Problem
from .._common.text import counted, listing, note_if, sentences, shortened
from .._corefile.mentions import Mention, mentions
from .._corefile.own_names import HOST, ZONE
from .._corefile.served import is_within
from .._dns.client import Question
from .._dns.results import Check
from .._observe.published import Published
from .._plan.served_names import OF_THE_CLUSTER, Served, external_addresses, in_turns, served_names
from .._plan.wanted_names import wanted_names
from .._settings.settings import Settings

# So many of the names that the change touches are asked, and as many of the others.
MOST_COMPARED = 300
# A resolver's answer that differs is asked for again, after the usual cache has forgotten it.
ROUNDS, CACHE_SECONDS = 3, 31
_MOST_SHOWN = 4
_NO_SUCH_NAME = Question("*.invalid", most_tries=1)

Ask = Callable[[Sequence[Question]], list[Check]]


class Comparison:
    """`old` and `new` are the Corefile and the mounted files, by key."""

    def __init__(self, settings: Settings, domain: str, old: Mapping[str, str], new: Mapping[str, str]) -> None:
        self._settings, self._domain, self._wanted = settings, domain, wanted_names(settings)
        self._old, self._new = mentions(old), mentions(new)
        self._known, present = _words(self._old), _words(self._new)
        self._dropped, self._added = self._known - present, present - self._known
        before, after = ({" ".join(each.words).strip() for each in lines} for lines in (self._old, self._new))
        changed = (each for each in (*self._old, *self._new) if " ".join(each.words).strip() in before ^ after)
        self._touched = {name for each in changed for name in (*each.names, *each.keys)}

    def names_to_keep(self, published: Published, pods: Sequence[str], ask_old: Ask) -> list[Question]:
        """A record that the cluster or its texts hold must stay. For a resolver's, any other will do."""
        served = served_names(published, pods, [*self._old, *self._new], self._domain)
        known = self._records(published, served)
        kinds = {(each.name, each.type): each.kind for each in self._sample(served)}
        asked = [Question(*each, rcodes=("NOERROR", "NXDOMAIN", "SERVFAIL", "REFUSED"), most_tries=1) for each in kinds]
        # Some resolvers have an address for any name at all.
        made_up = {answer for each in ask_old([_NO_SUCH_NAME]) for answer in each.answers}
        kept = []
        for check in (each for each in ask_old(asked) if not made_up.issuperset(each.answers)):
            name, record_type = check.question.name, check.question.type
            own = [each for each in check.answers if _bare(each) in known and record_type != "SOA"]
            if kinds[name, record_type] in OF_THE_CLUSTER or not self._is_let_go(name, own):
                kept.append(Question(name, record_type, needs_records=True, any_of=own))
        return kept

    def still_published(self, published: Published, pods: Sequence[str], failed: Sequence[Check]) -> list[Check]:
        """Without those whose object is gone by now, or has other records. An old replica's cache may still have it."""
        served = served_names(published, pods, [*self._old, *self._new], self._domain)
        names, records = {each.name for each in served}, self._records(published, served)
        return [
            each
            for each in failed
            if each.question.name in names and records.issuperset(map(_bare, each.question.any_of))
        ]

    def _records(self, published: Published, served: Iterable[Served]) -> set[str]:
        outer = (address for service in published.services for address in external_addresses(service))
        return {*self._known, *outer, *(each.record for each in served)}

    def _sample(self, served: Iterable[Served]) -> list[Served]:
        groups: dict[tuple[str, str], list[Served]] = defaultdict(list)
        for each in (each for each in served if not self._is_asked_for(each)):
            groups[_nearest(each.name, self._touched), each.kind].append(each)
        touched = in_turns(group for (zone, _kind), group in groups.items() if zone)
        others = in_turns(group for (zone, _kind), group in groups.items() if not zone)
        return [*others[:MOST_COMPARED], *touched[:MOST_COMPARED]]

    def _is_asked_for(self, served: Served) -> bool:
        """Whether a variable says what becomes of this very name. A zone only says whom to ask."""
        name, settings = served.name, self._settings
        is_blocked = settings.block_aaaa and served.type == "AAAA" and not is_within(name, self._domain)
        exact = (each for each in self._wanted if each.kind != ZONE and not each.name.startswith("*."))
        return is_blocked or bool(_nearest(name, settings.may_lose)) or any(each.covers(name) for each in exact)

    def _is_let_go(self, name: str, own_records: Sequence[str]) -> bool:
        """Whether the new text names it, or no longer has it, its zone or its records."""
        if name in self._added or _nearest(name, self._dropped):
            return True
        if own_records:
            # The reverse name of a variable's host moves with its address.
            hosts = (each.name for each in self._wanted if each.kind == HOST)
            return self._dropped.union(hosts).issuperset(map(_bare, own_records))
        return any(each.kind == HOST and each.covers(name) for each in self._wanted)

    def problem(self, lost: Sequence[Check], is_of_cache: bool) -> Problem:
        shown = [f"{each.question.name} {each.question.type} ({each.error})" for each in lost[:_MOST_SHOWN]]
        shown += note_if(lost[_MOST_SHOWN:], f"and {len(lost) - _MOST_SHOWN} more")
        causes = {_nearest(each.question.name, self._touched) for each in lost} - {""}
        return Problem(
            sentences(
                f"Pods would lose {counted(len(lost), 'answer')} that they get now: {'; '.join(shown)}.",
                *note_if(causes, f"The change touches {listing(causes)}."),
                *note_if(is_of_cache, "The node-local cache has them from its own resolver, and would ask CoreDNS."),
            ),
            "Narrow the setting or correct its resolver. If these names are meant to go, list them or their zone in "
            "cluster_dns_may_lose.",
        )

    def in_the_way(self, name: str) -> str:
        """The lines that were there before the change, and that may take the name's queries."""
        covering = (each for each in self._old if not each.is_record and _nearest(name, each.names))
        lines = [f"'{shortened(' '.join(each.words).strip(' {'), 60)}' in {each.source}" for each in covering]
        return f"These lines may be in the way: {listing(lines)}." if lines else ""


def lost_names(
    kept: Sequence[Question], ask_new: Ask, ask_old: Sequence[Ask], pause: Callable[[float], None]
) -> list[Check]:
    """Those that the new CoreDNS never answers, while every old one always does.

    With no old one left, the new one serves already, so nothing is waited for.
    """
    lost: list[Check] = []
    for attempt in range(ROUNDS if ask_old else 1):
        pause(CACHE_SECONDS if attempt else 0)
        lost = [each for each in ask_new(kept) if each.error]
        for ask in ask_old:
            varying = {each.question.key for each in ask([each.question for each in lost]) if each.error}
            lost = [each for each in lost if each.question.key not in varying]
        kept = [each.question for each in lost]
        if not lost or any(each.any_of for each in kept):
            break
    return sorted(lost, key=lambda each: not each.question.any_of)


def _words(lines: Iterable[Mention]) -> set[str]:
    return {word for each in lines for word in (*each.names, *each.addresses)}


def _bare(record: str) -> str:
    """Without the final dot, and the port of an SRV record."""
    return record.partition(".:")[0].rstrip(".")


def _nearest(name: str, zones: Collection[str]) -> str:
    labels = name.split(".")
    return next((zone for start in range(len(labels)) if (zone := ".".join(labels[start:])) in zones), "")

"""Asks one new CoreDNS whether each zone, host and rewrite that the variables add has its effect."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._checks.losses import Ask
from .._checks.verdict import objection
from .._common.errors import DnsError
from .._common.text import listing, sentences
from .._corefile.own_names import SUFFIX_REWRITE, ZONE, OwnName
from .._dns.client import Question
from .._dns.resolvers import with_port
from .._kube.objects import Obj
from .._observe.vitals import traffic
from .._plan.questions import readable_names, wanted_questions
from .._plan.wanted_names import wanted_names
from .._settings.settings import Settings
from .state import Change


def refuse_ineffective(
    run: Change, settings: Settings, ask: Ask, count: Callable[[], Obj], explain: Callable[[Sequence[Question]], str]
) -> None:
    """`count` reads that pod's counters, and `explain` names what may be in the way."""
    network, texts, wanted = run.plan.network, run.texts[0], wanted_names(settings)
    earlier, planned = (
        readable_names(each.get("Corefile", ""), each, network.port) or [] for each in (texts.old, texts.new)
    )
    added = [each for each in wanted if each not in earlier]
    # The nodes and the pods ask a sample, and judge those themselves.
    sampled = {each.about for each in run.probing.questions}
    others = [each for each in wanted_questions(settings, added, planned, network.domain) if each.about not in sampled]
    if failed := [each for each in ask(others) if each.error]:
        raise objection(failed, explain)
    rewritten = [each for each in wanted if each.kind == SUFFIX_REWRITE]
    for zone in (each for each in added if each.kind == ZONE):
        name = "*.invalid" if zone.name == "." else f"*.{zone.name}"
        question = Question(name, "PTR" if name.endswith(".arpa") else "TXT", rcodes=("NOERROR", "NXDOMAIN"))
        if not any(each.covers(name) for each in rewritten) and _skips_resolver(zone, question, ask, count):
            what = "outside names" if zone.name == "." else zone.name
            cause = f"CoreDNS answers for {what} without asking {listing(zone.targets)}, as the variables want."
            raise DnsError(sentences(cause, explain([question])), "Take out what answers first.")


def _skips_resolver(zone: OwnName, question: Question, ask: Ask, count: Callable[[], Obj]) -> bool:
    """Any plugin can say that a name does not exist. Only the counters show whether the zone's resolver has."""
    before = count()
    if not before.get("responses") or ask([question])[0].error:
        return False
    asked = traffic(before, count()).get("upstreams")
    return asked is not None and not any(asked.get(with_port(each), {}).get("answers") for each in zone.targets)

"""Asks the old CoreDNS and the new for all that the cluster serves."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from .._change.waiting import Waiter
from .._checks.losses import Ask, Comparison, lost_names
from .._common.errors import DnsError
from .._common.text import listing, note_if, sentences, warning
from .._dns.client import Question
from .._dns.results import Check, Replica, Route
from .._kube.api import Api
from .._kube.objects import Obj, Ref
from .._observe.port_forward import through_api
from .._observe.published import read_published
from .._observe.vitals import read_counters
from .._plan.cache_corefile import passed_on_anew
from .._settings.settings import Settings
from .effects import refuse_ineffective
from .state import Change, Texts

# Each has a cache of its own, so together they show whether a resolver's answers vary.
_MOST_OLD_REPLICAS = 4


class Comparer:
    """Where a node-local cache is to pass more names on, CoreDNS must also keep what pods get for those now."""

    def __init__(self, api: Api, waiter: Waiter, run: Change, settings: Settings, as_a_pod: Ask) -> None:
        self._api, self._waiter, self._run, self._settings, self._as_a_pod = api, waiter, run, settings, as_a_pod
        self._domain, self._replicas = run.plan.network.domain, run.probing.request["replicas"]
        self._pod_addresses = [each["address"] for each in self._replicas[:1]]
        self._sides = [(each, Comparison(settings, self._domain, each.old, each.new)) for each in run.texts]

    def note_old_answers(self, node: str = "") -> None:
        published, notes = read_published(self._api), self._run.notes
        unread = f"The API did not list {listing(published.unread)} for this user, so those names were not compared."
        notes += note_if(published.unread, unread)
        for texts, comparison in self._sides:
            ask, *_others = self._old(texts, node)
            try:
                texts.names_to_keep = comparison.names_to_keep(published, self._pod_addresses, ask)
            except DnsError as error:
                old = "node-local cache" if texts.is_of_cache else "old CoreDNS"
                uncompared = f"The answers of the {old} were not compared with the new."
                notes.append(warning(sentences(uncompared, error.cause, "Check your own names with audit.yml.")))

    def judge_canary(self, pod: Ref, port: int) -> None:
        self._judge(pod, port, self._old)

    def judge_replica(self, replica: Replica) -> None:
        """For want of a canary. The old pods are gone by now."""
        self._judge(Ref(*replica["pod"]), replica["port"], lambda _texts: [])

    def in_the_way(self, questions: Sequence[Question]) -> str:
        _texts, of_coredns = self._sides[0]
        return of_coredns.in_the_way(questions[0].name)

    def _old(self, texts: Texts, node: str = "") -> list[Ask]:
        """A replica on that node comes first, since it has the same resolvers as a canary there."""
        if texts.is_of_cache:
            return [functools.partial(self._ask_cache, passed_on_anew(texts.old, texts.new, self._domain))]
        replicas = sorted(self._replicas, key=lambda each: each["node"] != node)[:_MOST_OLD_REPLICAS]
        return [functools.partial(self._ask, Ref(*each["pod"]), each["port"]) for each in replicas]

    def _judge(self, pod: Ref, port: int, old: Callable[[Texts], Sequence[Ask]]) -> None:
        run, ask = self._run, functools.partial(self._ask, pod, port)
        run.compared = sum(len(each.names_to_keep) for each in run.texts)
        self._waiter.report_progress(f"Comparing the old and the new answers to {run.compared} queries")
        for texts, comparison in self._sides:
            missing = functools.partial(self._missing, comparison, ask)
            lost = lost_names(texts.names_to_keep, missing, old(texts), self._waiter.sleep)
            if lost and not run.plan.restoring:
                raise DnsError(*comparison.problem(lost, texts.is_of_cache))
            if lost:
                run.compared = 0
                gone = listing(each.question.name for each in lost)
                run.notes.append(warning(f"The restore takes names away: {gone}. site.yml brings them back."))
        if not run.plan.restoring:
            refuse_ineffective(run, self._settings, ask, functools.partial(self._counters, pod), self.in_the_way)
        run.texts = []

    def _missing(self, comparison: Comparison, ask: Ask, questions: Sequence[Question]) -> list[Check]:
        failed = [each for each in ask(questions) if each.error]
        return failed and comparison.still_published(read_published(self._api), self._pod_addresses, failed)

    def _counters(self, pod: Ref) -> Obj:
        return dict(read_counters(self._api, [pod], self._run.plan.corefile).get(pod.name, {}))

    def _ask_cache(self, is_passed_on: Callable[[str], bool], questions: Sequence[Question]) -> list[Check]:
        asked = [each for each in questions if is_passed_on(each.name)]
        return self._as_a_pod(asked) if asked else []

    def _ask(self, pod: Ref, port: int, questions: Sequence[Question]) -> list[Check]:
        return through_api(self._api, pod, self._waiter.heartbeat).ask([(Route(pod.name, "tcp", port=port), questions)])

"""Whether each replica answers as the API's newest Services and endpoints say. Nothing is created for that."""

from __future__ import annotations

import contextlib
import functools
import heapq
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .._common.errors import DnsError
from .._common.text import listing
from .._common.threads import side_by_side
from .._corefile.mentions import names_in
from .._corefile.reading import named_anywhere
from .._corefile.served import is_within
from .._dns.client import Question
from .._dns.results import Replica, replica_route
from .._kube.api import Api
from .._kube.objects import Obj, Ref, dig, labels_of, ref_of
from .port_forward import MOST_AT_ONCE, ask_pod
from .published import SERVICE_LABEL

_MOST_OF_EACH = 4
# One answer holds no more.
_MOST_ADDRESSES = 1000
# How long a cache keeps a cluster name by default, the most that is waited for, and the time that a watch may lag.
_USUAL_TTL, _MOST_TTL, _LAG_SECONDS = 5, 60, 3
# With any other option, the plugin may leave out records on purpose.
_PLAIN_OPTIONS = ("pods", "fallthrough", "ttl", "endpoint_pod_names", "startup_timeout")


class Record(NamedTuple):
    service: Ref
    type: str
    values: frozenset[str]


class Views:
    """It looks twice, since a cache or a slow watch may be behind for a moment."""

    def __init__(self, api: Api, replicas: Sequence[Replica], corefile: str, domain: str) -> None:
        """Raises DnsError if the Services or their endpoints may not be listed, or no replica can be asked."""
        self._api, self._domain = api, domain
        options = [line.words for each in named_anywhere(corefile, "kubernetes") for line in each.body]
        ttl = next((int(words[1]) for words in options if words[0] == "ttl" and "".join(words[1:2]).isdigit()), 0)
        records = [record for each in _newest(api) if (record := _record_of(api, each))]
        answers = self._ask({Ref(*each["pod"]): records for each in replicas}, replicas)
        self._replicas, self._due = replicas, time.monotonic() + max(_USUAL_TTL, min(ttl, _MOST_TTL)) + _LAG_SECONDS
        if replicas and records and not answers:
            raise DnsError("No replica answered through the API's port-forward.")
        agreed = {record for (_pod, record), values in answers.items() if values == record.values}
        is_plain = all(words[0] in _PLAIN_OPTIONS for words in options) and not _overrides(corefile, domain)
        self._doubts = {
            (pod, record): values
            for (pod, record), values in answers.items()
            if values != record.values and (is_plain or record in agreed)
        }

    def stale(self) -> dict[str, list[str]]:
        """By replica, what it still has wrong."""
        asked: dict[Ref, list[Record]] = {}
        for pod, record in self._doubts:
            asked.setdefault(pod, []).append(record)
        time.sleep(max(0, self._due - time.monotonic()) if asked else 0)
        found: dict[str, list[str]] = {}
        for (pod, record), values in self._ask(asked, self._replicas).items():
            now = _record_of(self._api, record.service) if values == self._doubts[pod, record] else None
            if now and now.values != values:
                found.setdefault(pod.name, []).append(_difference(self._name(record), values, now.values))
        return found

    def _name(self, record: Record) -> str:
        return f"{record.service.name}.{record.service.namespace}.svc.{self._domain}"

    def _ask(
        self, asked: dict[Ref, list[Record]], replicas: Sequence[Replica]
    ) -> dict[tuple[Ref, Record], frozenset[str]]:
        def ask(replica: Replica) -> dict[tuple[Ref, Record], frozenset[str]]:
            pod, rcodes = Ref(*replica["pod"]), ("NOERROR", "NXDOMAIN")
            records = {Question(self._name(each), each.type, rcodes=rcodes, most_tries=1): each for each in asked[pod]}
            # Other checks tell of a replica that does not answer.
            with contextlib.suppress(DnsError):
                checks = ask_pod(self._api, pod, replica_route(replica, "tcp"), list(records))
                return {(pod, records[each.question]): frozenset(each.answers) for each in checks if not each.error}
            return {}

        calls = (functools.partial(ask, each) for each in replicas if asked.get(Ref(*each["pod"])))
        return {key: values for found in side_by_side(calls, MOST_AT_ONCE) for key, values in found.items()}


def _newest(api: Api) -> list[Ref]:
    """The Services that were made last, those that changed last, and the headless ones whose endpoints did."""
    services = [
        (ref_of(each), each["metadata"].get("creationTimestamp", ""), _version(each), dig(each, "spec", "clusterIP"))
        for each in api.each("Service")
    ]
    headless = {ref for ref, _made, _changed, address in services if address == "None"}
    owners = (
        (Ref("Service", labels_of(each).get(SERVICE_LABEL, ""), ref_of(each).namespace), _version(each))
        for each in (api.each("EndpointSlice", only_metadata=True) if headless else ())
    )
    newest: list[tuple[Any, ...]] = [
        *heapq.nlargest(_MOST_OF_EACH, services, key=lambda each: each[1]),
        *heapq.nlargest(_MOST_OF_EACH, services, key=lambda each: each[2]),
        *heapq.nlargest(_MOST_OF_EACH, (each for each in owners if each[0] in headless), key=lambda each: each[1]),
    ]
    return list(dict.fromkeys(each[0] for each in newest))


def _version(obj: Obj) -> int:
    return int(obj["metadata"].get("resourceVersion", 0))


def _record_of(api: Api, ref: Ref) -> Record | None:
    spec = dig(api.get(ref), "spec", default={})
    if target := spec.get("externalName", "").rstrip(".").lower():
        return Record(ref, "CNAME", frozenset([f"{target}."])) if target.strip("0123456789.") else None
    if not (address := spec.get("clusterIP")):
        return None
    if address != "None":
        return Record(ref, "AAAA" if ":" in address else "A", frozenset([address]))
    family = next(iter(spec.get("ipFamilies", [])), "IPv4")
    slices = api.find("EndpointSlice", ref.namespace, f"{SERVICE_LABEL}={ref.name}")
    addresses = frozenset(_ready_addresses(each for each in slices if each["addressType"] == family))
    return Record(ref, "A" if family == "IPv4" else "AAAA", addresses) if len(addresses) <= _MOST_ADDRESSES else None


def _ready_addresses(slices: Iterable[Obj]) -> Iterator[str]:
    for endpoint in (each for obj in slices for each in obj.get("endpoints") or []):
        yield from endpoint["addresses"] if dig(endpoint, "conditions", "ready") is not False else ()


def _overrides(corefile: str, domain: str) -> bool:
    """Whether a rewrite, a template or a host may answer for a Service."""
    lines = (each for plugin in ("rewrite", "template", "hosts") for each in named_anywhere(corefile, plugin))
    texts = (" ".join(each.words) for line in lines for each in (line, *line.body))
    return any(is_within(name, domain) for text in texts for name in names_in(text)[:1])


def _difference(name: str, answered: frozenset[str], wanted: frozenset[str]) -> str:
    if not answered:
        return f"denies {name}"
    return (
        f"still answers {listing(gone)} for {name}"
        if (gone := answered - wanted)
        else f"lacks {listing(wanted - answered)} in {name}"
    )

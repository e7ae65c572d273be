"""Judges real queries, like with like. A fault that was there before a change is reported, but is not the change's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, cast

from .._common.errors import DnsError
from .._common.text import listing, note_if, sentences
from .._dns.client import BYPASS, NEW, ONLY_COMPARED, Question
from .._dns.results import Attempt, Check, Result, Unprobed

# The results of the hosts, by inventory name, and those of the probe pods and of the queries through the API.
Probes = Mapping[str, Attempt]

MOST_DESCRIBED = 6
_SUBJECTS = {
    "cache": "to the node-local cache",
    "service": "to the DNS Service",
    "service_address": "to the DNS Service's address",
    "replica": "to a replica on {}",
    "outside": "for an outside name",
    "node_name": "for their own node name",
}


class Failure(NamedTuple):
    node: str
    from_pod: bool
    kind: str
    key: str
    about: str
    rule: str
    replica_node: str
    server: str
    family: str
    protocol: str
    error: str

    @property
    def asker(self) -> str:
        return asker(self.node, self.from_pod)

    @property
    def path(self) -> tuple[str, str, str]:
        return self.asker, self.family, self.protocol


def asker(node: str, from_pod: bool) -> str:
    return f"a pod on {node}" if from_pod else node


def results(probes: Probes) -> dict[str, Result]:
    """Of all who could ask."""
    measured = (cast(Result, each) for each in probes.values() if each.get("node"))
    return {asker(each["node"], each["from_pod"]): each for each in measured}


def by_node(probes: Probes, from_pod: bool = False) -> dict[str, Result]:
    return {each["node"]: each for each in results(probes).values() if each["from_pod"] == from_pod}


def unprobed(probes: Probes, from_pod: bool = False) -> dict[str, Unprobed]:
    return {
        name: each for name, each in probes.items() if "problem" in each and each.get("from_pod", False) == from_pod
    }


def unanswered(probes: Probes) -> list[Failure]:
    return [
        Failure(result["node"], result["from_pod"], **each)
        for result in results(probes).values()
        for each in result["failures"]
    ]


def failures(probes: Probes) -> list[Failure]:
    """The unanswered queries that are faults in themselves."""
    return [each for each in unanswered(probes) if each.rule != ONLY_COMPARED]


def describe(found: Iterable[Failure]) -> list[str]:
    groups = defaultdict(list)
    for each in found:
        groups[each.from_pod, each.kind, each.about].append(each)
    lines = [
        f"Queries from {'pods on ' if from_pod else ''}{listing(each.node for each in group)} "
        f"{f'for {about}' if about else _SUBJECTS[kind].format(listing(each.replica_node for each in group))} "
        f"fail ({group[0].protocol.upper()} to {group[0].server}: {group[0].error})."
        for (from_pod, kind, about), group in groups.items()
    ]
    rest = len(lines) - MOST_DESCRIBED
    return lines[:MOST_DESCRIBED] + note_if(rest > 0, f"{rest} more checks fail.")


def objection(failed: Sequence[Check], explain: Callable[[Sequence[Question]], str]) -> DnsError:
    """Against a new CoreDNS that was asked through the API."""
    errors = {each.question.about or each.question.name.removeprefix("*."): each.error for each in failed}
    words = "; ".join([f"the query for {what} fails ({error})" for what, error in errors.items()][:3])
    return DnsError(
        sentences(words, explain([each.question for each in failed])),
        "Take out what answers first, or correct the variable."
        if any(each.answers or each.question.expect for each in failed)
        else "Check that resolver, which is asked over TCP, or correct the variable.",
    )


def unverified(failure: str) -> DnsError:
    cause = sentences("The change failed its verification.", failure)
    return DnsError(cause, "Mend that or correct the variables, and run again.")


def outage(probes: Probes, protocol: str = "") -> str:
    """A description if nobody gets an answer from the DNS Service: by this protocol, or else by any."""
    down = [each for each in failures(probes) if each.kind == "service" and protocol in ("", each.protocol)]
    working = {each for result in results(probes).values() for each in result["protocols"]}
    return describe(down)[0] if down and not (working & {protocol} if protocol else working) else ""


def regressions(before: Probes, after: Probes) -> list[Failure]:
    earlier, asked = unanswered(before), results(before)
    known = {(each.path, each.kind, each.key) for each in earlier}
    # Where nothing got through before, nothing can be laid to the change.
    dead = {each.path for each in earlier if each.kind == "service"}
    bad_hosts = {(each.node, each.protocol) for each in earlier if each.kind == "service" and not each.from_pod}
    bad_hosts |= {(each.replica_node, each.protocol) for each in earlier if each.path not in dead}
    # A node that Ansible cannot reach either is dying, and not by our doing.
    silent = {each.get("expected_node") for each in unprobed(after).values()}

    over_udp = {(each.asker, each.key) for each in unanswered(after) if each.protocol == "udp"}

    def is_new(each: Failure) -> bool:
        if each.kind == BYPASS:
            return each in bypassed(after)
        if each.kind == "replica":
            return (each.replica_node, each.protocol) not in bad_hosts and each.replica_node not in silent
        if each.rule == NEW:
            # A resolver that takes no TCP serves most queries all the same.
            only_tcp = "udp" in asked[each.asker]["protocols"] and (each.asker, each.key) not in over_udp
            return not only_tcp
        return (each.path, each.kind, each.key) not in known

    return [each for each in unanswered(after) if each.asker in asked and each.path not in dead and is_new(each)]


def missing_at_coredns(probes: Probes) -> set[str]:
    """The keys of the questions that fail with no cache in between."""
    return {each.key for each in unanswered(probes) if not each.from_pod and each.kind != "cache"}


def bypassed(probes: Probes) -> list[Failure]:
    """What the variables ask for and CoreDNS answers, but a node-local cache does not pass on."""
    failed, at_coredns = unanswered(probes), missing_at_coredns(probes)
    for_pods = (each for each in failed if each.kind == BYPASS and each.key not in at_coredns and by_node(probes))
    return [*(each for each in failed if each.kind == "cache" and each.about), *for_pods]


def healthy_askers(probes: Probes) -> list[str]:
    return sorted(results(probes).keys() - {each.asker for each in failures(probes)})


def answered_everywhere(probes: Probes, keys: Iterable[str]) -> list[str]:
    """Names are asked only where the Service answers."""
    failed = {each.key for each in unanswered(probes)}
    return [key for key in keys if key not in failed and any(each["protocols"] for each in results(probes).values())]


def without_later_faults(probes: Probes, healthy: Collection[str], answered: Collection[str]) -> Probes:
    """What a killed run has broken must not pass for a fault that was there before. The lists are from before it."""

    def earlier(result: Result) -> Result:
        was_healthy = asker(result["node"], result["from_pod"]) in healthy
        kept = [each for each in result["failures"] if each["rule"] == ONLY_COMPARED or not was_healthy]
        return result | {"failures": [each for each in kept if each["key"] not in answered]}

    return {name: earlier(cast(Result, each)) if each.get("node") else each for name, each in probes.items()}


def first_try_losses(probes: Probes) -> str:
    """In words, if any query was answered only when it was sent again."""
    lossy = {name: each for name, each in results(probes).items() if each["failed_first_tries"]}
    failed, sent = (sum(each[count] for each in lossy.values()) for count in ("failed_first_tries", "first_tries"))
    return f"{failed} of {sent} queries from {listing(lossy)} failed at the first try." if lossy else ""


def with_locality(probes: Probes, kind: str) -> list[str]:
    """A pod's measurement outweighs its node's."""
    of_pods = {node: each for node, each in by_node(probes, from_pod=True).items() if each["locality"]}
    return [node for node, result in (by_node(probes) | of_pods).items() if result["locality"] == kind]


def local_for_pods(probes: Probes) -> list[str]:
    return [node for node, result in by_node(probes, from_pod=True).items() if result["locality"] == "local"]

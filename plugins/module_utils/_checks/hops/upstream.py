"""The last hop: the resolvers that the replicas ask."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..._common.text import listing, sentences
from ..._dns.client import Question
from ..._dns.resolvers import split_port
from ..._kube.objects import Obj
from ..._observe.logs import failed_addresses
from ..._plan.upstreams import own_addresses
from .. import node_faults, verdict
from ..finding import as_nodes, finding
from ..queries import symptom
from .evidence import CACHE, REPLICA, UPSTREAM, Cause, Trail

SLOW_MILLISECONDS = 250
_LEAST_ANSWERS = 4


@dataclass
class Record:
    """What has been seen of one resolver."""

    zones: set[str] = field(default_factory=set)
    # The keys of the questions that any living resolver of these zones answers.
    keys: set[str] = field(default_factory=set)
    # By node: why it fails for the replica there, and the outcome of the node's own query to it.
    faults: dict[str, str] = field(default_factory=dict)
    direct: dict[str, Obj] = field(default_factory=dict)
    # Its answers and their total time, as the replicas have counted them.
    answers: float = 0
    seconds: float = 0

    @property
    def milliseconds(self) -> float | None:
        times = [each["milliseconds"] for each in self.direct.values() if not each["error"]]
        return round(1000 * self.seconds / self.answers, 1) if self.answers else min(times, default=None)


def records(trail: Trail) -> dict[str, Record]:
    """By ADDRESS:PORT. What a replica has counted outweighs a query from its node, which may take another way."""
    found: dict[str, Record] = defaultdict(Record)
    failing = {each.key for each in verdict.failures(trail.probes) if each.protocol == "udp" or not trail.askers}
    for replica in (each for each in trail.evidence.replicas.values() if each["ready"]):
        node, counted = replica["node"], replica["traffic"].get("upstreams", {})
        direct = list(trail.nodes[node]["path"].get("upstreams", {}).values()) if node in trail.nodes else []
        direct = [
            each
            for each in direct
            if node in trail.evidence.forwarding or each["address"] in trail.evidence.named_upstreams
        ]
        in_use = [address for address, counts in counted.items() if any(counts.values())]
        logged = [] if counted else failed_addresses(replica["errors"])
        for address in {*in_use, *(each["address"] for each in direct), *logged}:
            if not (upstreams := upstreams_at(trail, address)):
                continue
            record, counts = found[address], counted.get(address, defaultdict(float))
            record.zones |= {each["zone"] for each in upstreams}
            record.keys |= {Question(**each["questions"][0]).key for each in upstreams}
            outcomes = [each for each in direct if each["address"] == address and each["key"] in record.keys]
            if outcomes:
                record.direct[node] = max(outcomes, key=lambda each: bool(each["error"]))
            record.answers, record.seconds = record.answers + counts["answers"], record.seconds + counts["seconds"]
            if fault := _fault(counts, record.direct.get(node, {}), address in logged, bool(record.keys & failing)):
                record.faults[node] = fault
    return dict(sorted(found.items()))


def upstreams_at(trail: Trail, address: str) -> list[Obj]:
    is_named = address in (*trail.evidence.named_upstreams, *own_addresses(trail.evidence.network.port))
    is_named = is_named or split_port(address)[0] in trail.evidence.addresses
    named = [each for each in trail.evidence.upstreams if each["address"] == address]
    return named or [each for each in trail.evidence.upstreams if not each["address"] and not is_named]


def keys_at(trail: Trail, address: str) -> set[str]:
    """Those of the questions that CoreDNS passes on to it."""
    return {Question(**asked).key for each in upstreams_at(trail, address) for asked in each["questions"]}


def _fault(counts: Obj, direct: Obj, is_logged: bool, names_fail: bool) -> str:
    if counts["answers"] > counts["errors"]:
        return ""
    if direct.get("error"):
        return str(direct["error"])
    if counts["failed_checks"] or (is_logged and names_fail):
        return "no answer"
    return "SERVFAIL or REFUSED" if counts["errors"] and names_fail else ""


def doubtful_nodes(trail: Trail) -> set[str]:
    """The nodes whose replicas fail with the node's own resolvers, or all if the replicas ask different ones."""
    evidence = trail.evidence
    named = {*evidence.named_upstreams, *own_addresses(evidence.network.port)}
    replicas = [each for each in evidence.replicas.values() if each["ready"] and each["node"] in evidence.forwarding]
    asked = {frozenset(each["traffic"].get("upstreams", {})) - named for each in replicas}
    if len(asked) > 1:
        return {each["node"] for each in replicas}
    return {node for address, record in records(trail).items() if address not in named for node in record.faults}


def differing(trail: Trail) -> Iterator[Cause]:
    """Compares the resolvers that new pods were given. The nodes' own files are compared for every audit."""
    given = {node: each.get("resolvers", []) for node, each in trail.evidence.fresh_replicas.items()}
    odd, problem = node_faults.compare_resolvers(
        {node: [split_port(one)[0] for one in each] for node, each in given.items() if each}
    )
    if problem:
        yield Cause(UPSTREAM, finding("resolvers-differ", as_nodes(odd), *problem))


def resolvers(trail: Trail) -> Iterator[Cause]:
    found = {address: each for address, each in records(trail).items() if address not in trail.named_resolvers}
    if former := _former_resolvers(trail, found):
        _explain(trail, _all(former))
        yield _stale(trail, former)
    failing = {
        address: faults
        for address, record in found.items()
        if (faults := {node: why for node, why in record.faults.items() if address not in former.get(node, ())})
    }
    if failing:
        _explain(trail, set(failing))
        yield _failing(found, failing)
    slow = {
        address: record
        for address, record in found.items()
        if not record.faults
        and (record.milliseconds or 0) > SLOW_MILLISECONDS * (1 if record.answers >= _LEAST_ANSWERS else 2)
    }
    if slow:
        times = listing(f"{address} takes {record.milliseconds:.0f} ms" for address, record in slow.items())
        remedy = "Mend it, or use a nearer one: cluster_dns_upstreams. cluster_dns_cache can keep its answers longer."
        yield Cause(UPSTREAM, finding("upstream-slow", slow, f"For an answer, the resolver {times}.", remedy))


def _explain(trail: Trail, addresses: set[str]) -> None:
    """An expected name keeps its own finding."""
    keys = {key for address in addresses for key in keys_at(trail, address)}
    trail.explain(lambda each: each.key in keys and each.kind != "expected")
    trail.named_resolvers |= addresses


def _all(former: dict[str, list[str]]) -> set[str]:
    return {address for addresses in former.values() for address in addresses}


def _former_resolvers(trail: Trail, known: dict[str, Record]) -> dict[str, list[str]]:
    """By node, the resolvers that its replicas still ask though the node has dropped them."""
    stale = node_faults.stale_replicas(trail.evidence.forwarding, trail.probes)
    found = {node: sorted(_all(pods)) for node, pods in stale.items()}
    for node, fresh in trail.evidence.fresh_replicas.items():
        failed = {address for address, record in known.items() if node in record.faults}
        if fresh.get("answers") and (gone := failed - {*fresh["resolvers"], *trail.evidence.named_upstreams}):
            found[node] = sorted(gone)
    return found


def _stale(trail: Trail, former: dict[str, list[str]]) -> Cause:
    message = (
        f"The replicas on {listing(former)} still ask {listing(_all(former))}, which their nodes no longer use. A pod "
        "gets its node's resolvers only when it starts."
    )
    by_run = "Run site.yml, or " if trail.evidence.site_replaces and former.keys() & trail.nodes.keys() else "Run "
    remedy = f"The pods must be replaced. {by_run}{trail.evidence.restart_command}"
    return Cause(UPSTREAM, finding("stale-resolvers", as_nodes(former), message, remedy))


def _failing(found: dict[str, Record], failing: dict[str, dict[str, str]]) -> Cause:
    lines, zones = [], {zone for address in failing for zone in found[address].zones}
    for address, faults in list(failing.items())[: verdict.MOST_DESCRIBED]:
        record = found[address]
        serves = listing("outside names" if zone == "." else zone for zone in record.zones)
        lines.append(
            f"The resolver {address}, for {serves}, fails the replicas on {listing(faults)} ({min(faults.values())})"
        )
        if reaching := [node for node in faults if node in record.direct and not record.direct[node]["error"]]:
            lines.append(f"It answers {listing(reaching)} itself, so a NetworkPolicy or a firewall stops the pods")
    variables = listing("cluster_dns_upstreams" if zone == "." else "cluster_dns_stub_zones" for zone in zones)
    remedy = sentences(
        f"Mend it or the way to it, or name another in the Corefile ({variables})",
        "If the cluster is meant to have none, set cluster_dns_outside_name: none" if "." in zones else "",
    )
    return Cause(UPSTREAM, finding("upstream-failing", failing, sentences(*lines), remedy))


def expected_names(trail: Trail) -> Iterator[Cause]:
    """The lookups in question, each laid to the hop at which its answer goes wrong."""
    failed = trail.explain(lambda each: each.kind == "expected")
    if not failed:
        return
    keys = {each.key for each in failed}
    direct = [each for one in trail.askers for each in one["path"].get("upstreams", {}).values() if each["key"] in keys]
    forwarded = [
        each for each in trail.evidence.upstreams if keys & {Question(**asked).key for asked in each["questions"]}
    ]
    if trail.nodes and all(each.from_pod and each.node in trail.nodes for each in failed):
        hop, remedy = CACHE, "The Service has the name, so what pods ask does not pass it on. See the node-local cache."
    elif denying := [each for each in direct if each["error"]]:
        resolver = listing(each["address"] for each in denying)
        hop, remedy = UPSTREAM, f"Asked directly, {resolver} fails too ({denying[0]['error']}). Correct the name there."
    elif direct:
        resolver = listing(each["address"] for each in direct)
        hop = REPLICA
        remedy = f"Asked directly, {resolver} has it. Look at the replicas' cache, and at the search list."
    elif forwarded:
        resolver = listing(each["address"] or "the nodes' resolvers" for each in forwarded)
        hop, remedy = UPSTREAM, f"CoreDNS passes it on to {resolver}. Check the name there."
    else:
        hop, remedy = REPLICA, "CoreDNS answers for it itself. Check the Service of that name, or the Corefile's entry."
    remedy += " Or correct cluster_dns_expect."
    yield Cause(hop, symptom("expected", failed, trail.evidence.workload, remedy))

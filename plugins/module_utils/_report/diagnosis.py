"""A diagnosis's result: the audit's report, cut down to what is broken now, and with each hop's figures."""

from __future__ import annotations

from collections.abc import Sequence

from .._checks import verdict
from .._checks.catalogue import ERROR, INFO, LEVELS, WARNING
from .._checks.finding import Finding, finding
from .._checks.hops import upstream
from .._checks.hops.causes import HOP_OF, find_causes
from .._checks.hops.evidence import CACHE, HOPS, POD, REPLICA, SERVICE, UPSTREAM, Cause, Trail
from .._checks.hops.load import miss_share, rate
from .._checks.hops.loss import samples_of
from .._checks.hops.signs import unexplained
from .._checks.queries import routing_findings
from .._common.text import aligned, listing, note_if, sentences
from .._dns.client import Question
from .._dns.results import Result
from .._dns.sampling import ENOUGH
from .._kube.objects import Obj
from .._workflow.state import Inspection
from .audit import coverage_findings, heading, other_findings, report_of
from .summary import proof

OK, FAILS, WARNED, UNTESTED, ABSENT = "ok", "fails", "at risk", "not tested", "none"
MOST_ROWS = 12
_MOST_ERRORS = 3
# Each of these says in other words what one of the others does.
_SAID_BY = {
    "rollout-unfinished": {"crash-looping", "api-access-denied", "no-ready-replica"},
    "no-ready-replica": {"crash-looping", "api-access-denied"},
}


def build_diagnosis(run: Inspection, fail_on: str) -> Obj:
    trail = Trail(run.evidence, run.status, run.probing.results) if run.evidence else None
    causes = find_causes(trail) if trail else []
    causes += [Cause(HOP_OF[each.id], each) for each in other_findings(run) if each.id in HOP_OF]
    causes += unexplained(trail, [each.finding for each in causes]) if trail else ()
    ids = {each.finding.id for each in causes}
    causes = [each for each in causes if not ids & _SAID_BY.get(each.finding.id, set())]
    causes.sort(key=lambda each: (LEVELS.index(each.finding.severity), HOPS.index(each.hop)))
    found = [*(each.finding for each in causes), *(coverage_findings(run) if trail else ())]
    found += routing_findings(run.status, run.probing.results)
    causes = [each for each in causes if each.finding.severity != INFO]
    states = _tested_hops(run, trail)
    if foreign := [each for each in run.findings if each.id == "not-coredns"]:
        found += foreign
    elif states[SERVICE] == UNTESTED and all(each.severity == INFO for each in found):
        found.append(_too_few(run))
    report = report_of(run, found, WARNING if fail_on == ERROR else fail_on)
    states |= {each.hop: FAILS if _fails_now(each.finding) else WARNED for each in reversed(causes)}
    return report | {
        "hops": states,
        "first_failing_hop": causes[0].hop if causes else "",
        "lookups": {
            verdict.asker(each["node"], each["from_pod"]): _lookups(each) for each in (trail.askers if trail else ())
        },
        "replicas": {name: _replica(each) for name, each in (trail.evidence.replicas if trail else {}).items()},
        "upstreams": {address: _upstream(each) for address, each in (upstream.records(trail) if trail else {}).items()},
    }


def _fails_now(found: Finding) -> bool:
    return found.severity == ERROR and found.id != "memory-too-low"


def _tested_hops(run: Inspection, trail: Trail | None) -> dict[str, str]:
    """A hop is sound only if enough fresh lookups have got through it, over UDP and over TCP."""
    pods, nodes = (list(trail.pods.values()), list(trail.nodes.values())) if trail else ([], [])
    has_cache = bool(trail and trail.evidence.network.has_cache)
    zones = {Question(**each["questions"][0]).key for each in (trail.evidence.upstreams if trail else ())}
    has_outside = any(each.kind == "outside" for each in run.probing.questions)

    def is_enough(askers: list[Result], way: str, protocols: Sequence[str] = ("udp", "tcp")) -> bool:
        samples = ([one for each in askers for one in samples_of(each, way, protocol=by)] for by in protocols)
        return all(sum(one["sent"] - one["lost"] for one in each) >= ENOUGH for each in samples)

    from_pods = is_enough(pods, "service")
    # A cache may pass every query on over TCP.
    served = is_enough(nodes, "service") or (
        from_pods and (not has_cache or is_enough(pods, "service_address", ["udp"]))
    )
    forwarded = has_outside and bool(zones) and all(is_enough([*pods, *nodes], key) for key in zones)
    passed = {POD: from_pods, CACHE: from_pods, SERVICE: served, REPLICA: served, UPSTREAM: forwarded}
    states = {hop: OK if passed[hop] else UNTESTED for hop in HOPS}
    return states if has_cache else states | {CACHE: ABSENT}


def _too_few(run: Inspection) -> Finding:
    message = "Too few lookups went through the Service to call it sound. No node and no pod could send them."
    remedy = "Run it with an inventory, or without --check and with the right to start probe pods."
    return finding("too-few-lookups", [run.workload], message, remedy)


def _lookups(result: Result) -> Obj:
    unanswered = sum(each["kind"] == "service" for each in result["failures"])
    latency = result["path"].get("latency", {})
    return {
        "first_tries": result["first_tries"] + unanswered,
        "failed_first_tries": result["failed_first_tries"] + unanswered,
        "protocols": result["protocols"],
        "median_ms": latency.get("median"),
        "worst_ms": latency.get("worst"),
    }


def _replica(replica: Obj) -> Obj:
    load, counters = replica["load"], replica["counters"]
    return {
        "node": replica["node"],
        "ready": replica["ready"],
        "queries_per_second": round(rate(load), 1) if load else None,
        "search_miss_share": round(miss_share(load), 4) if load.get("responses") else None,
        "servfail_share": _servfail_share(load),
        "servfail_share_since_start": _servfail_share(counters),
        "restarts": replica["restarts"],
        "errors": [{"count": each["count"], "error": each["error"]} for each in replica["errors"][:_MOST_ERRORS]],
    }


def _servfail_share(counted: Obj) -> float | None:
    return round(counted["servfails"] / counted["responses"], 4) if counted.get("responses") else None


def _upstream(record: upstream.Record) -> Obj:
    return {"zones": sorted(record.zones), "fails_on": sorted(record.faults), "mean_ms": record.milliseconds}


def diagnosis_table(report: Obj, run: Inspection) -> list[str]:
    """On a large cluster, each part has only its worst rows."""
    lookups = sorted(
        report["lookups"].items(), key=lambda row: (-row[1]["failed_first_tries"], -(row[1]["worst_ms"] or 0))
    )
    replicas = sorted(report["replicas"].items(), key=lambda row: (row[1]["ready"], -(row[1]["servfail_share"] or 0)))
    upstreams = sorted(report["upstreams"].items(), key=lambda row: not row[1]["fails_on"])
    parts: dict[tuple[str, ...], list[tuple[str, ...]]] = {
        ("LOOKUPS FROM", "LOST AT THE FIRST TRY", "MEDIAN", "WORST"): [
            (
                name,
                f"{each['failed_first_tries']} of {each['first_tries']}"
                if "udp" in each["protocols"]
                else "all over UDP",
                _time(each["median_ms"]),
                _time(each["worst_ms"]),
            )
            for name, each in lookups
        ],
        ("REPLICA", "NODE", "QUERIES/S", "MISSES", "SERVFAIL", "SINCE START", "RESTARTS"): [
            (
                name if each["ready"] else f"{name} (not ready)",
                each["node"] or "-",
                _shown(each["queries_per_second"], "{:g}"),
                *(
                    _shown(each[share], "{:.1%}")
                    for share in ("search_miss_share", "servfail_share", "servfail_share_since_start")
                ),
                str(each["restarts"]),
            )
            for name, each in replicas
        ],
        ("REPLICA", "TIMES", "ERROR IN ITS LOG"): [
            (name, str(error["count"]), error["error"]) for name, each in replicas for error in each["errors"]
        ],
        ("UPSTREAM", "ZONE", "MEAN", "FAILS ON"): [
            (address, listing(each["zones"]), _time(each["mean_ms"]), listing(each["fails_on"]) or "-")
            for address, each in upstreams
        ],
    }
    counts = proof(run.status, run.probing.results)[:1] if run.workload else []
    lines = [*heading(report, run), *counts, " -> ".join(f"{hop}: {state}" for hop, state in report["hops"].items())]
    for header, rows in parts.items():
        rest = len(rows) - MOST_ROWS
        lines += [*aligned(header, rows[:MOST_ROWS]), *note_if(rest > 0, f"The report has {rest} more.")]
    return lines


def _shown(value: float | None, pattern: str) -> str:
    return "-" if value is None else pattern.format(value)


def _time(milliseconds: float | None) -> str:
    return _shown(milliseconds, "{:g} ms")


def diagnosis_verdict(report: Obj) -> str:
    untested = listing(hop for hop, state in report["hops"].items() if state == UNTESTED)
    if all(each["severity"] == INFO for each in report["findings"]):
        told = [each["message"] for each in report["findings"] if each["id"] in ("not-coredns", "earlier-errors")]
        lead = "No lookup has failed" if untested or told else "Nothing was found broken"
        return sentences(lead, *told, untested and f"These hops were not tested: {untested}")
    first, hop = report["findings"][0], report["first_failing_hop"]
    lead = f"The first hop that {'fails' if report['hops'][hop] == FAILS else 'is at risk'} is the {hop}" if hop else ""
    return sentences(lead, first["message"], first["remedy"])

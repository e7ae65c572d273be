"""The lines that end a change: whether all is well, what is wrong, and then what runs where and what was proved."""

from __future__ import annotations

from .._checks import queries, standing, verdict
from .._checks.catalogue import INFO
from .._checks.finding import Finding
from .._checks.outlook import outlook_in_words
from .._checks.verdict import Probes
from .._common.text import counted, listing, note_if, sentences, warn_if, warning, warnings_and_notes
from .._dns.sightings import losses_in_words
from .._observe.probing import THROUGH_API
from .._observe.status import Status
from .._workflow.state import Change
from .opening import GAPS, how_it_stands, warning_count


def summarize(run: Change, recalled: str = "") -> list[str]:
    """`recalled` says whose variables the run has used, if not its own."""
    status, probes, found = run.status, run.probing.results, _findings(run)
    remarks = [str(each) if each.severity == INFO else warning(each) for each in found]
    renewed = "The pods were replaced, since they still asked resolvers that their nodes no longer use."
    if run.is_preview:
        routine = [*(f"A run would {each}." for each in run.intent.lines), f"Now: {placement(status)}"]
    else:
        compared = f"The old and the new CoreDNS were compared on {run.compared} queries, and none lost its answer."
        routine = [placement(status), *run.plan.description, *proof(status, probes), *note_if(run.compared, compared)]
        losses, outlook = note_if(run.probing.pod_source, watched(run)), outlook_in_words(status, probes)
        if any(each.lost for each in run.oversight.sightings.values()):
            remarks.append(warning(f"{losses.pop()} If lookups still fail, diagnose.yml finds the cause."))
        routine += [*losses, *note_if(len(status.placement) > 1, outlook)]
        remarks += [*warn_if(len(status.placement) < 2, outlook), *note_if(run.renews, renewed)]
    warnings, notes = warnings_and_notes([*remarks, *run.plan.notes, *run.notes])
    has_gaps = not verdict.by_node(probes).keys() - {THROUGH_API} and not verdict.by_node(probes, from_pod=True)
    has_gaps = has_gaps or any(each.id in GAPS for each in found)
    opening = how_it_stands(bool(warnings), *sent_and_failed(probes), has_gaps)
    first = sentences(
        warning_count("This preview", warnings) if run.is_preview else opening,
        run.intent.headline or "Nothing was changed.",
        *note_if(run.revision, f"It is stored as revision {run.revision}."),
    )
    return [first, *warnings, *filter(None, [recalled]), *routine, *notes]


def watched(run: Change) -> str:
    sightings, nodes = run.oversight.sightings, len(run.status.ready_nodes)
    blind = {node: each.seconds_unobserved for node, each in sightings.items() if each.seconds_unobserved}
    return sentences(
        losses_in_words(sightings, "the change"),
        *note_if(0 < len(sightings) < nodes, f"They came from {len(sightings)} of the {nodes} nodes."),
        *note_if(blind, f"Up to {max(blind.values(), default=0)} s were not observed on {listing(blind)}."),
    )


def placement(status: Status) -> str:
    places = [node if count == 1 else f"{node} ({count})" for node, count in status.placement.items()]
    mode = ", one for each node" if status.mode == "per_node" else ""
    where = f", on {listing(places)}" if places else ""
    return f"CoreDNS has {sum(status.placement.values())} of {counted(status.wanted, 'replica')} ready{mode}{where}."


def counts(probes: Probes, from_pod: bool = False) -> tuple[int, int]:
    """The queries that were answered correctly, and all. Through the API, the Service's failure is only inferred."""
    sent = sum(result["queries"] for result in verdict.by_node(probes, from_pod).values())
    return max(0, sent - sum(each.from_pod == from_pod for each in verdict.failures(probes))), sent


def sent_and_failed(probes: Probes) -> tuple[int, int]:
    """Of nodes and pods together."""
    right, sent = map(sum, zip(counts(probes), counts(probes, from_pod=True)))
    return sent, sent - right


def proof(status: Status, probes: Probes) -> list[str]:
    results, (right, sent) = verdict.by_node(probes), counts(probes)
    further = [*_proof_by_pods(probes), *_routing(status, probes)]
    if THROUGH_API in results:
        line = f"{right} of {sent} TCP queries to the replicas, through {THROUGH_API}, were answered correctly."
        untested = " The way from the nodes through the Service is tested only with an inventory that lists them."
        return [line if verdict.by_node(probes, from_pod=True) else line + untested, *further]
    line = f"{right} of {sent} UDP and TCP queries from {counted(len(results), 'node')} were answered correctly."
    return [line, *further]


def _routing(status: Status, probes: Probes) -> list[str]:
    of_pods, unknown = verdict.local_for_pods(probes), verdict.with_locality(probes, "unknown")
    of_nodes = set(verdict.with_locality(probes, "local")).difference(of_pods)
    by_nodes = f"Same-node routing is in effect on {listing(of_nodes)}, for the nodes' own queries."
    doubt = f"{status.pod_proxy} may route those of pods otherwise, which diagnose.yml measures."
    return [
        *note_if(of_pods, f"Same-node routing is in effect on {listing(of_pods)}, as measured from pods."),
        *note_if(of_nodes, sentences(by_nodes, status.pod_proxy and doubt)),
        *note_if(unknown, f"Same-node routing could not be measured on {listing(unknown)}."),
    ]


def _proof_by_pods(probes: Probes) -> list[str]:
    asked, (right, sent) = verdict.by_node(probes, from_pod=True), counts(probes, from_pod=True)
    return note_if(asked, f"Pods on {counted(len(asked), 'node')} got the right answer to {right} of {sent} queries.")


def _findings(run: Change) -> list[Finding]:
    status, probes, workload = run.status, run.probing.results, str(run.plan.serving)
    found = [
        *queries.symptoms(workload, verdict.failures(probes), probes),
        *filter(None, [run.crash]),
        *standing.lost_nodes(status),
        *queries.resolver_findings(run.plan.resolver_nodes, run.forwarding, probes),
    ]
    # Queries through the API say themselves what they leave untested.
    if THROUGH_API not in probes:
        found += queries.node_coverage(status, probes, run.probing.is_sampled)
    if run.is_preview:
        return found
    return [
        *found,
        *standing.unfinished_rollout(status, workload, "Run diagnose.yml, which says what the pod waits for."),
        *queries.routing_findings(status, probes),
        *standing.routing_gaps(status, workload),
        *queries.pod_coverage(probes),
    ]

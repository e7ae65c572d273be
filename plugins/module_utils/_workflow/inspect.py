"""The phases of an audit, a diagnosis and a status. They change nothing: the plan is only rehearsed, by dry run."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from .._change.hold_proof import not_in_effect
from .._checks import drift, resilience, rollouts
from .._checks.finding import Finding, finding
from .._checks.outlook import Prospects
from .._checks.target import AuditTarget
from .._common.errors import FORBIDDEN, ApiError, DnsError, Problem
from .._common.text import listing
from .._kube import names
from .._kube.api import Api
from .._kube.objects import Obj, Ref, annotations_of, dig, labels_of, ref_of
from .._kube.pods import image_of
from .._observe.addon_manager import SETTINGS_HOMES
from .._observe.live_settings import live_settings
from .._observe.port_forward import probe_through_api
from .._observe.probing import MOST_AUDITED
from .._observe.revisions import read_revisions
from .._plan.plan import Plan
from .phases import END, ServerWork, Step, Work
from .planning import (
    Request,
    Situation,
    check_variables,
    choose_probe_pods,
    list_changes,
    locate_dns,
    observe_situation,
    plan_with_dry_run,
    sample_probe_hosts,
)
from .state import Inspection
from .tracing import gather, read_replicas, trace


def observe(step: Step) -> None:
    # A damaged revision must not stop a diagnosis. The rehearsal meets it again, and reports it.
    with contextlib.suppress(*(() if step.request.settings.revision else (DnsError,))):
        step.recall(or_latest=True)
    api, request, diagnosing = step.api, step.request, step.state.purpose == "diagnose"
    situation = observe_situation(api, request)
    if not situation.seen.dns.workload:
        situation = replace(situation, seen=replace(situation.seen, any_program=True))
    seen, dns, settings = situation.seen, situation.seen.dns, request.settings
    replicas = read_replicas(api, seen, with_load=diagnosing)
    workload = str(ref_of(dns.workload)) if dns.workload else ""
    step.state.run = run = Inspection(
        **vars(locate_dns(api, request, situation)), version=seen.version, workload=workload
    )
    sample_probe_hosts(run, request, MOST_AUDITED)
    if is_status := step.state.purpose == "status":
        run.live, run.revisions = live_settings(seen), read_revisions(api)
    run.findings = [] if dns.workload and dns.service else [_missing(situation)]
    if seen.any_program and dns.workload:
        run.findings.append(_not_coredns(dns.workload))
    if dns.workload:
        home = SETTINGS_HOMES.get(seen.addon_manager) or _settings_home(situation, request)
        target, planned = _rehearse(api, request, situation, AuditTarget(seen, dns.workload, run.status, home), run)
        failed_reloads = [Ref(*each["pod"]) for each in replicas.values() if each["counters"].get("failed_reloads")]
        run.findings += [*planned, *rollouts.findings(target, failed_reloads, run.crash)]
        run.prospects = None if seen.any_program else Prospects.of(target)
        if dns.service and diagnosing and not (request.check_mode or seen.any_program):
            choose_probe_pods(api, settings.probe_namespace, target.template["spec"], seen, run.probing)
        if dns.service and not is_status:
            run.evidence = gather(
                api, request, target, run, replicas, diagnosing, bool(situation.distribution.template)
            )


def examine(step: Step) -> None:
    run = step.state.inspection
    if run.evidence:
        trace(step.api, run, run.evidence, step.report_progress)
    elif not run.probing.hosts:
        run.probing.through_api = probe_through_api(step.api, run.probing.request)


PHASES: dict[str, Work | ServerWork] = {
    "plan": Work("Plan", observe, "examine", after="again"),
    "examine": Work("Examine what the nodes have found", examine, END, after="probe"),
}


def _settings_home(situation: Situation, request: Request) -> str:
    if situation.reconciler:
        return f"in the source of {situation.reconciler}, and export.yml writes them as files to commit"
    return situation.distribution.settings_home(request.settings)


def _missing(situation: Situation) -> Finding:
    seen, workload = situation.seen, situation.seen.dns.workload
    remedy = (
        "Run site.yml, which installs it." if situation.distribution.template else "Let the distribution install it."
    )
    if workload is None:
        return finding("dns-missing", [names.DEPLOYMENT], "No CoreDNS was found.", remedy)
    message = "No Service on port 53 selects the DNS pods."
    if service := seen.find(names.SERVICE) or seen.find(ref_of(workload)._replace(kind="Service")):
        selector, labels = dig(service, "spec", "selector", default={}), labels_of(workload["spec"]["template"])
        wanted, had = (listing(map("=".join, each.items())) or "nothing" for each in (selector, labels))
        ports = listing(str(each["port"]) for each in service["spec"].get("ports", []))
        message += f" {ref_of(service)} selects {wanted} on the ports {ports}, and the pods have {had}."
        remedy = "Correct its selector or its ports."
    return finding("dns-missing", [ref_of(service) if service else names.SERVICE], message, remedy)


def _not_coredns(workload: Obj) -> Finding:
    message = (
        f"The cluster's DNS is not CoreDNS: {ref_of(workload)} runs {image_of(workload)}. It was judged by its answers "
        "alone, and with no probe pod, which needs CoreDNS's image."
    )
    return finding("not-coredns", [ref_of(workload)], message, "An inventory lets the nodes ask through the Service.")


def _rehearse(
    api: Api, request: Request, situation: Situation, target: AuditTarget, run: Inspection
) -> tuple[AuditTarget, list[Finding]]:
    """The target with what the plan says of it, and the findings about its future."""
    seen, distribution = situation.seen, situation.distribution
    changes, found = [], []
    try:
        plan, differences = plan_with_dry_run(api, request, situation)
        run.resolver_nodes = plan.resolver_nodes
        if forgotten := check_variables(api, request, situation, plan)[0]:
            target = replace(target, refusal=forgotten)
            found.append(
                finding("variable-forgotten", [target.ref], f"site.yml would stop. {forgotten.cause}", forgotten.remedy)
            )
        else:
            changes = list_changes(plan, differences, seen, distribution.title)
            target = replace(target, is_as_planned=not changes, differences=differences)
        # Those that are there, which a pending change would replace.
        held = [ref_of(obj) for obj in seen.objects if names.HOLD_ANNOTATION in annotations_of(obj)]
        loose = _not_in_effect(api, replace(plan, policies=seen.policies, held=held), run)
        target = replace(target, is_held=target.ref in held and not loose)
        if loose:
            found.append(finding("hold-not-in-effect", held, loose.cause, target.remedy() if changes else loose.remedy))
        found += distribution.plan_findings(target, plan)
    except DnsError as error:
        target = replace(target, refusal=error.problem)
        found += drift.refusal_findings(target)
    found += [
        *resilience.findings(target),
        *drift.scaler_findings(target),
        *distribution.findings(target, situation.roster),
    ]
    if not target.is_held and (resets := distribution.upgrade_resets(seen)):
        is_elsewhere = seen.addon_manager or situation.reconciler
        remedy = target.remedy().strip() if is_elsewhere else distribution.upgrade_remedy(request.settings)
        found.append(finding("upgrade-resets", [target.ref], resets, remedy))
    is_managed = distribution.is_adopted(seen) or (situation.reconciler and request.settings.given)
    return target, [*found, *drift.plan_findings(target, changes if is_managed else [])]


def _not_in_effect(api: Api, plan: Plan, run: Inspection) -> Problem | None:
    try:
        return not_in_effect(api, plan)
    except ApiError as error:
        if error.status != FORBIDDEN:
            raise
    run.notes.append("The admission policies were read but not tried, since this user may not rehearse a write.")
    return None

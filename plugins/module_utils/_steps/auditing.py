"""The first step of an audit or a diagnosis. It writes nothing: the plan is only rehearsed, by dry run."""

from __future__ import annotations

from dataclasses import asdict, replace

from .._change.hold_proof import not_in_effect
from .._checks import drift, outlook, resilience, rollouts
from .._checks.finding import Finding, finding
from .._checks.target import AuditTarget
from .._common.errors import DnsError, Problem
from .._common.text import listing
from .._kube import names
from .._kube.api import Api
from .._kube.objects import Ref, annotations_of, dig, labels_of, ref_of
from .._observe.addon_manager import settings_home_under
from .._observe.probing import MOST_AUDITED
from .._observe.status import Status
from .planning import (
    Request,
    Situation,
    choose_probe_pods,
    list_changes,
    observe_situation,
    plan_with_dry_run,
    run_with_probes,
    sample_probe_hosts,
)
from .state import Run
from .tracing import gather, read_replicas


def begin_audit(api: Api, request: Request, diagnosing: bool = False) -> Run:
    situation = observe_situation(api, request)
    seen, dns, settings = situation.seen, situation.seen.dns, request.settings
    replicas = read_replicas(api, seen, with_load=diagnosing)
    run = run_with_probes(api, request, situation)
    run.branch = "findings"
    sample_probe_hosts(run, settings, MOST_AUDITED)
    run.audit = {
        "diagnosing": diagnosing,
        "version": seen.version,
        "workload": str(ref_of(dns.workload)) if dns.workload else "",
        "fail_on": settings.fail_on,
        "report_file": settings.report_file,
    }
    found = [] if dns.workload and dns.service else [_missing(situation)]
    if dns.workload:
        home = settings_home_under(seen.addon_manager) or situation.distribution.settings_home(settings)
        target = AuditTarget(seen, dns.workload, Status(**run.status), home)
        target, planned = _examine(api, request, situation, target, run)
        failed_reloads = [Ref(*each["pod"]) for each in replicas.values() if each["counters"].get("failed_reloads")]
        found += [*planned, *rollouts.findings(target, failed_reloads, Problem(*run.crash) if run.crash else None)]
        run.audit["facts"] = outlook.facts_of(target)
        if dns.service and diagnosing and not request.check_mode:
            choose_probe_pods(api, settings.probe_namespace, target.template["spec"], seen, run)
        if dns.service:
            gather(api, request, target, run, replicas)
    run.audit["findings"] = list(map(asdict, found))
    return run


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


def _examine(
    api: Api, request: Request, situation: Situation, target: AuditTarget, run: Run
) -> tuple[AuditTarget, list[Finding]]:
    """The target with what the plan says of it, and the findings about its future."""
    seen, distribution = situation.seen, situation.distribution
    changes, found = [], []
    try:
        plan, differences = plan_with_dry_run(api, request, situation)
        changes = list_changes(plan, differences, seen, distribution.title)
        run.resolver_nodes = plan.resolver_nodes
        target = replace(target, is_as_planned=not changes, differences=differences)
        # Those that are there, which a pending change would replace.
        held = [ref_of(obj) for obj in seen.objects if names.HOLD_ANNOTATION in annotations_of(obj)]
        loose = not_in_effect(api, replace(plan, policies=seen.policies, held=held))
        target = replace(target, is_held=target.ref in held and not loose)
        if loose:
            found.append(finding("hold-not-in-effect", held, loose.cause, target.remedy() if changes else loose.remedy))
        found += distribution.plan_findings(target, plan)
    except DnsError as error:
        target = replace(target, refusal=error.problem)
    found += [
        *resilience.findings(target),
        *drift.scaler_findings(target),
        *distribution.findings(target, situation.roster),
    ]
    if not target.is_held and (resets := distribution.upgrade_resets(seen)):
        remedy = target.remedy().strip() if seen.addon_manager else distribution.upgrade_remedy(request.settings)
        found.append(finding("upgrade-resets", [target.ref], resets, remedy))
    return target, [*found, *drift.plan_findings(target, changes if distribution.is_adopted(seen) else [])]

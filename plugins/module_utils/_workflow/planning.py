"""Observes, plans and checks the plan by dry run. A run, its check mode and an audit all start here."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from .._change.admission import makes_pods, refuse_inadmissible
from .._change.dry_run import dry_run_plan
from .._change.hold_proof import may_write_policies, not_in_effect
from .._change.records import last_good_corefile, load_undo, refuse_taken_names
from .._checks import node_faults
from .._checks.rollouts import crash_finding
from .._common.errors import ApiError, DnsError, Problem
from .._common.text import listing, note_if, sentences, warn_if
from .._distributions.base import Distribution
from .._distributions.registry import DISTRIBUTIONS, detect, under_reconciler
from .._dns.client import NEW
from .._kube import names
from .._kube import pods as pod_state
from .._kube.annex import is_annex
from .._kube.api import Api
from .._kube.field_owners import could_conflict
from .._kube.nodes import OS_LABEL, eligible, minor_version
from .._kube.objects import Obj, Ref, dig, name_of, pod_spec_of, ref_of
from .._kube.progress import newest_unready
from .._observe.addon_manager import refuse_reverted
from .._observe.controllers import reconciler_of
from .._observe.installation import mounted_configs
from .._observe.kubelets import passes_on_node_file, read_kubelets
from .._observe.observation import Observation, live_network
from .._observe.port_forward import probe_through_api
from .._observe.probing import MOST_WHEN_UNCHANGED, choose_probe_hosts, probe_request, sample_hosts
from .._observe.readiness import explain_unready, find_denial
from .._observe.reading import observe, read_api_servers, read_related
from .._observe.revisions import read_revisions
from .._observe.roster import Roster, refuse_other_clusters, without_strangers
from .._observe.server import Server
from .._observe.status import assess, find_pod_proxy, ready_replicas
from .._plan.additions import supports_same_node_routing
from .._plan.hold import HOW_TO_GET_POLICIES, UNKNOWN_INSTALLER
from .._plan.inputs import PlanInput, Templates
from .._plan.memory import Need, shortage_notes
from .._plan.node_caches import targets_behind_caches, with_caches_served
from .._plan.plan import Difference, Plan
from .._plan.policy import policy_objects, refuse_crowded
from .._plan.preview import essentials, headline, is_bookkeeping
from .._plan.probe_pod import image_source
from .._plan.questions import bypass_questions, plan_questions
from .._plan.recording import with_records
from .._plan.remembering import forgotten, forgotten_problem, in_force
from .._plan.sizing import pod_to_move
from .._plan.upstreams import named_upstreams
from .._plan.wanted_names import refuse_imported_over
from .._settings.settings import PREFIX, Settings
from .state import Change, Intent, Probing, Run, Texts

OLDEST_MINOR = 27
_UNCOUNTED = "The Services and endpoints could not be counted, so the memory limit was judged by the pods' use alone."
# A change to these alone alters no node's way to DNS.
_OFF_THE_PATH = {*names.POLICY_KINDS, *(ref.kind for ref in (names.BUDGET, *names.EXTRAS))}


@dataclass(frozen=True)
class Request:
    restoring: bool
    settings: Settings
    servers: Sequence[Server]
    probe_candidates: Mapping[str, Obj]
    check_mode: bool
    templates: Templates
    # Whether the diff is to have the whole objects.
    verbose: bool = False
    # The hosts that the run has begun with. To call in any other takes a process for every host of the play.
    at_hand: Sequence[str] = ()
    # On the hosts that were left alone.
    notes: Sequence[str] = ()
    # Whether it is sure to write nothing, and whether its plan goes into files.
    only_looks: bool = False
    exporting: bool = False
    # Who runs it.
    operator: str = ""
    # By node, the replicas that the nodes have found to ask resolvers which they have dropped.
    stale_replicas: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Situation:
    seen: Observation
    distribution: Distribution
    roster: Roster[Any]
    # The tool that writes the objects from its own source, where the run only looks at what that would have to change.
    reconciler: str = ""


def observe_situation(api: Api, request: Request) -> Situation:
    related = read_related(api, [ref for each in DISTRIBUTIONS for ref in each.related])
    seen = observe(api, related, [address for each in DISTRIBUTIONS for address in each.dns_addresses(related)])
    refuse_other_clusters(seen, request.servers)
    distribution = detect(seen, request.settings.distribution)
    shaped = (seen.installed, seen.dns.service, seen.dns.config if request.settings.sets_corefile else None)
    advises = (request.only_looks or request.check_mode) and not request.restoring
    if reconciler := next(filter(None, map(reconciler_of, shaped)), "") if advises else "":
        distribution = under_reconciler(seen)
    servers = without_strangers(request.servers, seen.nodes)
    api_servers = read_api_servers(api) if distribution.has_nodeless_servers else {}
    roster = distribution.roster(servers, seen.nodes, request.settings.absent_servers, api_servers)
    return Situation(seen, distribution, roster, reconciler)


def plan_input(api: Api, request: Request, situation: Situation) -> PlanInput:
    seen, distribution = situation.seen, situation.distribution
    if minor_version(seen.version) < OLDEST_MINOR:
        raise DnsError(f"This cluster runs {seen.version}.", f"Upgrade it to 1.{OLDEST_MINOR} or later first.")
    if not request.restoring:
        refuse_reverted(seen.addon_manager, seen.installed)
    installers = "|".join(distribution.installers(seen))
    exporting = request.exporting or bool(situation.reconciler)
    return PlanInput(
        request.settings,
        seen,
        situation.roster,
        _has_same_node_routing(api, seen),
        request.templates,
        distribution.refs(seen),
        "" if exporting else _policy_api(api, request, seen, installers),
        installers,
        exporting,
    )


def plan_with_dry_run(api: Api, request: Request, situation: Situation) -> tuple[Plan, list[Difference]]:
    seen, distribution, given = situation.seen, situation.distribution, plan_input(api, request, situation)
    plan = distribution.plan_restore(given) if request.restoring else distribution.plan(given)
    plan = with_records(with_caches_served(plan, given), seen)
    if not request.restoring:
        refuse_imported_over(request.settings, plan.corefile, mounted_files(seen, plan), plan.network.port)
    differences = dry_run_plan(api, plan, plan.scope, seen.nodes, request.only_looks)
    if plan.scope and not given.exporting:
        plan = _with_policies(given, plan, differences)
        differences += dry_run_plan(
            api, plan, [ref for ref in plan.scope if ref.kind in names.POLICY_KINDS], seen.nodes, request.only_looks
        )
    if differences and dig(plan.converged(plan.refs.deployment, seen.find(plan.refs.deployment)), "spec", "paused"):
        raise DnsError(f"{plan.refs.deployment} is paused, so no change could roll out.", "Resume it, and run again.")
    return plan, differences


def _with_policies(given: PlanInput, plan: Plan, differences: list[Difference]) -> Plan:
    stored = {ref_of(obj): obj for obj in given.seen.objects} | {each.ref: each.after or {} for each in differences}
    policies = [obj for hold in plan.holds for obj in policy_objects(given.policy_api, hold, stored[hold.ref])]
    scope = list(dict.fromkeys([*plan.scope, *map(ref_of, [*policies, *given.seen.policies])]))
    for hold in plan.holds:
        refuse_crowded(hold, stored[hold.ref])
    return replace(plan, scope=scope, policies=policies, holds=[])


def check_variables(api: Api, request: Request, situation: Situation, plan: Plan) -> tuple[Problem | None, list[str]]:
    """The problem if guarded variables were in force and are undefined now, and those that are meant to be empty."""
    settings, latest = request.settings, None if request.restoring else next(reversed(read_revisions(api)), None)
    last = in_force(latest) if latest else _earlier_variables(api, request, situation, plan)
    missing = {} if settings.revision else forgotten(last, settings)
    emptied = [PREFIX + name for name in last if latest and not settings.sets(name)]
    return forgotten_problem(missing, latest) if missing else None, emptied


def _earlier_variables(api: Api, request: Request, situation: Situation, plan: Plan) -> Obj:
    seen, distribution = situation.seen, situation.distribution
    # What a killed first run has left was never in force.
    if request.restoring or not distribution.is_adopted(seen) or ((undo := load_undo(api)) and undo.made_backup):
        return {}
    # Ansible compiles a collection anew in every run, and few have a use for this.
    from .._plan.earlier_variables import earlier_variables

    return earlier_variables(distribution.own_edits(seen, plan, request.templates), seen, plan, request.settings)


def locate_dns(api: Api, request: Request, situation: Situation, plan: Plan | None = None) -> Run:
    """Where DNS is, and who is to ask it. For a plan with nobody to ask from a node, it is asked here already."""
    seen, distribution = situation.seen, situation.distribution
    stacked_etcd = any(each.has_stacked_etcd(seen) for each in DISTRIBUTIONS)
    status = assess(seen.dns.workload, seen.reached_service, seen.pods, seen.nodes, stacked_etcd)
    corefile = (plan and plan.corefile) or seen.dns.corefile
    places = eligible(seen.nodes, (plan and plan.pod_spec) or pod_spec_of(seen.dns.workload))
    forwarding = [
        node for node in places if "/etc/resolv.conf" in corefile and not distribution.has_own_resolv_conf(node)
    ]
    own = [pod for pod in seen.pods if seen.dns.workload and pod_state.belongs_to(pod, seen.dns.workload)]
    unready = newest_unready(own, status.lost_nodes)
    obstacle = sentences(status.obstacle, explain_unready(api, unready)[0]).rstrip(".") if unready else status.obstacle
    return Run(
        distribution=distribution.name,
        status=replace(status, pod_proxy=find_pod_proxy(seen.objects, seen.nodes), obstacle=obstacle),
        crash=crash_finding(api, seen.dns.workload, seen.pods, status),
        probing=_plan_probing(api, request, situation, plan, corefile),
        places=[node.name for node in places],
        forwarding=[node.name for node in forwarding],
        notes=[*request.notes, *note_if(None in (seen.size.services, seen.size.endpoints), _UNCOUNTED)],
    )


def _plan_probing(api: Api, request: Request, situation: Situation, plan: Plan | None, corefile: str) -> Probing:
    seen, network = situation.seen, plan.network if plan else live_network(situation.seen)
    node_names = {name for node in seen.nodes for name in (node.name, node.hostname)}
    files = mounted_files(seen, plan)
    last_good = last_good_corefile(api, plan.refs.config) if plan and seen.has_undo else ""
    questions = plan_questions(
        request.settings, seen.dns.corefile, corefile, files, network.domain, node_names, last_good, network.port
    )
    questions += bypass_questions(request.settings) if network.cache_addresses else []
    asked = [asdict(each) for each in questions if each.rule != NEW]
    resolves_nodes = situation.distribution.resolves_node_names(corefile)
    probing = Probing(
        questions, probe_request(network, resolves_nodes, asked, seen.reached_service, seen.pods, seen.nodes)
    )
    probing.request["named_upstreams"] = named_upstreams(seen.dns.corefile, files, pod_spec_of(seen.dns.workload))
    if network.addresses:
        probing.hosts = choose_probe_hosts(request.probe_candidates, situation.roster, seen.nodes)
    if plan and not probing.hosts:
        probing.through_api = probe_through_api(api, probing.request)
    return probing


def sample_probe_hosts(run: Run, request: Request, most: int) -> None:
    """Among those at hand, if they are enough. Hosts that a variable names are all asked."""
    hosts = run.probing.hosts
    if len(hosts) > most and not request.settings.probe_hosts:
        near = {host: node for host, node in hosts.items() if host in request.at_hand}
        run.probing.hosts = sample_hosts(near if len(near) >= most else hosts, run.status.placement, most)
        run.probing.is_sampled = True


def mounted_files(seen: Observation, plan: Plan | None) -> dict[str, str]:
    """What the Corefile can import once the plan is applied."""
    workload = (plan and plan.desired(plan.serving)) or seen.dns.workload
    configs = {ref: seen.find(ref) or seen.related.get(ref) for ref in (mounted_configs(workload) if workload else ())}
    if plan and plan.desired(plan.refs.config):
        configs[plan.refs.config] = plan.converged(plan.refs.config, seen.find(plan.refs.config), seen.nodes)
    return {key: text for config in configs.values() for key, text in dig(config, "data", default={}).items()}


def plan_change(api: Api, request: Request) -> tuple[Change, list[Obj]]:
    """The change, and its diff."""
    situation = observe_situation(api, request)
    plan, differences = plan_with_dry_run(api, request, situation)
    problem, emptied = check_variables(api, request, situation, plan)
    if problem:
        raise DnsError(sentences(problem.cause, "Nothing was changed."), problem.remedy)
    seen, former = situation.seen, _former_resolvers(api, request)
    lines = list_changes(plan, differences, seen, situation.distribution.title)
    lines += note_if(former, f"replace the pods, which still ask {listing(former)} though their nodes no longer do")
    lines += note_if(emptied and not lines, f"note that these are no longer set: {listing(emptied)}")
    run = Change(
        **vars(locate_dns(api, request, situation, plan)),
        plan=plan,
        intent=_intent(plan, differences, lines, bool(former), request.verbose),
        is_preview=request.check_mode and bool(lines),
        touched=[str(each.ref) for each in differences],
        resumes=seen.has_leftovers,
        renews=bool(former),
        old_pods={name_of(pod): pod_state.node_of(pod) for pod in seen.pods},
    )
    elsewhere = f"DNS belongs to {situation.reconciler}, so a run would stop. export.yml writes this change as files."
    run.notes[:0] = warn_if(lines, elsewhere) if situation.reconciler else plan.notes_on(differences, seen)
    run.notes += shortage_notes(plan.pod_spec, Need.of(seen, plan.corefile)) if plan.restoring and lines else []
    if (
        run.status.placement
        and (run.renews or _needs_canary(plan, differences))
        and not _mends_access(api, seen, differences)
    ):
        run.needs_canary = request.settings.canary
        run.texts = [Texts(mounted_files(seen, None), mounted_files(seen, plan)), *_cache_texts(plan, differences)]
    workload = next((each for each in differences if each.ref == plan.serving and makes_pods(each)), None)
    if workload:
        refuse_inadmissible(api, plan, workload, seen)
    run.places_pods = bool(workload) or run.renews or _changes_corefile(plan, differences) or _moves_pods(plan, seen)
    if run.places_pods or run.resumes or any(map(_is_on_the_path, differences)):
        choose_probe_pods(api, request.settings.probe_namespace, plan.pod_spec, seen, run.probing)
    if lines and "problem" in run.probing.through_api and not request.check_mode:
        raise DnsError(
            "No query could prove a change: no host of this run is a node, and the API's port-forward "
            f"{run.probing.through_api['problem']}.",
            f"Allow pods/portforward in {names.NAMESPACE}, or run with an inventory.",
        )
    if lines:
        refuse_taken_names(plan, seen)
    else:
        run.unheld = not_in_effect(api, plan)
        sample_probe_hosts(run, request, MOST_WHEN_UNCHANGED)
    return run, [each.as_diff() for each in (differences if request.verbose else essentials(differences))]


def _intent(plan: Plan, differences: list[Difference], lines: list[str], renews: bool, verbose: bool) -> Intent:
    """A line that only says whose an object is now is left out, if there are others."""
    marks = [str(each) for each in differences if is_bookkeeping(each) and not verbose]
    whole = headline(plan, differences, renews, lines[len(differences) :]) if lines else ""
    return Intent([each for each in lines if each not in marks] or lines, whole)


def refuse_harmful_nodes(run: Change) -> None:
    probes = run.probing.results
    node_faults.refuse_loopback(run.plan.resolver_nodes, run.status.placement, probes)
    new_hosts = (each.name for each in run.probing.questions if each.rule == NEW and each.expect)
    node_faults.refuse_wildcard_over_search([name for name in new_hosts if name.startswith("*.")], probes)
    node_faults.refuse_cache_loop(run.plan.network.cache_addresses, targets_behind_caches(run.plan), probes)
    if run.places_pods:
        node_faults.refuse_unfiltered_bridge(run.places, run.status.placement, probes)


def _former_resolvers(api: Api, request: Request) -> set[str]:
    kubelets = read_kubelets(api, list(request.stale_replicas))
    stale = (pods for node, pods in request.stale_replicas.items() if passes_on_node_file(kubelets, node))
    return {address for pods in stale for addresses in pods.values() for address in addresses}


def choose_probe_pods(api: Api, namespace: str, planned_pod: Obj, seen: Observation, probing: Probing) -> None:
    """With the image that serves now, before the change and after it."""
    with contextlib.suppress(ApiError):
        if namespace != names.NAMESPACE and api.get(Ref("Namespace", namespace)) is None:
            raise DnsError(f"The namespace {namespace} does not exist.", "Correct cluster_dns_probe_namespace.")
    pod_spec = next((pod["spec"] for pod in ready_replicas(seen.pods, seen.nodes)), planned_pod)
    if "containers" in pod_spec:
        probing.pod_source = image_source(pod_spec)
        probing.pod_nodes = [node.name for node in seen.nodes if node.ready and node.labels.get(OS_LABEL) != "windows"]


def _is_on_the_path(difference: Difference) -> bool:
    if is_annex(difference.before or difference.after):
        return False
    return difference.ref.kind not in _OFF_THE_PATH and any(map(difference.at, ("spec", "data", "rules", "subjects")))


def _moves_pods(plan: Plan, seen: Observation) -> bool:
    deployment = seen.find(plan.refs.deployment)
    return bool(not plan.restoring and deployment and pod_to_move(deployment, seen.pods, seen.nodes))


def _policy_api(api: Api, request: Request, seen: Observation, installers: str) -> str:
    """Empty unless the settings are to be held, and can be."""
    wanted = False if request.restoring else request.settings.hold
    if wanted and seen.policy_api and not installers:
        if wanted is True:
            raise DnsError(f"cluster_dns_hold is true, but nothing can be held. {UNKNOWN_INSTALLER}", "Set it to auto.")
        return ""
    if wanted and seen.policy_api and (wanted is True or seen.policies or may_write_policies(api, seen.policy_api)):
        return seen.policy_api
    if wanted is True:
        raise DnsError(
            "cluster_dns_hold is true, but this cluster serves no MutatingAdmissionPolicy that this user may read.",
            f"{HOW_TO_GET_POLICIES} Or set it to auto.",
        )
    return ""


def _has_same_node_routing(api: Api, seen: Observation) -> bool:
    """The version says only that the API may know it. A feature gate can still have it off."""
    if not supports_same_node_routing(seen):
        return False
    if dig(seen.dns.service, "spec", "trafficDistribution") == names.SAME_NODE:
        return True
    spec = {"trafficDistribution": names.SAME_NODE, "ports": [{"port": 53}]}
    try:
        api.create(Ref("Service", "coredns-ha-trial", names.NAMESPACE).new(spec=spec), dry_run=True)
    except ApiError as error:
        return "spec.trafficDistribution" not in error.fields
    return True


def list_changes(plan: Plan, differences: list[Difference], seen: Observation, title: str) -> list[str]:
    found = list(map(str, differences))
    if _moves_pods(plan, seen):
        found.append("move replicas that share a node to free ones")
    if owned := [str(ref_of(obj)) for obj in seen.objects if plan.edits(ref_of(obj)) and could_conflict(obj)]:
        found.append(f"give up the ownership of our fields in {listing(owned)}")
    if plan.files.hosts:
        found.append(f"update the files on {listing(plan.files.hosts)}")
    if plan.files.restart:
        found.append(f"restart {title} on {listing(plan.files.restarted)}, one at a time")
    if seen.has_leftovers:
        found.append("finish what another run began")
    return found


def _needs_canary(plan: Plan, differences: list[Difference]) -> bool:
    changed = {each.ref: each for each in differences}
    rolls = plan.serving in changed and changed[plan.serving].at("spec", "template")
    return rolls or _changes_corefile(plan, differences) or bool(_cache_texts(plan, differences))


def _mends_access(api: Api, seen: Observation, differences: list[Difference]) -> bool:
    """Without its access a canary cannot work, and the serving pods are in trouble too."""
    changed = [each for each in differences if each.ref in names.ACCESS]
    is_edited = any(each.at("rules") or each.at("subjects") for each in changed)
    return any(each.before is None for each in changed) or bool(is_edited and find_denial(api, seen.pods[0]))


def _cache_texts(plan: Plan, differences: list[Difference]) -> list[Texts]:
    changed = (each for each in differences if str(each.ref) in plan.caches and each.at(*names.COREFILE_PATH))
    return [Texts(dig(each.before, "data"), dig(each.after, "data"), is_of_cache=True) for each in changed]


def _changes_corefile(plan: Plan, differences: list[Difference]) -> bool:
    return any(each.ref == plan.refs.config and each.at(*names.COREFILE_PATH) for each in differences)

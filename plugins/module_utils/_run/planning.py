"""The first step of a run: observe, plan, rehearse, and take the lock if there is something to change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from .. import _names as names
from .._api import Api
from .._errors import ApiError, DnsError
from .._k3s import layout
from .._k3s.authority import authority_digests
from .._k3s.roster import Roster, take_roster
from .._k3s.server import Server
from .._k3s.service import flag_values
from .._kube.nodes import minor_version, usable
from .._kube.objects import Obj, Ref, dig, named
from .._plan.manifest import SAME_NODE
from .._plan.objects import supports_same_node_routing
from .._plan.observation import Observation, observe
from .._plan.plan import Plan
from .._plan.restore import plan_restore
from .._plan.sizing import pod_to_move
from .._plan.takeover import is_ours, plan_takeover
from .._settings.settings import Settings
from .._text import listing
from .lock import Lock, new_holder
from .probing import choose_probe_hosts, probe_request
from .rehearsal import Difference, rehearse
from .state import Run
from .status import assess

OLDEST_MINOR = 27


@dataclass(frozen=True)
class Request:
    restoring: bool
    settings: Settings
    servers: Sequence[Server]
    probe_candidates: Mapping[str, Obj]
    check_mode: bool


def begin(api: Api, request: Request, earlier: Run) -> tuple[Run, list[Obj]]:
    """Returns the run and its diff. `earlier` is the same run, if it has had to restart servers first."""
    lock = Lock(api, holder := earlier.lock_holder or new_holder())
    try:
        run, diffs = _plan(api, request)
        # A killed run may have changed things while we waited for its lock to lapse.
        if run.course in ("change", "restart") and lock.acquire():
            run, diffs = _plan(api, request)
        if run.course == earlier.course == "restart":
            raise DnsError("k3s was restarted, but did not stage its add-on. Look for what else disables coredns.")
    except DnsError:
        lock.release()
        raise
    if run.course in ("change", "restart"):
        run.lock_holder = holder
    elif not request.check_mode:
        lock.release()
    return run, diffs


def _plan(api: Api, request: Request) -> tuple[Run, list[Obj]]:
    settings, seen = request.settings, observe(api)
    _refuse_other_clusters(seen, request.servers)
    roster = take_roster(request.servers, seen.nodes, settings.absent_servers)
    plan, differences = _plan_and_rehearse(api, request, seen, roster)
    changes = _changes(plan, differences, seen)
    status = assess(seen.live, seen.pods, seen.nodes)

    run = Run(plan=asdict(plan), changes=changes, status=asdict(status), notes=_notes(plan, differences, seen))
    run.needs_canary = settings.canary and bool(status.placement) and _needs_canary(plan, differences)
    run.probe_hosts = choose_probe_hosts(request.probe_candidates, roster, seen.nodes)
    run.probe_request = probe_request(plan, settings.outside_name, status.same_node_routing, seen.pods, seen.nodes)
    run.resolver_nodes = _resolver_nodes(plan, seen) if not request.restoring else []
    if changes and request.check_mode:
        run.course, run.manifest_files = "preview", plan.files.manifest
        run.addon_files = {
            host: ([] if request.restoring else plan.files.prepare.get(host, [])) + plan.files.addon.get(host, [])
            for host in {*plan.files.prepare, *plan.files.addon}
        }
    elif plan.restarts:
        run.course, run.addon_files = "restart", plan.files.prepare
    elif changes:
        run.course = "change"
    return run, [each.as_diff() for each in differences]


def _refuse_other_clusters(seen: Observation, servers: Sequence[Server]) -> None:
    if "k3s" not in seen.version:
        raise DnsError(
            f"This cluster runs {seen.version}, which is not k3s. The coredns_deployment module alone sets replicas "
            f"and strategy on any cluster."
        )
    if minor_version(seen.version) < OLDEST_MINOR:
        raise DnsError(f"This cluster runs {seen.version}. Upgrade it to 1.{OLDEST_MINOR} or later first.")
    trusted = set(authority_digests(seen.root_authority))
    for server in servers:
        if trusted and server.has_started and not trusted & set(server.authorities):
            raise DnsError(
                f"The API that this run reaches belongs to another cluster than {server.host}: their certificate "
                f"authorities differ. Check cluster_dns_kubeconfig and cluster_dns_context."
            )


def _plan_and_rehearse(api: Api, request: Request, seen: Observation, roster: Roster) -> tuple[Plan, list[Difference]]:
    if request.restoring:
        plan = plan_restore(request.settings, seen, roster)
        return plan, rehearse(api, plan, seen.nodes)
    # The version says only that the API may know same-node routing. A feature gate can still have it off.
    in_use = dig(seen.live.get(names.SERVICE), "spec", "trafficDistribution") == SAME_NODE
    same_node = supports_same_node_routing(seen) and (in_use or _accepts_same_node_routing(api))
    plan = plan_takeover(request.settings, seen, roster, same_node)
    return plan, rehearse(api, plan, seen.nodes)


def _accepts_same_node_routing(api: Api) -> bool:
    spec = {"trafficDistribution": SAME_NODE, "ports": [{"port": 53}]}
    try:
        api.create(Ref("Service", "coredns-ha-trial", names.NAMESPACE).new(spec=spec), dry_run=True)
    except ApiError as error:
        return "trafficDistribution" not in str(error)
    return True


def _changes(plan: Plan, differences: list[Difference], seen: Observation) -> list[str]:
    changes = list(map(str, differences))
    deployment = seen.live.get(names.DEPLOYMENT)
    if plan.owner == layout.ADDON and deployment and pod_to_move(deployment, seen.pods, seen.nodes):
        changes.append("move replicas that share a node to free ones")
    if plan.files.hosts:
        changes.append(f"update the files on {listing(plan.files.hosts)}")
    if plan.restarts:
        changes.append(f"restart k3s on {listing(each['host'] for each in plan.restarts)}, one at a time")
    if seen.has_leftovers:
        changes.append("finish what an interrupted run began")
    return changes


def _needs_canary(plan: Plan, differences: list[Difference]) -> bool:
    changed = {each.ref: each for each in differences}
    # Without its access a canary cannot work, and the serving pods are in trouble too.
    if any(ref in changed and changed[ref].before is None for ref in names.ACCESS):
        return False
    watched = {plan.serving: ("spec", "template"), names.CONFIG_MAP: ("data", "Corefile")}
    return any(ref in changed and changed[ref].at(*path) for ref, path in watched.items())


def _notes(plan: Plan, differences: list[Difference], seen: Observation) -> list[str]:
    """At a takeover, say what becomes of that which the user had set by hand."""
    if plan.owner != layout.ADDON or not seen.live or any(map(is_ours, seen.live.values())):
        return []
    notes = [f"The objects as they were before the takeover are saved in {names.BACKUP}."]
    for difference in differences:
        if difference.ref == names.DEPLOYMENT and difference.before:
            old, new = (dig(obj, "spec", "template", "spec") for obj in (difference.before, difference.after))
            containers = [named(spec["containers"], names.CONTAINER) for spec in (old, new)]
            dropped = {*old, *containers[0]} - {*new, *containers[1]}
            dropped |= {key for key in ("image", "resources") if containers[0].get(key) != containers[1].get(key)}
            dropped |= {"tolerations" for each in old.get("tolerations", []) if each not in new["tolerations"]}
            if dropped:
                notes.append(
                    f"The earlier pods had their own {listing(dropped)}. Use variables or patches to keep that."
                )
    return notes


def _resolver_nodes(plan: Plan, seen: Observation) -> list[str]:
    if "/etc/resolv.conf" not in plan.corefile:
        return []
    return [
        node.name
        for node in usable(seen.nodes, dig(plan.desired(plan.serving), "spec", "template", "spec"))
        if not flag_values(node.k3s_args, "resolv-conf") and "K3S_RESOLV_CONF" not in node.k3s_env
    ]

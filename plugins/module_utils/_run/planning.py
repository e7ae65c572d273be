"""The first step of a run: observe, plan, rehearse, and take the lock if there is something to change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from .. import _names as names
from .._api import Api
from .._errors import ApiError, DnsError
from .._k3s.identity import refuse_other_clusters
from .._k3s.roster import Roster, take_roster
from .._k3s.server import Server
from .._kube.objects import Obj, Ref, dig
from .._plan.manifest import SAME_NODE
from .._plan.objects import supports_same_node_routing
from .._plan.observation import Observation, observe
from .._plan.plan import Plan
from .._plan.restore import plan_restore
from .._plan.takeover import plan_takeover
from .._settings.settings import Settings
from . import effects
from .lock import Lock, new_holder
from .probing import choose_probe_hosts, probe_request
from .rehearsal import Difference, rehearse
from .state import Run
from .status import assess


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
    refuse_other_clusters(seen, request.servers)
    roster = take_roster(request.servers, seen.nodes, settings.absent_servers)
    plan, differences = _plan_and_rehearse(api, request, seen, roster)
    changes = effects.changes(plan, differences, seen)
    status = assess(seen.live, seen.pods, seen.nodes)

    run = Run(
        plan=asdict(plan), changes=changes, status=asdict(status), notes=effects.takeover_notes(plan, differences, seen)
    )
    run.needs_canary = settings.canary and bool(status.placement) and effects.needs_canary(plan, differences)
    run.touched = [str(each.ref) for each in differences]
    run.probe_hosts = choose_probe_hosts(request.probe_candidates, roster, seen.nodes)
    run.probe_request = probe_request(plan, settings.outside_name, status.same_node_routing, seen.pods, seen.nodes)
    run.resolver_nodes = effects.resolver_nodes(plan, seen) if not request.restoring else []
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

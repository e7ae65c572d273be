"""Leads the names that the variables ask for through a node-local cache, which would send them straight upstream."""

from __future__ import annotations

from dataclasses import replace

from .._common.text import listing, note_if, warn_if
from .._common.yaml_io import load_documents
from .._corefile.own_names import OwnName
from .._corefile.reading import forward_targets
from .._corefile.served import is_within
from .._dns.resolvers import RESOLVER_FILES
from .._kube import names
from .._kube.edits import changes_of, edited
from .._kube.field_owners import installers_of
from .._kube.merge import put, value_at
from .._kube.objects import Obj, dig, ref_of
from .._observe.caches import configs_of, find_caches
from .._observe.observation import Network
from .._observe.originals import original
from .._settings.settings import PREFIX, Settings
from .cache_corefile import edit_cache_corefile, own_names_of, unserved
from .corefile_checks import refuse_unworkable
from .held import HeldCount
from .hold import describe_hold, plan_hold
from .inputs import PlanInput
from .plan import FoundCorefile, Plan
from .wanted_names import names_in_own_text, wanted_names

_ONLY_FOR_COREDNS = ("cache", "forward", "log_queries", "corefile_lines")


def with_caches_served(plan: Plan, given: PlanInput) -> Plan:
    seen, caches = given.seen, find_caches(given.seen.objects)
    if not (caches and plan.scope):
        return plan
    wanted = [] if plan.restoring else _names_to_pass_on(given.settings, plan.network)
    configs = {ref_of(config): _edit(given, plan, cache, config, wanted) for cache, config in _configs(given, wanted)}
    # An export must go on stating what the source has taken from an earlier one.
    is_stated = given.exporting and (wanted or given.settings.block_aaaa)
    objects = [each for ref, each in configs.items() if is_stated or changes_of(each) or changes_of(seen.find(ref))]
    if service := plan.network.behind_cache and seen.find(plan.network.behind_cache):
        base, routes = original(seen, service), given.same_node_routing and not plan.restoring
        objects.append(edited(base, put(base, ["spec", "trafficDistribution"], names.SAME_NODE) if routes else base))
    installers = "|".join(filter(None, [given.installers, *(each for one in caches for each in installers_of(one))]))
    objects, holds = plan_hold(replace(given, installers=installers), objects, HeldCount(0))
    refs, held = list(map(ref_of, objects)), [each.ref for each in holds]
    texts = [ref for ref in refs if ref in configs]
    return replace(
        plan,
        scope=list(dict.fromkeys([*plan.scope, *refs])),
        edited=[*(each for each in plan.edited if ref_of(each) not in refs), *objects],
        holds=[*plan.holds, *holds],
        held=[*plan.held, *held],
        description=[*plan.description, *(describe_hold(given, holds) if holds else ())],
        caches={str(ref): ref_of(cache) for cache, config in _configs(given, []) if (ref := ref_of(config)) in texts},
        corefiles=plan.corefiles | {str(ref): FoundCorefile.of(seen, ref) for ref in texts},
        notes=[*plan.notes, *_notes(given.settings, [each for each in objects if changes_of(each)], bool(holds))],
    )


def targets_behind_caches(plan: Plan) -> list[str]:
    """Where CoreDNS sends outside names while the caches are edited. A restore begins with the installer's targets."""
    if not any(changes_of(each) for each in plan.edited if str(ref_of(each)) in plan.caches):
        return []
    found = plan.corefiles.get(str(plan.refs.config))
    installers = forward_targets(found.installers, ".") if found else RESOLVER_FILES[:1]
    return [*installers, *forward_targets(plan.corefile, ".")]


def _configs(given: PlanInput, wanted: list[OwnName]) -> list[tuple[Obj, Obj]]:
    found = []
    for cache in find_caches(given.seen.objects):
        configs = [each for each in configs_of(cache, given.seen.objects) if value_at(each, names.COREFILE_PATH)]
        if wanted and not configs:
            raise unserved(cache, "no ConfigMap that it mounts has the key Corefile", "Give it one")
        found += [(cache, each) for each in configs]
    return found


def _names_to_pass_on(settings: Settings, network: Network) -> list[OwnName]:
    """With "." if outside names go elsewhere than to the node's resolvers."""
    found = [*wanted_names(settings), *names_in_own_text(settings, network.port)]
    return [each for each in found if not is_within(each.name, network.domain) and each.targets != RESOLVER_FILES[:1]]


def _edit(given: PlanInput, plan: Plan, cache: Obj, config: Obj, wanted: list[OwnName]) -> Obj:
    base, settings = original(given.seen, config), given.settings
    if plan.restoring or not (wanted or settings.block_aaaa):
        return edited(base, base)
    given.refuse_controlled([config])
    refuse_unworkable(settings, plan.network.cache_addresses)
    # The cache adds a block for each of these to its Corefile, and does not start with two for one zone.
    stubs = (dig(each, "data", "stubDomains", default="") for each in configs_of(cache, given.seen.objects))
    taken = {zone.lower().strip(".") for text in stubs for each in load_documents(text) for zone in each}
    if twice := taken.intersection(each.name.removeprefix("*.") for each in wanted):
        raise unserved(cache, f"the stubDomains that it mounts have {listing(twice)} too", "Take that out there")
    # kubespray keeps the Corefile of a second cache beside the first's.
    texts = {key: text for key, text in base["data"].items() if key.startswith("Corefile")}
    own, domain = own_names_of(base["data"]), plan.network.domain
    data = {key: edit_cache_corefile(text, own, cache, settings, wanted, domain) for key, text in texts.items()}
    return edited(base, put(base, ["data"], base["data"] | data))


def _notes(settings: Settings, changed: list[Obj], is_held: bool) -> list[str]:
    unseen = listing(PREFIX + name for name in _ONLY_FOR_COREDNS if getattr(settings, name))
    objects = listing(str(ref_of(each)) for each in changed)
    return [
        *warn_if(changed and not is_held, f"The node-local cache's installer resets {objects}. Run site.yml after it."),
        *note_if(
            unseen and not settings.upstreams,
            f"The node-local cache asks for outside names itself, so {unseen} concerns only the names that it passes "
            "on. With cluster_dns_upstreams, it passes on all.",
        ),
    ]

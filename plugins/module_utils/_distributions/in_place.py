"""The plans where the objects stay the distribution's, and are only edited."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, NamedTuple

from .._checks.drift import kept_out
from .._checks.finding import Finding, finding
from .._checks.target import AuditTarget
from .._common.errors import DnsError
from .._common.text import listing, note_if, warn_if, warning
from .._kube.edits import changes_of, edited, pinned
from .._kube.marks import marked
from .._kube.merge import Edit, merge, value_at
from .._kube.names import COREFILE_PATH
from .._kube.nodes import eligible
from .._kube.objects import Obj, dig, pod_spec_of, ref_of
from .._kube.pods import image_of, image_path, version_of
from .._kube.scalers import Proportional
from .._observe.observation import Observation, live_network
from .._observe.originals import original, record_of
from .._observe.roster import Roster
from .._plan.additions import budget_if_needed, plan_extras
from .._plan.corefile_checks import NO_LAMEDUCK, corefile_notes
from .._plan.corefile_in_place import edit_config
from .._plan.count import Count, default_autoscaling_obstacle, plan_count, untouched_scalers
from .._plan.file_plan import FilePlan
from .._plan.held import HeldCount
from .._plan.hold import describe_hold, giving_way, plan_hold, without_count_note, yielded_notes
from .._plan.inputs import PlanInput, Templates
from .._plan.memory import Fitting
from .._plan.patches import refuse_unknown_targets
from .._plan.per_node import plan_daemon_set
from .._plan.plan import NOTHING_TO_RESTORE, FoundCorefile, Plan, scope_of
from .._plan.recording import with_stored_record
from .._plan.shape import Ours, shape
from .._plan.sizing import spread_count
from .._settings.settings import COREFILE_PARTS, Settings
from .base import Distribution
from .saved_values import HiddenUpgrade, allow_for_upgrade, older_corefile_notes, other_image_notes, overwritten_notes

# The count for an idle Deployment whose earlier one an upgrade has wiped.
_USUAL_COUNT = 2


class DeploymentEdit(NamedTuple):
    """The DNS Deployment as the distribution has it, and as it is to be."""

    base: Obj
    wanted: Obj
    # The partial objects that made the one into the other.
    overlays: list[Obj]
    floor: int


@dataclass(frozen=True)
class Persistence:
    files: FilePlan = field(default_factory=FilePlan)
    description: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class InPlace(Distribution):
    serves_helm = False
    toleration_home = "an edit or a patch of the Deployment"
    # Where its Corefile is set, and its own setting for some of our Corefile variables.
    corefile_home = ""
    corefile_settings: ClassVar[Mapping[str, str]] = {}

    def upgrade_remedy(self, settings: Settings) -> str:
        return "Run site.yml after it; its summary says how to make settings last."

    def persist(self, given: PlanInput, edit: DeploymentEdit) -> Persistence:
        raise NotImplementedError

    def corefile_resets(self, corefile: str) -> str:
        """What overwrites this Corefile, if anything does."""
        return f"The next upgrade by {self.title} overwrites the Corefile."

    def remove_persistence(self, given: PlanInput) -> Persistence:
        """Takes back what `persist` did."""
        return Persistence()

    def hidden_upgrade(self, seen: Observation) -> HiddenUpgrade | None:
        """None where an upgrade writes its own values over ours, or where there has been none."""
        return None

    def autoscaling_obstacle(self, seen: Observation, running: list[Proportional], floor: int) -> str:
        return default_autoscaling_obstacle(seen, running, floor)

    def plan(self, given: PlanInput) -> Plan:
        settings, seen, refs = given.settings, given.seen, given.refs
        base_config, base_service, base = self._originals(given)
        _refuse_blanket_toleration(base, self.toleration_home)
        refuse_unknown_targets(settings.patches, (*refs.workloads, ref_of(base_service), refs.budget, *refs.extras))

        originals = {ref_of(obj): obj for obj in (base_config, base_service, base)}
        ours = Ours(
            settings, given.same_node_routing, partial(edit_config, given), partial(Fitting.of, seen), given.exporting
        )
        shaped = shape(originals, None, ours).checked()
        config, service, deployment = (
            edited(base_config, shaped.of("ConfigMap")),
            shaped.of("Service"),
            shaped.of("Deployment"),
        )
        template, overlays, lameduck = deployment["spec"]["template"], shaped.overlays, shaped.lameduck
        per_node = settings.mode == "per_node"
        count = plan_count(given, template, self.autoscaling_obstacle)
        rolling = {"spec": {"strategy": count.strategy.as_spec()}}
        deployment, live = edited(base, merge(deployment, rolling)), seen.installed or {}
        if any(value_at(overlay, image_path(base)) for overlay in overlays):
            deployment = pinned(deployment, image_path(base), live)
        deployment, stale = allow_for_upgrade(seen, deployment, self.hidden_upgrade(seen), self.title)

        wanted = with_stored_record(seen, giving_way(given, deployment))
        edit = DeploymentEdit(base, wanted, [*overlays, rolling], count.floor)
        persistence = Persistence() if given.exporting else self.persist(given, edit)
        daemon_sets = [plan_daemon_set(given, edit.wanted, lameduck)] if per_node else []
        own = list(map(marked, budget_if_needed(given, template) + daemon_sets))
        least = len(eligible(seen.nodes, pod_spec_of(daemon_sets[0]))) if per_node else count.replicas
        extras, notes = plan_extras(given, [*own, config, service, deployment, *daemon_sets], count, least)
        notes += warn_if(not lameduck, NO_LAMEDUCK)
        changed = [config, edited(base_service, service), *count.edited, deployment]
        changed, holds = plan_hold(given, changed + _unused_services(seen), _held_count(settings, count))
        held = [each.ref for each in holds]
        stale += [note for obj in changed for note in overwritten_notes(given, obj, self.title)]
        stale += older_corefile_notes(seen, config, self.hidden_upgrade(seen), self.title)
        lasting = describe_hold(given, holds) if self.upgrade_resets(seen) and not given.exporting else []
        return Plan(
            network=live_network(seen),
            replicas=count.replicas,
            scaled=count.scaled,
            service=ref_of(service),
            refs=refs,
            scope=scope_of((refs.budget, refs.daemon_set), [*seen.live.values(), *extras], changed, refs),
            extras=own + extras,
            corefiles={str(refs.config): FoundCorefile.of(seen, refs.config)},
            edited=changed,
            holds=holds,
            held=held,
            files=persistence.files,
            description=[*count.description, *self._describe_mode(given), *persistence.description, *lasting],
            notes=[
                *(*shaped.notes, *stale, *yielded_notes(changed), *persistence.notes, *notes),
                *self._corefile_notes(given, config, version_of(image_of(deployment)), refs.config in held),
            ],
        )

    def _describe_mode(self, given: PlanInput) -> list[str]:
        return note_if(
            given.settings.mode == "per_node",
            f"{given.refs.deployment} stays at 0. If an upgrade starts it again, its pods do no harm. "
            "After an upgrade, a run follows its image.",
        )

    def _corefile_notes(self, given: PlanInput, config: Obj, version: tuple[int, ...], is_held: bool) -> list[str]:
        settings, notes = given.settings, corefile_notes(given.settings, version)
        if lines := kept_out(given.seen.dns.config):
            notes.append(f"Its installer has changed the Corefile under the hold, and this run takes that in: {lines}.")
        resets = self.corefile_resets(value_at(config, COREFILE_PATH))
        if changes_of(config) and resets and not (is_held or given.exporting):
            used = [name for name in COREFILE_PARTS if getattr(settings, name)]
            native = listing(self.corefile_settings[name] for name in used if name in self.corefile_settings)
            note = f"{resets} Run site.yml after it, or set {native or 'the same'} in {self.corefile_home}."
            notes.append(warning(note) if settings.sets_corefile else note)
        return notes

    def own_edits(self, seen: Observation, plan: Plan, templates: Templates) -> list[Edit]:
        objects = filter(None, map(seen.find, (plan.refs.config, plan.refs.deployment)))
        return [each for obj in objects for each in record_of(seen, obj).changes]

    def findings(self, target: AuditTarget, roster: Roster[Any]) -> Iterator[Finding]:
        yield from super().findings(target, roster)
        seen = target.seen
        if lines := kept_out(seen.dns.config):
            message = f"The hold has kept out a change of the Corefile by its installer: {lines}."
            yield finding("installer-change-waiting", [ref_of(seen.dns.config or {})], message, target.remedy())
        if seen.installed and (running := image_of(target.workload)) != (present := image_of(seen.installed)):
            message = f"The DaemonSet runs {running}, but {ref_of(seen.installed)} has {present}."
            yield finding("image-lags", [target.ref], message, target.remedy())

    def plan_restore(self, given: PlanInput) -> Plan:
        seen, refs = given.seen, given.refs
        originals, persistence, ours = self._originals(given), self.remove_persistence(given), _our_objects(given)
        traces = [*ours, *seen.policies, *seen.annexes, *filter(changes_of, seen.objects), *persistence.files.hosts]
        needed = bool(traces) or seen.has_backup or seen.has_leftovers
        config, service, deployment = (edited(obj, obj) for obj in originals)
        upgrade = self.hidden_upgrade(seen) if needed else None
        deployment, doubts = allow_for_upgrade(seen, without_count_note(deployment), upgrade, self.title)
        doubts += other_image_notes(deployment, upgrade, self.title)
        doubts += older_corefile_notes(seen, config, upgrade, self.title)
        changed = [config, service, deployment, *untouched_scalers(seen, refs), *_unused_services(seen)]
        doubts += [note for obj in changed for note in overwritten_notes(given, obj, self.title)]
        outcome = "Our changes are taken back." if doubts else f"DNS is as {self.title} set it."
        return Plan(
            network=live_network(seen),
            replicas=spread_count(originals[-1]) or min(len(seen.nodes), _USUAL_COUNT),
            scaled=True,
            restoring=True,
            service=ref_of(originals[1]),
            refs=refs,
            scope=scope_of((refs.budget, refs.daemon_set), ours, changed, refs) if needed else [],
            corefiles={str(refs.config): FoundCorefile.of(seen, refs.config)},
            edited=changed,
            files=persistence.files,
            description=[
                f"{outcome} The replica count stays, unless an autoscaler owns it." if needed else NOTHING_TO_RESTORE
            ],
            notes=[*doubts, *persistence.notes],
        )

    def _originals(self, given: PlanInput) -> tuple[Obj, Obj, Obj]:
        """The ConfigMap, the Service and the Deployment, without our changes."""
        (_serving, service, config), workload, refs = given.seen.dns, given.seen.installed, given.refs
        reinstall = f"Let {self.title} install its CoreDNS as a Deployment, and run again."
        given.refuse_controlled(filter(None, [workload, service, *_our_objects(given)]), self.serves_helm)
        if workload is None or ref_of(workload) != refs.deployment:
            raise DnsError(f"There is no {refs.deployment}.", reinstall)
        selector = dig(workload, "spec", "selector", "matchLabels")
        if (
            config is None
            or ref_of(config) != refs.config
            or not selector
            or selector.items() - refs.pod_labels.items()
        ):
            raise DnsError(
                f"{refs.deployment} is not laid out as {self.title}'s: it must select {refs.pod_selector} and mount "
                f"the {refs.config} with its Corefile.",
                "Use coredns_deployment alone.",
            )
        if service is None:
            raise DnsError("No Service on port 53 selects the DNS pods.", reinstall)
        return original(given.seen, config), original(given.seen, service), original(given.seen, workload)


def _held_count(settings: Settings, count: Count) -> HeldCount:
    if settings.mode == "per_node":
        return HeldCount(count.floor, fallback=count.replicas or _USUAL_COUNT)
    exact = bool(settings.replicas and not count.scaled)
    return HeldCount(count.floor, exact, firm=bool(settings.replicas or settings.min_replicas))


def _unused_services(seen: Observation) -> list[Obj]:
    """The Services that an earlier run took for the cluster's, with its changes taken back."""
    others = [obj for obj in seen.objects if obj["kind"] == "Service" and obj != seen.dns.service]
    return [edited(obj, obj) for obj in (original(seen, each) for each in others if changes_of(each))]


def _our_objects(given: PlanInput) -> list[Obj]:
    return [
        obj
        for ref, obj in given.seen.live.items()
        if ref in (given.refs.budget, given.refs.daemon_set, *given.refs.extras)
    ]


def _refuse_blanket_toleration(deployment: Obj, home: str) -> None:
    if not all(each.get("key") for each in pod_spec_of(deployment).get("tolerations", [])):
        raise DnsError(
            f"The pods have a toleration without a key, from {home}. It tolerates dead nodes too: replacements would "
            "be sent there, and rollouts would stick.",
            "Name the taint's key there.",
        )

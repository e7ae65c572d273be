"""What a plan on k3s does with an operator's changes, and what it says about them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..._common.errors import DnsError
from ..._common.text import checksum
from ..._kube import names
from ..._kube.marks import name_taken
from ..._kube.merge import Edit, differences, merge, put, value_at
from ..._kube.objects import Obj, Ref, ref_of
from ..._kube.strategy import Strategy
from ..._observe.observation import Network, Observation
from ..._plan.availability import with_defaults
from ..._plan.inputs import Templates
from ..._plan.shape import Objects
from ..._settings.settings import Settings
from .addons import is_ours, last_applied_by_k3s
from .carried import (
    DROP_REMEDY,
    RECORD,
    Carried,
    Layers,
    describe_change,
    discover,
    is_adopted,
    obstacles,
    our_record,
    recall,
)
from .following import possible_origins
from .image import bundled_image
from .manifest import render_template
from .network import running_flag
from .roster import K3sRoster
from .stock import corefile_changes, operator_image


class Existing(NamedTuple):
    found: Layers
    # The operator's changes that the run drops because our manifest has no place for them.
    unfit: list[str]


def find_existing(settings: Settings, seen: Observation, roster: K3sRoster, add_on: Objects) -> Existing:
    adopted, deployment = is_adopted(seen), seen.live.get(names.DEPLOYMENT)
    unfit = obstacles(deployment) if deployment and not adopted else []
    if unfit and settings.keep_existing:
        raise DnsError(f"{names.DEPLOYMENT} cannot be taken over as it is: {'; '.join(unfit)}.", DROP_REMEDY)
    try:
        found = recall(seen) if adopted else _discover(seen, roster, add_on)
    except DnsError as error:
        if settings.keep_existing and (adopted or not settings.corefile):
            raise error if adopted else DnsError(error.cause, DROP_REMEDY) from None
        # Only the Corefile can be unreadable, and it is to be replaced.
        readable = replace(seen, live={ref: put(obj, ["data", "Corefile"], None) for ref, obj in seen.live.items()})
        found = Layers() if adopted else _discover(readable, roster, add_on)
        unfit.append(error.cause)
    if found.carried and settings.keep_existing and RECORD in seen.related and not our_record(seen):
        raise name_taken(RECORD)
    return Existing(found, unfit)


def _discover(seen: Observation, roster: K3sRoster, add_on: Objects) -> Layers:
    deployment, registry = seen.live.get(names.DEPLOYMENT), running_flag(roster, "system-default-registry")
    image = operator_image(deployment, bundled_image(roster), "".join(registry[-1:])) if deployment else None
    return discover(seen, with_defaults(add_on), possible_origins(seen, roster, add_on), image)


def edits_by_variables(seen: Observation, network: Network, templates: Templates) -> list[Edit]:
    """How our last manifest differs from what it would be without variables. A later edit by hand is no part of it."""
    deployment, corefile = seen.live.get(names.DEPLOYMENT), seen.dns.corefile
    try:
        layers = recall(seen)
        plain = layers.carried.over(layers.base(render_template(templates, network, "")))
    except DnsError:
        # Only a run that drops all that is carried gets this far without the record.
        return []
    if not is_ours(deployment):
        return []
    edits = differences(plain[names.DEPLOYMENT], last_applied_by_k3s(deployment) or deployment)
    # k3s's record has only the start of the Corefile. One that was edited since may still hold what variables set.
    base = value_at(plain[names.CONFIG_MAP], names.COREFILE_PATH)
    is_only_edited = checksum(base) == value_at(deployment, names.COREFILE_CHECKSUM)
    return edits if is_only_edited else [*edits, Edit(names.COREFILE_PATH, base, corefile)]


def dropped_fields(changes: list[tuple[Ref, Edit]], objects: list[Obj]) -> dict[str, list[Edit]]:
    """Those of the changes that the manifest lacks. Laying it over the live objects would leave them there."""
    wanted = {ref_of(obj): obj for obj in objects}
    dropped: dict[str, list[Edit]] = {}
    for ref, change in changes:
        is_written_whole = ref == names.DEPLOYMENT and change.path[0] == "spec"
        if not is_written_whole and value_at(wanted[ref], change.path) != change.now:
            dropped.setdefault(str(ref), []).append(Edit(change.path, change.now, value_at(wanted[ref], change.path)))
    return dropped


def still_carried(found: Carried, settings: Settings, base: dict[Ref, Obj], objects: list[Obj]) -> list[str]:
    """The operator's changes in words, with a mark on each that a variable overrides."""
    wanted = {ref_of(obj): obj for obj in objects}
    stock_corefile = base[names.CONFIG_MAP]["data"]["Corefile"]
    in_effect = {
        f"the Corefile {each}"
        for each in corefile_changes(wanted[names.CONFIG_MAP]["data"]["Corefile"], stock_corefile)
    }
    in_effect.update(
        describe_change(ref, change)
        for ref, change in found.changes(base)
        if merge(value_at(wanted[ref], change.path), change.now, str(change.path[-1]))
        == value_at(wanted[ref], change.path)
    )
    effective = replace(found.under(settings), image=settings.image or found.image)
    in_effect.update(f"{name} {getattr(effective, name)}" for name in ("image", *Strategy._fields))
    raised = value_at(wanted[names.DEPLOYMENT], names.RAISED_LIMIT)

    def overridden(line: str) -> str:
        return f"{line} ({f'raised to {raised}' if raised and 'limits.memory' in line else 'a variable overrides it'})"

    return [line if line in in_effect else overridden(line) for line in found.describe(base)]

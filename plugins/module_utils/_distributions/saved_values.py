"""What becomes of the fields that a run gives back, where that may not be what the installer states now."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from .._checks.drift import shown
from .._common.text import change_list, listing, note_if
from .._kube import names
from .._kube.edits import changes_of, is_in_place
from .._kube.field_owners import is_written_by
from .._kube.list_items import by_item
from .._kube.merge import Edit, field_text, put, value_at
from .._kube.objects import Obj, ref_of
from .._kube.pods import image_path
from .._observe.observation import Observation
from .._observe.originals import present_changes
from .._plan.inputs import PlanInput


class HiddenUpgrade(NamedTuple):
    """An upgrade that left our values in place, so that the distribution's own new ones never showed."""

    # The image that it brought, if that can be learnt.
    image: str


def allow_for_upgrade(
    seen: Observation, planned: Obj, upgrade: HiddenUpgrade | None, title: str
) -> tuple[Obj, list[str]]:
    """`planned` has the saved values in the fields that we no longer set. It gets the right image, and notes."""
    live = seen.installed or {}
    unknown = [each.path for each in _released(seen, live, planned) if is_in_place(live, each) and not each.known]
    if upgrade is None:
        return planned, []
    if upgrade.image and image_path(live) in unknown:
        planned = put(planned, image_path(live), upgrade.image)
        unknown.remove(image_path(live))
    fields = {next(step for step in reversed(path) if isinstance(step, str)) for path in unknown}
    note = (
        f"{title} may have been upgraded while our values were in place, and its present ones cannot be known for "
        f"{listing(fields)}. These return to what they were before we set them, until its next upgrade."
    )
    return planned, note_if(fields, note)


def older_corefile_notes(seen: Observation, config: Obj, upgrade: HiddenUpgrade | None, title: str) -> list[str]:
    is_released = changes_of(seen.find(ref_of(config))) and not changes_of(config)
    note = f"{title} leaves an edited Corefile alone, so this one may be older than its own until the next upgrade."
    return note_if(upgrade and is_released, note)


def overwritten_notes(given: PlanInput, planned: Obj, title: str) -> list[str]:
    """Names the fields that we let go, but that keep a person's later value and do not get the installer's."""
    live = given.seen.find(ref_of(planned)) or {}
    lines = [
        "the Corefile keeps the edits that were made by hand"
        if (path := change.path) == names.COREFILE_PATH
        else f"{field_text(path)} stays {shown(value_at(planned, path))}, where {title} has {shown(change.was)}"
        for change in _released(given.seen, live, planned)
        if not is_in_place(planned, replace(change, now=change.was))
        and not is_in_place(live, change)
        and not is_written_by(live, change.path, given.installers)
    ]
    return note_if(lines, f"{ref_of(planned)} was changed by hand since the last run: {change_list(lines)}.")


def _released(seen: Observation, live: Obj, planned: Obj) -> list[Edit]:
    kept = [change.path for change in by_item(changes_of(planned))]
    changes = present_changes(seen, live)
    return [each for each in changes if each.path not in kept and each.path[-1] != names.HOLD_ANNOTATION]


def other_image_notes(deployment: Obj, upgrade: HiddenUpgrade | None, title: str) -> list[str]:
    """An image that stays may be the user's own, or one that release 0.1.0 pinned without a record."""
    image = value_at(deployment, image_path(deployment))
    if upgrade is None or upgrade.image in ("", image):
        return []
    return [f"The image stays {image}, though {title} would now install {upgrade.image}."]

"""What a restore does with the changes that the takeover carried."""

from __future__ import annotations

from dataclasses import replace

from ..._common.errors import DnsError
from ..._common.text import change_list, note_if, warn_if, warning
from ..._kube.merge import put, value_at
from ..._kube.objects import ref_of
from ..._plan.inputs import PlanInput
from .carried import RECORD, describe_change, our_record, recall
from .keeping import dropped_fields
from .manifest import render_template
from .plan import K3sPlan


def keep_additions(plan: K3sPlan, given: PlanInput) -> K3sPlan:
    """The operator's changes that k3s leaves alone stay, as before the takeover. Each start resets the others."""
    if not plan.objects or not our_record(given.seen):
        return plan
    plan = replace(plan, scope=[*plan.scope, RECORD])
    try:
        layers = recall(given.seen)
    except DnsError as error:
        return replace(plan, notes=[*plan.notes, warning(error.cause)])
    carried, base = layers.carried, layers.base(render_template(given.templates, plan.network, ""))
    stock = {ref_of(obj): obj for obj in plan.objects}
    objects, kept = dict(stock), []
    for ref, change in carried.changes(base):
        is_addition = change.was is None and value_at(stock[ref], change.path) is None
        if is_addition and given.settings.keep_existing:
            objects[ref] = put(objects[ref], change.path, change.now)
            kept.append(describe_change(ref, change))
    lost = [line for line in carried.describe(base) if line not in kept]
    notes = [
        *note_if(kept, f"These changes of yours stay on the live objects: {change_list(kept)}."),
        *warn_if(lost, f"The built-in add-on does not keep these changes of yours: {change_list(lost)}."),
    ]
    overwritten = dropped_fields(carried.changes(base), list(objects.values()))
    return replace(plan, objects=list(objects.values()), overwritten=overwritten, notes=[*plan.notes, *notes])

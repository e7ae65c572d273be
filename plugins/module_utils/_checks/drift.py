"""Whether something has undone the settings, or will at the next restart or upgrade."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from .._common.text import change_list, listing, sentences, shortened
from .._common.yaml_io import dump_inline
from .._kube import migrations, names, scalers
from .._kube.edits import changes_of, corefile_change, undone_changes
from .._kube.marks import is_marked
from .._kube.merge import Edit, differences, field_text, value_at
from .._kube.objects import Obj, Ref, annotations_of, ref_of
from .._observe.roster import Roster
from .._plan.count import NO_METRICS
from .finding import Finding, as_nodes, finding
from .target import AuditTarget

_MOST_CHARACTERS = 400
_WHY_THE_HOLD_YIELDS = "The hold lets an installer's change win where ours could not be kept safely beside it."


def unchecked_findings(roster: Roster[Any]) -> Iterator[Finding]:
    if unchecked := [*roster.missing, *roster.absent]:
        message = f"The files on {listing(unchecked)} were not read, and a stale one would undo the settings."
        yield finding("server-unchecked", as_nodes(unchecked), message, "Audit with an inventory of all servers.")


def plan_findings(target: AuditTarget, changes: Sequence[str]) -> Iterator[Finding]:
    """`changes` are those that site.yml would make now."""
    if changes:
        message = f"With these variables, site.yml would {'; '.join(changes)}."
        remedy = f"See site.yml --check --diff{'.' + target.remedy() if target.settings_home else ', and run it.'}"
        yield finding("pending-change", [target.ref], message, remedy)


def refusal_findings(target: AuditTarget) -> Iterator[Finding]:
    if (refusal := target.refusal) and not target.settings_home:
        message = sentences(
            "The live state was not compared with the variables, because site.yml would stop.", refusal.cause
        )
        yield finding("not-planned", [target.ref], message, refusal.remedy or "Correct that.")


def scaler_findings(target: AuditTarget) -> Iterator[Finding]:
    horizontal = scalers.horizontal_scalers(target.ref, target.seen.objects)
    proportional = scalers.proportional_scalers(target.ref, target.seen.objects)
    owners = [*map(ref_of, horizontal), *(ref_of(each.deployment) for each in proportional if each.runs)]
    if len(owners) > 1:
        yield finding("two-scalers", owners, "Several autoscalers undo each other's counts.", "Keep one.")
    if any(map(scalers.needs_metrics_api, horizontal)) and not target.seen.has_metrics_api:
        yield finding("no-metrics-api", map(ref_of, horizontal), *NO_METRICS)


def _overwritten(obj: Obj) -> list[Edit]:
    """What others have made of the values that we set."""
    found = []
    # A removed field that is back may only be the API's default. If it is more, the plan shows it.
    for change in (each for each in undone_changes(obj) if each.now is not None):
        path, value = change.path, value_at(obj, change.path)
        field = next(step for step in reversed(path) if isinstance(step, str))
        if field != names.HOLD_ANNOTATION and not scalers.still_holds(field, change.was, change.now, value):
            found.append(Edit(path, None if change.digests else change.now, value))
    return found


def reset_values(target: AuditTarget, refs: Collection[Ref]) -> str:
    """What was reset, in words. The plan tells where there is one, since an upgrade may have dropped our record."""
    changes = {ref: _overwritten(target.seen.find(ref) or {}) for ref in refs} | {
        each.ref: differences(each.after, each.before)
        for each in target.differences
        if each.ref in refs and each.before and each.after
    }
    lines = [_in_words(ref, each) for ref, found in changes.items() for each in found if each.path[0] != "metadata"]
    return f"Now {change_list(lines)}." if lines else ""


def _in_words(ref: Ref, change: Edit) -> str:
    if change.path != names.COREFILE_PATH:
        return f"the {ref.kind}'s {field_text(change.path)} is {shown(change.now)} instead of {shown(change.was)}"
    lines = changed_lines(change.was, change.now) if change.was and change.now else ""
    return f"the Corefile is not as the run left it{lines and f' ({lines})'}"


def shown(value: Any) -> str:
    return "unset" if value is None else shortened(dump_inline([value])[1:-1], _MOST_CHARACTERS)


def changed_lines(before: str, after: str) -> str:
    old, new = ([" ".join(line.split()) for line in text.splitlines()] for text in (before, after))
    lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
    return change_list([f"{line[0]} {line[1:]}" for line in lines if line[0] in "+-" and line[1:]])


def kept_out(config: Obj | None) -> str:
    """The lines by which the installer has tried to change a Corefile that a policy of 0.2.0 held."""
    ours, stated = corefile_change(changes_of(config)), migrations.noted_value(config, names.COREFILE_PATH)
    return changed_lines(ours.was, stated) if ours and ours.was and stated else ""


def edit_findings(target: AuditTarget) -> Iterator[Finding]:
    # What is as planned has not drifted, whatever the records say.
    if target.is_as_planned:
        return
    planned = {each.ref: each.after for each in target.differences}
    reset = [ref_of(obj) for obj in target.seen.objects if _overwritten(obj) and not _gives_way(obj, planned)]
    # An upgrade may replace the objects whole, the record with them.
    if not changes_of(installed := target.seen.installed):
        service = target.seen.dns.service or {}
        reset.append(ref_of(installed or target.workload))
        if ref_of(service) in planned and not changes_of(service):
            reset.append(ref_of(service))
    is_held = names.HOLD_ANNOTATION in annotations_of(installed)
    if is_held and target.is_deployment and is_marked(target.seen.find(target.ref._replace(kind="DaemonSet"))):
        # In per-node mode, the installer's own pods run again.
        reset.append(target.ref)
    if reset:
        message = "The settings have drifted: an upgrade or an edit has reset them since the last run."
        why = _WHY_THE_HOLD_YIELDS if is_held else ""
        yield finding("settings-reset", reset, sentences(message, why, reset_values(target, reset)), target.remedy())


def _gives_way(live: Obj, planned: Mapping[Ref, Obj | None]) -> bool:
    """Whether the installer has changed only defaults of ours, which the hold lets it."""
    yielded = [each.path for each in changes_of(planned.get(ref_of(live))) if each.gave_way]
    return all(each.path in yielded for each in _overwritten(live))

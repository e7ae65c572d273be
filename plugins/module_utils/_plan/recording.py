"""The records of a plan's edits, in the form in which they are stored."""

from __future__ import annotations

import json
from dataclasses import replace

from .._kube import migrations, names
from .._kube.annex import as_digests, new_annex
from .._kube.edits import RECORD_PATH, Record, changes_of, corefile_change, departures
from .._kube.list_items import by_item
from .._kube.merge import Edit, put, value_at
from .._kube.objects import Obj, annotations_of, ref_of
from .._kube.statements import OWNERSHIP
from .._observe.observation import Observation
from .._observe.originals import statement
from .plan import Plan


def with_records(plan: Plan, seen: Observation) -> Plan:
    """The annex comes first in the plan's scope, since the records refer to it."""
    edited = [with_stored_record(seen, obj) for obj in plan.edited]
    found = {str(ref_of(obj)): departures(obj, seen.find(ref_of(obj)) or obj) for obj in edited}
    corefiles = [change for obj in plan.edited if (change := corefile_change(changes_of(obj)))]
    record = Record.of(next((obj for obj in edited if ref_of(obj) == plan.refs.deployment), None))
    # A record of format 1 has no annex, and gets none while it stays as it is.
    is_needed = corefiles or seen.annexes or record != Record.of(seen.find(plan.refs.deployment))
    annexes = new_annex(corefiles, record) if is_needed else []
    scope = list(dict.fromkeys([*map(ref_of, [*annexes, *seen.annexes]), *plan.scope]))
    return replace(plan, edited=edited, departures=found, extras=annexes + plan.extras, scope=scope)


def with_stored_record(seen: Observation, planned: Obj) -> Obj:
    """A record that still says the same stays as it is, so that an upgrade which changed nothing needs no run."""
    live = seen.find(ref_of(planned)) or {}
    changes = [as_digests(each) if each.path == names.COREFILE_PATH else each for each in changes_of(planned)]
    if changes and _meaning(changes) == _meaning(changes_of(live)):
        return put(planned, RECORD_PATH, value_at(live, RECORD_PATH))
    stated = statement(seen, live)
    paths = [each.path for each in by_item(changes) if stated.states(each.path)]
    if stated.source == OWNERSHIP and value_at(planned, names.COREFILE_PATH) != value_at(live, names.COREFILE_PATH):
        paths = [path for path in paths if path != names.COREFILE_PATH]  # `disowned` takes it from its owner.
    # What the policies have noted is part of the new record.
    for key in annotations_of(planned):
        if key == names.STATED_ANNOTATION or key.startswith(migrations.NOTE_PREFIX):
            planned = put(planned, ["metadata", "annotations", key], None)
    return Record(changes, stated.version, paths).on(planned)


def _meaning(changes: list[Edit]) -> list[Edit]:
    return sorted(by_item(changes), key=lambda each: json.dumps(each.path, sort_keys=True))

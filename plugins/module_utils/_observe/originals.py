"""An edited object as its installer alone would have left it."""

from __future__ import annotations

from .._corefile.patching import patched
from .._kube import names
from .._kube.annex import whole_record
from .._kube.edits import Record, taken_back
from .._kube.list_items import has_distinct_items, in_order_of
from .._kube.merge import Edit, put, value_at
from .._kube.objects import Obj, dig, ref_of
from .._kube.statements import Statement, statement_of
from .exported import without_edit
from .observation import Observation


def statement(seen: Observation, live: Obj) -> Statement:
    return statement_of(live, seen.released.get(ref_of(live)))


def record_of(seen: Observation, live: Obj) -> Record:
    return whole_record(live, seen.annexes, is_dns=ref_of(live) == ref_of(seen.installed or {}))


def present_changes(seen: Observation, live: Obj) -> list[Edit]:
    """Our changes, item by item, each with the installer's present value as what it `was`."""
    return statement(seen, live).renewed(record_of(seen, live), live)


def original(seen: Observation, live: Obj) -> Obj:
    """The object without our changes, but with all that a person or the installer has changed since."""
    stated, record = statement(seen, live), record_of(seen, live)
    changes = stated.renewed(record, live)
    result = Record().on(taken_back(live, changes))
    for saved in record.changes:
        path = saved.path
        if path == names.COREFILE_PATH:
            present = next(each for each in changes if each.path == path)
            result = put(result, path, _original_corefile(value_at(live, path), saved, present.was))
        elif (items := value_at(result, path)) != value_at(live, path) and has_distinct_items(path[-1], items):
            model = value_at(stated.manifest, path) if stated.is_newer_than(record) else None
            result = put(result, path, in_order_of(model or saved.was or [], items, path[-1]))
    for edit in seen.exported.get(str(ref_of(live)), []):
        result = without_edit(result, edit)
    return _made_valid(result)


def _original_corefile(text: str, saved: Edit, stated: str | None) -> str:
    if text == stated:
        return text
    return patched(patched(text, saved.now, saved.was), saved.was, stated or saved.was)


def _made_valid(obj: Obj) -> Obj:
    """Of two fields that depend on each other, one may have come back after somebody has set the other."""
    if dig(obj, "spec", "strategy", "type") == "Recreate":
        return put(obj, ["spec", "strategy", "rollingUpdate"], None)
    if obj["kind"] == "HorizontalPodAutoscaler":
        return put(obj, ["spec", "maxReplicas"], max(obj["spec"]["maxReplicas"], obj["spec"].get("minReplicas", 1)))
    return obj

"""The ConfigMap with what does not fit or last in the annotation that records our changes.

Annotations have 256 KiB in all, of which `kubectl apply` may need half for a Corefile. So the record has only digests
of the Corefile as it was and as it is. And `kubectl rollout undo` replaces a Deployment's annotations but only its pod
template, so the record of its other fields has a copy here.

The name follows from the content. A new one is made before a change, and the old one goes once that is verified.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from .._common.errors import DnsError
from .._common.text import checksum
from . import names
from .edits import Record, is_in_place
from .field_owners import creators_of, managers_of
from .merge import Edit
from .objects import Obj, Ref, labels_of, ref_of

_COPY_KEY = "deployment.json"


def is_annex(obj: Obj | None) -> bool:
    return names.ANNEX_LABEL in labels_of(obj)


def new_annex(corefiles: Sequence[Edit], of_deployment: Record) -> list[Obj]:
    """The list is empty if there is nothing to keep."""
    data: Obj = {}
    for number, each in enumerate(corefiles):
        data |= {f"Corefile{number or ''}.was": each.was, f"Corefile{number or ''}.is": each.now}
    if lasting := [each for each in of_deployment.changes if _outlasts_an_undo(each)]:
        data[_COPY_KEY] = str(replace(of_deployment, changes=lasting))
    ref = Ref("ConfigMap", f"{names.OUR_NAME}-record-{checksum(json.dumps(data))[:10]}", names.NAMESPACE)
    metadata = {"labels": {names.ANNEX_LABEL: "true"}, "annotations": {names.FORMAT_ANNOTATION: names.RECORD_FORMAT}}
    return [ref.new(metadata=metadata, data=data)] if data else []


def as_digests(change: Edit) -> Edit:
    return replace(change, was=checksum(change.was), now=checksum(change.now), digests=True)


def whole_record(live: Obj, annexes: Sequence[Obj], is_dns: bool) -> Record:
    record = Record.of(live)
    record = replace(record, changes=[_with_texts(each, live, annexes) for each in record.changes])
    # An installer that replaces the object drops the annotation too, but then our changes have gone with it.
    undoers = managers_of(live, ["spec", "template"]) - creators_of(live) - {names.FIELD_MANAGER}
    if not (is_dns and undoers):
        return record
    copies = (Record.parse(each["data"].get(_COPY_KEY, "null"), ref_of(each)) for each in annexes)
    for copy in copies:
        lost = [each for each in copy.changes if is_in_place(live, each)]
        kept = [each for each in record.changes if each.path not in (change.path for change in lost)]
        record = Record(kept + lost, record.applied, record.stated + copy.stated)
    return record


def _outlasts_an_undo(change: Edit) -> bool:
    return change.path[:2] not in (["spec", "template"], ["metadata", "annotations"])


def _with_texts(change: Edit, live: Obj, annexes: Sequence[Obj]) -> Edit:
    if not change.digests:
        return change
    texts = {checksum(text): text for annex in annexes for text in annex["data"].values()}
    if change.was not in texts or change.now not in texts:
        raise DnsError(
            f"The ConfigMap {names.OUR_NAME}-record-* with the earlier Corefile of {ref_of(live)} is gone.",
            f"Remove the annotation {names.CHANGES_ANNOTATION} there; the present Corefile then counts as yours.",
        )
    return Edit(change.path, texts[change.was], texts[change.now])

"""The two records that a run keeps in the cluster: the originals, and the last good state during a change."""

from __future__ import annotations

import json

from .._common.yaml_io import dump_documents
from .._kube import migrations, names
from .._kube.api import Api
from .._kube.marks import is_marked, marked, name_taken, refuse_taken_name
from .._kube.objects import Obj, Ref, dig, ref_of
from .._observe.observation import Observation
from .._observe.reading import read_objects
from .._plan.plan import Plan
from .undo import Health, Undo


def refuse_taken_names(plan: Plan, seen: Observation) -> None:
    """Those that a change needs for its lock and its records."""
    for ref in seen.taken_names:
        if ref != names.BACKUP or plan.is_first_run(seen.live.values(), seen.has_backup):
            raise name_taken(ref)


def save_undo(api: Api, undo: Undo) -> None:
    fields = {
        "objects.json": list(undo.saved.values()),
        "written.json": undo.written,
        "made-backup": undo.made_backup,
        "healthy-nodes": undo.health.askers,
        "answered": undo.health.keys,
    }
    save_record(api, names.UNDO.new(data={key: json.dumps(value) for key, value in fields.items()}))


def save_backup(api: Api, undo: Undo) -> None:
    save_record(api, names.BACKUP.new(data={"objects.yaml": dump_documents(list(undo.saved.values()))}))


def load_undo(api: Api) -> Undo | None:
    record = api.get(names.UNDO)
    if record is None or not is_marked(record):
        return None
    fields = {key: json.loads(text) for key, text in record["data"].items()}
    saved, written = {ref_of(obj): obj for obj in fields["objects.json"]}, fields.get("written.json")
    if written is None:
        since = record["metadata"]["creationTimestamp"]
        written = [migrations.as_written(saved[ref], live, since) for ref, live in read_objects(api, saved).items()]
    return Undo(saved, written, fields["made-backup"], Health(fields["healthy-nodes"], fields.get("answered", [])))


def last_good_corefile(api: Api, config: Ref) -> str:
    """The one that an undo would bring back, if a killed run has left its change."""
    undo = load_undo(api)
    if undo is None or config not in undo.saved:
        return ""
    return str(dig(undo.taken_back(config, api.get(config)), *names.COREFILE_PATH, default=""))


def save_record(api: Api, record: Obj) -> None:
    def replace(found: Obj | None) -> Obj:
        refuse_taken_name(found)
        return record if is_marked(record) else marked(record)

    api.update(ref_of(record), replace)

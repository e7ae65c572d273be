"""The two records that a run keeps in the cluster: the originals, and the last good state during a change."""

from __future__ import annotations

import json

from .. import _names as names
from .._api import Api
from .._kube.objects import Obj, Ref, essence, ref_of
from .._yaml import dump_documents

_MARK = {"annotations": {names.FORMAT_ANNOTATION: names.FORMAT}}


def save_undo(api: Api, live: dict[Ref, Obj], with_backup: bool, healthy_nodes: list[str]) -> list[str]:
    """A record that a killed run left is kept: it holds the last state that was verified.

    Returns the nodes whose queries were all answered in that state.
    """
    objects = [essence(obj) for obj in live.values()]
    fields = {"objects.json": objects, "made-backup": with_backup, "healthy-nodes": healthy_nodes}
    record = names.UNDO.new(metadata=_MARK, data={key: json.dumps(value) for key, value in fields.items()})
    kept = api.update(names.UNDO, lambda found: None if found else record)[1] or record
    if with_backup:
        backup = names.BACKUP.new(metadata=_MARK, data={"objects.yaml": dump_documents(objects)})
        api.update(names.BACKUP, lambda found: None if found else backup)
    return list(json.loads(kept["data"]["healthy-nodes"]))


def load_undo(api: Api) -> dict[Ref, Obj] | None:
    record = api.get(names.UNDO)
    return {ref_of(obj): obj for obj in json.loads(record["data"]["objects.json"])} if record else None


def drop_undo(api: Api, undone: bool) -> None:
    """After an undone takeover the backup goes too, or it would be stale by the next one."""
    record = api.get(names.UNDO)
    if record and undone and json.loads(record["data"]["made-backup"]):
        api.delete(names.BACKUP)
    api.delete(names.UNDO)

"""The two records that a run keeps in the cluster: the originals, and the last good state during a change."""

from __future__ import annotations

import json

from .. import _names as names
from .._api import Api
from .._kube.objects import Obj, Ref, essence, ref_of
from .._yaml import dump_documents

_MARK = {"annotations": {names.FORMAT_ANNOTATION: names.FORMAT}}


def save_undo(api: Api, live: dict[Ref, Obj], with_backup: bool) -> None:
    """A record that a killed run left is kept: it holds the last state that was verified."""
    objects = [essence(obj) for obj in live.values()]
    record = {"objects.json": json.dumps(objects), "made-backup": json.dumps(with_backup)}
    api.update(names.UNDO, lambda found: None if found else names.UNDO.new(metadata=_MARK, data=record))
    if with_backup:
        backup = names.BACKUP.new(metadata=_MARK, data={"objects.yaml": dump_documents(objects)})
        api.update(names.BACKUP, lambda found: None if found else backup)


def load_undo(api: Api) -> dict[Ref, Obj] | None:
    record = api.get(names.UNDO)
    return {ref_of(obj): obj for obj in json.loads(record["data"]["objects.json"])} if record else None


def drop_undo(api: Api, undone: bool) -> None:
    """After an undone takeover the backup goes too, or it would be stale by the next one."""
    record = api.get(names.UNDO)
    if record and undone and json.loads(record["data"]["made-backup"]):
        api.delete(names.BACKUP)
    api.delete(names.UNDO)

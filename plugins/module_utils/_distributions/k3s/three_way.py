"""Joins two sets of changes to the same original: the operator's, which win, and k3s's."""

from __future__ import annotations

import json
from typing import Any

from ..._corefile.model import Directive, parse
from ..._corefile.patching import patched
from ..._kube.list_items import step_to
from ..._kube.objects import Obj

_REPEATABLE = ("acl", "forward", "import", "rewrite", "template")


def joined(old: Any, theirs: Any, new: Any, field: object = "") -> Any:
    """A value of an object. None stands for one that is absent."""
    if old in (theirs, new):
        return new if theirs == old else theirs
    if isinstance(theirs, dict) and isinstance(new, dict):
        values = {key: joined((old or {}).get(key), theirs.get(key), new.get(key), key) for key in {**theirs, **new}}
        return {key: value for key, value in values.items() if value is not None}
    items = [_by_identity(each, field) for each in (old or [], theirs, new)]
    return theirs if None in items else list(joined(*items).values())


def _by_identity(items: Any, field: object) -> Obj | None:
    """None unless it is a list of mappings that can be told apart."""
    if not isinstance(items, list) or not all(isinstance(each, dict) for each in items):
        return None
    found = {json.dumps(step_to(field, each) or each, sort_keys=True): each for each in items}
    return found if len(found) == len(items) else None


def joined_corefile(old: str, theirs: str, new: str) -> str:
    changed = parse(new)
    _drop_doubles(parse(old), parse(theirs), changed)
    return patched(theirs, old, str(changed))


def _drop_doubles(old: Directive, theirs: Directive, new: Directive) -> None:
    """Takes out of `new` the plugins and options that both have added, since CoreDNS allows most of them once."""
    for each in list(new.body):
        known, own = old.find(each.name), theirs.find(each.name)
        if own and known:
            _drop_doubles(known, own, each)
        elif own and each.name not in _REPEATABLE:
            new.remove(each)

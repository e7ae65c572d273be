"""A change as a reviewer needs it: in a line of words, and as a diff of what matters."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from .._common.errors import DnsError
from .._common.text import listing, note_if
from .._common.yaml_io import OneLine
from .._corefile.model import Directive, parse
from .._kube import names
from .._kube.annex import is_annex
from .._kube.defaults import without_defaults
from .._kube.merge import Edit, FieldPath, differences, put
from .._kube.objects import Obj
from .corefile_words import ABOUT_NAMES, corefile_words
from .plan import Difference, Plan

# The labels and annotations by which a writer knows its objects.
_BOOKKEEPING = (names.PREFIX, "objectset.rio.cattle.io/", "kubectl.kubernetes.io/last-applied-configuration")
# The fields whose values fit into the line, by their last key.
_SHORT = ("replicas", "image", "maxUnavailable", "maxSurge", "minReplicas", "maxReplicas", "trafficDistribution")
_WRAPPERS = ("spec", "template", "containers", "metadata", "data")


def essentials(changes: Sequence[Difference]) -> list[Difference]:
    """Only the fields that change. Policies and records repeat what the other objects say."""
    found = []
    for ref, before, after in map(_without_bookkeeping, filter(_is_shown, changes)):
        if before is None or after is None:
            found.append(Difference(ref, *(obj and _without_name(obj) for obj in (before, after))))
        elif fields := list(map(_narrowed, differences(before, after))):
            old, new = _only((each.path, each.was) for each in fields), _only((each.path, each.now) for each in fields)
            found.append(Difference(ref, old, new))
    return found


def headline(plan: Plan, changes: Sequence[Difference], renews: bool, further: Sequence[str]) -> str:
    """`further` is what the run does beside writing objects. It is named only if no setting changes."""
    makes_new_pods = {plan.serving: ("spec", "template"), plan.refs.config: names.COREFILE_PATH}
    replaces = renews or any(each.at(*makes_new_pods[each.ref]) for each in changes if each.ref in makes_new_pods)
    # What happens to names comes first, and then what happens to the pods.
    shown = list(map(_without_bookkeeping, filter(_is_shown, changes)))
    shown.sort(key=lambda each: (each.ref != plan.serving, each.ref != plan.refs.deployment))
    parts = [words for each in shown for words in _in_words(each, plan)]
    after_count = sum(words.startswith(("replicas ", "the mode ")) for words in parts[:2])
    parts[after_count:after_count] = note_if(replaces, "all pods are replaced")
    parts.sort(key=lambda words: not words.startswith(ABOUT_NAMES))
    if policies := [each for each in changes if each.ref.kind in names.POLICY_KINDS]:
        holds = any(each.after for each in policies)
        parts.append("an admission policy holds the settings" if holds else "the admission policy is removed")
    return f"The change: {'; '.join(parts or further) or 'only the marks of ownership on the objects'}."


def is_bookkeeping(change: Difference) -> bool:
    _ref, before, after = _without_bookkeeping(change)
    return before == after or is_annex(change.before or change.after)


def _is_shown(change: Difference) -> bool:
    is_record = change.ref.kind == "ConfigMap" and change.ref.name.startswith(names.OUR_NAME)
    return change.ref.kind not in names.POLICY_KINDS and not is_record


def _without_bookkeeping(change: Difference) -> Difference:
    return Difference(change.ref, *(obj and _readable(without_defaults(obj)) for obj in (change.before, change.after)))


def _readable(value: Any, field: str = "") -> Any:
    if isinstance(value, str) and value.startswith("{"):
        with contextlib.suppress(ValueError):
            return json.loads(value)
    if not isinstance(value, dict):
        return value
    is_marks = field in ("annotations", "labels")
    kept = {key: _readable(each, key) for key, each in value.items() if not (is_marks and key.startswith(_BOOKKEEPING))}
    return {key: each for key, each in kept.items() if each or key not in ("annotations", "labels")}


def _only(values: Iterable[tuple[FieldPath, Any]]) -> Obj:
    result: Obj = {}
    for path, value in values:
        # Where this side lacks the field, the way to it still stands.
        result = put(put(result, path, "" if isinstance(path[-1], str) else path[-1]), path, _compact(value))
    return result


def _compact(value: Any) -> Any:
    """A list has a line for each item, or one for all if they are plain values."""
    if not isinstance(value, list):
        return value
    return list(map(OneLine, value)) if any(isinstance(each, dict) for each in value) else OneLine(value)


def _without_name(obj: Obj) -> Obj:
    """The diff's header names the object."""
    for path in ["apiVersion"], ["kind"], ["metadata", "name"], ["metadata", "namespace"]:
        obj = put(obj, path, None)
    return obj


def _narrowed(field: Edit) -> Edit:
    was, now = field.was, field.now
    if was and now and field.path[-1] == "tolerations":
        dropped, added = [each for each in was if each not in now], [each for each in now if each not in was]
        return replace(field, was=dropped or None, now=added or None)
    if was and now and field.path == names.COREFILE_PATH:
        with contextlib.suppress(DnsError):
            return replace(field, was=_in_order_of(parse(now), parse(was)))
    return field


def _in_order_of(new: Directive, old: Directive) -> str:
    """The order of different plugins means nothing to CoreDNS, so one that has only moved is no change."""
    for block, twin in ((block, twin) for block in old.body for twin in new.body if block.words == twin.words):
        order = [each.name for each in twin.body]
        places = [order.index(each.name) for each in block.body if each.name in order]
        if places != sorted(places):
            same = {each.meaning: each for each in twin.body}
            moved = sorted(block.body, key=lambda each: [*order, each.name].index(each.name))
            block.body = [same.get(each.meaning, each) for each in moved]
    return str(old)


def _in_words(change: Difference, plan: Plan) -> Iterator[str]:
    if change.ref == plan.refs.daemon_set and not (change.before and change.after):
        yield f"the mode {'spread → per_node' if change.after else 'per_node → spread'}"
        return
    if change.before is None or change.after is None:
        yield f"{change.ref.kind} {change.ref.name} is {'added' if change.after else 'removed'}"
        return
    others = []
    for field in differences(change.before, change.after):
        keys = [step for step in field.path if isinstance(step, str)]
        values = " → ".join("none" if value is None else str(value) for value in (field.was, field.now))
        if keys == names.COREFILE_PATH:
            is_of_cache = str(change.ref) in plan.caches
            yield from corefile_words(field.was or "", field.now or "", plan.network.port, is_of_cache)
        elif keys[-3:-1] in (["resources", "limits"], ["resources", "requests"]):
            yield f"{keys[-1]} {keys[-2].removesuffix('s')} {values}"
        elif keys[-1] in _SHORT:
            yield f"{keys[-1]} {values}"
        else:
            others.append(next((key for key in keys if key not in _WRAPPERS), keys[-1]))
    yield from note_if(others, f"{change.ref.kind} {change.ref.name} changes in {listing(others)}")

"""The form of a workload in which its controller takes up a new template, but stops no pod yet.

It lasts for a second. A run that is killed just then leaves a slow rollout, and the next run reads the real values.
"""

from __future__ import annotations

import json

from . import names
from .merge import Whole, merge
from .objects import Obj, annotations_of, dig
from .strategy import Strategy

WITHOUT_RECORD: Obj = {"metadata": {"annotations": {names.PACED_ANNOTATION: None}}}


def paced(target: Obj, live: Obj) -> Obj:
    fields = _brakes(target)
    if target["kind"] == "Deployment":
        # A new count would go to the old ReplicaSet first.
        fields["replicas"] = live["spec"]["replicas"]
    real = json.dumps({name: target["spec"].get(name) for name in fields})
    spec = {name: Whole(value) for name, value in fields.items()}
    return dict(merge(target, {"metadata": {"annotations": {names.PACED_ANNOTATION: real}}, "spec": spec}))


def unpaced(obj: Obj) -> Obj:
    if not (real := annotations_of(obj).get(names.PACED_ANNOTATION)):
        return obj
    # `kubectl rollout undo` can bring the annotation back from a ReplicaSet, with values that are long out of date.
    is_paced = all(obj["spec"].get(name) == value for name, value in _brakes(obj).items())
    spec = {name: None if value is None else Whole(value) for name, value in json.loads(real).items() if is_paced}
    return dict(merge(obj, {**WITHOUT_RECORD, "spec": spec}))


def _brakes(workload: Obj) -> Obj:
    if workload["kind"] != "Deployment":
        return {"updateStrategy": {"type": "OnDelete"}}
    # The API takes no more than this.
    longest = dig(workload, "spec", "progressDeadlineSeconds", default=600) - 1
    return {"strategy": Strategy(0, 1).as_spec(), "minReadySeconds": min(longest, 3600)}

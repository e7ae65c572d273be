"""A kustomization with a patch for each of the installer's objects."""

from __future__ import annotations

from typing import Any

from ..._common.text import checksum, note_if
from ..._kube import names
from ..._kube.edits import COUNT_PATH
from ..._kube.merge import ITEM_KEYS, REPLACE, FieldPath, Whole, overlap, put, value_at
from ..._kube.objects import Obj, Ref, annotations_of
from ..._kube.statements import LAST_APPLIED, last_applied
from .source import OBJECTS_FILE, Exported, Source, as_file

_BASE_FILE, _PATCHES_FILE, _WHOLE_FILE = "base.yaml", "patches.yaml", "whole-fields.yaml"
# Kustomize merges these lists by item, unless it is told not to.
_MERGED_LISTS = (*ITEM_KEYS, "hostAliases", "ports")


def export_kustomization(source: Source) -> Exported:
    deployment, whole = source.deployment, _whole_fields(source)
    patches = {ref: _patch(source, ref, whole) for ref, paths in source.stated.items() if paths}
    operations = [{"op": "add", "path": f"/{'/'.join(path)}", "value": source.take(deployment, path)} for path in whole]
    target = {"kind": deployment.kind, "name": deployment.name}
    # So that a new Corefile comes with new pods, also where it has no reload.
    patches[deployment] = put(patches[deployment], names.COREFILE_CHECKSUM, checksum(source.plan.corefile))
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": [_BASE_FILE, *note_if(source.added, OBJECTS_FILE)],
        "patches": [{"path": _PATCHES_FILE}, {"path": _WHOLE_FILE, "target": target}],
    }
    files = {
        "kustomization.yaml": as_file(kustomization),
        _BASE_FILE: as_file(*(_base(source, ref) for ref in patches)),
        _PATCHES_FILE: as_file(*patches.values()),
        _WHOLE_FILE: as_file(operations),
        OBJECTS_FILE: as_file(*source.added.values()),
    }
    objects = f", and {OBJECTS_FILE} to its resources" if source.added else ""
    scaled = "An autoscaler owns the count, so your own Deployment must not state its replicas."
    steps = [
        f"If you have a kustomization for DNS, add the two patches of kustomization.yaml to it{objects}.",
        f"Otherwise, kubectl apply -k applies the directory, in which {_BASE_FILE} has the installer's objects.",
        *note_if(source.plan.scaled, scaled),
    ]
    return Exported(files, steps)


def _whole_fields(source: Source) -> list[list[str]]:
    """Kustomize's merge would put a count into the quotes of a percentage, and cannot replace a list that is absent."""
    of_pod = (path for path in source.stated[source.deployment] if path[:-1] == list(names.POD_PATH))
    lists = [path for path in of_pod if path[-1] in _MERGED_LISTS and value_at(source.wanted[source.deployment], path)]
    return [names.ROLLING_PATH[:-1], *lists]


def _patch(source: Source, ref: Ref, whole: list[list[str]]) -> Obj:
    patch = ref.new()
    for path in (path for path in source.stated[ref] if not any(overlap(path, each) for each in whole)):
        patch = put(patch, path, Whole(_as_patched(path, source.take(ref, path))))
    return patch


def _as_patched(path: FieldPath, value: Any) -> Any:
    if isinstance(path[-1], dict):
        return value or path[-1] | {"$patch": "delete"}
    return [*value, REPLACE] if isinstance(value, list) and path[-1] in _MERGED_LISTS else value


def _base(source: Source, ref: Ref) -> Obj:
    base = source.bases[ref]
    # An apply that no longer states a count would drop it to 1.
    states_count = value_at(last_applied(base), COUNT_PATH) is not None
    for key in (each for each in annotations_of(base) if each == LAST_APPLIED or each.startswith(names.PREFIX)):
        base = put(base, ["metadata", "annotations", key], None)
    return put(base, COUNT_PATH, None) if ref == source.deployment and not states_count else base

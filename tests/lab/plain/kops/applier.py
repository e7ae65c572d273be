"""Applies an object as kOps does: it claims the fields that were set by hand, and then forces a server-side apply."""

from lab.kube import APPLY_PATCH, Client, Object
from lab.plain import objects

MANAGER = "kops"
CLAIMED = {MANAGER, "kubectl-edit", "kubectl-client-side-apply"}


def apply(api: Client, item: Object) -> None:
    path = objects.api_path(item)
    if live := api.find(path):
        entries = live["metadata"].get("managedFields", [])
        if (claimed := claim(entries)) != entries:
            api.patch(path, {"metadata": {"managedFields": claimed}})
    api.patch(f"{path}?fieldManager={MANAGER}&force=true", item, APPLY_PATCH)


def claim(entries: list[Object]) -> list[Object]:
    """Makes the claimed managers' fields part of kOps's last apply, so that the next drops those that it omits."""
    merged: dict[object, Object] = {}
    for index, entry in enumerate(entries):
        if entry["manager"] not in CLAIMED:
            merged[index] = entry
            continue
        own = merged.setdefault(entry.get("subresource"), entry | {"manager": MANAGER, "operation": "Apply"})
        own["fieldsV1"] = _union(own["fieldsV1"], entry["fieldsV1"])
    return list(merged.values())


def _union(left: Object, right: Object) -> Object:
    fields = left | right
    for key in left.keys() & right.keys():
        fields[key] = _union(left[key], right[key])
        # An empty set owns the field itself, which beside members is spelled ".".
        if fields[key] and not (left[key] and right[key]):
            fields[key]["."] = {}
    return fields

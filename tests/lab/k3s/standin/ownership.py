"""The label and annotations by which an Addon owns an object and remembers what it applied."""

import base64
import copy
import gzip
import hashlib
import json
import zlib
from typing import Any

from lab.kube import Object

PREFIX = "objectset.rio.cattle.io/"
HASH = PREFIX + "hash"
PRUNE = PREFIX + "prune"
APPLIED = PREFIX + "applied"

RECORDED_BYTES = 64
# In a list item these may be the merge key, so they are recorded in full.
MERGE_KEYS = {
    "apiVersion",
    "containerPort",
    "devicePath",
    "ip",
    "kind",
    "mountPath",
    "name",
    "port",
    "topologyKey",
    "type",
}


def _owner_annotations(addon: str) -> dict[str, str]:
    owner = {
        "id": "",
        "owner-gvk": "k3s.cattle.io/v1, Kind=Addon",
        "owner-name": addon,
        "owner-namespace": "kube-system",
    }
    return {PREFIX + name: value for name, value in owner.items()}


def owner_hash(addon: str) -> str:
    return hashlib.sha1("".join(_owner_annotations(addon).values()).encode()).hexdigest()


def claim(item: Object, addon: str) -> Object:
    """A copy of the object that names its owner and carries a record of itself."""
    claimed = copy.deepcopy(item)
    metadata = claimed["metadata"]
    metadata["labels"] = (metadata.get("labels") or {}) | {HASH: owner_hash(addon)}
    metadata["annotations"] = (metadata.get("annotations") or {}) | _owner_annotations(addon)
    metadata["annotations"].pop(APPLIED, None)
    record = json.dumps(_shortened(claimed), sort_keys=True, separators=(",", ":")).encode()
    metadata["annotations"][APPLIED] = base64.b64encode(gzip.compress(record, mtime=0)).decode().rstrip("=")
    return claimed


def last_applied(live: Object) -> Object | None:
    """The record on a live object. One that cannot be unpacked, padded base64 included, counts as none."""
    text = live["metadata"].get("annotations", {}).get(APPLIED, "")
    if text.startswith("{"):
        return dict(json.loads(text))
    if not text or "=" in text:
        return None
    try:
        record = gzip.decompress(base64.b64decode(text + "=" * (-len(text) % 4), validate=True))
    except (ValueError, OSError, EOFError, zlib.error):
        return None
    return dict(json.loads(record))


def _shortened(value: Any, in_list: bool = False) -> Any:
    if isinstance(value, list):
        return [item if isinstance(item, str) else _shortened(item, in_list=True) for item in value]
    if isinstance(value, dict):
        return {str(key): item if in_list and key in MERGE_KEYS else _shortened(item) for key, item in value.items()}
    if isinstance(value, str):
        return value.encode()[:RECORDED_BYTES].decode(errors="replace")
    return value

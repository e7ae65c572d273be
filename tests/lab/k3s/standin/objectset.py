"""Makes the objects that carry an Addon's hash equal to a set, as wrangler's apply does."""

import contextlib
from collections.abc import Iterable, Iterator

from lab.errors import LabError
from lab.k3s.standin import ownership
from lab.k3s.standin.kinds import Discovery, Kind, Resource
from lab.k3s.standin.merge import three_way_patch
from lab.kube import MERGE_PATCH, STRATEGIC_PATCH, ApiError, Client, Object

Key = tuple[str, str]  # Namespace and name.


def apply(api: Client, discovery: Discovery, addon: str, objects: list[Object], other_kinds: Iterable[Kind]) -> None:
    """A failed object does not stop the rest, so an apply can be partial. The failures are raised at the end."""
    kinds = list(dict.fromkeys(map(Kind.of, objects)))
    kinds += sorted(set(other_kinds) - set(kinds), key=str)
    errors: list[str] = []
    for kind in kinds:
        if resource := discovery.resource(kind):
            same_type = [item for item in objects if (Kind.of(item).group, item["kind"]) == (kind.group, kind.name)]
            errors += _KindApplier(api, discovery, addon, resource).apply(same_type)
        else:
            errors.append(f"the server could not find the requested resource {kind}")
    if errors:
        raise LabError(", ".join(errors))


def needs_replacing(before: Object, wanted: Object) -> bool:
    """Compares with the applied record, which lacks defaults: stating a Service's default type counts as a change."""
    old, new = before.get("spec") or {}, wanted.get("spec") or {}
    match wanted["apiVersion"], wanted["kind"]:
        case "apps/v1", "Deployment" | "DaemonSet":
            return bool(old.get("selector") != new.get("selector"))
        case "v1", "Service":
            return bool(new.get("type")) and old.get("type") != new["type"]
        case "v1", "Secret":
            return bool(wanted.get("type")) and before.get("type") != wanted["type"]
        case "batch/v1", "Job":
            return bool(old.get("template") != new.get("template"))
    return False


class _KindApplier:
    def __init__(self, api: Client, discovery: Discovery, addon: str, resource: Resource) -> None:
        self._api = api
        self._discovery = discovery
        self._addon = addon
        self._resource = resource
        self._errors: list[str] = []

    def apply(self, objects: list[Object]) -> list[str]:
        placed = {_key(item): item for item in map(self._placed, objects)}
        # An object that the set holds under another API version is neither applied nor pruned here.
        wanted = {
            key: ownership.claim(item, self._addon)
            for key, item in placed.items()
            if Kind.of(item) == self._resource.kind
        }
        selector = f"?labelSelector={ownership.HASH}={ownership.owner_hash(self._addon)}"
        live = {_key(item): item for item in self._api.items(self._resource.path() + selector)}

        for key in sorted(wanted.keys() - live.keys()):
            with self._collecting_failure("create", key):
                if taken_over := self._create(key, wanted[key]):
                    live[key] = taken_over
        for key in sorted(wanted.keys() & live.keys()):
            with self._collecting_failure("update", key):
                self._update(key, wanted[key], live[key])
        for key in sorted(live.keys() - placed.keys()):
            if live[key]["metadata"]["labels"].get(ownership.PRUNE) != "false":
                with self._collecting_failure("delete", key):
                    self._api.delete(self._resource.path(*key))
        return self._errors

    def _placed(self, item: Object) -> Object:
        metadata = {name: value for name, value in item["metadata"].items() if name != "namespace"}
        if self._resource.namespaced:
            metadata["namespace"] = item["metadata"].get("namespace") or "default"
        return item | {"metadata": metadata}

    def _create(self, key: Key, wanted: Object) -> Object | None:
        """Returns the live object if the name is taken. A Service never gets that far: its address is checked first."""
        try:
            self._api.create(self._resource.path(key[0]), wanted)
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise
            return self._api.get(self._resource.path(*key))
        return None

    def _update(self, key: Key, wanted: Object, live: Object) -> None:
        kind, applied = self._resource.kind, ownership.last_applied(live)
        patch = three_way_patch(applied or {}, wanted, live, self._discovery.schema(kind))
        for name in "apiVersion", "kind", "status":
            patch.pop(name, None)
        patch.get("metadata", {}).pop("creationTimestamp", None)
        if patch in ({}, {"metadata": {}}):
            return
        if needs_replacing(applied or live, wanted):
            self._api.delete(self._resource.path(*key))
            self._errors.append(f"DesiredSet - Replace Wait {kind} {_label(key)} for kube-system/{self._addon}")
        else:
            self._api.patch(self._resource.path(*key), patch, STRATEGIC_PATCH if kind.is_built_in else MERGE_PATCH)

    @contextlib.contextmanager
    def _collecting_failure(self, verb: str, key: Key) -> Iterator[None]:
        try:
            yield
        except (ApiError, ValueError) as error:
            kind = self._resource.kind
            self._errors.append(f"failed to {verb} {_label(key)} {kind} for kube-system/{self._addon}: {error}")


def _key(item: Object) -> Key:
    return item["metadata"].get("namespace", ""), item["metadata"].get("name", "")


def _label(key: Key) -> str:
    return "/".join(filter(None, key))

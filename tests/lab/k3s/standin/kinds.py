"""Kinds of objects: their names as k3s writes them, their URLs, and their rules for merging."""

from dataclasses import dataclass
from typing import NamedTuple

from lab.k3s.standin.merge import Schema
from lab.kube import Client, Object

# Groups that k3s has no Go types for, although Kubernetes serves them.
UNTYPED_GROUPS = {"apiextensions.k8s.io", "apiregistration.k8s.io"}


class Kind(NamedTuple):
    group: str
    version: str
    name: str

    @classmethod
    def of(cls, item: Object) -> "Kind":
        group, _, version = item["apiVersion"].rpartition("/")
        return cls(group, version, item["kind"])

    @classmethod
    def parse(cls, text: str) -> "Kind":
        api_version, _, name = text.partition(", Kind=")
        return cls.of({"apiVersion": api_version, "kind": name})

    def __str__(self) -> str:
        return f"{self.group}/{self.version}, Kind={self.name}"

    @property
    def api_path(self) -> str:
        return f"/apis/{self.group}/{self.version}" if self.group else f"/api/{self.version}"

    @property
    def is_built_in(self) -> bool:
        return "." not in self.group or (self.group.endswith(".k8s.io") and self.group not in UNTYPED_GROUPS)


@dataclass(frozen=True)
class Resource:
    kind: Kind
    plural: str
    namespaced: bool

    def path(self, namespace: str = "", name: str = "") -> str:
        parts = [self.kind.api_path, namespace and f"namespaces/{namespace}", self.plural, name]
        return "/".join(filter(None, parts))


class Discovery:
    """Remembers what it found, and asks again for what it did not."""

    def __init__(self, api: Client) -> None:
        self._api = api
        self._resources: dict[Kind, Resource] = {}
        self._definitions: dict[str, Object] = {}

    def resource(self, kind: Kind) -> Resource | None:
        if kind not in self._resources:
            for entry in (self._api.find(kind.api_path) or {}).get("resources", []):
                if "/" not in entry["name"]:
                    served = kind._replace(name=entry["kind"])
                    self._resources[served] = Resource(served, entry["name"], entry["namespaced"])
        return self._resources.get(kind)

    def schema(self, kind: Kind) -> Schema:
        if not kind.is_built_in:
            return Schema({}, {})
        if kind.api_path not in self._definitions:
            self._definitions[kind.api_path] = self._api.get(f"/openapi/v3{kind.api_path}")["components"]["schemas"]
        definitions = self._definitions[kind.api_path]
        identity = {"group": kind.group, "version": kind.version, "kind": kind.name}
        root = next(d for d in definitions.values() if identity in d.get("x-kubernetes-group-version-kind", []))
        return Schema(root, definitions)

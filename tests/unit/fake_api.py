"""An API that keeps its objects in a dictionary."""

import copy
from collections.abc import Callable
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Obj, Ref, labels_of, ref_of


class FakeApi:
    def __init__(self) -> None:
        self.objects: dict[Ref, Obj] = {}

    def get(self, ref: Ref) -> Obj | None:
        return copy.deepcopy(self.objects.get(ref))

    def find(self, kind: str, _namespace: str, label: str) -> list[Obj]:
        return [copy.deepcopy(obj) for ref, obj in self.objects.items() if ref.kind == kind and label in labels_of(obj)]

    def create(self, obj: Obj) -> Obj:
        self.objects[ref_of(obj)] = copy.deepcopy(obj)
        return obj

    def update(self, ref: Ref, change: Callable[[Obj | None], Obj | None]) -> tuple[Obj | None, Obj | None]:
        before = self.get(ref)
        wanted = change(self.get(ref))
        return before, before if wanted is None else self.create(wanted)

    def delete(self, ref: Ref, **_options: Any) -> None:
        self.objects.pop(ref, None)

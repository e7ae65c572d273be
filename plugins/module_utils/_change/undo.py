"""Which of a run's writes are still in place, and what an object is without them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._kube import names
from .._kube.marks import is_marked, takes_our_name
from .._kube.merge import Edit, differences, put, value_at
from .._kube.objects import Obj, Ref, annotations_of, ref_of, without_server_fields
from .._kube.pacing import unpaced


class Health(NamedTuple):
    """In the last good state: the askers whose queries were all answered, and the questions answered for all."""

    askers: list[str]
    keys: list[str]


@dataclass(frozen=True)
class Undo:
    # The last good state, and each form of those objects that a run has written since, or was about to.
    saved: dict[Ref, Obj]
    written: list[Obj]
    made_backup: bool
    health: Health

    def taken_back(self, ref: Ref, live: Obj | None) -> Obj | None:
        """The object without our writes. A field that somebody has set since keeps that value."""
        saved, live = self.saved[ref], live and unpaced(live)
        if live is None:
            # A run removes only its own objects.
            return saved if is_marked(saved) else None
        if is_marked(saved) and takes_our_name(live):
            return None
        result = present = without_server_fields(live)
        for written, change in self._changes(ref):
            if _is_in_place(change, written, present):
                result = put(result, change.path, change.was)
        if result == present:
            return live
        # Where nothing else differs, the items of lists get their order back too.
        return result if differences(saved, result) else saved

    def overruled(self, live: dict[Ref, Obj]) -> list[Ref]:
        """The objects in which somebody has given a field of the change a third value."""
        return [
            ref
            for ref in self.saved
            if ref in live
            and any(value_at(live[ref], change.path) != change.was for _written, change in self._changes(ref))
        ]

    def renewed(self, live: dict[Ref, Obj], targets: Sequence[Obj], with_backup: bool, health: Health) -> Undo:
        """The record of a run that follows this killed one: the state now, less what that run has left in place."""
        present = {ref: without_server_fields(obj) for ref, obj in live.items()}
        earlier = {ref: obj for ref in self.saved if (obj := self.taken_back(ref, present.get(ref)))}
        # One of ours that the record lacks was made by that run.
        saved = {ref: obj for ref, obj in present.items() if not is_marked(obj)} | earlier
        in_place = [obj for ref, obj in present.items() if ref in saved and differences(saved[ref], obj)]
        # What a killed run has broken must not pass for a fault that was there before.
        suspect = in_place or any(ref.kind == "DaemonSet" for ref in present.keys() - saved.keys())
        written = [*in_place, *targets]
        return Undo(saved, written, self.made_backup or with_backup, self.health if suspect else health)

    def _changes(self, ref: Ref) -> Iterator[tuple[Obj, Edit]]:
        for written in (obj for obj in self.written if ref_of(obj) == ref):
            yield from ((written, change) for change in differences(self.saved[ref], written))


def _is_in_place(change: Edit, written: Obj, live: Obj) -> bool:
    path = change.path
    return (
        # Without our record of edits the object has been replaced whole, and an equal value is its owner's.
        annotations_of(live).get(names.CHANGES_ANNOTATION) == annotations_of(written).get(names.CHANGES_ANNOTATION)
        and value_at(live, path) == change.now
        and (value_at(live, path[:-1]) is not None or value_at(written, path[:-1]) is None)
    )

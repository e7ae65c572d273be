"""The steps by which a policy keeps our fields in an installer's write, as long as that is safe.

A field is kept only if it still has the value that a run has verified. So an installer can repair what a person has
broken, and a policy that is out of date does nothing. Each step leaves an object that the API accepts.
"""

from __future__ import annotations

from collections.abc import Iterator

from .._kube import names
from .._kube.edits import COUNT_PATH
from .._kube.merge import SHARED_MAPS, FieldPath, put, value_at
from .._kube.objects import Obj
from .._kube.strategy import Strategy, is_zero
from . import cel, mending
from .held import DEFAULT, WIRED, HeldCount, HeldField, Hold, Wiring

_POD = cel.field("object", names.POD_PATH)
# Whether the pods cannot share a node, so that a count or a strategy of ours could leave a new one without a place.
_IS_EXCLUSIVE = f"""{_POD}.?affinity.?podAntiAffinity.?requiredDuringSchedulingIgnoredDuringExecution.hasValue()
|| {_POD}.?hostNetwork.orValue(false)
|| {_POD}.value().containers.exists(c, c.?ports.orValue([]).exists(p, has(p.hostPort)))"""


class Keeper:
    def __init__(self, hold: Hold, stored: Obj, variables: cel.Variables) -> None:
        self._hold, self._variables = hold, variables
        # Whoever restarts the pods changes nothing that a run has verified.
        self._stored = put(stored, names.RESTART_MARK, None)
        self._is_alike = self._is_known = self._has_places = "true"
        if wiring := hold.wiring:
            self._is_alike = variables.add("isWiredAlike", self._wired_alike(wiring))
        # The image is named only where it matters, or each upgrade would be a reason to write the policy again.
        is_pinned = wiring and any(each.path == wiring.image_path for each in hold.fields)
        if wiring and (is_pinned or (hold.replicas and hold.replicas.fallback)):
            self._is_known = variables.add("imageIsKnown", _known_image(wiring))
        if wiring and wiring.image_path:
            self._has_places = variables.add("hasPlaces", f"{self._is_alike} || !({_IS_EXCLUSIVE})")

    def mutations(self) -> Iterator[str]:
        # Mounts come last, since each needs its volume.
        fields = sorted(self._hold.fields, key=lambda each: "volumeMounts" in each.path)
        for held in fields:
            yield cel.choice((cel.all_of([self._is_due(held), *self._fits(held)]), self._put_back(held)))
        yield from mending.mutations(self._variables, fields, self._stored)
        if self._hold.replicas:
            yield self._count(self._hold.replicas)

    def is_restated(self) -> str:
        return " || ".join(self._restates(each) for each in self._hold.fields) or "false"

    def _ours(self, held: HeldField) -> str:
        """Our value is read from the running object, except for a bound, which somebody may have raised since."""
        if self._is_capacity(held):
            return f"optional.of(dyn({cel.literal(value_at(self._stored, held.path))}))"
        return cel.field("oldObject", held.path)

    def _put_back(self, held: HeldField) -> str:
        if value_at(self._stored, held.path) is None:
            return cel.patch("remove", held.path)
        value, is_there = f"{self._ours(held)}.value()", f"{cel.field('object', held.path)}.hasValue()"
        return cel.choice((is_there, cel.patch("replace", held.path, value)), *_additions(held.path, value))

    def _is_due(self, held: HeldField) -> str:
        """Whether to keep the field, as far as its own values tell."""
        new, old = _sides(held.path)
        conditions = [f"{new} != {old}", self._is_verified(held)]
        if held.terms == DEFAULT:
            # A key of a ConfigMap that is gone has made way for another.
            is_omitted = "false" if self._hold.ref.kind == "ConfigMap" else f"!{new}.hasValue()"
            conditions.append(f"({is_omitted} || {self._restates(held)})")
        elif held.terms == WIRED:
            conditions.append(self._is_alike)
        if self._is_capacity(held):
            conditions.append(f"!({mending.exceeds(new, self._ours(held))} && !{self._restates(held)})")
        return self._variables.part(cel.all_of(conditions))

    def _is_verified(self, held: HeldField) -> str:
        old, ours = cel.field("oldObject", held.path), value_at(self._stored, held.path)
        if self._is_capacity(held):
            return f"({old}.hasValue() && {cel.amount(old)}.compareTo(quantity({cel.literal(str(ours))})) >= 0)"
        return self._variables.matches(old, ours, held.path)

    def _is_capacity(self, held: HeldField) -> bool:
        """A higher limit or replica bound does no harm, whether a person or the installer asks for it."""
        is_bound = held.path[-1] in ("minReplicas", "maxReplicas") or "limits" in held.path[-2:-1]
        return is_bound and value_at(self._stored, held.path) is not None

    def _restates(self, held: HeldField) -> str:
        return self._variables.part(self._variables.matches(cel.field("object", held.path), held.was, held.path))

    def _fits(self, held: HeldField) -> Iterator[str]:
        """The conditions that other fields must meet for this one to be kept."""
        path, wiring = list(held.path), self._hold.wiring
        if wiring and path == list(wiring.image_path):
            yield self._is_known
        if path[:2] == ["spec", "strategy"] and is_zero(Strategy.of(self._stored).max_unavailable):
            yield self._has_places
        if "volumeMounts" in path[-2:-1] and (mount := value_at(self._stored, path)):
            yield f"{cel.field('object', [*names.POD_PATH, 'volumes', {'name': mount['name']}])}.hasValue()"
        if pair := mending.pair_of(path):
            other = cel.field("object", pair.partner)
            for partner in (each for each in self._hold.fields if list(each.path) == pair.partner):
                other = f"({self._is_due(partner)} ? {self._ours(partner)} : {other})"
            yield f"!{pair.clash(self._ours(held), other)}"

    def _wired_alike(self, wiring: Wiring) -> str:
        """Whether the write, with our fields put back, would differ from the running object only in inert fields."""
        depth = len(wiring.root)
        inner = [each for each in self._hold.fields if list(each.path[:depth]) == list(wiring.root)]
        exempt = [path[depth:] for path in (*wiring.inert, *(each.path for each in inner))]
        conditions = [cel.same_but(self._variables, *_sides(wiring.root), exempt)]
        for held in inner:
            if not wiring.is_inert(held.path):
                new, old = _sides(held.path)
                is_kept = f"{self._restates(held)} && {self._is_verified(held)}"
                conditions.append(self._variables.part(f"{new} == {old} || ({is_kept})"))
        if wiring.image_path:
            conditions.append(mending.tolerates_as_much(self._hold.fields))
        return cel.all_of(conditions)

    def _count(self, count: HeldCount) -> str:
        """Autoscalers and `kubectl scale` write a subresource, which the policy does not match."""
        new, old = "object.spec.replicas", "oldObject.spec.replicas"

        def set_to(value: str) -> str:
            return cel.patch("replace", COUNT_PATH, value)

        if count.fallback:
            started = set_to(f"({new} > {count.fallback} ? {new} : {count.fallback})")
            # The idle Deployment's 0 is never held: the DaemonSet may be gone or broken, which this policy cannot see.
            return cel.choice((f"!({self._is_alike} && {self._is_known})", started))
        path = ["metadata", "annotations", names.STATED_COUNT_ANNOTATION]
        stated, too_few = cel.field("oldObject", path), f"{new} < {count.floor}"
        repeated = f"({stated}.hasValue() ? {stated}.value() == string({new}) : {too_few})"
        holds = "true" if count.exact else f"({too_few} || {repeated})" if count.firm else repeated
        keep = cel.choice(
            (f"{holds} && {self._has_places} && {old} >= {count.floor}", set_to(old)),
            (f"{holds} && {self._has_places} && {too_few}", set_to(str(count.floor))),
        )
        note = f"{cel.patch('add', path, f'string({new})')} + " if self._hold.is_noted else ""
        return cel.choice((f"{new} != {old}", note + keep))


def _sides(path: FieldPath) -> tuple[str, str]:
    return cel.field("object", path), cel.field("oldObject", path)


def _known_image(wiring: Wiring) -> str:
    """A Corefile that comes with a later release may have words that ours cannot read."""
    new, old = _sides(wiring.image_path)
    conditions = [f"{new} == {old}", f"{new} == optional.of(dyn({cel.literal(wiring.installers_image)}))"]
    if wiring.known_release:
        major, minor = wiring.known_release[:2]
        pattern = rf":v?{major}\.({'|'.join(map(str, range(minor + 1)))})\.[0-9]+[^/]*$"
        conditions.append(f'{new}.orValue("").matches({cel.literal(pattern)})')
    return " || ".join(conditions)


def _additions(path: FieldPath, value: str) -> Iterator[tuple[str, str]]:
    """Adds the field. A missing parent is made only if it is a list or a mapping that is valid with this alone."""
    *parent, step = path
    has_parent = f"{cel.field('object', parent)}.hasValue()" if parent else "true"
    yield has_parent, cel.patch("add", [*parent, step if isinstance(step, str) else "-"], value)
    if not isinstance(step, str):
        yield from _additions(parent, f"[{value}]")
    elif parent and parent[-1] in SHARED_MAPS:
        yield from _additions(parent, f"{{{cel.literal(step)}: {value}}}")

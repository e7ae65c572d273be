"""A memory limit that a starting pod fits into. It lists every Service and endpoint at once, and so needs the most."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._common.errors import DnsError
from .._common.text import warn_if
from .._corefile.model import Directive
from .._corefile.reading import named_anywhere
from .._kube import names
from .._kube.merge import merge, value_at
from .._kube.objects import Obj, dig, pod_spec_of
from .._kube.pods import dns_container, was_killed_for_memory
from .._observe.observation import Observation
from .._settings.settings import Settings
from .patches import apply_patches
from .pod_checks import quantity

KIB, MIB = 1 << 10, 1 << 20
# These are fitted to the measurements in docs/development/benchmarks.md.
PROGRAM_BYTES, _IDLE_BYTES = 40 * MIB, 10 * MIB
_SERVICE_BYTES = _SLICE_BYTES = 4 * KIB
_ENDPOINT_BYTES, _POD_BYTES, _CACHED_BYTES = 1.1 * KIB, 30 * KIB, 1.2 * KIB
# What a starting pod holds, against a running one.
STARTING_FACTOR = 1.7
# The cache plugin's default, for answers and for denials.
_CACHE_CAPACITY = 9984
# A limit is ample with this much over the need. A new one has more, so that the next run does not raise it again.
_MARGIN, _NEW_MARGIN = 1.25, 1.2
GO_LIMIT = "GOMEMLIMIT"
# By reference, so that it follows the limit whoever changes that.
_GO_LIMIT_SOURCE = {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1"}}


class Need(NamedTuple):
    """In bytes."""

    # By the cluster's objects, and by the running pods' own use.
    to_start: int = PROGRAM_BYTES + _IDLE_BYTES
    by_use: int = 0
    # With room for growth and for a full cache, and over any limit at which a pod was killed.
    ample: int = to_start
    # What `to_start` rests on.
    basis: str = ""

    @classmethod
    def of(cls, seen: Observation, corefile: str) -> Need:
        size, heap, counted = seen.size, float(_IDLE_BYTES), []
        # The plugin may be in a file that the Corefile imports.
        plugins = named_anywhere(corefile, "kubernetes") or [Directive()]
        options = [line.words for each in plugins for line in each.body]
        parts = [
            (size.services, "Services", _SERVICE_BYTES, True),
            (size.slices, "", _SLICE_BYTES, options.count(["noendpoints"]) < len(plugins)),
            (size.endpoints, "endpoints", _ENDPOINT_BYTES, options.count(["noendpoints"]) < len(plugins)),
            (size.pods, "pods", _POD_BYTES, ["pods", "verified"] in options),
        ]
        held = [(count, noun, each) for count, noun, each, is_held in parts if is_held]
        for count, noun, each in held:
            # Each further plugin keeps its own copy, but they do not all reach their peak together.
            heap += (count or 0) * each * (1 + len(plugins)) / 2
            counted += [f"{count:,} {noun}"] if count is not None and noun else []
        is_counted = all(count is not None for count, _noun, _each in held)
        to_start, by_use = PROGRAM_BYTES + heap, PROGRAM_BYTES + size.used * (1 if is_counted else STARTING_FACTOR)
        killed_at = (limit_of(pod["spec"]) + 1 for pod in seen.pods if was_killed_for_memory(pod))
        ample = max(_MARGIN * max(to_start + _cached_bytes(corefile), by_use), *killed_at, 0)
        return cls(int(to_start), int(by_use), int(ample), " and ".join(counted))

    @property
    def step(self) -> str:
        """A power of two, so that a growing cluster seldom has its pods replaced for it."""
        return in_units(2 ** math.ceil(math.log2(_NEW_MARGIN * self.ample)))

    def __str__(self) -> str:
        if self.by_use > self.to_start:
            return f"By what the running pods use, a starting one needs about {in_units(self.by_use)}"
        return f"{f'With {self.basis}, a' if self.basis else 'A'} starting pod needs about {in_units(self.to_start)}"


class Fitting(NamedTuple):
    """What a cluster says about the limit. A manifest for one that does not run yet has only the defaults."""

    need: Need = Need()
    # The limit in force, and one that is not to be lowered although no variable asks for it.
    present: int = 0
    kept: int = 0

    @classmethod
    def of(cls, seen: Observation, corefile: str, raised_by_hand: int = 0) -> Fitting:
        raised = value_at(seen.dns.workload, names.RAISED_LIMIT) or 0
        kept = max(raised_by_hand, int(quantity(raised, f"The annotation {names.RAISED_LIMIT[-1]}")))
        return cls(Need.of(seen, corefile), limit_of(pod_spec_of(seen.dns.workload)), kept)


def limit_of(pod_spec: Obj) -> int:
    """0 stands for none."""
    return int(quantity(dig(dns_container(pod_spec), "resources", "limits", "memory", default=0), "The memory limit"))


def shortage_notes(pod_spec: Obj, need: Need) -> list[str]:
    """For a restore, which brings back the distribution's limit whatever that is."""
    limit = limit_of(pod_spec)
    note = f"The distribution's memory limit of {in_units(limit)} is too low, so its pods may be killed. {need}."
    return warn_if(0 < limit < need.to_start, f"{note} Raise it in the installer's settings, or run site.yml.")


def in_units(amount: int) -> str:
    mebibytes = math.ceil(amount / MIB)
    return f"{mebibytes}Mi" if mebibytes % 1024 else f"{mebibytes // 1024}Gi"


def fit_memory(deployment: Obj, settings: Settings, fitting: Fitting) -> tuple[Obj, list[str]]:
    """A patch of the pod template, which has the variables in it but not yet the patches. And notes."""
    pod, need = _as_served(deployment, settings), fitting.need
    limit, container = limit_of(pod), dns_container(pod)
    if not limit:
        return {}, []
    # What envFrom brings cannot be seen here, and may be the operator's own value.
    is_told = container.get("envFrom") or any(each.get("name") == GO_LIMIT for each in container.get("env", []))
    patch = {} if is_told else _of_container(deployment, env=[{"name": GO_LIMIT, "valueFrom": _GO_LIMIT_SOURCE}])
    if _is_set_by_variable(deployment, settings):
        # The running pods prove that their own use fits their present limit.
        if limit < need.to_start or limit < min(need.by_use, fitting.present or math.inf):
            written = container["resources"]["limits"]["memory"]
            raise DnsError(
                f"The memory limit of {written} in your variables is too low. {need}.",
                f"Give cluster_dns_resources.limits.memory with a unit, such as {need.step}. Or leave it out, and the "
                "run chooses one.",
            )
        advice = f"The memory limit of {in_units(limit)} leaves little room. {need}. Raise it to {need.step}."
        return patch, warn_if(limit < need.ample, advice)
    if limit >= max(fitting.kept, need.ample):
        return patch, []
    raised = in_units(fitting.kept) if fitting.kept >= need.ample else need.step
    patch = merge(patch, _of_container(deployment, resources={"limits": {"memory": raised}}))
    reason = f"The memory limit goes up to {raised}, and no later run lowers it. {need}."
    notes = [reason] if fitting.present < need.ample else []
    return merge(patch, {"spec": {"template": {"metadata": {"annotations": {names.RAISED_LIMIT[-1]: raised}}}}}), notes


def _as_served(deployment: Obj, settings: Settings) -> Obj:
    """The spec of the pods that will serve."""
    patched = apply_patches(deployment, settings.patches)
    if settings.mode == "per_node":
        patched = apply_patches(patched | {"kind": "DaemonSet"}, settings.patches)
    return pod_spec_of(patched)


def _is_set_by_variable(deployment: Obj, settings: Settings) -> bool:
    """It is, if a limit of one byte would not get past them."""
    tried = merge(deployment, _of_container(deployment, resources={"limits": {"memory": "1"}}))
    return limit_of(_as_served(merge(tried, _of_container(deployment, resources=settings.resources)), settings)) != 1


def _of_container(deployment: Obj, **fields: object) -> Obj:
    container = {"name": dns_container(pod_spec_of(deployment))["name"], **fields}
    return {"spec": {"template": {"spec": {"containers": [container]}}}}


def _cached_bytes(corefile: str) -> float:
    """Of the largest cache. One block takes most of the queries."""

    def capacity(lines: Sequence[Sequence[str]], kind: str) -> int:
        given = (words[1] for words in lines if words[:1] == [kind] and "".join(words[1:2]).isdigit())
        return int(next(given, _CACHE_CAPACITY))

    caches = ([line.words for line in each.body] for each in named_anywhere(corefile, "cache"))
    return _CACHED_BYTES * max((capacity(each, "success") + capacity(each, "denial") for each in caches), default=0)

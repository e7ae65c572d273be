"""Makes the wanted objects from a distribution's, with no need of a cluster."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from .._common.text import checksum
from .._corefile.reading import lameduck_seconds
from .._kube import names
from .._kube.merge import Whole, differences, matches_stored, merge, put, value_at
from .._kube.objects import Obj, Ref, pod_spec_of, ref_of
from .._kube.pods import dns_container
from .._settings.settings import Settings
from . import availability
from .memory import Fitting, fit_memory
from .patches import apply_patches
from .pod_checks import refuse_unworkable_pod

Objects = Mapping[Ref, Obj]

_RESOURCES = (*names.CONTAINER_PATH, "resources")


class Ours(NamedTuple):
    settings: Settings
    same_node_routing: bool
    # Puts the variables into the ConfigMap. Its second argument is the spec of the pod that will read it.
    edit_config: Callable[[Obj, Obj], Obj]
    # Its argument is the planned Corefile.
    fitting: Callable[[str], Fitting] = lambda _corefile: Fitting()
    exporting: bool = False


class Shape(NamedTuple):
    # The Deployment's count and strategy are still those of the base, since they depend on the nodes.
    objects: dict[Ref, Obj]
    # The partial objects that were merged over the Deployment.
    overlays: list[Obj]
    notes: list[str]

    def of(self, kind: str) -> Obj:
        return _of(self.objects, kind)

    @property
    def corefile(self) -> str:
        return str(value_at(self.of("ConfigMap"), names.COREFILE_PATH))

    @property
    def lameduck(self) -> float:
        return lameduck_seconds(self.corefile)

    def checked(self) -> Shape:
        refuse_unworkable_pod(pod_spec_of(self.of("Deployment")), self.lameduck)
        return self


def shape(base: Objects, theirs: Callable[[Objects], Objects] | None, ours: Ours) -> Shape:
    """Each goes over the one before: the base, our defaults, the operator's changes, the variables and the patches.

    `theirs` makes the operator's changes in a manifest of our own. It is None for objects that stay their installer's,
    which have those changes in them already.
    """
    settings, in_place = ours.settings, theirs is None
    routing = {"spec": {"trafficDistribution": names.SAME_NODE}} if ours.same_node_routing else {}
    objects: Objects = {ref: merge(obj, routing) if ref.kind == "Service" else obj for ref, obj in base.items()}
    if theirs:
        objects = theirs(availability.with_defaults(objects))

    deployment = _of(objects, "Deployment")
    pod, notes = (
        availability.pod_defaults(deployment, settings, ours.same_node_routing, ours.exporting)
        if in_place
        else ({}, [])
    )
    overlay = {"spec": {"template": {"spec": _with_variables(pod, pod_spec_of(deployment), settings, in_place)}}}
    deployment = _in_spelling_of(deployment, merge(deployment, overlay)) if in_place else merge(deployment, overlay)
    config = ours.edit_config(_of(objects, "ConfigMap"), pod_spec_of(apply_patches(deployment, settings.patches)))
    memory, memory_notes = fit_memory(deployment, settings, ours.fitting(value_at(config, names.COREFILE_PATH)))
    deployment, notes = merge(deployment, memory), notes + memory_notes
    if not in_place:
        deployment = _for_a_manifest(deployment, value_at(config, names.COREFILE_PATH))

    objects = {**objects, ref_of(config): config, ref_of(deployment): deployment}
    overlays = [overlay, memory, *(patch for patch in settings.patches if patch["kind"] == "Deployment")]
    return Shape({ref: apply_patches(obj, settings.patches) for ref, obj in objects.items()}, overlays, notes)


def _of(objects: Objects, kind: str) -> Obj:
    return next(obj for ref, obj in objects.items() if ref.kind == kind)


def _in_spelling_of(base: Obj, wanted: Obj) -> Obj:
    """The API stores 0.5Gi as 512Mi. An installer that states the same amount leaves nothing to change."""
    for each in differences(base, wanted):
        if each.path[-3:-2] == ["resources"] and each.was and matches_stored(each.was, each.now):
            wanted = put(wanted, each.path, each.was)
    return wanted


def _with_variables(patch: Obj, pod: Obj, settings: Settings, in_place: bool) -> Obj:
    """Adds the variables to a patch of the pod's spec."""
    container = {"name": dns_container(pod)["name"], "resources": settings.resources, "image": settings.image}
    set_node_loss = in_place or "node_loss_toleration_seconds" in settings.explicit
    return {
        **patch,
        "containers": [{key: value for key, value in container.items() if value} | patch.get("containers", [{}])[0]],
        "tolerations": Whole(availability.tolerations(pod, settings, set_node_loss)),
        **({"nodeSelector": settings.node_selector} if settings.node_selector else {}),
    }


def _for_a_manifest(deployment: Obj, corefile: str) -> Obj:
    """Its pods are replaced with each new Corefile, and it has no empty section of resources."""
    resources = {section: amounts for section, amounts in (value_at(deployment, _RESOURCES) or {}).items() if amounts}
    return put(put(deployment, _RESOURCES, resources), names.COREFILE_CHECKSUM, checksum(corefile))

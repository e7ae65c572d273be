"""A run's settings under a distribution's own names, for the operator to copy."""

from __future__ import annotations

from collections.abc import Mapping

from .._common.yaml_io import dump_inline
from .._kube.merge import value_at
from .._kube.objects import Obj
from .._kube.pods import image_path
from .in_place import DeploymentEdit


def as_advice(values: Obj) -> str:
    """The values as lines of YAML. Give a list last: a full stop after a plain value would pass for a part of it."""
    return "; ".join(dump_inline({name: value})[1:-1] for name, value in values.items())


def given_value(edit: DeploymentEdit, *path: str) -> object:
    """What the container is to have there, if the variables or patches set it."""
    container = image_path(edit.base)[:-1]
    if any(value_at(overlay, [*container, *path]) for overlay in edit.overlays):
        return value_at(edit.wanted, [*container, *path])
    return None


def given_resources(edit: DeploymentEdit, resource_names: Mapping[tuple[str, str], str]) -> Obj:
    return {name: value for path, name in resource_names.items() if (value := given_value(edit, "resources", *path))}


def split_image(image: object) -> tuple[str, str]:
    """A template joins the two with a colon. One before the last slash belongs to the registry's port."""
    registry, slash, rest = str(image).rpartition("/")
    name, _colon, tag = rest.partition(":")
    return f"{registry}{slash}{name}", tag or "latest"

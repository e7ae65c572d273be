"""What is carried, as the variables that give the same manifest."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from ..._common.errors import DnsError
from ..._common.yaml_io import dump_variables
from ..._kube import names
from ..._kube.merge import FieldPath, as_patch, value_at
from ..._kube.nodes import LOST_NODE_TAINTS
from ..._kube.objects import Obj, Ref, pod_spec_of
from ..._kube.strategy import Strategy
from ..._observe.observation import Network
from ..._plan.inputs import PlanInput
from ..._settings.settings import COREFILE_PARTS, Settings, parse_variable
from .carried import Carried
from .manifest import shape_manifest
from .stock import patches_between


def as_variables(given: PlanInput, base: dict[Ref, Obj], carried: Carried, network: Network) -> str:
    """Each printed variable takes the place of the user's, so it also holds what that one sets now."""

    def shaped(settings: Settings, theirs: Carried) -> dict[Ref, Obj]:
        return shape_manifest(settings, base, theirs, network, given.same_node_routing).objects

    settings = given.settings
    wanted, plain = shaped(settings, carried), shaped(settings, Carried())
    variables: Obj = {"image": carried.image} if carried.image and not settings.image else {}
    variables |= {name: getattr(carried.under(settings), name) for name in Strategy._fields}
    variables = {name: value for name, value in variables.items() if value != getattr(settings, name)}
    if (corefile := wanted[names.CONFIG_MAP]["data"]["Corefile"]) != plain[names.CONFIG_MAP]["data"]["Corefile"]:
        # A whole Corefile excludes the other Corefile variables, and it holds what they set.
        variables |= {"corefile": corefile, **{name: None for name in COREFILE_PARTS if getattr(settings, name)}}
        settings = replace(settings, corefile=corefile)
    for name, value in _pod_variables(*(each[names.DEPLOYMENT] for each in (base, plain, wanted))).items():
        # What such a variable cannot say is left to a patch.
        with contextlib.suppress(DnsError):
            settings = replace(settings, **{name: parse_variable(f"cluster_dns_{name}", value)})
            variables[name] = value
    reached = shaped(settings, Carried())
    if rest := patches_between(reached, wanted):
        variables["patches"] = [*settings.patches, *rest]
    return dump_variables({f"cluster_dns_{name}": value for name, value in variables.items()}) if variables else ""


def _pod_variables(base: Obj, plain: Obj, wanted: Obj) -> Obj:
    """The variables in which the pod differs from what it would be with nothing carried."""
    paths: dict[str, FieldPath] = {
        "resources": (*names.CONTAINER_PATH, "resources"),
        "node_selector": (*names.POD_PATH, "nodeSelector"),
    }
    found = {
        name: as_patch(value_at(base, path), value_at(wanted, path))
        for name, path in paths.items()
        if value_at(wanted, path) != value_at(plain, path)
    }
    usual, present, tolerations = (pod_spec_of(each)["tolerations"] for each in (base, plain, wanted))
    added = [each for each in tolerations if each not in usual and each.get("key") not in LOST_NODE_TAINTS]
    found["tolerations"] = added if any(each not in present for each in added) else None
    return {name: value for name, value in found.items() if value}

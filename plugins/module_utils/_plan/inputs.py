"""All that a plan is made from."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .._common.yaml_io import load_yaml
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.objects import Obj, Ref, ref_of
from .._observe.controllers import refuse_controlled
from .._observe.observation import Observation
from .._observe.roster import Roster
from .._settings.settings import Settings
from .patches import apply_patches

# Ansible depends on Jinja, and a plan is made on the controller alone.
with contextlib.suppress(ImportError):
    import jinja2


class Templates(NamedTuple):
    roles_dir: str

    def render(self, path: str, **values: object) -> dict[Ref, Obj]:
        template = jinja2.Template(Path(self.roles_dir, path).read_text(), undefined=jinja2.StrictUndefined)
        return {ref_of(obj): obj for obj in load_yaml(template.render(values))}

    def page(self, name: str, values: Obj) -> str:
        loader = jinja2.FileSystemLoader(Path(self.roles_dir, "cluster_dns/templates"))
        pages = jinja2.Environment(loader=loader, undefined=jinja2.StrictUndefined, autoescape=True, trim_blocks=True)
        return str(pages.get_template(f"{name}.j2").render(values))

    def shared(self, name: str, settings: Settings, **values: object) -> list[Obj]:
        """The objects of a template that all distributions share, with the user's patches."""
        found = self.render(f"cluster_dns/templates/{name}.yaml.j2", **values)
        return [apply_patches(obj, settings.patches) for obj in found.values()]


@dataclass(frozen=True)
class PlanInput:
    settings: Settings
    seen: Observation
    roster: Roster[Any]
    same_node_routing: bool
    templates: Templates
    refs: DnsRefs = USUAL
    # Empty where the settings are not to be held.
    policy_api: str = ""
    # A regular expression for the field managers under which the cluster's installer writes.
    installers: str = ""
    # Whether the plan is for the installer's own source, so that it does not matter who else writes the objects.
    exporting: bool = False

    def refuse_controlled(self, objects: Iterable[Obj], helm_is_served: bool = True) -> None:
        if not self.exporting:
            refuse_controlled(objects, helm_is_served)

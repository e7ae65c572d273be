"""The operator's changes that a takeover has carried into our manifest, and the ConfigMap that remembers them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from ..._common.errors import DnsError
from ..._common.text import note_if, shortened
from ..._common.yaml_io import dump_inline
from ..._kube import names
from ..._kube.marks import is_marked
from ..._kube.merge import Edit, differences, merge, path_text, put
from ..._kube.objects import Obj, Ref, annotations_of, dig, named, pod_spec_of
from ..._kube.services import with_working_ports
from ..._kube.strategy import AUTO, Amount, Strategy
from ..._observe.observation import Observation
from ..._plan.patches import apply_patches
from ..._settings.settings import Settings, parse_variable
from . import addons, layout, stock

RECORD = Ref("ConfigMap", "coredns-ha-carried", names.NAMESPACE)
# On the Deployment, so that a lost record is not taken for one that was never needed.
RECORD_ANNOTATION = names.PREFIX + "carried"
DROP_REMEDY = "Undo that change, or set cluster_dns_keep_existing to false to drop all such changes."
_KEY = "carried.json"
_COREFILE_SOURCE = {
    "containers": [
        {"name": names.CONTAINER, "volumeMounts": [{"mountPath": layout.CONFIG_DIR, "name": "config-volume"}]}
    ],
    "volumes": [{"name": "config-volume", "configMap": {"name": names.CONFIG_MAP.name}}],
}


@dataclass(frozen=True)
class Carried:
    """Each field has the form of the variable of its name. All lie between our template and the variables."""

    corefile: str | None = None
    image: str | None = None
    max_unavailable: Amount = AUTO
    max_surge: Amount = AUTO
    patches: list[Obj] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self != Carried()

    def record(self) -> Obj:
        return RECORD.new(data={_KEY: json.dumps(asdict(self), sort_keys=True, indent=1)})

    def over(self, base: Mapping[Ref, Obj]) -> dict[Ref, Obj]:
        objects = {ref: apply_patches(obj, self.patches, "A change made by hand") for ref, obj in base.items()}
        if self.corefile:
            objects[names.CONFIG_MAP] = put(objects[names.CONFIG_MAP], ["data", "Corefile"], self.corefile)
        return objects

    def under(self, settings: Settings) -> Settings:
        """The settings, with the strategy filled in where no variable gives one. A DaemonSet's has other rules."""
        unset = [name for name in Strategy._fields if getattr(settings, name) == AUTO and settings.mode == "spread"]
        return replace(settings, **{name: getattr(self, name) for name in unset})

    def describe(self, base: Mapping[Ref, Obj]) -> list[str]:
        stock_corefile = base[names.CONFIG_MAP]["data"]["Corefile"]
        lines = [
            f"the Corefile {each}" for each in stock.corefile_changes(self.corefile or stock_corefile, stock_corefile)
        ]
        lines += [
            f"{name} {value}"
            for name in ("image", *Strategy._fields)
            if (value := getattr(self, name)) not in (None, AUTO)
        ]
        return lines + [describe_change(ref, change) for ref, change in self.changes(base)]

    def changes(self, base: Mapping[Ref, Obj]) -> list[tuple[Ref, Edit]]:
        patched = {
            ref: merge(obj, patch) for ref, obj in base.items() for patch in self.patches if patch["kind"] == ref.kind
        }
        return [(ref, change) for ref, obj in patched.items() for change in differences(base[ref], obj)]


def describe_change(ref: Ref, change: Edit) -> str:
    was, value = change.was, change.now
    place = f"the {ref.kind}'s {path_text(change.path).removeprefix('spec.template.spec.')}"
    if isinstance(was, list) and isinstance(value, list):
        added, gone = [each for each in value if each not in was], [each for each in was if each not in value]
        parts = [
            f"{word} {shortened(dump_inline(items), 120)}"
            for word, items in (("with", added), ("without", gone))
            if items
        ]
        return f"{place} {' and '.join(parts) or 'in another order'}"
    if value is None:
        return f"{place} taken out"
    # Their values may be long, or secret.
    return place if isinstance(value, (dict, list)) or ref.kind == "ConfigMap" else f"{place} {shortened(str(value))}"


def is_adopted(seen: Observation) -> bool:
    """Somebody else's Addon of our name has been refused by now."""
    marked = any(is_marked(seen.live.get(ref)) for ref in names.STOCK)
    return marked or bool(addons.applied_checksum(seen, layout.ADDON))


def our_record(seen: Observation) -> Obj | None:
    record = seen.related.get(RECORD)
    return record if is_marked(record) else None


def recall(seen: Observation) -> Carried:
    """What the takeover carried. What was changed after it is not carried, but repaired."""
    remedy = (
        "Restart k3s on a server, which brings it back from the manifest, or set cluster_dns_keep_existing to false "
        "to go on without what it held."
    )
    record = our_record(seen)
    if record is None:
        if RECORD_ANNOTATION in annotations_of(seen.live.get(names.DEPLOYMENT)):
            raise DnsError(f"{RECORD}, which holds your changes to k3s's CoreDNS, is gone.", remedy)
        return Carried()
    try:
        found = {
            name: parse_variable(f"cluster_dns_{name}", value)
            for name, value in json.loads(record["data"][_KEY]).items()
        }
        return Carried(**{name: value for name, value in found.items() if value is not None})
    except (DnsError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise DnsError(f"{RECORD}, which holds your changes to k3s's CoreDNS, is damaged.", remedy) from error


def discover(seen: Observation, base: Mapping[Ref, Obj], bundled_image: str, registry: str) -> Carried:
    """Whatever differs from stock before the takeover, however it got there."""
    live, deployment = dict(seen.live), seen.live.get(names.DEPLOYMENT)
    if deployment and names.SERVICE in live:
        live[names.SERVICE] = with_working_ports(live[names.SERVICE], pod_spec_of(deployment))
    found: Obj = {"patches": stock.operator_patches(live, base)}
    if deployment:
        found |= {
            "image": stock.operator_image(deployment, bundled_image, registry),
            **stock.operator_strategy(deployment),
        }
    corefile = dig(seen.live.get(names.CONFIG_MAP), "data", "Corefile", default="")
    if corefile.strip() and stock.corefile_changes(corefile, base[names.CONFIG_MAP]["data"]["Corefile"]):
        found["corefile"] = parse_variable("cluster_dns_corefile", corefile)
    return Carried(**found)


def obstacles(seen: Observation) -> list[str]:
    """Changes for which our manifest has no place. `Carried.over` and the checks of the plan find the rest."""
    deployment = seen.live.get(names.DEPLOYMENT)
    if deployment is None:
        return []
    pod = pod_spec_of(deployment)
    container = named(pod["containers"], names.CONTAINER)
    reads_ours = (
        bool(container)
        and merge(pod, _COREFILE_SOURCE) == pod
        and f"{layout.CONFIG_DIR}/Corefile" in " ".join(container.get("args", []))
    )
    return [
        *note_if(deployment["spec"].get("paused"), "it is paused"),
        *note_if(dig(deployment, "spec", "strategy", "type") == "Recreate", "its strategy is Recreate"),
        *note_if(not reads_ours, f"it has no container {names.CONTAINER} that reads the {names.CONFIG_MAP}"),
    ]

"""The changes that our manifest carries, the operator's and k3s's own, and the ConfigMap that remembers them.

Only the takeover carries changes, since a later edit cannot be told from drift. A variable replaces a carried value of
the same thing and nothing else, and the carried value returns when the variable goes.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from ..._common.errors import DnsError
from ..._common.text import note_if, shortened
from ..._common.yaml_io import dump_inline
from ..._corefile.reading import lameduck_seconds
from ..._kube import names
from ..._kube.marks import is_marked
from ..._kube.merge import Edit, differences, field_text, merge, put
from ..._kube.objects import Obj, Ref, annotations_of, dig, named, pod_spec_of
from ..._kube.services import with_working_ports
from ..._kube.strategy import AUTO, Amount, Strategy
from ..._observe.observation import Observation
from ..._observe.readiness import NEEDED
from ..._plan.patches import apply_patches
from ..._plan.shape import Objects
from ..._settings.settings import Settings, parse_variable
from . import addons, layout, stock
from .three_way import joined, joined_corefile

RECORD = Ref("ConfigMap", "coredns-ha-carried", names.NAMESPACE)
# The Deployment names the record, so that a lost one is not taken for one that was never needed.
RECORD_ANNOTATION = names.PREFIX + "carried"
DROP_REMEDY = "Undo that change, or set cluster_dns_keep_existing to false to drop all such changes."
_KEY, _FOLLOWED_KEY = "carried.json", "followed.json"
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

    @classmethod
    def between(cls, before: Objects, after: Objects) -> Carried:
        old, new = _corefile(before), _corefile(after)
        patches = stock.patches_between(before, Carried(old).over(after))
        return cls(_as_stored(new) if stock.corefile_changes(new, old) else None, patches=patches)

    def moved(self, old: Objects, new: Objects) -> Carried:
        """The same changes, over another base. One that the new base has too is no longer a change."""
        theirs = self._patched(old)
        objects = {ref: joined(old[ref], theirs[ref], new[ref]) for ref in new}
        corefile = self.corefile and joined_corefile(_corefile(old), self.corefile, _corefile(new))
        found = Carried.between(new, Carried(corefile).over(objects))
        return replace(self, corefile=found.corefile, patches=found.patches)

    def over(self, base: Objects, source: str = "A change made by hand") -> dict[Ref, Obj]:
        objects = {ref: apply_patches(obj, self.patches, source) for ref, obj in base.items()}
        if self.corefile:
            objects[names.CONFIG_MAP] = put(objects[names.CONFIG_MAP], ["data", "Corefile"], self.corefile)
        return objects

    def under(self, settings: Settings) -> Settings:
        """The settings, with the strategy filled in where no variable gives one. A DaemonSet's has other rules."""
        unset = [name for name in Strategy._fields if getattr(settings, name) == AUTO and settings.mode == "spread"]
        return replace(settings, **{name: getattr(self, name) for name in unset})

    def describe(self, base: Objects) -> list[str]:
        stock_corefile = _corefile(base)
        lines = [
            f"the Corefile {each}" for each in stock.corefile_changes(self.corefile or stock_corefile, stock_corefile)
        ]
        lines += [
            f"{name} {value}"
            for name in ("image", *Strategy._fields)
            if (value := getattr(self, name)) not in (None, AUTO)
        ]
        return lines + [describe_change(ref, change) for ref, change in self.changes(base)]

    def changes(self, base: Objects) -> list[tuple[Ref, Edit]]:
        return [(ref, change) for ref, obj in self._patched(base).items() for change in differences(base[ref], obj)]

    def _patched(self, base: Objects) -> dict[Ref, Obj]:
        """The base with the patches, also those that `over` refuses."""
        patched = {
            ref: merge(obj, patch) for ref, obj in base.items() for patch in self.patches if patch["kind"] == ref.kind
        }
        return {**base, **patched}


class Release(NamedTuple):
    """k3s's add-on in one release, and how our manifest differs from our template to follow that."""

    objects: Objects
    changes: Carried


class Layers(NamedTuple):
    """Over our template go k3s's later changes, and over those the operator's."""

    followed: Carried = Carried()
    carried: Carried = Carried()

    def base(self, template: Objects) -> dict[Ref, Obj]:
        return self.followed.over(template)

    def record(self) -> list[Obj]:
        parts = {_KEY: self.carried, **({_FOLLOWED_KEY: self.followed} if self.followed else {})}
        data = {key: json.dumps(asdict(part), sort_keys=True, indent=1) for key, part in parts.items()}
        return [RECORD.new(data=data)] if any(self) else []

    @property
    def format(self) -> str:
        """The oldest format whose readers keep both layers."""
        if self.followed:
            return names.RECORD_FORMAT
        return names.CARRYING_FORMAT if self.carried else names.FORMAT


def _corefile(objects: Objects) -> str:
    return str(dig(objects.get(names.CONFIG_MAP), *names.COREFILE_PATH, default=""))


def _as_stored(corefile: str) -> str | None:
    stored: str | None = parse_variable("cluster_dns_corefile", corefile)
    return stored


def describe_change(ref: Ref, change: Edit) -> str:
    was, value = change.was, change.now
    place = f"the {ref.kind}'s {field_text(change.path)}"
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
    # A ConfigMap's values may be long, or secret.
    return place if isinstance(value, (dict, list)) or ref.kind == "ConfigMap" else f"{place} {shortened(str(value))}"


def is_adopted(seen: Observation) -> bool:
    """Whether DNS was taken over. The plan has already refused an Addon of our name that is somebody else's."""
    marked = any(is_marked(seen.live.get(ref)) for ref in names.STOCK)
    return marked or bool(addons.applied_checksum(seen, layout.ADDON))


def our_record(seen: Observation) -> Obj | None:
    record = seen.related.get(RECORD)
    return record if is_marked(record) else None


def recall(seen: Observation) -> Layers:
    """What the last run kept. An edit that was made after the takeover is not carried, but repaired."""
    subject = f"{RECORD}, which holds the changes to k3s's CoreDNS,"
    remedy = (
        "Restart k3s on a server, which brings it back from the manifest, or set cluster_dns_keep_existing to false "
        "to go on without what it held."
    )
    record = our_record(seen)
    if record is None:
        if RECORD_ANNOTATION in annotations_of(seen.live.get(names.DEPLOYMENT)):
            raise DnsError(f"{subject} is gone.", remedy)
        return Layers()
    try:
        return Layers(_parsed(record["data"].get(_FOLLOWED_KEY, "{}")), _parsed(record["data"][_KEY]))
    except (DnsError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise DnsError(f"{subject} is damaged.", remedy) from error


def _parsed(text: str) -> Carried:
    found = {name: parse_variable(f"cluster_dns_{name}", value) for name, value in json.loads(text).items()}
    return Carried(**{name: value for name, value in found.items() if value is not None})


def discover(seen: Observation, template: Objects, origins: list[Release], image: str | None) -> Layers:
    """Before the takeover: the release that explains most of the live objects, and the rest, however it got there."""
    found = [
        Layers(each.changes, _operators_changes(seen, each, each.changes.over(template), image)) for each in origins
    ]
    return min(found, key=lambda each: len(each.carried.describe(each.base(template))))


def _operators_changes(seen: Observation, release: Release, base: Objects, image: str | None) -> Carried:
    live, deployment = dict(seen.live), seen.live.get(names.DEPLOYMENT)
    if deployment and names.SERVICE in live:
        live[names.SERVICE] = with_working_ports(live[names.SERVICE], pod_spec_of(deployment))
    if names.CLUSTER_ROLE in live:
        live[names.CLUSTER_ROLE] = _with_needed_rules(live[names.CLUSTER_ROLE], base[names.CLUSTER_ROLE])
    found: Obj = {"patches": stock.operator_patches(live, base, release.objects), "image": image}
    if deployment:
        found |= stock.operator_strategy(deployment, release.objects[names.DEPLOYMENT])
    corefile = _corefile(live)
    # A lameduck of k3s's own gives way to ours.
    if corefile.strip() and lameduck_seconds(_corefile(release.objects)):
        corefile = joined_corefile(_corefile(release.objects), corefile, _corefile(base))
    if corefile.strip() and stock.corefile_changes(corefile, _corefile(base)):
        found["corefile"] = _as_stored(corefile)
    return Carried(**found)


def _with_needed_rules(role: Obj, ours: Obj) -> Obj:
    """A role with which no pod can start is a fault to mend, and no change to carry."""
    rules = role.get("rules") or []
    full = (each for each in rules if "*" in each["verbs"] or {"list", "watch"}.issubset(each["verbs"]))
    allowed = {resource for each in full for resource in each.get("resources", [])}
    if "*" in allowed or allowed.issuperset(NEEDED):
        return role
    return role | {"rules": ours["rules"] + [each for each in rules if each not in ours["rules"]]}


def obstacles(deployment: Obj) -> list[str]:
    """Changes for which our manifest has no place. `Carried.over` and the checks of the plan find the rest."""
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

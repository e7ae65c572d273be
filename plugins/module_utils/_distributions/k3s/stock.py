"""Tells an operator's changes to k3s's CoreDNS from what some release of k3s has shipped."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from ..._common.text import note_if
from ..._corefile.model import Directive, parse
from ..._kube import names
from ..._kube.defaults import without_defaults
from ..._kube.merge import Edit, as_patch, differences, matches_stored, path_text, put, value_at
from ..._kube.nodes import LOST_NODE_TAINTS
from ..._kube.objects import Obj, Ref, dig, pod_spec_of
from ..._kube.pods import image_of, version_of
from ..._kube.strategy import Strategy
from ..._plan.shape import Objects
from . import addons, node_hosts
from .three_way import joined

# The parts of each object in which an operator's change counts.
_COMPARED: dict[Ref, list[tuple[str, ...]]] = {
    names.SERVICE_ACCOUNT: [("imagePullSecrets",), ("automountServiceAccountToken",)],
    names.CLUSTER_ROLE: [("rules",)],
    names.ROLE_BINDING: [("subjects",)],
    names.CONFIG_MAP: [("data",), ("binaryData",)],
    names.SERVICE: [("metadata", "labels"), ("metadata", "annotations"), ("spec",)],
    names.DEPLOYMENT: [("spec",)],
}
# Fields that are read elsewhere or stay on the live object, and keys that programs keep.
_SPEC_FIELDS_APART = (
    *("replicas", "strategy", "paused"),
    *("type", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "externalTrafficPolicy"),
    *(
        "allocateLoadBalancerNodePorts",
        "healthCheckNodePort",
        "loadBalancerClass",
        "loadBalancerIP",
        "loadBalancerSourceRanges",
    ),
)
_KEPT_BY_PROGRAMS = re.compile(
    r"(objectset\.rio|field)\.cattle\.io/|cattle\.io/timestamp|kubectl\.kubernetes\.io/(last-applied|restarted)"
    rf"|metallb.*/ip-allocated|{names.IMAGE_ANNOTATION}"
)

# What the API fills in where a later release adds a container, a probe or a variable.
_FILLED_IN = (
    *(("imagePullPolicy", "IfNotPresent"), ("apiVersion", "v1"), ("divisor", "0")),
    *(("timeoutSeconds", 1), ("periodSeconds", 10), ("failureThreshold", 3)),
)
# k3s had this node selector until mid 2023.
_OLD_SELECTOR = [*names.POD_PATH, "nodeSelector", "beta.kubernetes.io/os"]
# What older releases lack. It was taken out by hand only if k3s has applied it.
_ADDED_LATER = (
    "nodeSelector.kubernetes.io/os",
    "priorityClassName",
    "topologySpreadConstraints[kubernetes.io/hostname]",
    "topologySpreadConstraints[topology.kubernetes.io/zone]",
    "volumes[custom-config-volume]",
    "volumeMounts[/etc/coredns/custom]",
)
_OLD_ROLE = "node-role.kubernetes.io/master"
_STOCK_IMAGE = re.compile(r"(.*/)?rancher/[\w-]*coredns:[^@]*")


def operator_patches(live: Objects, base: Objects, release: Objects) -> list[Obj]:
    """What keeps the operator's changes to that release in `base`, but for the Corefile, the image and the strategy."""
    changed = {
        ref: _with_changes(base[ref], release[ref], live[ref], parts, addons.last_applied_by_k3s(live[ref]))
        for ref, parts in _COMPARED.items()
        if ref in live
    }
    return patches_between(base, changed)


def release_patches(staged: Objects, base: Objects, add_on: Objects) -> list[Obj]:
    """What makes a later release's changes to `add_on` in `base`, but for the Corefile, the image and the strategy."""
    deployment = staged[names.DEPLOYMENT]
    others = [
        each for each in pod_spec_of(deployment).get("tolerations", []) if each.get("key") not in LOST_NODE_TAINTS
    ]
    staged = {**staged, names.DEPLOYMENT: put(deployment, names.TOLERATIONS_PATH, others)}
    changed = {ref: _with_changes(base[ref], add_on[ref], staged[ref], [()], add_on[ref]) for ref in _COMPARED}
    return patches_between(base, changed)


def patches_between(before: Objects, after: Objects) -> list[Obj]:
    return [{"kind": ref.kind, **as_patch(before[ref], obj)} for ref, obj in after.items() if obj != before[ref]]


def is_older_than_template(deployment: Obj) -> bool:
    return bool(value_at(deployment, _OLD_SELECTOR))


def _with_changes(ours: Obj, original: Obj, changed: Obj, parts: list[tuple[str, ...]], applied: Obj | None) -> Obj:
    """Our object, with the changes that were made to the original."""
    original, changed, result = _comparable(original, ours), _comparable(changed, ours), ours
    for part in parts:
        for change in differences(dig(ours, *part, default={}), dig(changed, *part, default={}), part):
            if not _is_stock(change, applied):
                value = joined(value_at(original, change.path), change.now, change.was, change.path[-1])
                result = put(result, change.path, value)
    return result


def _is_stock(change: Edit, applied: Obj | None) -> bool:
    path, value, field = change.path, change.now, change.path[-1]
    text = path_text(path)
    if path[:1] == ["spec"] and len(path) == 2 and field in _SPEC_FIELDS_APART:
        return True
    if path in (["data", "Corefile"], ["data", node_hosts.KEY], [*names.CONTAINER_PATH, "image"]):
        return True
    if isinstance(field, str) and _KEPT_BY_PROGRAMS.match(field):
        return True
    if value is None and text.endswith(_ADDED_LATER):
        return value_at(applied, path) is None
    if change.was is None and (field, value) in _FILLED_IN:
        return True
    if text.endswith("[config-volume].configMap.items"):
        return all(each == {"key": each["key"], "path": each["key"]} for each in value)
    respelt = "resources" in path and matches_stored(value, str(change.was))
    return respelt or (path == _OLD_SELECTOR and value == "linux")


def _comparable(live: Obj, ours: Obj) -> Obj:
    """The live object, spelt as ours is wherever both mean the same."""
    theirs: Obj = without_defaults(live)
    for path in (["spec", "ports"], [*names.CONTAINER_PATH, "ports"], ["rules"]):
        items, usual = value_at(theirs, path), value_at(ours, path) or []
        if items and usual:
            items = [{key: each for key, each in item.items() if key != "nodePort"} for item in items]
            theirs = put(
                theirs, path, [each for each in usual if each in items] + [each for each in items if each not in usual]
            )
    if live["kind"] == "Deployment":
        pod = pod_spec_of(theirs)
        lists = {
            "tolerations": _tolerations(pod.get("tolerations", []), pod_spec_of(ours)["tolerations"]),
            "topologySpreadConstraints": pod.get("topologySpreadConstraints", []),
        }
        theirs = put(theirs, names.POD_PATH, pod | lists)
    return theirs


def _tolerations(live: list[Obj], ours: list[Obj]) -> list[Obj]:
    """Our tolerations as the live ones change them. k3s has none for a lost node, and has dropped the old role."""
    keys = {each.get("key") for each in live}

    def stays(toleration: Obj) -> bool:
        if toleration["key"] in LOST_NODE_TAINTS:
            return toleration in live or toleration["key"] not in keys
        return toleration in live or (
            toleration["key"] == _OLD_ROLE and "node-role.kubernetes.io/control-plane" in keys
        )

    return [each for each in ours if stays(each)] + [each for each in live if each not in ours]


def operator_image(deployment: Obj, bundled: str, registry: str) -> str | None:
    """An older release's image is stock, and so follows k3s. One from elsewhere, a newer one or a hand edit is not."""
    image, applied = image_of(deployment), image_of(addons.last_applied_by_k3s(deployment))
    found = _STOCK_IMAGE.fullmatch(image)
    usual = found and (found.group(1) or "").rstrip("/") in ("", "docker.io", registry)
    newer = version_of(image) > version_of(bundled) > ()
    by_hand = applied and not addons.is_as_applied(image, applied)
    return image if not usual or (image != bundled and (newer or by_hand)) else None


def operator_strategy(deployment: Obj, release: Obj) -> Obj:
    usual: Obj = {"max_unavailable": [1], "max_surge": [1, "25%"]}
    stated = Strategy.of(release)._asdict() if "strategy" in release["spec"] else {}
    found = Strategy.of(deployment)._asdict()
    return {name: value for name, value in found.items() if value not in (*usual[name], stated.get(name))}


def corefile_changes(live: str, ours: str) -> list[str]:
    """The directives that were added or taken out. Order, spacing and the imports that came later do not count."""
    theirs, stock = (Counter(_lines(parse(text, "The live Corefile"))) for text in (live, ours))
    removed = [line for line in stock - theirs if "lameduck" not in line and "import " not in line]
    return [*(f"adds {line}" for line in theirs - stock), *(f"lacks {line}" for line in removed)]


def _lines(block: Directive, above: str = "") -> Iterator[str]:
    """Each directive, with those that it is in. One with a comment counts as changed; k3s has one only at the top."""
    for each in block.body:
        line = above + " ".join(each.words)
        is_first = not above and each is block.body[0]
        commented = "#" in ("" if is_first else each.lead) + each.opening + each.closing
        yield from [line, *note_if(commented, f"a comment at {line}")]
        yield from _lines(each, f"{line} > ")
    if not above and "#" in block.closing:
        yield "a comment at the end"

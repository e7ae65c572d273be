"""Which fields of an installer's objects are held through its upgrades, and on which terms.

The Corefile, the ports, the probes, the Service and the image depend on each other, and each policy sees only one
object. So a held field is either one on which nothing depends, or it is kept only while its object shows that nothing
else has moved.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .._common.text import listing, note_if
from .._kube import migrations, names
from .._kube.edits import COUNT_PATH, changes_of, is_in_place, with_record, with_unchanged
from .._kube.field_owners import is_written_by
from .._kube.list_items import by_item, step_to
from .._kube.merge import ITEM_KEYS, REPLACE, Edit, FieldPath, field_text, merge, overlap, put, value_at
from .._kube.nodes import LOST_NODE_TAINTS
from .._kube.objects import Obj, annotations_of, pod_spec_of, ref_of
from .._kube.pods import dns_container, image_of, image_path, version_of
from .._kube.strategy import AUTO, Strategy, is_zero
from .._observe.originals import original, statement
from .corefile_in_place import is_safe_to_hold
from .held import DEFAULT, FIRM, WIRED, HeldCount, HeldField, Hold, Wiring, held_by
from .inputs import PlanInput

HOW_TO_GET_POLICIES = (
    "Kubernetes serves it from 1.36, and in 1.34 and 1.35 with --feature-gates=MutatingAdmissionPolicy=true and "
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true on every API server."
)
UNKNOWN_INSTALLER = "The Deployment's managedFields name no installer, so its writes cannot be told from a person's."
_HOLD_PATH = ["metadata", "annotations", names.HOLD_ANNOTATION]
_COUNT_NOTE_PATH = ["metadata", "annotations", names.STATED_COUNT_ANNOTATION]
_TEMPLATE = ["spec", "template"]
_NOT_FIELDS = (["kind"], ["apiVersion"], ["metadata", "name"], ["metadata", "namespace"])

_PROBE_TIMING = ("initialDelaySeconds", "periodSeconds", "timeoutSeconds", "failureThreshold")
_VERSION_LABELS = ("app.kubernetes.io/version", "helm.sh/chart")
# The API fills in the addresses and the families only after a policy has run.
_INERT_IN_SERVICE = ("trafficDistribution", "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
# An item that we add to these lists takes nothing from the installer's pod, and our Corefile may need it.
_ADDITIVE_LISTS = ("env", "volumes", "volumeMounts", "imagePullSecrets", "topologySpreadConstraints")


def plan_hold(given: PlanInput, edited: Sequence[Obj], count: HeldCount) -> tuple[list[Obj], list[Hold]]:
    """Each object that the run shapes gets a hold and its mark. The Deployment always does, for its count."""
    objects, holds = [], []
    for planned in edited:
        ref, firm = ref_of(planned), set_by_variables(given, planned)
        is_dns, is_config = ref == given.refs.deployment, ref == given.refs.config
        is_shaped = is_safe_to_hold(given, planned) if is_config else is_dns or firm or changes_of(planned)
        if given.policy_api and is_shaped:
            planned = with_unchanged(giving_way(given, planned), firm)
            wiring = _wiring(given, planned)
            fields = [_held(change, firm, wiring) for change in by_item(changes_of(planned)) if not change.gave_way]
            holds.append(Hold(ref, given.installers, fields, count if is_dns else None, wiring))
            planned = _with_stated_count(given, _with_mark(planned)) if is_dns else _with_mark(planned)
        else:
            planned = without_count_note(planned)
        objects.append(planned)
    return objects, holds


def without_count_note(planned: Obj) -> Obj:
    return put(planned, _COUNT_NOTE_PATH, None)


def set_by_variables(given: PlanInput, planned: Obj) -> list[list[Any]]:
    settings, ref = given.settings, ref_of(planned)
    patches = (patch for patch in settings.patches if patch["kind"] == ref.kind)
    paths = [path for patch in patches for path in _leaves(patch, []) if path not in _NOT_FIELDS]
    if ref == ref_of(given.seen.dns.service or {}):
        return paths
    if ref.kind == "ConfigMap":
        return []
    if ref != given.refs.deployment:
        bounded = settings.replicas or settings.min_replicas or settings.autoscale or settings.mode == "per_node"
        return [each.path for each in changes_of(planned) if bounded]
    resources = settings.resources
    # A limit that the pods need is as binding as a variable.
    if raised := value_at(planned, names.RAISED_LIMIT):
        resources = merge(resources, {"limits": {"memory": raised}})
    container = {"name": dns_container(pod_spec_of(planned))["name"], "resources": resources}
    container |= {"image": settings.image} if settings.image else {}
    pod = {"containers": [container], "nodeSelector": settings.node_selector, "tolerations": settings.tolerations}
    paths += _leaves(pod, list(names.POD_PATH))
    if "node_loss_toleration_seconds" in settings.explicit:
        paths += [[*names.TOLERATIONS_PATH, {"key": key}] for key in LOST_NODE_TAINTS]
    # Beside a zero of ours, the installer's could be a zero too, which the API rejects.
    has_zero = any(map(is_zero, Strategy.of(planned)))
    amounts = {"maxUnavailable": settings.max_unavailable, "maxSurge": settings.max_surge}
    return paths + [[*names.ROLLING_PATH, key] for key, amount in amounts.items() if amount != AUTO or has_zero]


def giving_way(given: PlanInput, planned: Obj) -> Obj:
    """The object without those defaults of ours for which the installer has stated a new value under the hold."""
    # A Corefile that the installer has replaced gets its lameduck again, and an autoscaler its floor.
    if not given.policy_api or planned["kind"] == "ConfigMap":
        return planned
    live, firm = given.seen.find(ref_of(planned)) or {}, set_by_variables(given, planned)
    is_held = names.HOLD_ANNOTATION in annotations_of(live)
    paths = [
        each.path
        for each in changes_of(live)
        if each.gave_way
        or (
            is_held
            and not is_in_place(live, each)
            and not isinstance(each.now, (list, dict))
            and value_at(live, each.path) not in (None, each.was)
            and is_written_by(live, each.path, given.installers)
        )
    ]
    paths = [path for path in paths if value_at(live, path) is not None]
    paths = [path for path in paths if not any(overlap(path, each) for each in firm)]
    changes = [each for each in changes_of(planned) if each.path not in paths]
    for path in paths:
        theirs = value_at(original(given.seen, live), path)
        planned = put(planned, path, theirs)
        changes.append(Edit(path, theirs, theirs, gave_way=True))
    return with_record(planned, changes)


def _with_mark(planned: Obj) -> Obj:
    mark = Edit(_HOLD_PATH, None, held_by(ref_of(planned)))
    return with_record(put(planned, _HOLD_PATH, mark.now), [*changes_of(planned), mark])


def _wiring(given: PlanInput, planned: Obj) -> Wiring | None:
    if planned["kind"] == "Service":
        return Wiring(["spec"], [["spec", key] for key in _INERT_IN_SERVICE])
    if ref_of(planned) != given.refs.deployment:
        return None
    image = image_path(planned)
    container, metadata = image[:-1], [*_TEMPLATE, "metadata"]
    inert: list[FieldPath] = [
        image,
        [*container, "resources"],
        *([*container, probe, key] for probe in ("readinessProbe", "livenessProbe") for key in _PROBE_TIMING),
        [*metadata, "annotations"],
        *([*metadata, "labels", key] for key in _VERSION_LABELS),
        [*names.POD_PATH, "priorityClassName"],
        names.TOLERATIONS_PATH,
    ]
    theirs = image_of(original(given.seen, given.seen.installed or {}))
    return Wiring(_TEMPLATE, inert, image, theirs, max(map(version_of, (theirs, image_of(planned)))))


def _held(change: Edit, firm: Sequence[list[Any]], wiring: Wiring | None) -> HeldField:
    path = change.path
    terms = FIRM if any(overlap(path, each) for each in firm) else DEFAULT
    if wiring and overlap(path, wiring.root):
        is_addition = change.was is None and path[-2] in _ADDITIVE_LISTS
        frees_nodes = "podAntiAffinity" in path and change.now is None
        if is_addition or frees_nodes:
            terms = DEFAULT
        elif path == wiring.image_path or not wiring.is_inert(path):
            terms = WIRED
    return HeldField(path, terms, change.was)


def _with_stated_count(given: PlanInput, planned: Obj) -> Obj:
    """Notes the installer's own count, by which the policy tells a new count from a repeated one."""
    live = given.seen.installed or {}
    stated = value_at(statement(given.seen, live).manifest, COUNT_PATH)
    if names.HOLD_ANNOTATION in annotations_of(live):
        stated = value_at(live, _COUNT_NOTE_PATH) or migrations.noted_value(live, COUNT_PATH)
    return put(planned, _COUNT_NOTE_PATH, None if stated is None else str(stated))


def _leaves(overlay: Any, path: list[Any]) -> Iterator[list[Any]]:
    if isinstance(overlay, dict):
        for key, value in overlay.items():
            if not (path and isinstance(path[-1], dict) and key in path[-1]):
                yield from _leaves(value, [*path, key])
    elif isinstance(overlay, list) and REPLACE not in overlay and all(step_to(path[-1], each) for each in overlay):
        for item in overlay:
            step = [*path, step_to(path[-1], item)]
            yield from _leaves(item, step) if path[-1] in ITEM_KEYS else [step]
    else:
        yield path


def describe_hold(given: PlanInput, holds: Sequence[Hold]) -> list[str]:
    if holds:
        objects = listing(str(each.ref) for each in holds)
        return [f"Admission policies hold the settings in {objects} through upgrades, as a dry run has shown."]
    if given.settings.hold is False:
        return []
    if not given.seen.policy_api:
        return [f"The settings would hold through upgrades with a MutatingAdmissionPolicy. {HOW_TO_GET_POLICIES}"]
    if not given.installers:
        return [f"The settings are not held through upgrades. {UNKNOWN_INSTALLER}"]
    return ["The settings would hold through upgrades if this user could write a MutatingAdmissionPolicy."]


def yielded_notes(edited: Sequence[Obj]) -> list[str]:
    paths = [each.path for obj in edited for each in changes_of(obj) if each.gave_way]
    fields = listing(field_text(path) for path in paths)
    return note_if(paths, f"The installer has stated its own value for {fields}, so our default gives way there.")

"""A MutatingAdmissionPolicy that keeps our fields in one object when the cluster's installer writes it.

It takes no parameters, so each policy decides by its own object alone. A ConfigMap as a parameter would let the
Deployment's policy see the Corefile. But once the last such binding is deleted, an API server stops following
ConfigMaps for everybody's policies until it restarts (Kubernetes issue 130887).
"""

from __future__ import annotations

import json

from .._common.errors import DnsError
from .._common.text import checksum
from .._kube import names
from .._kube.field_owners import KUBECTL_APPLY
from .._kube.marks import marked
from .._kube.objects import Obj, Ref, annotations_of
from .._kube.statements import LAST_APPLIED
from . import cel
from .held import Hold, policy_name
from .keeping import Keeper

# A dry run under this manager's name gets the policy's checksum back, which shows that this very policy is in effect.
TRIAL_MANAGER = f"{names.FIELD_MANAGER}-trial"
TRIAL_ANNOTATION = names.PREFIX + "trial"
# The API's limit, less what the count and the trial may add.
ANNOTATION_BYTES = 256 * 1024 - 256

_ANNOTATIONS = ["metadata", "annotations"]
_NEW, _OLD = (f"dyn({cel.field(root, _ANNOTATIONS)}.orValue({{}}))" for root in ("object", "oldObject"))
_MANAGER = 'request.?options.?fieldManager.orValue("")'
_IS_OURS = f"k.startsWith({cel.literal(names.PREFIX)})"
_IS_A_NOTE = f"k in {cel.literal([names.STATED_ANNOTATION, names.STATED_COUNT_ANNOTATION])}"
_HOLD_KEY = cel.literal(names.HOLD_ANNOTATION)
_ENTRIES = "object.metadata.?managedFields.orValue([]).filter(e, !has(e.subresource))"
_APPLY = f'{_ENTRIES}.filter(e, e.operation == "Apply" && e.manager == {_MANAGER})[?0].orValue({{}})'
_RENEWED_ENTRIES = f"""{_ENTRIES}.filter(e, !oldObject.metadata.?managedFields.orValue([]).exists(o,
    o.manager == e.manager && !has(o.subresource) && o.?time.orValue("") >= e.?time.orValue("")))"""
# A tool that edits what it has read keeps the annotations, and `kubectl rollout undo` keeps the revision.
_IS_MADE_ANEW = f'!{_NEW}.exists(k, ({_IS_OURS} && !({_IS_A_NOTE})) || k == "deployment.kubernetes.io/revision")'
# `kubectl rollout undo` and `kubectl replace` do this. Whoever means to lift the hold removes only its annotation.
_DROPS_OUR_ANNOTATIONS = f"""!({_HOLD_KEY} in {_NEW})
&& (object.?spec != oldObject.?spec || object.?data != oldObject.?data)
&& {_OLD}.exists(k, {_IS_OURS} && k != {_HOLD_KEY} && {_NEW}[?k] != {_OLD}[?k])"""


def policy_objects(api_version: str, hold: Hold, stored: Obj) -> list[Obj]:
    """The policy and its binding. `stored` is the object with our changes, as the API keeps it."""
    ref, variables, by_installer = hold.ref, cel.Variables(), _is_by_installer(hold.installers)
    gate, keeper = variables.add("byInstaller", by_installer), Keeper(hold, stored, variables)
    notes = [_annotate(names.STATED_ANNOTATION, _note(hold, keeper.is_restated()))] if hold.is_noted else []
    steps = [*notes, *keeper.mutations()]
    mutations = [*(cel.choice((gate, each)) for each in steps), _own_annotations(gate)]
    answer = cel.literal(checksum(str([mutations, variables.as_spec()]))[:16])
    mutations.append(cel.choice((f"{_MANAGER} == {cel.literal(TRIAL_MANAGER)}", _annotate(TRIAL_ANNOTATION, answer))))
    group, _slash, version = ref.group_version.rpartition("/")
    rule = {
        "apiGroups": [group],
        "apiVersions": [version],
        "resources": [f"{ref.kind.lower()}s"],
        "resourceNames": [ref.name],
        "operations": ["UPDATE"],
        "scope": "*",
    }
    conditions = {
        "is-held": f"{_HOLD_KEY} in {_OLD} && {_MANAGER} != {cel.literal(names.FIELD_MANAGER)}",
        "is-concerned": f"({by_installer})\n|| ({_DROPS_OUR_ANNOTATIONS})",
        "has-room": _has_room(_note(hold, "false") if hold.is_noted else '""'),
    }
    spec = {
        "failurePolicy": "Ignore",
        "reinvocationPolicy": "Never",
        # With the API's defaults, so that an unchanged policy need not be sent and compiled again.
        "matchConstraints": {
            "matchPolicy": "Equivalent",
            "objectSelector": {},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ref.namespace}},
            "resourceRules": [rule],
        },
        "matchConditions": [{"name": name, "expression": each} for name, each in conditions.items()],
        "variables": variables.as_spec(),
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": each}} for each in mutations],
    }
    policy, binding = (Ref(kind, policy_name(ref), "", api_version) for kind in names.POLICY_KINDS)
    return [marked(policy.new(spec=spec)), marked(binding.new(spec={"policyName": policy.name}))]


def refuse_crowded(hold: Hold, stored: Obj) -> None:
    """A policy that has no room for its note lets every write pass, and so would hold nothing."""
    # The note has the spec, and about as much again for the list of its fields.
    note = 2 * len(json.dumps(stored.get("spec", {}))) if hold.is_noted else 0
    taken = sum(len(f"{key}{text}".encode()) for key, text in annotations_of(stored).items())
    if taken + note >= ANNOTATION_BYTES:
        raise DnsError(
            f"The annotations of {hold.ref} would take {taken} bytes, which leaves no room for the hold's own.",
            "Shorten them, or set cluster_dns_hold: false; nothing was changed.",
        )


def gives_answer(policy: Obj, answer: str) -> bool:
    return cel.literal(answer) in policy["spec"]["mutations"][-1]["jsonPatch"]["expression"]


def _is_by_installer(installers: str) -> str:
    """A request that names no manager is known by the entry that it has just renewed.

    One that only removes fields renews none, as when kubeadm replaces the Service with its own.
    """
    pattern = cel.literal(f"^({installers}|{TRIAL_MANAGER})$")
    applied = f'{_NEW}[?{cel.literal(LAST_APPLIED)}].orValue("")'
    is_edited_copy = f"{_MANAGER} == {cel.literal(KUBECTL_APPLY)} && {applied}.contains({cel.literal(names.PREFIX)})"
    return f"""{_MANAGER} != ""
? {_MANAGER}.matches({pattern}) && !({is_edited_copy})
: [{_RENEWED_ENTRIES}].exists(renewed,
    renewed.all(e, e.manager.matches({pattern})) && (size(renewed) > 0 || {_IS_MADE_ANEW}))"""


def _note(hold: Hold, is_restated: str) -> str:
    """What `statement_of` reads. A ConfigMap is kept only while its installer repeats itself, so no text is copied."""
    if hold.ref.kind == "ConfigMap":
        return _formatted(apply=_APPLY, kept=is_restated)
    held = [each.path[2] for each in hold.fields if list(each.path[:2]) == _ANNOTATIONS]
    annotations = ", ".join(f"?{cel.literal(key)}: {_NEW}[?{cel.literal(key)}]" for key in held)
    metadata = f'{{"labels": dyn(object.metadata.?labels.orValue({{}})), "annotations": dyn({{{annotations}}})}}'
    # kubeadm's patch file brings our record with it, and our values.
    is_whole = f"!({cel.literal(names.CHANGES_ANNOTATION)} in {_NEW})"
    return _formatted(apply=_APPLY, object=f'{{"spec": dyn(object.spec), "metadata": dyn({metadata})}}', whole=is_whole)


def _formatted(**fields: str) -> str:
    """CEL cannot write JSON, but what it writes of a map is YAML."""
    entries = ", ".join(f"{cel.literal(name)}: dyn({each})" for name, each in fields.items())
    return f'"%s".format([{{{entries}}}])'


def _has_room(note: str) -> str:
    """Whether the annotations still fit with the note. If they did not, the API would refuse the write."""

    def size(annotations: str, condition: str) -> str:
        return f"{annotations}.filter(k, {condition}).map(k, size(bytes(k)) + size(bytes({annotations}[k]))).sum()"

    ours = f"{_IS_OURS} && k != {cel.literal(names.STATED_ANNOTATION)}"
    return f"{size(_NEW, f'!{_IS_OURS}')}\n+ {size(_OLD, ours)}\n+ size(bytes({note})) < {ANNOTATION_BYTES}"


def _with_annotations(patches: str) -> str:
    """Makes the annotations and fills them in one step, since an empty mapping would not reach the next."""
    is_missing = f"!{cel.field('object', _ANNOTATIONS)}.hasValue()"
    return f"{cel.choice((is_missing, cel.patch('add', _ANNOTATIONS, '{}')))} + {patches}"


def _annotate(key: str, value: str) -> str:
    return _with_annotations(cel.patch("add", [*_ANNOTATIONS, key], value))


def _own_annotations(by_installer: str) -> str:
    """Puts our annotations back. This comes last, since their absence tells the other steps the kind of write."""
    is_due = f"{_IS_OURS} && (!(k in {_NEW}) || ({by_installer} && !({_IS_A_NOTE})))"
    return _with_annotations(
        f"{_OLD}.filter(k, {is_due}).map(k, JSONPatch{{"
        f'op: "add", path: "/metadata/annotations/" + jsonpatch.escapeKey(k), value: {_OLD}[k]}})'
    )

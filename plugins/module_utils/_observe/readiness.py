"""What a DNS pod that is not ready waits for, and whether it may read what it must."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from .._common.errors import ApiError, Problem
from .._common.text import listing, sentences, shortened
from .._corefile.reading import named_anywhere
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.objects import Obj, Ref, dig, name_of, ref_of
from .logs import RECENT_SECONDS, gist, is_error, read_log

# By resource, its API group. CoreDNS lists and watches each.
NEEDED = {"services": "", "namespaces": "", "endpointslices": "discovery.k8s.io"}
_REVIEW = Ref("SubjectAccessReview", "", api_version="authorization.k8s.io/v1")
_DENIED = re.compile(r'cannot (?:list|watch) resource \\?"(\w+)')
_AWAITED = re.compile(r'plugin/ready: .*"(.+)"')


def explain_unready(api: Api, pod: Obj) -> tuple[str, Problem | None]:
    """In words what its status does not say, and the denial for which it waits, if it does."""
    container = pod_state.dns_container(pod["spec"]).get("name", "")
    lines = [line for _time, line in read_log(api, ref_of(pod), container, RECENT_SECONDS)]
    awaited = [found[1] for found in map(_AWAITED.search, lines) if found][-1:]
    if "kubernetes" in "".join(awaited) and (denial := find_denial(api, pod, lines=lines)):
        return denial.cause, denial
    errors = [f"Its log has: {gist(line)}" for line in lines if is_error(line)][-1:]
    waits = (f"It waits for the plugin {each}" for each in awaited)
    return sentences(*waits, *errors) or _last_warning(api, pod), None


def find_denial(api: Api, pod: Obj, corefile: str = "", lines: Sequence[str] = ()) -> Problem | None:
    """The API is asked, since a pod that runs keeps its watches for a while. Else the log's `lines` tell."""
    options = [line.words for each in named_anywhere(corefile, "kubernetes") for line in each.body]
    if any(words[:1] in (["kubeconfig"], ["endpoint"]) for words in options):
        return None
    needed = {each: group for each, group in NEEDED.items() if not group or ["noendpoints"] not in options}
    needed |= {"pods": ""} if ["pods", "verified"] in options else {}
    account = Ref("ServiceAccount", pod["spec"].get("serviceAccountName", "default"), ref_of(pod).namespace)
    try:
        denied = [each for each, group in needed.items() if not _may_follow(api, account, group, each)]
    except ApiError:
        denied = [each for line in lines for each in _DENIED.findall(line)]
    return _denial(api, account, listing(denied)) if denied else None


def _may_follow(api: Api, account: Ref, group: str, resource: str) -> bool:
    subject = {
        "user": f"system:serviceaccount:{account.namespace}:{account.name}",
        "groups": ["system:serviceaccounts", f"system:serviceaccounts:{account.namespace}", "system:authenticated"],
    }
    asked = ({"group": group, "resource": resource, "verb": verb} for verb in ("list", "watch"))
    reviews = (api.create(_REVIEW.new(spec=subject | {"resourceAttributes": each}), dry_run=True) for each in asked)
    return all(dig(each, "status", "allowed") is not False for each in reviews)


def _denial(api: Api, account: Ref, resources: str) -> Problem:
    cause, subject = f"CoreDNS's {account} may not list and watch {resources}.", account[:3]
    try:
        bindings = api.find("ClusterRoleBinding")
    except ApiError:
        return Problem(cause, "Allow that in its ClusterRole, and see that a ClusterRoleBinding gives it that role.")
    roles = listing(
        each["roleRef"]["name"]
        for each in bindings
        if any((one["kind"], one["name"], one.get("namespace")) == subject for one in each.get("subjects") or [])
    )
    if roles:
        return Problem(f"{cause} Its ClusterRole {roles} lacks that.", "Add those verbs to the role.")
    usual = f"CoreDNS's role, which is usually {names.CLUSTER_ROLE.name}"
    return Problem(f"{cause} No ClusterRoleBinding gives it {usual}.", "Make that binding again.")


def _last_warning(api: Api, pod: Obj) -> str:
    with contextlib.suppress(ApiError):
        fields = f"type=Warning,involvedObject.kind=Pod,involvedObject.name={name_of(pod)}"
        events = api.find("Event", ref_of(pod).namespace, fields=fields)
        # The scheduler's reason is in the pod's status, for as long as it holds.
        for event in sorted(events, key=lambda each: each.get("lastTimestamp") or "", reverse=True):
            if event.get("reason") != "FailedScheduling":
                return sentences(f"Its last event is {event.get('reason')}: {shortened(event.get('message', ''), 300)}")
    return ""

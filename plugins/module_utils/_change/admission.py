"""Whether the new pods can exist at all, which must be known before a serving one is given up."""

from __future__ import annotations

import contextlib
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from .._common.errors import ApiError, DnsError
from .._common.text import counted
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.nodes import Node, eligible
from .._kube.objects import Obj, Ref, dig, parse_quantity, ref_of
from .._kube.strategy import Strategy
from .._observe.observation import Observation
from .._plan.plan import Difference, Plan

_CONTROLLERS = {"Deployment": "ReplicaSet", "DaemonSet": "DaemonSet"}
_ACCOUNTS = {"Deployment": "replicaset-controller", "DaemonSet": "daemon-set-controller"}
# The API's words for a denial that says nothing of the pod. A quota is the last to be asked, and may only be full now.
_NOT_THE_POD = ("cannot create resource", "does not support dry run", "exceeded quota")


def makes_pods(workload: Difference) -> bool:
    before, after = (dig(each, "spec", "replicas", default=0) for each in (workload.before, workload.after))
    return workload.at("spec", "template") or after > before


def refuse_inadmissible(api: Api, plan: Plan, workload: Difference, seen: Observation) -> None:
    wanted, ref = workload.after or {}, workload.ref
    template = wanted["spec"]["template"]
    places = eligible(seen.nodes, template["spec"])
    _refuse_oversized(template["spec"], places)
    account = Ref("ServiceAccount", template["spec"].get("serviceAccountName", ""), ref.namespace)
    awaits_account = plan.desired(account) and account not in seen.live
    if not awaits_account and (denial := _denial(api, ref, template)):
        raise DnsError(f"The new DNS pods would not be admitted. {denial}", "Mend that; nothing was changed.")
    count = plan.count(workload.before) if ref == plan.refs.deployment else len(places)
    rolling = dig(wanted, "spec", "updateStrategy", "rollingUpdate")
    strategy = Strategy(rolling["maxUnavailable"], rolling["maxSurge"]) if rolling else Strategy.of(wanted)
    own = [pod for pod in seen.pods if workload.before and pod_state.belongs_to(pod, workload.before)]
    surge = len(own) >= count and workload.at("spec", "template") and not strategy.stoppable(count, bool(rolling))
    outgoing = {ref_of(pod): pod for pod in (*own, *api.find("Pod", ref.namespace, names.TEMPORARY_LABEL))}
    running = [pod for pod in outgoing.values() if not pod_state.has_ended(pod)]
    with contextlib.suppress(ApiError):
        _refuse_over_quota(api.find("ResourceQuota", ref.namespace), template["spec"], count + surge, running)


def _usage(pod_spec: Obj) -> dict[str, Decimal]:
    """The least that a pod takes of each resource, under each name that a quota has for that."""
    used: dict[str, Decimal] = defaultdict(Decimal, {"pods": Decimal(1), "count/pods": Decimal(1)})
    for container in pod_spec.get("containers", []):
        limits = dig(container, "resources", "limits", default={})
        for name, amount in limits.items():
            used[f"limits.{name}"] += parse_quantity(amount)
        for name, amount in (limits | dig(container, "resources", "requests", default={})).items():
            used[name] = used[f"requests.{name}"] = used[name] + parse_quantity(amount)
    return dict(used)


def _refuse_over_quota(quotas: Iterable[Obj], pod_spec: Obj, count: int, outgoing: Sequence[Obj]) -> None:
    """A quota with scopes may not count these pods at all, so that is left to the API."""
    each, freed = _usage(pod_spec), [_usage(pod["spec"]) for pod in outgoing]
    for quota in (quota for quota in quotas if not {"scopes", "scopeSelector"} & quota["spec"].keys()):
        for name, hard in dig(quota, "status", "hard", default={}).items():
            others = parse_quantity(dig(quota, "status", "used", name, default=0)) - sum(x.get(name, 0) for x in freed)
            if each.get(name) and (room := max(0, int((parse_quantity(hard) - others) / each[name]))) < count:
                raise DnsError(
                    f"{ref_of(quota)} ({name}: {hard}) leaves room for {counted(room, 'DNS pod')}, and this run needs "
                    f"{count}. Nothing was changed.",
                    "Raise the quota, or ask for less with cluster_dns_replicas or cluster_dns_resources.",
                )


def _refuse_oversized(pod_spec: Obj, nodes: Sequence[Node]) -> None:
    for name, amount in _usage(pod_spec).items():
        if nodes and all(
            name in node.allocatable and amount > parse_quantity(node.allocatable[name]) for node in nodes
        ):
            raise DnsError(
                f"A DNS pod would be Unschedulable: it requests more {name} than any node that it may use has.",
                "Lower the request in cluster_dns_resources; nothing was changed.",
            )


def _denial(api: Api, workload: Ref, template: Obj) -> str:
    """By dry run. A rule may be for people alone, so a denial is checked in the name of the controller."""
    owner = {"apiVersion": "apps/v1", "kind": _CONTROLLERS[workload.kind], "name": workload.name, "controller": True}
    metadata = {**template["metadata"], "ownerReferences": [{**owner, "uid": str(uuid.uuid4())}]}
    pod = Ref("Pod", f"{workload.name}-trial", workload.namespace).new(metadata=metadata, spec=template["spec"])
    try:
        api.create(pod, dry_run=True)
    except ApiError as error:
        if _is_about_the_pod(error):
            try:
                api.rehearse_as(f"system:serviceaccount:kube-system:{_ACCOUNTS[workload.kind]}", pod)
            except ApiError as second:
                return error.cause if _is_about_the_pod(second) or not second.is_denial else ""
    return ""


def _is_about_the_pod(error: ApiError) -> bool:
    # A webhook that is down denies with 500.
    return (error.is_denial or error.status == 500) and not any(words in error.cause for words in _NOT_THE_POD)

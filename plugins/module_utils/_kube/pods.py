"""What state a pod is in, and why."""

from __future__ import annotations

import re

from .._common.clock import seconds_since
from .names import CONTAINER, POD_PATH
from .objects import Obj, condition, dig, labels_of, name_of, named, pod_spec_of

# Stands for a pod that is gone.
DELETED = {"metadata": {}, "status": {"phase": "Failed", "message": "it was deleted"}}
_FATAL_REASONS = {"ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"}


def dns_container(pod_spec: Obj) -> Obj:
    """CoreDNS's container is known by its name, or else by its image."""
    containers = pod_spec.get("containers") or [{}]
    by_image = (each for each in containers if "coredns" in each.get("image", ""))
    return named(containers, CONTAINER) or next(by_image, containers[0])


def container_ports(pod_spec: Obj) -> list[Obj]:
    return [port for container in pod_spec.get("containers", []) for port in container.get("ports", [])]


def image_of(workload: Obj | None) -> str:
    return str(dns_container(pod_spec_of(workload)).get("image", ""))


def version_of(image: str) -> tuple[int, ...]:
    found = re.search(r":v?(\d+)\.(\d+)\.(\d+)[^/]*$", image)
    return tuple(map(int, found.groups())) if found else ()


def image_path(workload: Obj) -> list[object]:
    return [*POD_PATH, "containers", {"name": dns_container(pod_spec_of(workload))["name"]}, "image"]


def node_of(pod: Obj) -> str:
    return str(dig(pod, "spec", "nodeName", default=""))


def pinned_node(pod: Obj) -> str:
    """The one for which a DaemonSet has made it."""
    required = dig(pod, "spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    terms = dig(required, "nodeSelectorTerms", default=[])
    fields = (each for term in terms for each in term.get("matchFields", []) if each["operator"] == "In")
    return next((each["values"][0] for each in fields), "")


def addresses_of(pod: Obj) -> list[str]:
    return [each["ip"] for each in dig(pod, "status", "podIPs", default=[])]


def is_stopping(pod: Obj) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def stops_soon(pod: Obj, overdue_seconds: float = 0) -> bool:
    """The timestamp is the end of the grace period. A pod that outstays it is not worth waiting for."""
    return is_stopping(pod) and seconds_since(pod["metadata"]["deletionTimestamp"]) < overdue_seconds


def has_ended(pod: Obj) -> bool:
    return dig(pod, "status", "phase") in ("Failed", "Succeeded")


def is_active(pod: Obj) -> bool:
    return not is_stopping(pod) and not has_ended(pod)


def cannot_start(pod: Obj) -> bool:
    """Only for a pod that is never restarted, whose first exit is final."""
    exited = any(dig(state, "state", "terminated") for state in dig(pod, "status", "containerStatuses", default=[]))
    waiting = (dig(state, "state", "waiting", "reason") for state in container_states(pod))
    return has_ended(pod) or exited or not _FATAL_REASONS.isdisjoint(waiting)


def is_ready(pod: Obj) -> bool:
    return is_active(pod) and condition(pod, "Ready").get("status") == "True"


def containers_are_ready(pod: Obj) -> bool:
    return is_active(pod) and condition(pod, "ContainersReady").get("status") == "True"


def belongs_to(pod: Obj, workload: Obj) -> bool:
    owner = (workload["kind"], name_of(workload))
    if workload["kind"] == "Deployment":
        owner = ("ReplicaSet", f"{name_of(workload)}-{labels_of(pod).get('pod-template-hash')}")
    return any((each["kind"], each["name"]) == owner for each in dig(pod, "metadata", "ownerReferences", default=[]))


def unschedulable_reason(pod: Obj) -> str:
    scheduled = condition(pod, "PodScheduled")
    return str(scheduled.get("message", "")) if scheduled.get("reason") == "Unschedulable" else ""


def container_states(pod: Obj) -> list[Obj]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def restarts(pod: Obj) -> int:
    return sum(state.get("restartCount", 0) for state in container_states(pod))


def is_crashing(pod: Obj) -> bool:
    """Between two crashes a container runs for a moment, so its last end counts while it is not ready."""
    ended = (dig(state, "lastState", "terminated") for state in container_states(pod) if not state.get("ready"))
    return is_active(pod) and any(each and each.get("exitCode") and each.get("reason") != "Unknown" for each in ended)


def was_killed_for_memory(pod: Obj) -> bool:
    state = named(container_states(pod), dns_container(pod["spec"]).get("name", ""))
    return "OOMKilled" in (dig(state, when, "terminated", "reason") for when in ("state", "lastState"))


def trouble(pod: Obj) -> str:
    """Why a pod is not ready, in the words of the scheduler, the kubelet or the container itself."""
    if unschedulable_reason(pod):
        return f"Unschedulable: {unschedulable_reason(pod)}"
    for state in container_states(pod):
        if state.get("ready"):
            continue
        ended = dig(state, "state", "terminated") or dig(state, "lastState", "terminated")
        if ended:
            last_output = " ".join(ended.get("message", "").strip().splitlines()[-3:])
            return f"{ended.get('reason', 'ended')} (exit code {ended.get('exitCode')}): {last_output}".rstrip(": ")
        waiting = dig(state, "state", "waiting")
        if waiting:
            return f"{waiting.get('reason', 'waiting')}: {waiting.get('message', '')}".rstrip(": ")
    if dig(pod, "status", "phase") == "Running":
        return "it runs but fails its readiness probe"
    return str(dig(pod, "status", "message") or dig(pod, "status", "phase", default="Pending"))


def describe(pod: Obj) -> str:
    place = f" on {node_of(pod)}" if node_of(pod) else ""
    return f"pod {name_of(pod)}{place} is not ready: {trouble(pod)}"


def split_image(image: str) -> tuple[str, str]:
    """Its repository and its tag. A colon before the last slash belongs to the registry's port."""
    registry, slash, rest = image.rpartition("/")
    name, _colon, tag = rest.partition(":")
    return f"{registry}{slash}{name}", tag or "latest"

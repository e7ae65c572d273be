"""Stand-ins for the controllers of Deployments, ReplicaSets and DaemonSets."""

import json
import math
from collections.abc import Callable
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.text import checksum
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import (
    Obj,
    dig,
    labels_of,
    name_of,
    ref_of,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.selectors import selects
from unit.sites import system

KINDS = ("ReplicaSet", "ControllerRevision")
_DAEMON_REVISION = "controller-revision-hash"


def is_ready(pod: Obj) -> bool:
    conditions = dig(pod, "status", "conditions", default=[])
    return "deletionTimestamp" not in pod["metadata"] and {"type": "Ready", "status": "True"} in conditions


class Controllers:
    def __init__(self, cluster: Any) -> None:
        self._cluster, self._failures = cluster, []
        # The pods that were made from a template which the workload no longer had.
        self.refills: list[str] = []

    def reconcile(self) -> None:
        objects = self._cluster.objects
        self._claim()
        if deployment := objects.get(names.DEPLOYMENT):
            self._roll_deployment(deployment)
        if daemon_set := objects.get(names.DAEMON_SET):
            self._roll_daemon_set(daemon_set)

    def pods_of(self, owner: Obj) -> list[Obj]:
        owned = (pod for pod in self._cluster.pods if _as_owner(owner) in pod["metadata"].get("ownerReferences", []))
        return [pod for pod in owned if "deletionTimestamp" not in pod["metadata"]]

    def make_pod(self, owner: Obj, **spec: Any) -> None:
        template, prefix = owner["spec"]["template"], f"{name_of(owner)}-"
        labels = {_DAEMON_REVISION: _revision(owner)} if owner["kind"] == "DaemonSet" else {}
        own = {"ownerReferences": [_as_owner(owner)], "generateName": prefix, "labels": labels}
        ref = system("Pod", f"{prefix}{next(self._cluster.serial)}")
        try:
            self._cluster.create(ref.new(metadata=merge(template["metadata"], own), spec=template["spec"] | spec))
        except ApiError as error:
            self._failures = [{"type": "ReplicaFailure", "message": error.cause}]

    def _all(self, kind: str) -> list[Obj]:
        return [obj for ref, obj in self._cluster.objects.items() if ref.kind == kind]

    def _claim(self) -> None:
        """A controller owns the pods that it selects, and no others."""
        owners = [*self._all("ReplicaSet"), *filter(None, [self._cluster.objects.get(names.DAEMON_SET)])]
        for pod in self._cluster.pods:
            references = pod["metadata"].get("ownerReferences", [])
            if all(each["kind"] != "ConfigMap" and each["name"].startswith("coredns") for each in references):
                selecting = [each for each in owners if selects(each["spec"].get("selector"), labels_of(pod))]
                pod["metadata"]["ownerReferences"] = list(map(_as_owner, selecting[:1]))

    def _part(self, kind: str, workload: Obj, label: str, **fields: Any) -> Obj:
        ref = system(kind, f"coredns-{_revision(workload)}")
        if ref not in self._cluster.objects:
            labels = labels_of(workload["spec"]["template"]) | {label: _revision(workload)}
            self._cluster.create(ref.new(metadata={"labels": labels}, **fields))
        for each in self._all(kind):
            each["metadata"]["ownerReferences"] = [_as_owner(workload)]
        return self._cluster.objects[ref]

    def _roll_deployment(self, deployment: Obj) -> None:
        spec, hashed = deployment["spec"], {names.REVISION_LABEL: _revision(deployment)}
        own = {"template": {"metadata": {"labels": hashed}}, "selector": {"matchLabels": hashed}, "replicas": 0}
        made = merge({key: spec[key] for key in ("template", "selector")}, own)
        new, self._failures = self._part("ReplicaSet", deployment, names.REVISION_LABEL, spec=made), []
        old = [each for each in self._all("ReplicaSet") if each is not new and each["spec"]["replicas"]]
        self._scale(spec, new, old)
        for each in (new, *old):
            pods = sorted(self.pods_of(each), key=is_ready, reverse=True)
            for _pod in range(each["spec"]["replicas"] - len(pods)):
                self.make_pod(each)
                self.refills += [name_of(each)] * (each is not new)
            for pod in pods[each["spec"]["replicas"] :]:
                self._cluster.delete(ref_of(pod))
        pods = [pod for each in (new, *old) for pod in self.pods_of(each)]
        deployment["status"] = {
            "observedGeneration": deployment["metadata"]["generation"],
            "replicas": len(pods),
            "updatedReplicas": len(self.pods_of(new)),
            "availableReplicas": sum(map(is_ready, pods)),
            "conditions": self._failures,
        }

    def _scale(self, spec: Obj, new: Obj, old: list[Obj]) -> None:
        count, amounts = spec["replicas"], spec["strategy"]["rollingUpdate"]
        surge = _amount(amounts.get("maxSurge", "25%"), count, math.ceil)
        least = count - _amount(amounts.get("maxUnavailable", "25%"), count, math.floor)

        def total() -> int:
            return sum(each["spec"]["replicas"] for each in (new, *old))

        def available(each: Obj) -> int:
            return 0 if each is new and spec.get("minReadySeconds") else sum(map(is_ready, self.pods_of(each)))

        new["spec"]["replicas"] = min(count, new["spec"]["replicas"] + max(0, count + surge - total()))
        for each in old:
            most = max(0, total() - least - (new["spec"]["replicas"] - available(new)))
            spare = max(0, sum(map(available, (new, *old))) - least)
            unhealthy = each["spec"]["replicas"] - available(each)
            each["spec"]["replicas"] -= min(most, unhealthy + spare, each["spec"]["replicas"])

    def _roll_daemon_set(self, daemon_set: Obj) -> None:
        nodes, newest = self._cluster.site.nodes, max([0, *(each["revision"] for each in self._all(KINDS[1]))])
        self._part(KINDS[1], daemon_set, _DAEMON_REVISION, revision=0)["revision"] = newest + 1
        pods = self.pods_of(daemon_set)
        new = [pod for pod in pods if labels_of(pod).get(_DAEMON_REVISION) == _revision(daemon_set)]
        rolls = dig(daemon_set, "spec", "updateStrategy", "type") != "OnDelete"
        placed = {pod["spec"]["nodeName"]: is_ready(pod) for pod in (new if rolls else pods)}
        for node in (node for node in nodes if node.name not in placed):
            self.make_pod(daemon_set, nodeName=node.name)
        for pod in (pod for pod in pods if rolls and pod not in new):
            if placed.get(pod["spec"]["nodeName"]) or not is_ready(pod):
                self._cluster.delete(ref_of(pod))
        daemon_set["status"] = {
            "observedGeneration": daemon_set["metadata"]["generation"],
            "desiredNumberScheduled": len(nodes),
            "currentNumberScheduled": len(nodes),
            "updatedNumberScheduled": len(new),
            "numberAvailable": sum(placed.values()),
        }


def _as_owner(obj: Obj) -> Obj:
    return {"kind": obj["kind"], "name": name_of(obj), "uid": obj["metadata"]["uid"]}


def _revision(workload: Obj) -> str:
    return checksum(json.dumps(workload["spec"]["template"], sort_keys=True))[:8]


def _amount(value: int | str, count: int, rounded: Callable[[float], int]) -> int:
    return rounded(count * int(value[:-1]) / 100) if isinstance(value, str) else value

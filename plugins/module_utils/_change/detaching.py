"""Takes pods from their controller, so that only the run stops them. They go on serving."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from .._common.text import listing
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.merge import merge, put
from .._kube.nodes import is_selected
from .._kube.objects import Obj, dig, labels_of, name_of, pod_spec_of, ref_of, without_server_fields
from .._kube.pacing import WITHOUT_RECORD, paced
from .._kube.progress import Progress, has_no_old_pods
from .._kube.selectors import as_query
from .._observe.reading import read_nodes, read_pods
from .waiting import Waiter

_DAEMON_REVISION_LABEL = "controller-revision-hash"

Change = Callable[["Obj | None"], "Obj | None"]


def detached_pods(api: Api, refs: DnsRefs = USUAL) -> list[Obj]:
    """Those that bear our label, and those whose controller a run has removed."""
    labelled = api.find("Pod", refs.namespace, f"{names.TEMPORARY_LABEL}={names.RETIRING}")
    orphans = [pod for pod in read_pods(api, refs) if _is_orphan(pod, refs)]
    return [pod for pod in (*labelled, *orphans) if not pod_state.is_stopping(pod)]


def _is_orphan(pod: Obj, refs: DnsRefs) -> bool:
    labels = labels_of(pod)
    is_replica = dig(pod, "metadata", "generateName") == f"{refs.deployment.name}-{labels.get(names.REVISION_LABEL)}-"
    return not has_owner(pod) and (is_replica or names.MODE_LABEL in labels) and names.TEMPORARY_LABEL not in labels


def detach(api: Api, pods: Iterable[Obj]) -> None:
    """No controller selects them any more. One that had them fills their places at once."""
    for pod in pods:
        if labels_of(pod).keys() & {names.REVISION_LABEL, names.MODE_LABEL}:
            relabel(
                api, pod, {names.REVISION_LABEL: None, names.MODE_LABEL: None, names.TEMPORARY_LABEL: names.RETIRING}
            )


def reattach(api: Api, pods: Iterable[Obj], refs: DnsRefs = USUAL) -> None:
    """With its labels, a pod is adopted again. Its name still has its ReplicaSet's."""
    for pod in pods:
        revision = {names.REVISION_LABEL: pod["metadata"]["generateName"].split("-")[-2]}
        owners = {names.MODE_LABEL: names.PER_NODE} if _DAEMON_REVISION_LABEL in labels_of(pod) else revision
        relabel(api, pod, {**refs.pod_labels, **owners, names.TEMPORARY_LABEL: None})


def relabel(api: Api, pod: Obj, labels: Obj) -> None:
    api.patch(ref_of(pod), {"metadata": {"labels": labels}})


def parts_of(api: Api, workload: Obj) -> list[Obj]:
    """A Deployment's ReplicaSets that are to have pods, or a DaemonSet's revisions."""
    kind = "ReplicaSet" if workload["kind"] == "Deployment" else "ControllerRevision"
    found = api.find(kind, ref_of(workload).namespace, as_query(workload["spec"]["selector"]))
    owned = (each for each in found if dig(workload, "metadata", "uid") in _owners(each))
    return [each for each in owned if dig(each, "spec", "replicas") != 0]


def has_owner(pod: Obj) -> bool:
    return bool(_owners(pod))


def _owners(obj: Obj) -> list[str]:
    return [each["uid"] for each in dig(obj, "metadata", "ownerReferences", default=[])]


class Detacher:
    def __init__(self, api: Api, waiter: Waiter, refs: DnsRefs) -> None:
        self._api, self._waiter, self._refs = api, waiter, refs
        self._removed: list[Obj] = []

    def detach_outgoing(self, live: Obj, target: Obj, change: Change) -> None:
        """All the pods that the controller would stop once it has the target, which `change` makes."""

        def pace() -> None:
            self._api.update(ref_of(live), lambda now: now and paced(change(now) or target, now))

        if live["kind"] == "DaemonSet":
            if live["spec"]["template"] != target["spec"]["template"] or not has_no_old_pods(live):
                self._from_daemon_set(live, target, pace)
            return
        count = target["spec"]["replicas"]
        outdated = [each for each in parts_of(self._api, live) if _template(each) != target["spec"]["template"]]
        if outdated and count:
            # They would refill the places of detached pods, with pods that serve for a moment and then stop.
            pace()
            self.remove(outdated)
            self._removed = outdated
        self.detach(_by_worth(self._pods_of(live))[count:])

    def restore_history(self) -> None:
        """Puts back the removed ReplicaSets, empty, for `kubectl rollout undo`."""
        for each in self._removed:
            annotations = each["metadata"].get("annotations")
            patch = {"metadata": {"annotations": annotations}, "spec": {"replicas": 0}}
            self._api.create_once(merge(merge(without_server_fields(each), patch), WITHOUT_RECORD))
        # The new one has copied the Deployment's annotations.
        for each in parts_of(self._api, self._api.get(self._refs.deployment) or {}) if self._removed else ():
            self._api.patch(ref_of(each), WITHOUT_RECORD)

    def remove(self, controllers: list[Obj]) -> None:
        """Their pods stay, and untouched: a new label would make the kubelet hand them the new Corefile at once."""
        api = self._api

        def gone() -> Progress:
            left = [str(ref_of(each)) for each in controllers if api.get(ref_of(each))]
            return Progress(not left, 0, f"{listing(left)} still has its pods")

        for each in controllers:
            api.delete(ref_of(each), propagationPolicy="Orphan", preconditions={"uid": each["metadata"]["uid"]})
        self._waiter.until(gone, "The start of the rollout")

    def _from_daemon_set(self, live: Obj, target: Obj, pace: Callable[[], None]) -> None:
        """The pods of lost nodes are left to the DaemonSet, which replaces them when those return."""
        api, ref = self._api, ref_of(live)

        def seen() -> Progress:
            now = api.get(ref) or {}
            is_seen = dig(now, "status", "observedGeneration") == dig(now, "metadata", "generation")
            return Progress(is_seen, 0, "the DaemonSet's controller has not seen the change")

        nodes = {node.name: node for node in read_nodes(api) if node.ready}
        places = [name for name, node in nodes.items() if is_selected(node, pod_spec_of(target))]
        # Whatever its strategy, it stops those that are on a node which it no longer selects.
        self.detach([pod for pod in self._pods_of(live) if pod_state.node_of(pod) in nodes.keys() - places])
        pace()
        self._waiter.until(seen, "The start of the rollout")
        newest = labels_of(max(parts_of(api, live), key=lambda each: each["revision"]))[_DAEMON_REVISION_LABEL]
        outdated = (pod for pod in self._pods_of(live) if labels_of(pod).get(_DAEMON_REVISION_LABEL) != newest)
        self.detach([pod for pod in outdated if pod_state.node_of(pod) in places])

    def detach(self, pods: Sequence[Obj]) -> None:
        """A controller that has not let go of a pod yet could still stop it."""

        def released() -> Progress:
            owned = {ref_of(pod) for pod in detached_pods(self._api, self._refs) if has_owner(pod)}
            return Progress(owned.isdisjoint(map(ref_of, pods)), 0, "the old pods still belong to their controller")

        detach(self._api, pods)
        if pods:
            self._waiter.until(released, "The start of the rollout")

    def _pods_of(self, workload: Obj) -> list[Obj]:
        pods = read_pods(self._api, self._refs)
        return [pod for pod in pods if pod_state.belongs_to(pod, workload) and pod_state.is_active(pod)]


def _template(replica_set: Obj) -> Obj:
    return put(replica_set["spec"]["template"], ["metadata", "labels", names.REVISION_LABEL], None)


def _by_worth(pods: Sequence[Obj]) -> list[Obj]:
    """The ready ones first, and among them one for each node."""
    seen: Counter[str] = Counter()
    ranks = {}
    for pod in sorted(pods, key=lambda pod: not pod_state.is_ready(pod)):
        ranks[name_of(pod)] = not pod_state.is_ready(pod), seen[pod_state.node_of(pod)]
        seen[pod_state.node_of(pod)] += 1
    return sorted(pods, key=lambda pod: ranks[name_of(pod)])

"""The probe pods that stay for a whole change: the watch, the check of the proxies, and the canary's first node."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from .._change.detaching import relabel
from .._change.followers import Followers, make_mark
from .._change.probe_pods import ProbePods
from .._change.retirement import Retirer, set_ready
from .._change.waiting import Waiter
from .._change.watch import MOST_WATCHED, Watch
from .._checks import verdict
from .._common.errors import DnsError
from .._dns.client import Question
from .._dns.sightings import Sighting
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.objects import Obj, labels_of, ref_of
from .._observe.probing import sample_hosts
from .._observe.reading import read_ready_replicas
from .._plan.probe_pod import mark_bodies, watch_bodies
from .state import Change

SERVING_SECONDS = 4
# On further nodes, a pod is started for each question.
MOST_KEPT = 100
_LIFE_SECONDS = 3600


class Overseer:
    def __init__(self, api: Api, waiter: Waiter, run: Change, namespace: str, lock_holder: str) -> None:
        self._api, self._waiter, self._run, self._plan, self._oversight = api, waiter, run, run.plan, run.oversight
        network, probing = run.plan.network, run.probing
        self.pods = ProbePods(api, waiter, network, namespace, probing.pod_source, probing.request, lock_holder)
        self.pods.life_seconds = _LIFE_SECONDS
        self._equip_pods()

    def _equip_pods(self) -> None:
        mark, network = self._oversight.mark_address, self._plan.network
        self.pods.more_bodies = watch_bodies() | (mark_bodies(network.reached_addresses[0], mark) if mark else {})
        self.pods.kept = self._run.probing.pod_nodes[:MOST_KEPT]

    def prepare(self) -> None:
        """The pods must know the mark's address when they start."""
        if self._run.probing.pod_nodes:
            self._oversight.mark_address = make_mark(self._api, self._plan)
            self._equip_pods()

    def choose_watched(self) -> None:
        asked = verdict.by_node(self._run.baseline, from_pod=True)
        nodes = {node: node for node in asked if node in self.pods.kept}
        self._oversight.watched = list(sample_hosts(nodes, self._run.status.placement, MOST_WATCHED))
        flawless = (
            node for node, each in asked.items() if "udp" in each["protocols"] and not each["failed_first_tries"]
        )
        self._oversight.steady = [node for node in flawless if node in self._oversight.watched]

    def followers(self, waiter: Waiter) -> Followers:
        return Followers(self._api, waiter, self._plan, self.pods, self._run.probing.pod_nodes, self._oversight)

    def require_followers(self) -> list[str]:
        """Returns the nodes that were seen to follow."""
        followers = self.followers(self._waiter)
        followers.require(read_ready_replicas(self._api, self._plan.refs))
        return followers.following

    @contextlib.contextmanager
    def watching(self) -> Iterator[Watch]:
        watch, sightings = (
            Watch(self._api, self.pods, self._oversight.watched, self._plan.network),
            self._oversight.sightings,
        )
        try:
            yield watch
        finally:
            for node, seen in watch.end().items():
                sightings[node] = sightings.get(node, Sighting()).followed_by(seen)

    def let_serve(self, canary: Obj, askers: Sequence[str], questions: Sequence[Question]) -> None:
        """The canary is asked from a pod, and then is in the Service for some seconds, under watch."""
        api, followers, node = self._api, self.followers(self._waiter), pod_state.node_of(canary)
        # Without its label, a NetworkPolicy may keep the pod's queries from it.
        if askers and questions and self._plan.refs.pod_labels.items() <= labels_of(canary).items():
            asker = node if node in askers else askers[0]
            if failed := [each for each in followers.ask_alone(canary, asker, questions) if each.error]:
                problem = verdict.objection(failed, lambda _questions: "")
                remedy = "Look for what treats a pod's queries over UDP otherwise: acl, view, or a NetworkPolicy."
                raise DnsError(f"from a pod on {asker}, {problem.cause}", remedy)
        if not (self._oversight.steady and self.pods.kept):
            return
        self._waiter.report_progress(f"The canary serves on {node}")
        with self.watching() as watch:
            # From now on a node may depend on it, so it must not go with its ConfigMap.
            api.patch(ref_of(canary), {"metadata": {"ownerReferences": None}})
            relabel(api, canary, {**self._plan.refs.pod_labels, names.TEMPORARY_LABEL: names.RETIRING})
            try:
                set_ready(api, canary, True)
                watch.guarding(self._waiter, self._oversight.steady).sleep(SERVING_SECONDS)
            finally:
                set_ready(api, api.get(ref_of(canary)) or canary, False)
                Retirer(api, self._waiter, self._plan, followers).retire([canary])
        watch.halt_if_lost(self._oversight.steady)

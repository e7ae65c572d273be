"""A stand-in for the nodes' proxies: which pod gets a probe pod's query."""

import itertools
import math
from collections import Counter
from collections.abc import Callable
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Obj, labels_of, name_of, ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.probe_pod import MARK_PORTS
from unit.simulated_controllers import is_ready

DNS_PORT = 53


class Proxies:
    def __init__(self, cluster: Any) -> None:
        self._cluster, self.turns = cluster, itertools.count()
        # The rules of those that have stopped: the pods behind each port.
        self._last_rules: dict[str, dict[int, list[Obj]]] = {}
        self._back_at: dict[str, float] = {}
        # Whether a node's pods ask the replica beside them.
        self.routes_locally: Callable[[str], bool] = lambda _node: True
        # By the pod's name and the query's type.
        self.queries: Counter[tuple[str, str]] = Counter()

    def stop(self, node: str, seconds: float = math.inf) -> None:
        self._last_rules[node], self._back_at[node] = self._rules(), self._cluster.clock.elapsed + seconds

    def start(self, node: str) -> None:
        self._back_at[node] = 0

    @property
    def _stale(self) -> dict[str, dict[int, list[Obj]]]:
        return {
            node: each for node, each in self._last_rules.items() if self._cluster.clock.elapsed < self._back_at[node]
        }

    def depend_on(self, pod: Obj) -> bool:
        """Whether one that has stopped would send queries to it."""
        return any(name_of(pod) in map(name_of, self._choices(node, DNS_PORT)) for node in self._stale)

    def deliver(self, node: str, port: int, kind: str) -> Obj | None:
        choices = self._choices(node, port if port in MARK_PORTS else DNS_PORT)
        pod = self._cluster.objects.get(ref_of(choices[next(self.turns) % len(choices)])) if choices else None
        if pod:
            self.queries[name_of(pod), kind] += 1
        return pod

    def _choices(self, node: str, port: int) -> list[Obj]:
        pods = (self._stale.get(node) or self._rules()).get(port, [])
        return [pod for pod in pods if (pod["spec"]["nodeName"] == node) == self.routes_locally(node)] or pods

    def _rules(self) -> dict[int, list[Obj]]:
        cluster = self._cluster
        rules = {DNS_PORT: cluster.serving}
        for mark in (obj for ref, obj in cluster.objects.items() if ref.name == f"{names.OUR_NAME}-mark"):
            spec = mark["spec"]
            pods = [pod for pod in cluster.pods if spec.get("selector", {0: 0}).items() <= labels_of(pod).items()]
            rules[spec["ports"][0]["port"]] = (
                pods if spec.get("publishNotReadyAddresses") else list(filter(is_ready, pods))
            )
        return rules

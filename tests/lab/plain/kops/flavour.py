"""Runs the kOps stand-in: tainted control plane nodes, and an add-on that is applied when its manifest changes."""

import hashlib
import json
from typing import Any

from lab.cluster import Node
from lab.kube import CONTROL_PLANE, SYSTEM
from lab.plain import variables
from lab.plain.autoscaler.service import Autoscaler
from lab.plain.base import COREDNS, Plain
from lab.plain.kops import applier, manifests

INSTALLED = f"addons.k8s.io/{manifests.ADDON}"


class Kops(Plain):
    default_inventory = "localhost"

    def install(self, node: Node) -> None:
        super().install(node)
        if node.is_server:
            self._patch_node(node, {"spec": {"taints": [{"key": CONTROL_PLANE, "effect": "NoSchedule"}]}})
        else:
            self._patch_node(node, {"metadata": {"labels": {"node-role.kubernetes.io/node": ""}}})

    def deploy_dns(self) -> None:
        self.update()
        Autoscaler(self._cluster).start()
        self._wait_for_replicas()

    def update(self, **changes: Any) -> None:
        """Takes fields of spec.kubeDNS, and does not wait for a rollout. An unchanged manifest is not applied."""
        cluster, api = self._cluster, self._cluster.api
        items = manifests.render(cluster, f"{COREDNS}:{self.tag}", variables.load(cluster, manifests.DEFAULTS, changes))
        digest = hashlib.sha256(json.dumps(items, sort_keys=True).encode()).hexdigest()
        version = json.dumps({"id": "k8s-1.12", "manifestHash": digest})
        if api.get(SYSTEM)["metadata"].get("annotations", {}).get(INSTALLED) != version:
            for item in items:
                applier.apply(api, item)
            api.patch(SYSTEM, {"metadata": {"annotations": {INSTALLED: version}}})
        variables.remember(cluster, changes)

    def upgrade(self, tag: str | None = None) -> str:
        self._releases.move_to(self._releases.choose(tag))
        self.update()
        return self.tag

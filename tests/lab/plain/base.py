"""What these flavours share: versions, images, inventories, and what makes a node a control plane node."""

from collections.abc import Sequence
from pathlib import Path

from lab.addresses import HUB
from lab.cluster import Cluster, Node
from lab.kube import CONTROL_PLANE, Object
from lab.machine import python_module
from lab.plain import autoscaler, inventories, variables
from lab.plain.autoscaler.service import Autoscaler
from lab.releases import Releases
from lab.waiting import wait_for

COREDNS = "registry.k8s.io/coredns/coredns"
# kubeadm refuses to upgrade from a CoreDNS that is newer than its own, which is v1.11.1 in the oldest supported.
TAGS = ["v1.9.1", "v1.9.2", "v1.9.3", "v1.9.4", "v1.10.0", "v1.10.1", "v1.11.0", "v1.11.1"]
DEPLOYMENTS = "/apis/apps/v1/namespaces/kube-system/deployments"
API_PORT_UNIT = "api-port"


class Plain:
    family = "plain"
    default_inventory = "kubespray"
    repository = COREDNS
    tags: Sequence[str] = TAGS

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._releases = Releases(cluster, list(self.tags), self.tags[0])

    @property
    def version(self) -> str:
        return f"v{self._cluster.tools.kubernetes_version}"

    @property
    def tag(self) -> str:
        """The CoreDNS tag of the present release."""
        return self._releases.tag

    @property
    def coredns_images(self) -> list[str]:
        return [f"{self.repository}:{tag}" for tag in self.tags]

    @property
    def script_images(self) -> dict[str, tuple[str, str]]:
        return {autoscaler.IMAGE: (autoscaler.PROGRAM, autoscaler.SCRIPT)}

    @property
    def pod_nameservers(self) -> list[str]:
        return self._cluster.addresses.dns_service[:1]

    def write_inventories(self) -> None:
        inventories.write(self._cluster)

    def inventory(self, style: str | None) -> Path:
        return inventories.path(self._cluster, style or self.default_inventory)

    def install(self, node: Node) -> None:
        if node.is_server:
            relay = [*python_module("lab.guest.api_port"), self._cluster.addresses.of(HUB)[0]]
            node.define_service(API_PORT_UNIT, relay)
            node.systemctl("start", API_PORT_UNIT)
            self._patch_node(node, {"metadata": {"labels": {CONTROL_PLANE: ""}}})
            wait_for(lambda: node.run("ss", "-Hltn", "sport", "6443"), f"port 6443 on {node.name}", interval=0.05)

    def uninstall(self, node: Node) -> None:
        node.systemctl("stop", API_PORT_UNIT)
        node.run("find", "/etc/kubernetes", "/usr/local/bin", "-mindepth", "1", "-delete")

    def restart(self, node: Node) -> None:
        """None of these distributions touches DNS at a start."""
        node.systemctl("restart", "kubelet")

    def forget(self) -> None:
        self._releases.forget()
        variables.forget(self._cluster)
        Autoscaler(self._cluster).stop()

    def _patch_node(self, node: Node, patch: Object) -> None:
        self._cluster.api.patch(f"/api/v1/nodes/{node.name}", patch)

    def _wait_for_replicas(self, name: str = "coredns") -> None:
        def all_available() -> bool:
            deployment = self._cluster.api.get(f"{DEPLOYMENTS}/{name}")
            return bool(deployment["status"].get("availableReplicas") == deployment["spec"]["replicas"])

        wait_for(all_available, "every CoreDNS replica")

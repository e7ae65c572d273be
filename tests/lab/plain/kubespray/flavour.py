"""Runs the kubespray stand-in: kubeadm without its add-on, and a client-side `kubectl apply` of DNS."""

import json
from typing import Any

from lab import node_cache, worker
from lab.cluster import Cluster, Node
from lab.commands import in_parallel
from lab.kube import SYSTEM, Object
from lab.plain import variables
from lab.plain.autoscaler.service import Autoscaler
from lab.plain.base import COREDNS, Plain
from lab.plain.kubeadm_program import ADMIN_KUBECONFIG, KubeadmProgram
from lab.plain.kubespray import manifests


class Kubespray(Plain):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._program = KubeadmProgram(cluster)

    @property
    def pod_nameservers(self) -> list[str]:
        return [node_cache.ADDRESS] if self._variables({})["enable_nodelocaldns"] else super().pod_nameservers

    def install(self, node: Node) -> None:
        super().install(node)
        self._program.install(node)

    def uninstall(self, node: Node) -> None:
        super().uninstall(node)
        node_cache.remove_address(node)

    def deploy_dns(self) -> None:
        self._upload_config()
        self.run()
        Autoscaler(self._cluster).start()
        self._wait_for_replicas()
        in_parallel(node_cache.wait_for_answer, self._cluster.members)

    def run(self, *, before_2_24: bool = False, leave_kube_dns: bool = False, **changes: Any) -> None:
        """Applies DNS again, without waiting for a rollout. Like kubespray, it deletes nothing that was turned off."""
        cluster = self._cluster
        items = manifests.render(cluster, f"{COREDNS}:{self.tag}", self._variables(changes), before_2_24)
        if leave_kube_dns:
            self._create_kubeadms_service()
        document = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        cluster.servers[0].run("kubectl", f"--kubeconfig={ADMIN_KUBECONFIG}", "apply", "--filename=-", input=document)
        variables.remember(cluster, changes)
        for node in cluster.members:
            worker.set_nameservers(cluster, node, self.pod_nameservers)

    def upgrade(self, tag: str | None = None, before_2_24: bool = False) -> str:
        self._releases.move_to(self._releases.choose(tag))
        self._upload_config()
        self.run(before_2_24=before_2_24)
        return self.tag

    def _upload_config(self) -> None:
        """Only an install or an upgrade does this, so kubelet-config can lag behind the kubelets."""
        self._program.upload_config({"disabled": True} if self._program.knows_disabled else {}, self.pod_nameservers)

    def _create_kubeadms_service(self) -> None:
        """kubespray applies its own objects over the rest of kubeadm's add-on, as they have the same names."""
        add_on = self._program.addon_manifests(self._cluster.servers[0])
        service = next(item for item in add_on if item["kind"] == "Service")
        if not self._cluster.api.find(f"{SYSTEM}/services/kube-dns"):
            self._cluster.api.create(f"{SYSTEM}/services?fieldManager=kubeadm", service)

    def _variables(self, changes: Object) -> Object:
        return variables.load(self._cluster, manifests.DEFAULTS, changes)

"""The kubeadm flavour: the real kubeadm installs and upgrades its real CoreDNS add-on."""

import re

from lab.cluster import Cluster, Node
from lab.errors import LabError
from lab.kube import SYSTEM
from lab.plain.base import Plain
from lab.plain.kubeadm_program import KubeadmProgram


class Kubeadm(Plain):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._program = KubeadmProgram(cluster)

    def install(self, node: Node) -> None:
        super().install(node)
        self._program.install(node)

    def deploy_dns(self) -> None:
        first = self._cluster.servers[0]
        self._program.upload_config({"imageTag": self.tag}, self.pod_nameservers)
        self._seed_corefile(first)
        self._program.init_addon(first)
        self._wait_for_replicas()

    def upgrade(self, tag: str | None, patches: str | None = None) -> str:
        tag = self._releases.choose(tag)
        self._program.change_dns_config(imageTag=tag)
        self._program.upgrade_addon(self._cluster.servers[-1], patches)
        self._releases.move_to(tag)
        return tag

    def disable_dns(self, disabled: bool = True) -> None:
        """Sets dns.disabled in the ClusterConfiguration. The add-on's objects stay."""
        if not self._program.has_upgrade_phases:
            raise LabError("before Kubernetes 1.32, the kubeadm command behind upgrade ignores dns.disabled")
        self._program.change_dns_config(disabled=disabled)

    def _seed_corefile(self, node: Node) -> None:
        """Puts kubeadm's Corefile in place without the cache options that the lab's CoreDNS cannot parse."""
        config_map = next(item for item in self._program.addon_manifests(node) if item["kind"] == "ConfigMap")
        # With the stock 30 s this would be an older release's default, which kubeadm replaces with its own.
        corefile, edits = re.subn(r"cache 30 \{[^}]*\}", "cache 29", config_map["data"]["Corefile"])
        if edits:
            self._cluster.api.create(f"{SYSTEM}/configmaps", config_map | {"data": {"Corefile": corefile}})

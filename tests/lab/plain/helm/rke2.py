"""A stand-in for RKE2: its names, chart values, version and files. Neither rke2 nor its Helm controller runs."""

import json

from lab.addresses import api_url
from lab.cluster import Node
from lab.kube import CONTROL_PLANE, Object
from lab.plain.base import TAGS
from lab.plain.helm.flavour import Helm
from lab.plain.objects import HOSTNAME, LINUX

KUBECONFIG = "/etc/rancher/rke2/rke2.yaml"
DATA_DIR = "/var/lib/rancher/rke2"
ETCD = "node-role.kubernetes.io/etcd"
TOLERATIONS = [
    {"key": CONTROL_PLANE, "operator": "Exists", "effect": "NoSchedule"},
    {"key": ETCD, "operator": "Exists", "effect": "NoExecute"},
]
APART = {
    "topologyKey": HOSTNAME,
    "labelSelector": {"matchExpressions": [{"key": "k8s-app", "operator": "In", "values": ["kube-dns"]}]},
}


class Rke2(Helm):
    family = "rke2"
    default_inventory = "rke2"
    repository = "docker.io/rancher/hardened-coredns"
    tags = tuple(f"{tag}-build20260819" for tag in TAGS)
    release = chart = "rke2-coredns"
    forces_conflicts = True  # As its Helm controller does.

    @property
    def version(self) -> str:
        return f"{super().version}+rke2r1"

    def install(self, node: Node) -> None:
        super().install(node)
        cluster = self._cluster
        node.write_program(f"{DATA_DIR}/bin/kubectl", [cluster.tools["kubectl"]])
        labels = {"node.kubernetes.io/instance-type": "rke2"}
        if node.is_server:
            labels |= {CONTROL_PLANE: "true", ETCD: "true"}
            loopback = api_url("::1" if ":" in node.address else "127.0.0.1")
            node.write(KUBECONFIG, cluster.authority.kubeconfig(loopback, "system:admin", "system:masters"), 0o600)
        annotations = {
            "rke2.io/hostname": node.name,
            "rke2.io/internal-ip": ",".join(node.addresses),
            "rke2.io/node-args": json.dumps([node.role]),
            "rke2.io/node-env": "{}",
        }
        self._patch_node(node, {"metadata": {"labels": labels, "annotations": annotations}})

    def uninstall(self, node: Node) -> None:
        super().uninstall(node)
        node.run("rm", "-rf", "/etc/rancher/rke2", DATA_DIR)

    def _installers_values(self) -> Object:
        values = super()._installers_values()
        return values | {
            "global": {"clusterDomain": self._cluster.settings.cluster_domain},
            "servers": json.loads(
                json.dumps(values["servers"]).replace(f"{self._cluster.settings.cluster_domain} ", "")
            ),
            "image": {"repository": self.repository.removeprefix("docker.io/")},
            "k8sAppLabelOverride": "kube-dns",
            "serviceAccount": {"create": True, "name": "coredns"},
            "priorityClassName": "system-cluster-critical",
            "nodeSelector": LINUX,
            "tolerations": TOLERATIONS,
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [APART]}},
            "service": {"ipFamilyPolicy": "SingleStack"} | values["service"],
            "autoscaler": values["autoscaler"] | {"enabled": True, "tolerations": TOLERATIONS},
        }

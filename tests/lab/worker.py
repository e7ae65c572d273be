"""containerd, the kubelet and kube-proxy on a node."""

import json
import re
import subprocess

from lab import client_pod, images, proxy_rules
from lab.cluster import Cluster, Node
from lab.commands import SYSTEM_PATH
from lab.errors import LabError
from lab.kube import ApiError, Object, has_condition
from lab.waiting import wait_for

CONFIG = "/var/lib/lab"
STATIC_PODS = f"{CONFIG}/static-pods"
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
SERVICES = ["containerd", "kubelet", "kube-proxy"]

CONTAINERD_CONFIG = """\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "{sandbox_image}"
  enable_unprivileged_ports = true
  # A lab must also run where it may not lower OOM scores, limit huge pages or load profiles.
  restrict_oom_score_adj = true
  disable_hugetlb_controller = true
  tolerate_missing_hugetlb_controller = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "{cni_plugins}"
  conf_dir = "{config}/cni"
"""


def prepare(cluster: Cluster, node: Node, version: str, nameservers: list[str]) -> None:
    """Does all that needs no API server: configuration, the container runtime and its images."""
    tools, authority = cluster.tools, cluster.authority
    files = {
        "ca.crt": authority.certificate,
        "kubelet.conf": authority.kubeconfig(cluster.api_url, f"system:node:{node.name}", "system:nodes"),
        "kubelet.pem": authority.issue(node.name, hosts=[node.name, *node.addresses]).pem,
        "kubelet.json": json.dumps(_kubelet_config(cluster, nameservers)),
        "kube-proxy.conf": authority.kubeconfig(cluster.api_url, "system:kube-proxy"),
        "cni/10-lab.conflist": json.dumps(_cni_config(cluster, node)),
        "containerd.toml": CONTAINERD_CONFIG.format(
            sandbox_image=images.PAUSE, cni_plugins=tools.cni_plugins, config=CONFIG
        ),
    }
    for name, text in files.items():
        node.write(f"{CONFIG}/{name}", text, 0o600)
    client_pod.define(node, STATIC_PODS)
    node.define_service(
        "containerd",
        [tools["containerd"], f"--config={CONFIG}/containerd.toml"],
        {"Environment": f"PATH={tools.path}:{SYSTEM_PATH}"},
    )
    kubelet_flags = [
        f"--version={version}",
        f"--config={CONFIG}/kubelet.json",
        f"--kubeconfig={CONFIG}/kubelet.conf",
        f"--node-ip={','.join(node.addresses)}",
    ]
    node.define_service("kubelet", [tools["kubelet"], *kubelet_flags])
    if cluster.settings.proxy_mode == "nftables":
        proxy_rules.install_nft(node)
    _define_proxy(cluster, node, honour_hints=True)
    node.systemctl("start", "containerd")
    wait_for(node.host_path(CONTAINERD_SOCKET).exists, f"containerd on {node.name}")
    _load_images(cluster, node)


def start(node: Node) -> None:
    for name in SERVICES:
        node.systemctl("start", name)


def set_nameservers(cluster: Cluster, node: Node, nameservers: list[str]) -> None:
    """Restarts the kubelet to give new pods these, unless it does so already."""
    path, config = f"{CONFIG}/kubelet.json", json.dumps(_kubelet_config(cluster, nameservers))
    if node.host_path(path).read_text() != config:
        node.write(path, config, 0o600)
        node.systemctl("restart", "kubelet")


def set_same_node_hints(cluster: Cluster, node: Node, honoured: bool) -> None:
    """Restarts kube-proxy with or without support for same-node hints, unless it already runs that way."""
    before = node.systemctl("show", "kube-proxy")["ExecStart"]
    _define_proxy(cluster, node, honoured)
    if node.systemctl("show", "kube-proxy")["ExecStart"] != before:
        restart_proxy(node)


def restart_proxy(node: Node) -> None:
    node.systemctl("stop", "kube-proxy")
    syncs = _proxy_syncs(node)
    node.systemctl("start", "kube-proxy")
    wait_for(lambda: _proxy_syncs(node) > syncs, f"kube-proxy on {node.name} to write its rules")


def restart_kubelet(cluster: Cluster, node: Node) -> None:
    """A kubelet that starts calls its pods unready until it has probed them. This returns once that is over."""

    def serving() -> set[str]:
        return {
            pod["metadata"]["uid"]
            for pod in cluster.api.items(f"/api/v1/pods?fieldSelector=spec.nodeName={node.name}")
            if has_condition(pod, "Ready")
            and "deletionTimestamp" not in pod["metadata"]
            and any("readinessProbe" in container for container in pod["spec"]["containers"])
        }

    before = serving()
    node.systemctl("restart", "kubelet")
    wait_for(lambda: before <= _found_ready(cluster, node) & serving(), f"the pods on {node.name} to be ready again")


def _found_ready(cluster: Cluster, node: Node) -> set[str]:
    """The uids of the pods that have passed a readiness probe since the kubelet started."""
    try:
        metrics = cluster.api.text(f"/api/v1/nodes/{node.name}/proxy/metrics/probes")
    except ApiError:
        return set()
    return set(re.findall(r'pod_uid="([^"]+)",probe_type="Readiness",result="successful"', metrics))


def _proxy_syncs(node: Node) -> int:
    primary_family = "IPv6" if ":" in node.address else "IPv4"
    lines = node.log("kube-proxy").splitlines()
    return sum("SyncProxyRules complete" in line and primary_family in line for line in lines)


def _define_proxy(cluster: Cluster, node: Node, honour_hints: bool) -> None:
    flags = [
        f"--kubeconfig={CONFIG}/kube-proxy.conf",
        f"--cluster-cidr={cluster.addresses.cluster_cidr}",
        f"--proxy-mode={cluster.settings.proxy_mode}",
        "--conntrack-max-per-core=0",  # The table's size belongs to the whole host.
        "--oom-score-adj=0",
        "--v=2",  # Logs each update of the rules.
    ]
    if not honour_hints:
        flags.append("--feature-gates=PreferSameTrafficDistribution=false")
    # On a machine of its own, it would not wait for the processor while pods start.
    node.define_service("kube-proxy", ["nice", "-n", "-10", cluster.tools["kube-proxy"], *flags])


def _load_images(cluster: Cluster, node: Node) -> None:
    command = node.command([cluster.tools["ctr"], "--namespace=k8s.io", "images", "import", "-"])
    with cluster.image_archive.open("rb") as archive:
        result = subprocess.run(command, stdin=archive, capture_output=True, text=True, timeout=300)
    if result.returncode:
        raise LabError(f"cannot load the images on {node.name}: {result.stderr}")


def _cni_config(cluster: Cluster, node: Node) -> Object:
    ipam = {"type": "host-local", "ranges": [[{"subnet": pods}] for pods in cluster.addresses.pod_ranges(node.number)]}
    bridge = {"type": "bridge", "bridge": "cni0", "isDefaultGateway": True, "hairpinMode": True, "ipam": ipam}
    return {"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]}


def _kubelet_config(cluster: Cluster, nameservers: list[str]) -> Object:
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "staticPodPath": STATIC_PODS,
        "clusterDNS": nameservers,
        "clusterDomain": cluster.settings.cluster_domain,
        "authentication": {"x509": {"clientCAFile": f"{CONFIG}/ca.crt"}},
        "tlsCertFile": f"{CONFIG}/kubelet.pem",
        "tlsPrivateKeyFile": f"{CONFIG}/kubelet.pem",
        # The host's memory and disk are not the node's to manage.
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "oomScoreAdj": 0,
        "failSwapOn": False,
        "localStorageCapacityIsolation": False,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {},
        "featureGates": {"KubeletInUserNamespace": True},
    }

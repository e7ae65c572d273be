"""What k3s does once at every start."""

import json
from pathlib import Path

import yaml

from lab.k3s.standin import paths
from lab.k3s.standin.config import Config
from lab.kube import SYSTEM, Client, has_condition, ignoring
from lab.waiting import wait_for

HERE = Path(__file__).parent
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def write_kubeconfig(config: Config) -> None:
    mode = config.value("--write-kubeconfig-mode", variable="K3S_KUBECONFIG_MODE", default="600")
    paths.KUBECONFIG.parent.mkdir(parents=True, exist_ok=True)
    paths.KUBECONFIG.touch(0o600)
    paths.KUBECONFIG.write_text(paths.ADMIN_KUBECONFIG.read_text())
    paths.KUBECONFIG.chmod(int(mode, 8))


def create_cluster_objects(api: Client, config: Config) -> None:
    """Neither is ever updated."""
    with ignoring("AlreadyExists"):
        api.create(CRDS, yaml.safe_load((HERE / "addon-crd.yaml").read_text()))
    wait_for(lambda: has_condition(api.get(f"{CRDS}/addons.k3s.cattle.io"), "Established"), "the Addon type")
    data = {"clusterDNS": config.cluster_dns[0], "clusterDomain": config.cluster_domain}
    with ignoring("AlreadyExists"):
        api.create(f"{SYSTEM}/configmaps", {"metadata": {"name": "cluster-dns"}, "data": data})


def stage_manifests(config: Config, coredns_tag: str) -> None:
    """Overwrites the packaged manifest, skip file or not. Staging never removes a file."""
    directory = Path(config.manifests)
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    if config.disables.isdisjoint({"coredns", "coredns.yaml"}):
        staged = directory / "coredns.yaml"
        staged.touch(0o600)
        staged.write_text(stock_manifest(config, coredns_tag))


def stock_manifest(config: Config, coredns_tag: str) -> str:
    values = {
        "CLUSTER_DOMAIN": config.cluster_domain,
        "CLUSTER_DNS": config.cluster_dns[0],
        "CLUSTER_DNS_LIST": f"[{', '.join(config.cluster_dns)}]",
        "CLUSTER_DNS_IPFAMILYPOLICY": "RequireDualStack" if len(config.cluster_dns) > 1 else "SingleStack",
        "SYSTEM_DEFAULT_REGISTRY": f"{config.registry}/" if config.registry else "",
        "COREDNS_TAG": coredns_tag,
    }
    text = (HERE / "coredns.yaml.in").read_text()
    for name, value in values.items():
        text = text.replace(f"%{{{name}}}%", value)
    return text


def describe_node(api: Client, name: str, config: Config) -> None:
    path = f"/api/v1/nodes/{name}"
    node = wait_for(lambda: api.find(path), f"the kubelet to register {name}")
    addresses = [entry["address"] for entry in node["status"].get("addresses", []) if entry["type"] == "InternalIP"]
    annotations = {
        "k3s.io/hostname": name,
        "k3s.io/internal-ip": ",".join(addresses),
        "k3s.io/node-args": json.dumps(config.public_arguments, separators=(",", ":")),
        "k3s.io/node-env": json.dumps(config.public_environment, separators=(",", ":")),
    }
    labels = {"node.kubernetes.io/instance-type": "k3s"}
    if config.is_server:
        labels["node-role.kubernetes.io/control-plane"] = "true"
        if config.uses_etcd:
            labels["node-role.kubernetes.io/etcd"] = "true"
    api.patch(path, {"metadata": {"annotations": annotations, "labels": labels}})

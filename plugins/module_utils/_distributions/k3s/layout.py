"""The files that the collection keeps on a k3s server. Later releases must go on reading them."""

from __future__ import annotations

from ..._kube.names import NAMESPACE
from ..._kube.objects import Ref

NAME = "k3s"
DEFAULT_DATA_DIR = "/var/lib/rancher/k3s"
DEFAULT_CONFIG = "/etc/rancher/k3s/config.yaml"
DEFAULT_KUBECONFIG = "/etc/rancher/k3s/k3s.yaml"

STOCK_ADDON = "coredns"
STOCK_FILE = "coredns.yaml"
SKIP_FILE = "coredns.yaml.skip"

# Not "coredns.ha": k3s names an Addon after the file name up to its first dot.
ADDON = "coredns-ha"
TEMPLATE = "k3s_manifest/templates/coredns-ha.yaml.j2"
MANIFEST_FILE = "coredns-ha.yaml"
# Keeps k3s from applying our last manifest over a change that is under way.
MANIFEST_SKIP_FILE = "coredns-ha.yaml.skip"
# Sorts last, because a later plain "disable:" would discard what this file appends.
DROP_IN_FILE = "zz-clusterdns-coredns.yaml"

CONFIG_DIR = "/etc/coredns"
CUSTOM_CONFIG = Ref("ConfigMap", "coredns-custom", NAMESPACE)
# k3s writes it at its first start, and never again.
DNS_CONFIG = Ref("ConfigMap", "cluster-dns", NAMESPACE)


def manifests_dir(data_dir: str) -> str:
    return f"{data_dir.rstrip('/')}/server/manifests"

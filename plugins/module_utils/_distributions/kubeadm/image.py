"""The CoreDNS image that kubeadm would install now."""

from __future__ import annotations

from ..._kube.nodes import minor_version
from ..._kube.objects import Obj, dig
from ..._kube.pods import version_of

_DEFAULT_REPOSITORY = "registry.k8s.io"
# CoreDNSVersion in kubeadm's constants, by minor version, from the first that takes our patch.
_SHIPPED_TAGS = {31: "v1.11.3", 32: "v1.11.3", 33: "v1.12.0", 34: "v1.12.1", 35: "v1.13.1"}
NEWEST_KNOWN = version_of(f"coredns:{_SHIPPED_TAGS[max(_SHIPPED_TAGS)]}")


def shipped_image(version: str) -> str:
    return configured_image({"kubernetesVersion": version})


def configured_image(configuration: Obj) -> str:
    """By its ClusterConfiguration. Empty if that names no tag, and we do not know the one of its version."""
    shipped = _SHIPPED_TAGS.get(minor_version(str(configuration.get("kubernetesVersion"))))
    tag = dig(configuration, "dns", "imageTag") or shipped
    repository = dig(configuration, "dns", "imageRepository") or configuration.get("imageRepository")
    if repository in (None, "", _DEFAULT_REPOSITORY):
        repository = f"{_DEFAULT_REPOSITORY}/coredns"
    return f"{repository}/coredns:{tag}" if tag else ""

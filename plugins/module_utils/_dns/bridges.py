"""Whether a node's pods are on a bridge that bypasses the packet filter."""

from __future__ import annotations

from pathlib import Path

# The bridges of flannel and the bridge plugin, of kubenet, and of kube-router.
_POD_BRIDGES = ("cni0", "cbr0", "kube-bridge")
_SWITCH = Path("/proc/sys/net/bridge/bridge-nf-call-iptables")


def unfiltered_bridge() -> str:
    """Its name, if there is one. A reply from a replica on such a bridge never gets the Service's address back."""
    for name in _POD_BRIDGES:
        bridge = Path("/sys/class/net", name, "bridge")
        if bridge.is_dir() and not _is_on(_SWITCH) and not _is_on(bridge / "nf_call_iptables"):
            return name
    return ""


def _is_on(switch: Path) -> bool:
    """The switches are missing until br_netfilter is loaded."""
    return switch.is_file() and switch.read_text().strip() == "1"

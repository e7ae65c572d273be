"""Files on a node that both the stand-in and its installer know."""

from pathlib import Path

# As on real k3s.
DEFAULT_CONFIG = "/etc/rancher/k3s/config.yaml"
DEFAULT_DATA_DIR = "/var/lib/rancher/k3s"
KUBECONFIG = Path("/etc/rancher/k3s/k3s.yaml")
KUBECTL = "/usr/local/bin/kubectl"

# What the real program has built in or makes itself.
RELEASE = Path("/var/lib/lab/k3s-release.json")
OWN_KUBECONFIG = Path("/var/lib/lab/k3s.conf")
ADMIN_KUBECONFIG = Path("/var/lib/lab/k3s-admin.conf")

# For the lab alone, so that it can wait for a pass.
LAST_PASS = Path("/run/lab-last-pass.json")

"""Steps that several tests take."""

import json

from lab import Lab
from lab.kube import SYSTEM, Object
from lab.machine import PACKAGE

LABCTL = str(PACKAGE / "labctl")
API_NAME = "kubernetes.default.svc.cluster.local"


def patch(lab: Lab, target: str, changes: Object) -> None:
    lab.kubectl("patch", "--namespace=kube-system", target, "--type=merge", f"--patch={json.dumps(changes)}")


def wait_for_rollout(lab: Lab) -> None:
    lab.kubectl("rollout", "status", "--namespace=kube-system", "deployment/coredns", "--timeout=120s")


def dns_pods(lab: Lab) -> list[Object]:
    return lab.cluster.api.items(f"{SYSTEM}/pods?labelSelector=k8s-app=kube-dns")


def node_arguments(lab: Lab, node: str) -> list[str]:
    return list(json.loads(lab.get("node", node)["metadata"]["annotations"]["k3s.io/node-args"]))

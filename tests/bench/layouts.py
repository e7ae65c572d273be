"""The ways of running DNS that are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lab import Lab, LabError
from lab.kube import STRATEGIC_PATCH

from bench.cluster_state import CONFIG_MAP, DEPLOYMENT, ClusterState
from bench.interruption import pause
from bench.playbook import run_playbook
from bench.settling import settle


@dataclass(frozen=True)
class Layout:
    name: str
    title: str
    pods: int  # On the lab's five nodes, each on a node of its own.
    install: Callable[[Lab], object]
    kind: str = "Deployment"
    # Whether a node loss is measured until the lost pod has a successor.
    await_replacement: bool = True

    def is_in_place(self, lab: Lab) -> bool:
        state = ClusterState(lab)
        holders = state.holders()
        return state.workload()["kind"] == self.kind and len(holders) == len(set(holders)) == self.pods

    def establish(self, lab: Lab) -> None:
        """Installs the layout unless it is there, or spreads its pods again after an event that bunched them."""
        settle(lab)
        if not self.is_in_place(lab):
            self.install(lab)
            settle(lab)
            self.verify(lab)

    def verify(self, lab: Lab) -> None:
        if not self.is_in_place(lab):
            holders = ", ".join(ClusterState(lab).holders())
            raise LabError(f"{self.name} needs a {self.kind} with one pod on {self.pods} nodes, not on {holders}")


def _shape_like_kubeadm(lab: Lab) -> None:
    """What kubeadm's add-on does differently from that of k3s, as far as it bears on availability."""
    api = lab.cluster.api
    corefile = api.get(CONFIG_MAP)["data"]["Corefile"].replace("health\n", "health {\n      lameduck 5s\n    }\n")
    if "lameduck" not in corefile:
        raise LabError("the stock Corefile has no health line to add a lameduck to")
    api.patch(CONFIG_MAP, {"data": {"Corefile": corefile}})
    pause(1)  # For the kubelets' caches.
    apart = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"k8s-app": "kube-dns"}}}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]}
    container = {
        "name": "coredns",
        "readinessProbe": {"periodSeconds": 10},
        "livenessProbe": {"timeoutSeconds": 5, "failureThreshold": 5},
    }
    pod = {"topologySpreadConstraints": None, "affinity": {"podAntiAffinity": preferred}, "containers": [container]}
    spec = {"replicas": 2, "revisionHistoryLimit": 10, "template": {"spec": pod}}
    api.patch(DEPLOYMENT, {"spec": spec}, STRATEGIC_PATCH)


def _site(**variables: object) -> Callable[[Lab], object]:
    return partial(run_playbook, variables=variables)


STOCK = Layout("stock", "Stock k3s", 1, Lab.reset)
# Its replacement comes five idle minutes after the last failed lookup.
KUBEADM = Layout("kubeadm", "kubeadm's layout, 2 replicas", 2, _shape_like_kubeadm, await_replacement=False)
DEFAULT = Layout("default", "Ours, by default", 5, _site(cluster_dns_mode="spread"))
THREE_REPLICAS = Layout(
    "three_replicas", "Ours, 3 replicas", 3, _site(cluster_dns_mode="spread", cluster_dns_replicas=3)
)
PER_NODE = Layout("per_node", "Ours, per node", 5, _site(cluster_dns_mode="per_node"), "DaemonSet", False)

LAYOUTS = [STOCK, KUBEADM, DEFAULT, THREE_REPLICAS, PER_NODE]

"""What a test sees of a lab's DNS, read from the API and from the servers' disks, not through the collection."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from lab import Lab
from lab.kube import SYSTEM, Object, has_condition
from lab.plain.base import DEPLOYMENTS
from lab.probe import Probe
from lab.settings import HELM_FLAVOURS
from lab.waiting import wait_for

DEPLOYMENT = f"{DEPLOYMENTS}/coredns"
SIX_OBJECTS = (
    "serviceaccount/coredns",
    "clusterrole/system:coredns",
    "clusterrolebinding/system:coredns",
    "configmap/coredns",
    "deployment/coredns",
    "service/kube-dns",
)
IMAGE = "rancher/mirrored-coredns-coredns"
DROP_IN = "/etc/rancher/k3s/config.yaml.d/zz-clusterdns-coredns.yaml"


def is_ready(obj: Object) -> bool:
    return has_condition(obj, "Ready")


def _is_stopping(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


class DnsState:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab

    @property
    def name(self) -> str:
        """Of the Deployment and the ConfigMap."""
        return self._lab.helm.name if self._lab.flavour in HELM_FLAVOURS else "coredns"

    @property
    def service(self) -> Object:
        name = self.name if self._lab.flavour in (*HELM_FLAVOURS, "kubespray") else "kube-dns"
        return self.get(f"{SYSTEM}/services/{name}")

    @property
    def deployment(self) -> Object:
        return self.get(f"{DEPLOYMENTS}/{self.name}")

    @property
    def revision(self) -> int:
        """It rises by one with each rollout."""
        return int(self.deployment["metadata"]["annotations"]["deployment.kubernetes.io/revision"])

    def kubectl(self, *arguments: str, input: str | None = None) -> str:
        return self._lab.kubectl("--namespace=kube-system", *arguments, input=input).stdout

    def get(self, path: str) -> Object:
        """Without kubectl, which is too costly to poll with."""
        return self._lab.cluster.api.get(path)

    def patch(self, obj: str, patch: Object) -> None:
        self.kubectl("patch", obj, "--patch", json.dumps(patch))

    def set_custom(self, entries: dict[str, str | None]) -> None:
        """Adds to the ConfigMap coredns-custom. None removes an entry."""
        if "configmap/coredns-custom" not in self.names("configmaps"):
            self.kubectl("create", "configmap", "coredns-custom")
        self.patch("configmap/coredns-custom", {"data": entries})

    def names(self, kinds: str) -> set[str]:
        return set(self.kubectl("get", kinds, "--output=name").split())

    @property
    def spec(self) -> Object:
        return dict(self.deployment["spec"])

    @property
    def container(self) -> Object:
        return dict(self.spec["template"]["spec"]["containers"][0])

    @property
    def corefile(self) -> str:
        return str(self.get(f"{SYSTEM}/configmaps/{self.name}")["data"]["Corefile"])

    @property
    def service_uid(self) -> str:
        return str(self.service["metadata"]["uid"])

    @property
    def all_pods(self) -> list[Object]:
        """With those that are stopping."""
        label = "coredns" if self._lab.flavour == "helm" else "kube-dns"
        return list(self.get(f"{SYSTEM}/pods?labelSelector=k8s-app={label}")["items"])

    @property
    def pods(self) -> list[Object]:
        return [pod for pod in self.all_pods if not _is_stopping(pod)]

    @property
    def pod_names(self) -> set[str]:
        return {pod["metadata"]["name"] for pod in self.pods}

    @property
    def placement(self) -> dict[str, int]:
        """Ready pods by node."""
        return dict(Counter(pod["spec"]["nodeName"] for pod in self.pods if is_ready(pod)))

    @property
    def owners(self) -> set[str]:
        """The Addons that own the six objects."""
        items = self._lab.get(*SIX_OBJECTS)["items"]
        return {each["metadata"]["annotations"]["objectset.rio.cattle.io/owner-name"] for each in items}

    @property
    def leftovers(self) -> set[str]:
        """What should exist only while a run is under way."""
        marked = self.kubectl("get", "pods,configmaps,services", "--selector=clusterdns.coredns/temporary", "-ojson")
        alive = [each for each in json.loads(marked)["items"] if not _is_stopping(each)]
        records = {"configmap/coredns-ha-undo", "lease.coordination.k8s.io/coredns-ha"}
        return {each["metadata"]["name"] for each in alive} | self.names("configmaps,leases") & records

    def files(self, servers: Sequence[str] = ()) -> dict[str, dict[str, str]]:
        """Each server's manifests and config files, with their checksums."""
        command = f"find {self._lab.k3s.manifests} /etc/rancher/k3s -type f -exec sha256sum {{}} +"
        listings = {server: self._lab.exec(command, server).stdout for server in servers or self._lab.servers}
        return {
            server: {line.split()[1].rpartition("/")[2]: line.split()[0] for line in listing.splitlines()}
            for server, listing in listings.items()
        }

    def manifest_checksums(self) -> set[str | None]:
        return {files.get("coredns-ha.yaml") for files in self.files().values()}

    def snapshot(self) -> Object:
        """Everything that a run could change."""
        items = self._lab.get(*SIX_OBJECTS)["items"]
        for item in items:
            item.pop("status", None)
            for key in ("generation", "managedFields", "resourceVersion"):
                item["metadata"].pop(key, None)
            item["metadata"].get("annotations", {}).pop("deployment.kubernetes.io/revision", None)
        return {"objects": items, "others": self.names("configmaps,pdb,daemonsets,leases"), "files": self.files()}

    def restart_rollout(self, workload: str = "deployment/coredns") -> None:
        self.kubectl("rollout", "restart", workload)
        self.wait_for_rollout(workload)

    def wait_for_rollout(self, workload: str = "") -> None:
        self.kubectl("rollout", "status", workload or f"deployment/{self.name}", "--timeout=180s")

    def wait_for_old_pods(self) -> None:
        """A rollout counts as finished while they still answer, in their lameduck period."""
        wait_for(lambda: not any(map(_is_stopping, self.all_pods)), "the old pods to stop", 60, 0.5)

    def drain(self, node: str) -> None:
        self.kubectl("drain", node, "--ignore-daemonsets", "--timeout=120s")

    def wait_for_node(self, node: str, ready: bool) -> None:
        wait_for(lambda: is_ready(self.get(f"/api/v1/nodes/{node}")) == ready, f"{node} to be ready={ready}", 150, 1)

    def wait_for_answer(self, node: str, name: str, address: str, seconds: float = 60) -> None:
        wait_for(lambda: address in self._lab.query(node, name).records, f"{name} to be {address}", seconds, 1)

    @contextlib.contextmanager
    def no_lookup_lost(self, nodes: Sequence[str] | None = None, rate: float = 20, server: str = "") -> Iterator[Probe]:
        with self._lab.probe(nodes, rate, server=server) as probe:
            yield probe
        lost = [each for each in probe.result.failures if each.lost]
        assert not lost, f"{probe.result}: {lost[:5]}\n{self._events_around(lost[0].time)}"

    def _events_around(self, moment: float) -> str:
        events = [each for each in self.get(f"{SYSTEM}/events")["items"] if each.get("lastTimestamp")]
        return "\n".join(
            f"{each['lastTimestamp']} {each['involvedObject']['name']}: {each['message']}"
            for each in sorted(events, key=lambda each: each["lastTimestamp"])
            if abs(datetime.fromisoformat(each["lastTimestamp"]).timestamp() - moment) < 20
        )

"""Each way in which an installer writes its objects. Helm and kubectl are real; the other two are stand-ins."""

import copy
import json
import re

from lab import Lab
from lab.commands import SYSTEM_PATH, run
from lab.kube import Client, Object
from lab.plain import objects
from lab.plain.helm import program
from lab.plain.kops import applier
from lab.plain.kops.manifests import MARKS


def path_in(namespace: str, item: Object) -> str:
    return objects.api_path(item).replace("kube-system", namespace)


class Installer:
    """A write that fails raises LabError."""

    distribution = ""

    def __init__(self, lab: Lab) -> None:
        self._cluster = lab.cluster

    def install(self, namespace: str, items: list[Object], force: bool = False) -> None:
        placed = copy.deepcopy(items)
        for item in placed:
            item["metadata"]["namespace"] = namespace
        self._write(namespace, placed, force)

    def _write(self, namespace: str, items: list[Object], force: bool) -> None:
        raise NotImplementedError

    def run(self, name: str, namespace: str, *arguments: str, input: str | None = None) -> None:
        cluster = self._cluster
        access = {"PATH": SYSTEM_PATH, "KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(cluster.directory)}
        command = [*cluster.hub.network.enter, cluster.tools[name], f"--namespace={namespace}", *arguments]
        run(command, input=input, env=access | program.environment(cluster))


class Helm(Installer):
    distribution = "helm"
    server_side = True

    def _write(self, namespace: str, items: list[Object], force: bool) -> None:
        chart = self._cluster.directory / f"chart-{namespace}"
        (chart / "templates").mkdir(parents=True, exist_ok=True)
        (chart / "Chart.yaml").write_text(json.dumps({"apiVersion": "v2", "name": "coredns", "version": "1.0.0"}))
        (chart / "templates/all.yaml").write_text("\n---\n".join(map(json.dumps, items)))
        self.run("helm", namespace, "upgrade", "--install", "dns", str(chart), *self._flags(force))

    def roll_back(self, namespace: str, force: bool = False) -> None:
        self.run("helm", namespace, "rollback", "dns", *self._flags(force))

    def _flags(self, force: bool) -> list[str]:
        return ["--server-side=true", *(["--force-conflicts"] * force)] if self.server_side else ["--server-side=false"]


class ClientSideHelm(Helm):
    """As Helm 3 writes, and Helm 4 for what that installed."""

    server_side = False


class Kubespray(Installer):
    distribution = "kubespray"

    def _write(self, namespace: str, items: list[Object], force: bool) -> None:
        for item in (item for item in items if item["kind"] == "Service"):
            item["metadata"]["annotations"] = {"createdby": "kubespray"}
        document = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        self.run("kubectl", namespace, "apply", "--filename=-", input=document)


class Kops(Installer):
    distribution = "kops"

    def _write(self, namespace: str, items: list[Object], force: bool) -> None:
        for item in items:
            item["metadata"]["labels"] |= MARKS
            applier.apply(self._cluster.api, item)


class Kubeadm(Installer):
    """It replaces each object whole and names no field manager. Unlike the real one, it spares no Corefile."""

    distribution = "kubeadm"

    def _write(self, namespace: str, items: list[Object], force: bool) -> None:
        api = Client(self._cluster.kubeconfig, "kubeadm/v1.34.3", self._cluster.hub.network)
        for item in items:
            path = path_in(namespace, item)
            if (live := api.find(path)) is None:
                api.create(re.sub("/[^/]+$", "", path), item)
                continue
            if item["kind"] == "Deployment":
                item["spec"].setdefault("replicas", live["spec"]["replicas"])
            api.replace(path, item)


INSTALLERS = [Helm, ClientSideHelm, Kubespray, Kops, Kubeadm]

"""The stand-in's passes and patches, run one at a time from here against the real API, with no poll to wait for."""

import copy
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
import yaml

from lab import Lab
from lab.k3s.standin import objectset
from lab.k3s.standin.deploy import Watcher
from lab.k3s.standin.kinds import Discovery
from lab.kube import Client, Object

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.fixture
def api(lab: Lab) -> Client:
    return lab.cluster.api


class Directory:
    """A manifests directory with one file, whose Addon and objects are named after the test."""

    def __init__(self, api: Client, path: Path, name: str) -> None:
        self.api, self.path, self.name = api, path, name
        self.file = path / f"{name}.yaml"
        self.watcher = Watcher(api, path, set())

    def write(self, value: str, mtime: int) -> None:
        item = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": self.name}, "data": {"key": value}}
        self.file.write_text(json.dumps(item))
        os.utime(self.file, (mtime, mtime))

    def drift(self) -> None:
        self.api.patch(f"{CONFIG_MAPS}/{self.name}", {"data": {"key": "drifted"}})

    def value_after_pass(self) -> str | None:
        self.watcher.run_pass()
        live = self.api.find(f"{CONFIG_MAPS}/{self.name}")
        return str(live["data"]["key"]) if live else None


@pytest.fixture
def directory(api: Client, tmp_path: Path) -> Directory:
    directory = Directory(api, tmp_path, tmp_path.name.replace("_", "-"))
    directory.write("first", mtime=1)
    return directory


def test_a_file_is_applied_again_only_if_both_mtime_and_content_change(directory: Directory) -> None:
    assert directory.value_after_pass() == "first"
    directory.drift()
    assert directory.value_after_pass() == "drifted"
    directory.write("first", mtime=2)
    assert directory.value_after_pass() == "drifted"
    directory.write("second", mtime=2)
    assert directory.value_after_pass() == "drifted"
    directory.write("second", mtime=3)
    assert directory.value_after_pass() == "second"


def test_one_broken_file_keeps_every_pass_forced(directory: Directory) -> None:
    broken = directory.path / "broken.yaml"
    broken.write_text("{")
    assert directory.value_after_pass() == "first"
    directory.drift()
    assert directory.value_after_pass() == "first"
    broken.unlink()
    assert directory.watcher.run_pass()["forced"]
    directory.drift()
    assert directory.value_after_pass() == "drifted"


def test_removing_a_file_deletes_nothing_but_emptying_it_does(directory: Directory) -> None:
    directory.watcher.run_pass()
    directory.file.unlink()
    assert directory.value_after_pass() == "first"
    directory.file.write_text("# nothing\n")
    assert directory.value_after_pass() is None


def test_the_prune_label_blocks_an_uninstall(directory: Directory) -> None:
    directory.watcher.run_pass()
    labels = {"objectset.rio.cattle.io/prune": "false"}
    directory.api.patch(f"{CONFIG_MAPS}/{directory.name}", {"metadata": {"labels": labels}})
    directory.watcher = Watcher(directory.api, directory.path, {directory.name})
    assert directory.value_after_pass() == "first"
    assert not directory.file.exists()


# The stand-in's patch is its own code. kubectl builds its patch with the library that k3s uses.

DEPLOYMENT = yaml.safe_load("""
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: default}
spec:
  replicas: 0
  paused: true
  minReadySeconds: 5
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}
  selector: {matchLabels: {app: compared}}
  template:
    metadata: {labels: {app: compared}}
    spec:
      tolerations: [{key: a, operator: Exists}]
      volumes: [{name: config, configMap: {name: config}}]
      containers:
        - name: main
          image: main
          env: [{name: A, value: a}, {name: B, value: b}]
          ports: [{name: dns, containerPort: 53, protocol: UDP}, {name: dns-tcp, containerPort: 53, protocol: TCP}]
""")
HAND_EDIT = yaml.safe_load("""
spec:
  strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}
  template:
    spec:
      tolerations: [{key: by-hand, operator: Exists}]
      containers: [{name: main, env: [{name: BY_HAND, value: x}]}]
""")


def pod(spec: Object) -> Object:
    return spec["template"]["spec"]  # type: ignore[no-any-return]


CHANGES: dict[str, Callable[[Object], object]] = {
    "nothing": lambda spec: None,
    "field dropped": lambda spec: spec.pop("minReadySeconds"),
    "other strategy": lambda spec: spec.update(strategy={"type": "Recreate"}),
    "other volume source": lambda spec: pod(spec).update(volumes=[{"name": "config", "emptyDir": {}}]),
    "list reordered and pruned": lambda spec: pod(spec)["containers"][0].update(env=[{"name": "C"}, {"name": "A"}]),
    "both ports 53 changed": lambda spec: [
        port.update(hostIP="127.0.0.1") for port in pod(spec)["containers"][0]["ports"]
    ],
    "one port 53 dropped": lambda spec: pod(spec)["containers"][0]["ports"].pop(0),
}


@pytest.fixture(scope="module")
def discovery(lab: Lab) -> Discovery:
    return Discovery(lab.cluster.api)


@pytest.fixture
def twins(api: Client) -> Iterator[list[str]]:
    paths = [f"/apis/apps/v1/namespaces/default/deployments/{name}" for name in ("by-standin", "by-kubectl")]
    yield paths
    for path in paths:
        api.delete(path)


@pytest.mark.parametrize("change", CHANGES)
def test_the_patch_has_the_effect_of_kubectl_apply(
    lab: Lab, api: Client, discovery: Discovery, twins: list[str], change: str
) -> None:
    def apply_both_ways(item: Object) -> None:
        objectset.apply(api, discovery, "compared", [item | {"metadata": {"name": "by-standin"}}], [])
        lab.kubectl("apply", "--filename=-", input=json.dumps(item | {"metadata": {"name": "by-kubectl"}}))

    apply_both_ways(DEPLOYMENT)
    for path in twins:
        api.patch(path, HAND_EDIT, "application/strategic-merge-patch+json")
    changed = copy.deepcopy(DEPLOYMENT)
    CHANGES[change](changed["spec"])
    apply_both_ways(changed)

    by_standin, by_kubectl = (api.get(path)["spec"] for path in twins)
    assert by_standin == by_kubectl

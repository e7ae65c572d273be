"""One seeded sequence of events, each of which happens to the held objects and to their twins."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from lab import Lab, LabError
from lab.control_plane import POLICY_COLLECTIONS
from lab.kube import Object, ignoring
from lab.plain.objects import manifest
from lab.waiting import wait_for

from integration.twins import people, releases, soundness
from integration.twins.installers import Helm, Installer, path_in
from integration.twins.runs import Runs, some_variables

HELD, TWIN = "kube-system", "twin"
NAMES = {"ConfigMap": "coredns", "Service": "kube-dns", "Deployment": "coredns", "DaemonSet": "coredns"}
_COLLECTIONS = {
    "/apis/apps/v1": ("deployments", "daemonsets", "replicasets"),
    "/apis/policy/v1": ("poddisruptionbudgets",),
    "/apis/autoscaling/v2": ("horizontalpodautoscalers",),
    "/api/v1": ("configmaps", "secrets", "services", "pods"),
}
# The order of their items depends on what was there before.
_MERGED_BY_KEY = ("env", "volumes", "volumeMounts", "topologySpreadConstraints")
# Variables that cannot work beside what the installer states. Any other refusal is a fault.
_RIGHT_REFUSALS = (
    "is above its limit",
    "No node could run CoreDNS",
    "can never be ready",
    "could never finish",
    "In per_node mode only one",
    # The patches name a container that has another name now.
    "cluster_dns_patches[0] changes port",
    "may not be specified when `value` is not empty",
)


class Ended(Exception):
    """From here on the twin is no oracle, as when the installer cannot write its next release even there."""


class Sequence:
    def __init__(self, lab: Lab, installer: Installer, seed: int, hold: bool) -> None:
        self._lab, self._api, self._installer, self._hold = lab, lab.cluster.api, installer, hold
        self._random = Random(f"{type(installer).__name__} {seed}")
        self._runs = Runs(lab, distribution=installer.distribution, hold=hold)
        self._releases = [releases.first_release(self._random)]
        self.history = [f"install {_differences(releases.Release(), self._releases[0])}"]

    def play(self, length: int) -> None:
        self._clear()
        for namespace in HELD, TWIN:
            self._installer.install(namespace, self._releases[0].objects())
            wait_for(functools.partial(self._is_observed, namespace), "the first revision", interval=0.05)
        events = {self._run: 3, self._upgrade: 6, self._edit: 2, self._restore: 1, self._roll_back: 1, self._undo: 1}
        with contextlib.suppress(Ended):
            for event in [self._run, *self._random.choices(list(events), list(events.values()), k=length)]:
                event()
            self._restore()

    def _run(self) -> None:
        variables = some_variables(self._random)
        self.history.append(f"site.yml {variables}")
        try:
            plan, _changes = self._runs.plan(variables)
        except DnsError as error:
            if not any(words in error.cause for words in _RIGHT_REFUSALS):
                raise
            self.history.append(f"  refused: {error.cause}")
            return
        # The canary and the queries would stop what cannot work.
        planned = {kind: plan.converged(ref, self._find(HELD, kind)) for kind, ref in _refs(plan).items()}
        if faults := soundness.faults(*planned.values()):
            self.history.append(f"  stopped: {faults}")
            return
        self._runs.write(plan)
        assert self._runs.plan(variables)[1] == [], "a second run would change something"
        if self._hold and self._random.random() < 0.4:
            self._assert_settings_outlast_an_ordinary_upgrade(variables)

    def _assert_settings_outlast_an_ordinary_upgrade(self, variables: Object) -> None:
        """An installer takes back what people did, so that is let go first."""
        self._install(self._releases[-1])
        with contextlib.suppress(DnsError):
            self._runs.write(self._runs.plan(variables)[0])
            before, was = self._state(HELD), self._releases[-1].image
            self._install(releases.next_patch(self._releases[-1]))
            container = before["Deployment coredns"]["template"]["spec"]["containers"][0]
            container["image"] = variables.get("image") or container["image"].replace(was, self._releases[-1].image)
            if variables.get("mode") and self._releases[-1].replicas:
                before["Deployment coredns"]["replicas"] = self._releases[-1].replicas
            states = (_in_order(each, (*_MERGED_BY_KEY, "tolerations")) for each in (before, self._state(HELD)))
            lost = set(_paths_of_differences(*states))
            assert lost <= ({"/ConfigMap coredns/Corefile"} if "corefile_lines" in variables else set()), lost

    def _upgrade(self) -> None:
        release = releases.changed(self._random, self._releases[-1])
        # A stated limit: a container with a new name loses our mount, and the rollout waits with the old pods serving.
        if "/etc/ours" in self._get(HELD, "ConfigMap")["data"]["Corefile"]:
            release = dataclasses.replace(release, container=self._releases[-1].container)
        self._install(release)

    def _install(self, release: releases.Release) -> None:
        self.history.append(f"upgrade {_differences(self._releases[-1], release)}")
        self._write_both(lambda namespace, force: self._installer.install(namespace, release.objects(), force))
        self._releases.append(release)

    def _write_both(self, write: Callable[[str, bool], None]) -> None:
        """The twin goes first, and shows whether the write can work and whether it needs force."""
        force = False
        try:
            write(TWIN, False)
        except LabError:
            self.history.append("  with force")
            with contextlib.suppress(LabError):
                write(HELD, False)
            try:
                write(TWIN, force := True)
            except LabError as error:
                raise Ended from error
        try:
            write(HELD, force)
        except LabError:
            if self._hold:
                raise
            raise Ended from None
        faults = self._faults(TWIN)
        # kubectl apply takes the two entries of a port for one. A run would mend that, for good.
        if any("leads to another port" in each for each in faults):
            raise Ended
        if self._hold and not faults:
            assert self._faults(HELD) == []

    def _edit(self) -> None:
        change, tool = people.some_edit(self._random)
        self.history.append(f"{tool}: {change.__name__}")
        for namespace in HELD, TWIN:
            sent, stored = people.edit(self._lab, self._path(namespace, people.EDITS[change]), change, tool)
            assert _content(stored) == _content(sent), "the edit was swallowed"

    def _roll_back(self) -> None:
        installer = self._installer
        containers = {release.container for release in self._releases[-2:]}
        is_plain = len(self._releases) > 1 and len(containers) == 1 and "  with force" not in self.history
        if isinstance(installer, Helm) and is_plain:
            self.history.append("helm rollback")
            self._write_both(installer.roll_back)
            self._releases.append(self._releases[-2])

    def _undo(self) -> None:
        """To the revision before the first run, after which the installer writes again.

        It ends the sequence: kubectl now owns what it had to change, which is more in the held Deployment.
        """
        for namespace in HELD, TWIN:
            wait_for(functools.partial(self._is_observed, namespace), "the revision", interval=0.05)
        found = (self._api.items(f"/apis/apps/v1/namespaces/{each}/replicasets") for each in (HELD, TWIN))
        is_renamed = self._releases[0].container != self._releases[-1].container
        if all("1" in map(_revision, replica_sets) for replica_sets in found) and not is_renamed:
            self.history.append("kubectl rollout undo")
            for namespace in HELD, TWIN:
                self._installer.run("kubectl", namespace, "rollout", "undo", "deployment/coredns", "--to-revision=1")
            self._install(self._releases[-1])
            self._restore()
            raise Ended

    def _is_observed(self, namespace: str) -> bool:
        deployment = self._get(namespace, "Deployment")
        return bool(deployment["status"].get("observedGeneration") == deployment["metadata"]["generation"])

    def _restore(self) -> None:
        self.history.append("restore.yml")
        self._runs.write(self._runs.plan({}, restoring=True)[0])
        held, twin = (_in_order(self._state(namespace)) for namespace in (HELD, TWIN))
        # The count stays, as the summary says.
        for state in held, twin:
            del state["Deployment coredns"]["replicas"]
        assert held == twin, list(_paths_of_differences(held, twin))
        everything = [item for path in _collections(HELD) for item in self._api.items(path)]
        traces = [
            item["metadata"]["name"] for item in everything if "clusterdns" in str(item["metadata"].get("annotations"))
        ]
        assert [name for name in traces if not name.startswith(("coredns-", "dns-autoscaler-")) or "-ha" in name] == []

    def _faults(self, namespace: str) -> list[str]:
        config, service, deployment, daemon_set = (self._find(namespace, kind) for kind in NAMES)
        return soundness.faults(config, service, deployment, daemon_set)

    def _state(self, namespace: str) -> Object:
        items = (self._api.get(path_in(namespace, item)) for item in self._releases[-1].objects())
        return {f"{item['kind']} {item['metadata']['name']}": _content(item) for item in items}

    def _path(self, namespace: str, kind: str) -> str:
        return path_in(namespace, manifest(kind, NAMES[kind]))

    def _get(self, namespace: str, kind: str) -> Object:
        return self._api.get(self._path(namespace, kind))

    def _find(self, namespace: str, kind: str) -> Any:
        return self._api.find(self._path(namespace, kind))

    def _clear(self) -> None:
        clear(self._lab)
        if self._installer.distribution == "kubeadm":
            config = manifest("ConfigMap", "kubeadm-config", data={"ClusterConfiguration": "dns: {}"})
            self._api.create(f"/api/v1/namespaces/{HELD}/configmaps", config)


def _collections(namespace: str) -> list[str]:
    return [f"{root}/namespaces/{namespace}/{kind}" for root, kinds in _COLLECTIONS.items() for kind in kinds]


def clear(lab: Lab) -> None:
    for path in *POLICY_COLLECTIONS, *_collections(HELD), *_collections(TWIN):
        lab.cluster.api.delete(path)


def prepare(lab: Lab) -> None:
    """The Nodes have no machines, so no pod ever runs."""
    api = lab.cluster.api
    lab.cluster.tools.install_helm()
    with ignoring("AlreadyExists"):
        api.create("/api/v1/namespaces", {"metadata": {"name": TWIN}})
        for name, (labels, taints) in soundness.NODES.items():
            metadata = {"name": name, "labels": labels | soundness.LINUX | {"kubernetes.io/hostname": name}}
            api.create("/api/v1/nodes", {"metadata": metadata, "spec": {"taints": taints}})


def _revision(replica_set: Object) -> str:
    is_dns = replica_set["metadata"]["name"].startswith("coredns-")
    return str(replica_set["metadata"]["annotations"]["deployment.kubernetes.io/revision"]) if is_dns else ""


def _refs(plan: Any) -> Object:
    refs = (plan.refs.config, plan.service, plan.refs.deployment, plan.refs.daemon_set)
    return dict(zip(NAMES, refs, strict=True))


def _content(item: Object) -> Object:
    """Without what must differ between two namespaces, and without the writers' notes."""
    content = {key: value for key, value in (item.get("spec") or item["data"]).items() if "clusterIP" not in key}
    return content | {"team": item["metadata"].get("annotations", {}).get("team")}


def _in_order(value: Any, lists: tuple[str, ...] = _MERGED_BY_KEY, field: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _in_order(each, lists, key) for key, each in value.items()}
    if field in lists:
        return sorted(value, key=str)
    return [_in_order(each, lists) for each in value] if isinstance(value, list) else value


def _paths_of_differences(one: Any, other: Any, path: str = "") -> Iterator[str]:
    if isinstance(one, dict) and isinstance(other, dict):
        for key in one.keys() | other.keys():
            yield from _paths_of_differences(one.get(key), other.get(key), f"{path}/{key}")
    elif path.endswith("/containers") and len(one) == len(other) == 1:
        yield from _paths_of_differences(one[0], other[0], f"{path}/0")
    elif one != other:
        yield path if path.endswith("Corefile") else f"{path}: {one} != {other}"


def _differences(before: releases.Release, after: releases.Release) -> Object:
    old, new = dataclasses.asdict(before), dataclasses.asdict(after)
    return {name: value[:20] if isinstance(value, str) else value for name, value in new.items() if value != old[name]}

"""The lab's Python API. labctl is a thin layer over it."""

import contextlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from lab import (
    access,
    client_pod,
    control_plane,
    coredns_binary,
    faults,
    lifecycle,
    network,
    node_cache,
    ssh,
    upstream,
    worker,
)
from lab.addresses import FIRST_NODE, MAX_NODES
from lab.cluster import Cluster, Node
from lab.commands import SYSTEM_PATH, Command, in_parallel, run
from lab.errors import LabError
from lab.flavour import FLAVOURS
from lab.k3s.flavour import K3s
from lab.kube import Object
from lab.machine import CHECKOUT, STATE, ansible_environment
from lab.netns import NetworkNamespace
from lab.plain.autoscaler.service import Autoscaler
from lab.plain.helm import program as helm_program
from lab.plain.helm.flavour import Helm
from lab.plain.helm.rke2 import Rke2
from lab.plain.kops.flavour import Kops
from lab.plain.kubeadm import Kubeadm
from lab.plain.kubespray.flavour import Kubespray
from lab.probe import Probe
from lab.query import Answer, query
from lab.settings import HELM_FLAVOURS, Settings
from lab.tools import Tools
from lab.upstream import Upstream


class Lab:
    """A handle on the lab of this name, or else of $LAB. All state is on disk, so handles are interchangeable."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name or os.environ.get("LAB") or "default"
        # The length keeps socket paths below the kernel's limit.
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", self.name):
            raise LabError(f"a lab's name has up to 32 letters, digits, dashes and underscores, unlike {self.name!r}")
        self.directory = STATE / self.name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    # Life cycle

    def up(self, *, disable: str | Sequence[str] = (), coredns: str | Path = "", **options: Any) -> Self:
        """Takes the fields of Settings. A lab that fails to come up stays, for its logs, until down()."""
        coredns = str(coredns) or os.environ.get("LAB_COREDNS", "")
        self._create(Settings(disable=_as_list(disable), coredns=coredns, **options))
        lifecycle.build(self.cluster)
        return self

    def up_control_plane(self, **options: Any) -> Self:
        """A lab with no nodes and no DNS, for tests that need only the API and its controllers."""
        self._create(Settings(flavour="kubeadm", **options))
        lifecycle.launch_hub(self.cluster)
        control_plane.start(self.cluster)
        return self

    def _create(self, settings: Settings) -> None:
        _check_flavour(settings.flavour)
        if settings.coredns:
            coredns_binary.check(settings.coredns)
        if os.geteuid() != 0:
            raise LabError("a lab needs root")
        Tools(settings.kubernetes).install()
        STATE.mkdir(parents=True, exist_ok=True)
        try:
            self.directory.mkdir(mode=0o700)
        except FileExistsError:
            raise LabError(f"lab {self.name} exists already; take it down, or choose another name with LAB") from None
        settings.save(self.directory / "settings.json")

    def reset(
        self, disable: str | Sequence[str] = (), flavour: str | None = None, manifests: Mapping[str, str] | None = None
    ) -> None:
        """Back to the nodes of up(), with the stock DNS of this flavour or the present one; or with none on k3s.

        Each k3s server finds `manifests`, by file name, in its manifests directory when it first starts.
        """
        flavour = flavour or self.flavour
        _check_flavour(flavour)
        lifecycle.reset(self.cluster, _as_list(disable), flavour, manifests or {})
        if self.cluster.settings.access != "root":
            self.access("root")

    def down(self) -> None:
        lifecycle.destroy(self.directory)

    # What there is

    @property
    def is_up(self) -> bool:
        """Whether up() ran to its end."""
        return (self.directory / "baseline.json").exists()

    @property
    def cluster(self) -> Cluster:
        if not (self.directory / "settings.json").exists():
            raise LabError(f"lab {self.name} is not up")
        return Cluster(self.directory)

    @property
    def flavour(self) -> str:
        return self.cluster.settings.flavour

    @property
    def nodes(self) -> list[str]:
        return [node.name for node in self.cluster.nodes]

    @property
    def servers(self) -> list[str]:
        return [node.name for node in self.cluster.nodes if node.is_server]

    @property
    def agents(self) -> list[str]:
        return [node.name for node in self.cluster.nodes if not node.is_server]

    def node(self, name: str) -> Node:
        return self.cluster.node(name)

    @property
    def kubeconfig(self) -> Path:
        return self.cluster.kubeconfig

    def inventory(self, style: str | None = None) -> Path:
        return lifecycle.flavour_of(self.cluster).inventory(style)

    @property
    def k3s(self) -> K3s:
        """What only k3s has: the manifests directory and the passes of its deploy controller."""
        return K3s(self._cluster_of("k3s"))

    @property
    def kubeadm(self) -> Kubeadm:
        return Kubeadm(self._cluster_of("kubeadm"))

    @property
    def kubespray(self) -> Kubespray:
        return Kubespray(self._cluster_of("kubespray"))

    @property
    def kops(self) -> Kops:
        return Kops(self._cluster_of("kops"))

    @property
    def helm(self) -> Helm:
        return (Rke2 if self.flavour == "rke2" else Helm)(self._cluster_of(*HELM_FLAVOURS))

    @property
    def autoscaler(self) -> Autoscaler:
        return Autoscaler(self._cluster_of("kubespray", "kops", *HELM_FLAVOURS))

    def api_requests(self, user: str = "system:admin") -> list[Object]:
        """A user's audit events since up(). The default is the user of the kubeconfig on the servers."""
        return control_plane.requests(self.cluster, user)

    # Running things

    def command(self, command: str | Command, node: str | None = None, cwd: str | Path | None = None) -> list[str]:
        """The argument list behind exec(), for a caller that starts the process itself, with environment()."""
        arguments = _as_arguments(command)
        if node:
            return self.node(node).command(arguments, cwd or Path.cwd())
        cluster = self.cluster
        controller = cluster.controller if cluster.settings.has_jump_host else cluster.hub
        return [*controller.network.enter, *arguments]

    def environment(self, node: str | None = None) -> dict[str, str]:
        if node:
            return self.node(node).environment
        cluster = self.cluster
        programs = [Path(sys.executable).parent, cluster.tools.kubernetes_bin, cluster.tools.helm_bin]
        path = [*programs, os.environ.get("PATH"), SYSTEM_PATH]
        return {
            **os.environ,
            **helm_program.environment(cluster),
            "LAB": self.name,
            "PATH": ":".join(str(entry) for entry in path if entry),
            "KUBECONFIG": str(cluster.kubeconfig),
            "KUBECACHEDIR": str(self.directory / "kubectl-cache"),
            **ansible_environment(CHECKOUT),
            "ANSIBLE_INVENTORY": str(self.inventory()),
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(ssh.directory(cluster) / "control"),
        }

    def exec(
        self,
        command: str | Command,
        node: str | None = None,
        *,
        input: str | None = None,
        check: bool = False,
        env: Mapping[str, str] | None = None,
        cwd: str | Path | None = None,
        timeout: float = 600,
        unprivileged: bool = False,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a list of arguments, or a string through the shell, on a node or else on the controller."""
        if unprivileged:
            if not node:
                raise LabError("only a node has a user other than root")
            command = [*ssh.AS_SUDO_USER, *_as_arguments(command)]
        return run(
            self.command(command, node, cwd),
            input=input,
            check=check,
            env={**self.environment(node), **(env or {})},
            cwd=None if node else cwd,
            timeout=timeout,
        )

    def kubectl(
        self, *arguments: str, input: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs on the hub, so it reaches the API in every access mode."""
        command = [*self.cluster.hub.network.enter, "kubectl", *arguments]
        return run(command, input=input, check=check, env=self.environment())

    def get(self, *arguments: str, namespace: str = "kube-system") -> Object:
        """What `kubectl get` prints for these arguments, parsed."""
        result: Object = json.loads(self.kubectl("get", f"--namespace={namespace}", "--output=json", *arguments).stdout)
        return result

    # Access

    def access(self, mode: str) -> None:
        """Takes one of ACCESS_MODES, and rewrites the inventories for it."""
        access.change(self.cluster, mode)

    def as_sudo_user(self) -> contextlib.AbstractContextManager[Path]:
        """For a with block, which gets the inventory: only a user other than root can log in."""
        return self._accessed("sudo")

    def behind_jump_host(self, drop: bool = False) -> contextlib.AbstractContextManager[Path]:
        """Likewise, and the controller reaches only a jump host. Other connections are refused, or else dropped."""
        return self._accessed("jump-host-drop" if drop else "jump-host")

    @contextlib.contextmanager
    def _accessed(self, mode: str) -> Iterator[Path]:
        before = self.cluster.settings.access
        self.access(mode)
        try:
            yield self.inventory()
        finally:
            self.access(before)

    # Events

    def cut(self, node: str) -> None:
        cluster = self.cluster
        network.cut(cluster, cluster.node(node))
        control_plane.follow_quorum(cluster)

    def heal(self, node: str) -> None:
        """Returns when the API works, if it can. The Node turns Ready in its own time."""
        cluster = self.cluster
        network.heal(cluster, cluster.node(node))
        control_plane.follow_quorum(cluster)

    def restart(self, node: str) -> None:
        lifecycle.flavour_of(self.cluster).restart(self._member(node))

    def upgrade(self, tag: str | None = None, patches: str | None = None, values: Object | None = None) -> str:
        """Returns the new CoreDNS tag, without waiting for the rollout. kubeadm takes patches, and Helm values."""
        if patches and values:
            raise LabError("no flavour takes both patches and values")
        if values:
            return self.helm.upgrade(tag, values)
        if patches:
            return self.kubeadm.upgrade(tag, patches)
        return lifecycle.flavour_of(self.cluster).upgrade(tag)

    def wipe_manifests(self) -> None:
        self.k3s.wipe_manifests()

    def join(self, role: str, install: bool = True, disable_agent: bool = False) -> str:
        """Adds a server or an agent, and returns its name."""
        if role not in FIRST_NODE:
            raise LabError(f"a node is a server or an agent, not {role}")
        if disable_agent and (self.flavour, role) != ("k3s", "server"):
            raise LabError("only a k3s server can do without an agent")
        cluster, taken = self.cluster, self.nodes
        free = [name for number in range(1, MAX_NODES + 1) if (name := f"{role}{number}") not in taken]
        if not free:
            raise LabError(f"a lab has room for {MAX_NODES} {role}s")
        lifecycle.add_host(cluster, cluster.new_node(free[0]))
        if disable_agent:
            self.node(free[0]).agentless_marker.touch()
        if install:
            self.install(free[0])
        return free[0]

    def install(self, node: str) -> None:
        if self.node(node).is_installed:
            raise LabError(f"{node} is installed already")
        lifecycle.install(self.cluster, self.node(node))

    def leave(self, node: str) -> None:
        cluster = self.cluster
        if [server.name for server in cluster.servers] == [node]:
            raise LabError(f"{node} is the last server; take the lab down instead")
        lifecycle.remove(cluster, cluster.node(node))

    def ignore_hints(self, node: str, ignore: bool = True) -> None:
        """Makes a node's kube-proxy ignore same-node hints, as a network plugin with its own balancing does."""
        cluster = self.cluster
        if cluster.settings.kubernetes_minor < 33:
            raise LabError("kube-proxy knows no same-node hints before Kubernetes 1.33")
        worker.set_same_node_hints(cluster, self._member(node), honoured=not ignore)

    def set_admission_policies(self, served: bool) -> None:
        """Turns the API of MutatingAdmissionPolicy on or off until a reset. Turning it off deletes the policies."""
        cluster = self.cluster
        control_plane.set_admission_policies(cluster, lifecycle.flavour_of(cluster).version, served)

    # Faults, each for a with block

    def bridge_unfiltered(self, node: str) -> contextlib.AbstractContextManager[None]:
        """As without br_netfilter: the node's pods get no answer through a Service from a pod on the same node."""
        return faults.bridge_unfiltered(self._worker(node))

    def kube_proxy_stopped(self, node: str) -> contextlib.AbstractContextManager[None]:
        """The node's rules stay as they are, and go stale. The block ends when they are written again."""
        return faults.kube_proxy_stopped(self._worker(node))

    def reconnect_nodes(self, proxies: bool = True) -> None:
        """Restarts every kubelet and kube-proxy, which may otherwise lag for minutes after the API was away."""
        nodes = list(map(self._worker, self.nodes))
        in_parallel(lambda node: worker.restart_kubelet(self.cluster, node), nodes)
        if proxies:
            in_parallel(worker.restart_proxy, nodes)

    def api_away(self) -> contextlib.AbstractContextManager[None]:
        """The control plane is stopped and every address of the API refuses. The block ends when it is ready again."""
        if self.cluster.api_away_marker.exists():
            raise LabError("the API is away already")
        return faults.api_away(self.cluster)

    # DNS

    def apply_node_cache(self) -> None:
        """As the installer of the cache below does, at first and at each upgrade."""
        self.kubectl("apply", "--filename=-", input=node_cache.taking_manifests(self.cluster))

    def node_cache(self) -> contextlib.AbstractContextManager[None]:
        """For a with block: a node-local cache that takes the DNS Service's address. It needs IPv4."""
        self.apply_node_cache()
        return node_cache.taking_the_services_address(self.cluster)

    def query(
        self,
        node: str,
        name: str,
        type: str = "A",
        server: str | None = None,
        tcp: bool = False,
        *,
        from_pod: bool = False,
    ) -> Answer:
        """One try of one second, by default at the DNS Service. The name gets no search domain."""
        return query(self._network(node, from_pod), server or self.cluster.addresses.dns_service[0], name, type, tcp)

    def probe(
        self,
        nodes: Sequence[str] | None = None,
        rate: float = 20,
        max_seconds: float = 900,
        *,
        from_pod: bool = True,
        server: str = "",
    ) -> Probe:
        """Lookups at this rate on each of these nodes, or else on every node with a kubelet that is not cut."""
        cluster = self.cluster
        connected = [node.name for node in cluster.members if not node.is_cut and not node.is_agentless]
        return Probe(
            {node: self._network(node, from_pod) for node in (connected if nodes is None else nodes)},
            server=server or cluster.addresses.dns_service[0],
            name=f"kubernetes.default.svc.{cluster.settings.cluster_domain}",
            expected=cluster.addresses.api_service,
            rate=rate,
            max_seconds=max_seconds,
        )

    @property
    def upstream(self) -> Upstream:
        """The mock resolver that the nodes' resolv.conf names."""
        return upstream.default(self.cluster)

    def add_upstream(self, records: Mapping[str, str], tls_name: str = "") -> Upstream:
        """Starts another mock that maps these names to addresses; with a name for its certificate, also over TLS."""
        return upstream.add(self.cluster, records, tls_name)

    def _cluster_of(self, *flavours: str) -> Cluster:
        if self.flavour not in flavours:
            raise LabError(f"this needs the flavour {' or '.join(flavours)}, and lab {self.name} has {self.flavour}")
        return self.cluster

    def _member(self, name: str) -> Node:
        node = self.node(name)
        if not node.is_installed:
            raise LabError(f"nothing is installed on {name} yet")
        return node

    def _worker(self, name: str) -> Node:
        node = self._member(name)
        if node.is_agentless:
            raise LabError(f"{name} has no agent, and so no pods and no kube-proxy")
        return node

    def _network(self, node: str, of_pod: bool) -> NetworkNamespace:
        return client_pod.network(self._worker(node)) if of_pod else self.node(node).network


def _check_flavour(name: str) -> None:
    if name not in FLAVOURS:
        raise LabError(f"there is no flavour {name}; there are {', '.join(FLAVOURS)}")


def _as_arguments(command: str | Command) -> list[str]:
    return ["sh", "-c", command] if isinstance(command, str) else [str(argument) for argument in command]


def _as_list(values: str | Sequence[str]) -> list[str]:
    return [part for value in ([values] if isinstance(values, str) else values) for part in value.split(",") if part]

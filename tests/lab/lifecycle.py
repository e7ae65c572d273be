"""Building, growing, shrinking, resetting and removing a cluster."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lab import (
    baseline,
    client_pod,
    control_plane,
    hosts,
    images,
    jump_host,
    network,
    node_cache,
    proxy_rules,
    ssh,
    upstream,
    worker,
)
from lab.cluster import Cluster, Node
from lab.commands import in_parallel
from lab.errors import LabError
from lab.flavour import FLAVOURS, Flavour
from lab.k3s.flavour import K3s
from lab.kube import CONTROL_PLANE, SYSTEM, has_condition
from lab.machine import Machine
from lab.query import query
from lab.settings import HELM_FLAVOURS
from lab.waiting import wait_for


def flavour_of(cluster: Cluster) -> Flavour:
    return FLAVOURS[cluster.settings.flavour](cluster)


def launch_hub(cluster: Cluster) -> None:
    cluster.create_credentials()
    cluster.hub.boot(cluster.name)
    network.create_bridge(cluster)
    control_plane.launch(cluster, flavour_of(cluster).version)


def build(cluster: Cluster) -> None:
    flavour = flavour_of(cluster)
    launch_hub(cluster)

    # The API server takes several seconds to start, in which the nodes get ready.
    ssh.create_keys(cluster)
    trusted_ca = cluster.upstream_authority.certificate
    coredns = cluster.settings.coredns or cluster.tools["coredns"]
    scripts = flavour.script_images | {node_cache.IMAGE: (node_cache.PROGRAM, node_cache.SCRIPT)}
    images.build(cluster.image_archive, cluster.tools, coredns, flavour.coredns_images, scripts, trusted_ca)
    upstream.reset(cluster)
    nodes = [cluster.new_node(name) for name in cluster.founding_names]
    in_parallel(lambda node: hosts.boot(cluster, node), nodes)
    in_parallel(lambda node: worker.prepare(cluster, node, flavour.version, flavour.pod_nameservers), nodes)
    if cluster.settings.has_jump_host:
        jump_host.create(cluster)
    flavour.write_inventories()

    control_plane.start(cluster)
    client_pod.create_namespace(cluster)
    in_parallel(worker.start, nodes)
    _wait_until_schedulable(cluster, nodes)
    bare = baseline.take(cluster)
    _start_distribution(cluster, nodes)
    # k3s keeps its resource definition through a reset. The others leave nothing, as another may take their place.
    baseline.save(cluster, baseline.take(cluster) if flavour.family == "k3s" else bare)


def add_host(cluster: Cluster, node: Node) -> None:
    hosts.boot(cluster, node)
    flavour_of(cluster).write_inventories()


def install(cluster: Cluster, node: Node) -> None:
    flavour = flavour_of(cluster)
    if node.is_agentless:
        node.installed_marker.touch()
        flavour.install(node)
        return
    worker.prepare(cluster, node, flavour.version, flavour.pod_nameservers)
    worker.start(node)
    node.installed_marker.touch()
    _wait_until_schedulable(cluster, [node])
    flavour.install(node)
    wait_for(lambda: "default/kubernetes" in proxy_rules.listing(cluster, node), f"{node.name}'s Services")


def remove(cluster: Cluster, node: Node) -> None:
    network.unplug(cluster, node)
    node.destroy()
    flavour_of(cluster).write_inventories()
    control_plane.follow_quorum(cluster)
    if control_plane.is_meant_to_run(cluster):
        cluster.api.delete(f"/api/v1/nodes/{node.name}")
        # Kubernetes would take a minute to notice that these pods are gone.
        for pod in cluster.api.items(f"/api/v1/pods?fieldSelector=spec.nodeName={node.name}"):
            path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
            cluster.api.delete(path, gracePeriodSeconds=0)


def reset(cluster: Cluster, disable: list[str], flavour_name: str, manifests: Mapping[str, str]) -> None:
    previous = flavour_of(cluster)
    if FLAVOURS[flavour_name](cluster).family != previous.family:
        raise LabError(f"a {cluster.settings.flavour} lab cannot become {flavour_name}; take it down instead")
    chart_values = cluster.settings.chart_values if flavour_name in HELM_FLAVOURS else {}
    cluster.change_settings(replace(cluster.settings, disable=disable, flavour=flavour_name, chart_values=chart_values))
    flavour = flavour_of(cluster)
    for node in cluster.nodes:
        network.heal(cluster, node)
    in_parallel(previous.uninstall, cluster.nodes)
    previous.forget()
    for node in cluster.nodes:
        if node.name not in cluster.founding_names or not node.is_installed or node.is_agentless:
            remove(cluster, node)
    for node in map(cluster.new_node, cluster.founding_names):
        if not node.directory.exists():
            add_host(cluster, node)
            worker.prepare(cluster, node, flavour.version, flavour.pod_nameservers)
    control_plane.start(cluster)
    control_plane.set_admission_policies(cluster, flavour.version, cluster.settings.admission_policies)
    upstream.reset(cluster)

    def restore_host(node: Node) -> None:
        hosts.write_resolv_conf(cluster, node)
        node.systemctl("start", "ssh")
        # It registers its Node only when it starts, and after an outage it may still hold a former ConfigMap.
        node.systemctl("stop", "kubelet")
        worker.set_nameservers(cluster, node, flavour.pod_nameservers)
        worker.start(node)
        worker.set_same_node_hints(cluster, node, honoured=True)

    in_parallel(restore_host, cluster.nodes)
    baseline.restore(cluster)
    # Otherwise an old pod, still stopping, could pass for the new DNS.
    for node in cluster.nodes:
        _wait_until_dns_is_gone(cluster, node)
    for name, text in manifests.items():
        for server in cluster.servers:
            server.write(f"{K3s(cluster).manifests}/{name}", text)
    _start_distribution(cluster, cluster.nodes)


def destroy(directory: Path) -> None:
    """Relies on no record but the directories themselves, so it also clears up after a crash."""
    in_parallel(Machine.destroy, [Machine(path) for path in directory.glob("machines/*")])
    if directory.exists():
        shutil.rmtree(directory)


def _start_distribution(cluster: Cluster, nodes: list[Node]) -> None:
    flavour = flavour_of(cluster)
    for node in nodes:
        node.installed_marker.touch()
    _wait_until_schedulable(cluster, nodes)
    # Servers start one by one, as installers start them: at once, they would race to create the DNS Service.
    for node in cluster.servers:
        flavour.install(node)
    in_parallel(flavour.install, [node for node in nodes if not node.is_server])
    flavour.deploy_dns()
    if "coredns" not in cluster.settings.disable:
        _wait_for_dns(cluster)


def _wait_until_schedulable(cluster: Cluster, nodes: list[Node]) -> None:
    def all_schedulable() -> bool:
        ready = {
            item["metadata"]["name"]
            for item in cluster.api.items("/api/v1/nodes")
            if has_condition(item, "Ready")
            and all(taint["key"] == CONTROL_PLANE for taint in item["spec"].get("taints", []))
        }
        return all(node.name in ready for node in nodes)

    wait_for(all_schedulable, f"{', '.join(node.name for node in nodes)} to be Ready")


def _wait_until_dns_is_gone(cluster: Cluster, node: Node) -> None:
    wait_for(
        lambda: not re.search(r"kube-system/\S*dns", proxy_rules.listing(cluster, node)),
        f"{node.name} to drop the rules of the old DNS Service",
    )


def _wait_for_dns(cluster: Cluster) -> None:
    def pods_are_ready() -> bool:
        pods = cluster.api.items(f"{SYSTEM}/pods?labelSelector=k8s-app+in+(kube-dns,coredns)")
        # A manifest may keep a replica waiting for a further node.
        pods = [pod for pod in pods if "Unschedulable" not in str(pod["status"].get("conditions"))]
        return bool(pods) and all(has_condition(pod, "Ready") for pod in pods)

    def answers(node: Node) -> bool:
        name = f"kubernetes.default.svc.{cluster.settings.cluster_domain}"
        kind = "AAAA" if ":" in cluster.addresses.api_service else "A"
        return all(query(node.network, server, name, kind).records for server in cluster.addresses.dns_service)

    wait_for(pods_are_ready, "the DNS pods to be Ready")
    in_parallel(lambda node: wait_for(lambda: answers(node), f"DNS to answer on {node.name}"), cluster.members)

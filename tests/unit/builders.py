"""Small clusters as plain values: a healthy stock k3s, unless a test says otherwise."""

import base64
import dataclasses
import functools
import gzip
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._common.yaml_io import load_documents
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import addons, layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.carried import RECORD
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.distribution import K3s
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.manifest import render_template
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.plan import K3sPlan
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.roster import (
    K3sRoster,
    K3sServer,
    take_k3s_roster,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.results import tally
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.nodes import HOST_LABEL, ZONE_LABEL, Node
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Obj, Ref, ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.observation import Network, Observation
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.server import Server
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.corefile import edit_corefile
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.inputs import PlanInput, Templates
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.plan import Plan
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import Settings, parse_settings
from unit.role_files import ROLES, operations

ROOT = Path(__file__).parents[2]
TEMPLATES = Templates(str(ROLES))
VERSION = "v1.34.3+k3s1"
REPOSITORY = "rancher/mirrored-coredns-coredns"
MANIFESTS = "/var/lib/rancher/k3s/server/manifests"


def settings(**variables: Any) -> Settings:
    return parse_settings({f"cluster_dns_{name}": value for name, value in variables.items()})


def address_of(name: str) -> str:
    return f"10.{int(name.startswith('agent'))}.0.{name.removeprefix('server').removeprefix('agent')}"


def node(
    name: str,
    zone: str = "",
    labels: Obj | None = None,
    roles: Sequence[str] | None = None,
    k3s_args: Sequence[str] = (),
    **fields: Any,
) -> Node:
    """The name, serverN or agentN, decides the address and the roles."""
    if roles is None:
        roles = ("control-plane", "etcd") if name.startswith("server") else ()
    all_labels = {
        HOST_LABEL: name,
        "kubernetes.io/os": "linux",
        **{f"node-role.kubernetes.io/{role}": "true" for role in roles},
        **({ZONE_LABEL: zone} if zone else {}),
        **(labels or {}),
    }
    usual: Obj = {"addresses": [address_of(name)], "hostname": name, "cpu": "4", "version": VERSION}
    return Node(name, all_labels, annotations={"k3s.io/node-args": json.dumps(k3s_args)}, **usual | fields)


def nodes(servers: int = 3, agents: int = 2, **fields: Any) -> list[Node]:
    counts = {"server": servers, "agent": agents}
    return [node(f"{kind}{number + 1}", **fields) for kind, count in counts.items() for number in range(count)]


def taint(key: str, effect: str = "NoSchedule") -> Obj:
    return {"key": key, "effect": effect}


def lost(healthy: Node) -> Node:
    taints = [taint("node.kubernetes.io/unreachable", effect) for effect in ("NoSchedule", "NoExecute")]
    return dataclasses.replace(healthy, ready=False, taints=healthy.taints + taints)


def cordoned(healthy: Node) -> Node:
    return dataclasses.replace(
        healthy, cordoned=True, taints=[*healthy.taints, taint("node.kubernetes.io/unschedulable")]
    )


def stock_manifest(tag: str = "1.12.3", registry: str = "") -> str:
    values = {
        "CLUSTER_DOMAIN": "cluster.local",
        "CLUSTER_DNS": "10.43.0.10",
        "CLUSTER_DNS_LIST": "[10.43.0.10]",
        "CLUSTER_DNS_IPFAMILYPOLICY": "SingleStack",
        "SYSTEM_DEFAULT_REGISTRY": registry,
        "COREDNS_TAG": tag,
    }
    text = (ROOT / "tests/lab/k3s/standin/coredns.yaml.in").read_text()
    for name, value in values.items():
        text = text.replace(f"%{{{name}}}%", value)
    return text


@functools.cache
def _stock_documents() -> list[Obj]:
    return load_documents(stock_manifest())


def stock_objects(replicas: int = 1, owner: str = "coredns") -> dict[Ref, Obj]:
    """The six objects after k3s has applied them."""
    metadata = {
        "labels": {addons.HASH_LABEL: addons.owner_hash(owner)},
        "annotations": {**addons.owner_annotations(owner), addons.APPLIED_ANNOTATION: "record"},
        "generation": 1,
    }
    live = {
        ref_of(obj): merge(merge({}, obj), {"metadata": metadata | {"uid": obj["kind"]}}) for obj in _stock_documents()
    }
    live[names.DEPLOYMENT]["spec"]["replicas"] = replicas
    live[names.CONFIG_MAP]["data"]["NodeHosts"] = "10.0.0.1 server1\n"
    return live


def server(host: str, **fields: Any) -> K3sServer:
    usual: Obj = {
        "names": [host],
        "addresses": [address_of(host)],
        "service": "k3s.service",
        "authorities": ["ours"],
        "data_dir_exists": True,
        "checksums": {layout.STOCK_FILE: "stock"},
        "applied": [layout.STOCK_FILE],
        "staged": stock_manifest(),
        "staged_seconds_ago": 3600,
    }
    return K3sServer(host, **usual | fields)


def unread(host: str, problem: str = "is unreachable (timed out)") -> Server:
    return Server(host, [host], problem)


@dataclasses.dataclass(frozen=True)
class Cluster:
    seen: Observation
    servers: list[Server]

    def roster(self, absent: Sequence[str] = ()) -> K3sRoster:
        return take_k3s_roster(self.servers, self.seen.nodes, absent)

    def takeover(self, same_node_routing: bool = True, **variables: Any) -> K3sPlan:
        given = settings(**variables)
        return K3s().plan(PlanInput(given, self.seen, self.roster(given.absent_servers), same_node_routing, TEMPLATES))

    def restore(self, **variables: Any) -> K3sPlan:
        given = settings(**variables)
        return K3s().plan_restore(PlanInput(given, self.seen, self.roster(given.absent_servers), True, TEMPLATES))

    def seeing(self, **fields: Any) -> "Cluster":
        return Cluster(dataclasses.replace(self.seen, **fields), self.servers)

    def having(self, *related: Obj) -> "Cluster":
        return self.seeing(related=self.seen.related | {ref_of(obj): obj for obj in related})

    def edited(self, ref: Ref, patch: Obj) -> "Cluster":
        return self.seeing(live={**self.seen.live, ref: merge(self.seen.live[ref], patch)})

    def with_servers(self, *hosts: str, **fields: Any) -> "Cluster":
        """Changes the named servers, or all of them."""
        return Cluster(
            self.seen,
            [dataclasses.replace(each, **fields) if not hosts or each.host in hosts else each for each in self.servers],
        )

    def without(self, host: str) -> "Cluster":
        return Cluster(self.seen, [unread(host) if each.host == host else each for each in self.servers])

    def converged(self, plan: Plan) -> dict[Ref, Obj]:
        found = {ref: plan.converged(ref, self.seen.live.get(ref), self.seen.nodes) for ref in names.MANAGED}
        return {ref: obj for ref, obj in found.items() if obj}

    def taken_over(self, **variables: Any) -> "Cluster":
        """The cluster after a successful run."""
        plan = self.takeover(**variables)
        ours = {layout.SKIP_FILE: "skip", layout.MANIFEST_FILE: plan.checksums[0]}
        servers = [
            dataclasses.replace(
                each,
                checksums=each.checksums | ours,
                marked=list(ours),
                applied=[layout.MANIFEST_FILE],
                has_drop_in=any(
                    "content" in operation for operation in operations(plan.files.after, "k3s_addon").get(each.host, [])
                ),
            )
            for each in self.servers
        ]
        addon = addons.addon_ref(layout.ADDON).new(spec={"checksum": plan.checksums[0]})
        record = plan.converged(RECORD, self.seen.related.get(RECORD))
        related = {ref: obj for ref, obj in self.seen.related.items() if ref != RECORD}
        after = Cluster(self.seen, servers).seeing(live=self.converged(plan), related=related)
        return after.having(addon, *[record] if record else [])


def cluster(members: Sequence[Node] | None = None, replicas: int = 1) -> Cluster:
    members = nodes() if members is None else list(members)
    config = layout.DNS_CONFIG.new(data={"clusterDNS": "10.43.0.10", "clusterDomain": "cluster.local"})
    seen = Observation(
        VERSION,
        members,
        stock_objects(replicas),
        "10.43.0.1",
    )
    return Cluster(seen, [server(each.name) for each in members if each.name.startswith("server")]).having(config)


def cluster_without_dns(*arguments: str) -> Cluster:
    """One that was started with --disable coredns."""
    started = cluster(nodes(k3s_args=["server", "--disable", "coredns", *arguments])).seeing(live={})
    return started.with_servers(
        staged="", checksums={}, applied=[], disabled_at="/etc/rancher/k3s/config.yaml, line 2,"
    )


def applied_record(manifest: Obj) -> str:
    return base64.b64encode(gzip.compress(json.dumps(manifest).encode(), mtime=0)).decode().rstrip("=")


def applied_by_k3s(of: Cluster, ref: Ref = names.DEPLOYMENT, manifest: Obj | None = None) -> Cluster:
    record = applied_record(manifest or of.seen.live[ref])
    return of.edited(ref, {"metadata": {"annotations": {addons.APPLIED_ANNOTATION: record}}})


def desired(plan: Plan, ref: Ref) -> Obj:
    found: Obj | None = plan.desired(ref)
    assert found is not None, f"the plan has no {ref}"
    return found


def pod_spec(plan: Plan) -> Obj:
    return dict(desired(plan, plan.serving)["spec"]["template"]["spec"])


def container(plan: Plan) -> Obj:
    return dict(pod_spec(plan)["containers"][0])


def manifest_text(plan: Plan, host: str = "server1") -> str:
    return str(operations(plan.files.after)[host][0]["content"])


def pod_patch(**spec: Any) -> Obj:
    return {"kind": "Deployment", "spec": {"template": {"spec": spec}}}


def anti_affinity(key: str = HOST_LABEL) -> Obj:
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"k8s-app": "kube-dns"}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def deployment(replicas: int, /, **status: int) -> Obj:
    """Stock's, fully rolled out unless the status says otherwise."""
    done = {"observedGeneration": 1, "replicas": replicas, "updatedReplicas": replicas, "availableReplicas": replicas}
    return stock_objects(replicas)[names.DEPLOYMENT] | {"status": done | status}


def pod(name: str, on: str, waiting: str = "") -> Obj:
    """A pod of the Deployment; ready unless it has a reason to wait."""
    state = {"waiting": {"reason": waiting}} if waiting else {"running": {}}
    return {
        "kind": "Pod",
        "metadata": {
            "name": name,
            "creationTimestamp": "2026-01-01T00:00:00Z",
            "labels": {"k8s-app": "kube-dns", "pod-template-hash": "abc"},
            "ownerReferences": [{"kind": "ReplicaSet", "name": "coredns-abc"}],
        },
        "spec": {"nodeName": on},
        "status": {
            "phase": "Pending" if waiting else "Running",
            "conditions": [{"type": kind, "status": str(not waiting)} for kind in ("Ready", "ContainersReady")],
            "containerStatuses": [{"name": "coredns", "ready": not waiting, "state": state}],
        },
    }


def pods(*places: str) -> list[Obj]:
    return [pod(f"coredns-{index}", place) for index, place in enumerate(places)]


def probe(name: str, *failures: Obj, locality: str = "local", loopback: bool = False, **fields: Any) -> Obj:
    failing = {each["protocol"] for each in failures if each["kind"] == "service"}
    usual = {
        "queries": 10,
        "failures": list(failures),
        "protocols": sorted({"udp", "tcp"} - failing),
        "locality": locality,
        "resolvers": [["127.0.0.53" if loopback else "192.0.2.53"]],
    }
    return tally(name, []) | usual | fields


OUTSIDE_KEY = "*.invalid A outside"


def samples(udp: int = 0, tcp: int = 0, outside: int = 0, sent: int = 48, **at_replicas: int) -> list[Obj]:
    """An asker's fresh lookups, with so many lost: through the Service, for outside names, and by replica's node."""
    counts = [("service", "udp", "", udp), ("service", "tcp", "", tcp)]
    counts += [(OUTSIDE_KEY, "udp", "", outside), (OUTSIDE_KEY, "tcp", "", 0)]
    counts += [("replica", "udp", node, lost) for node, lost in at_replicas.items()]
    fields = ("way", "protocol", "replica_node", "lost")
    return [dict(zip(fields, each, strict=True), sent=sent, error="no answer" * bool(each[3])) for each in counts]


def failure(kind: str, replica_node: str = "", **fields: str) -> Obj:
    route = {"replica_node": replica_node, "server": "10.43.0.10", "family": "IPv4", "protocol": "udp"}
    return route | {"kind": kind, "key": kind, "about": "", "rule": "", "error": "timed out"} | fields


# Those of a node that gets no answer from the Service.
NO_SERVICE = (failure("service"), failure("service", protocol="tcp"))


def render_corefile(given: Settings, version: tuple[int, ...]) -> str:
    """As on k3s."""
    objects = render_template(TEMPLATES, Network("cluster.local", ["10.43.0.10"], "SingleStack", "10.43.0.1"), "")
    return edit_corefile(objects[names.CONFIG_MAP]["data"]["Corefile"], given, "cluster.local", version)

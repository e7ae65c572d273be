"""Whole clusters behind a fake API, each with DNS as its distribution installs it."""

import dataclasses
import json
import math
from collections.abc import Callable, Sequence
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._common.text import checksum
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.addons import addon_ref
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.kubeadm.distribution import PATCH_FILE
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.marks import is_marked, marked
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.nodes import HOST_LABEL, ZONE_LABEL, Node
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Obj, Ref, labels_of, ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.observation import Observation
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.probing import THROUGH_API
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.reading import METRICS_API
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.server import Server
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.plan import Plan
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.audit import build_report, table
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.diagnosis import (
    build_diagnosis,
    diagnosis_table,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import exporting, inspect
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.phases import Step
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.planning import (
    Request,
    list_changes,
    observe_situation,
    plan_with_dry_run,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.state import Export, Inspection, State
from unit import builders
from unit.fake_api import FakeApi, Listener, stored
from unit.role_files import operations

VERSION = "v1.34.3"
DNS_ADDRESS = "10.96.0.10"
CONTROL_PLANE = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}
CRITICAL = {"key": "CriticalAddonsOnly", "operator": "Exists"}
LINEAR = {"coresPerReplica": 256, "nodesPerReplica": 16, "preventSinglePointFailure": True}
PROMETHEUS_OPERATOR = {"monitoring.coreos.com/v1": {"ServiceMonitor", "PrometheusRule"}}
COREFILE = """.:53 {
    errors
    health {
       lameduck 5s
    }
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
       pods insecure
       fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :9153
    forward . /etc/resolv.conf {
       max_concurrent 1000
    }
    cache 30
    reload
}
"""


def system(kind: str, name: str) -> Ref:
    return Ref(kind, name, names.NAMESPACE)


@dataclasses.dataclass(frozen=True)
class Audit:
    report: Obj
    table: list[str]
    written: list[Ref]

    @property
    def findings(self) -> dict[str, Obj]:
        return {each["id"]: each for each in self.report["findings"]}

    def text(self, name: str) -> str:
        found = self.findings[name]
        return f"{', '.join(found['objects'])}: {found['message']} {found['remedy']}"


@dataclasses.dataclass(frozen=True)
class Site:
    version: str
    nodes: list[Node]
    objects: dict[Ref, Obj]
    servers: list[Server] = dataclasses.field(default_factory=list)
    optional_kinds: dict[str, set[str]] = dataclasses.field(default_factory=dict)
    has_metrics: bool = True
    listeners: dict[tuple[str, int], Listener] = dataclasses.field(default_factory=dict)
    cluster_dns: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    cluster_domain: str = "cluster.local"
    logs: dict[str, str | Callable[[], str]] = dataclasses.field(default_factory=dict)
    denied: tuple[str, ...] = ()

    def api(self) -> Any:
        api = FakeApi(self.version)
        fixed = [Ref("Service", "kubernetes", "default").new(spec={"clusterIP": "10.96.0.1"})]
        fixed.append(METRICS_API.new(status={"conditions": [{"type": "Available", "status": str(self.has_metrics)}]}))
        api.objects = {ref_of(obj): obj for obj in (*fixed, *map(_node_object, self.nodes))} | self.objects
        api.optional_kinds, api.listeners, api.cluster_dns = self.optional_kinds, self.listeners, self.cluster_dns
        api.cluster_domain, api.logs, api.denied = self.cluster_domain, self.logs, self.denied
        return api

    @property
    def seen(self) -> Observation:
        return observe_situation(self.api(), self._request(False, {})).seen

    def but(self, **fields: Any) -> "Site":
        return dataclasses.replace(self, **fields)

    def having(self, *objects: Obj) -> "Site":
        return self.but(objects=self.objects | {ref_of(obj): stored(obj) for obj in objects})

    def without(self, *refs: Ref) -> "Site":
        return self.but(objects={ref: obj for ref, obj in self.objects.items() if ref not in refs})

    def edited(self, ref: Ref, patch: Obj) -> "Site":
        return self.having(merge(self.objects[ref], patch))

    def with_pod(self, ref: Ref = names.DEPLOYMENT, **fields: Any) -> "Site":
        """Replaces these fields of the pod's spec."""
        cleared = self.edited(ref, {"spec": {"template": {"spec": dict.fromkeys(fields)}}})
        return cleared.edited(ref, {"spec": {"template": {"spec": fields}}})

    def with_container(self, **fields: Any) -> "Site":
        return self.edited(names.DEPLOYMENT, builders.pod_patch(containers=[{"name": "coredns", **fields}]))

    def with_servers(self, *hosts: str, **fields: Any) -> "Site":
        """Changes the named servers, or all of them."""
        return self.but(
            servers=[
                dataclasses.replace(each, **fields) if not hosts or each.host in hosts else each
                for each in self.servers
            ]
        )

    def with_policy_api(self, version: str = "v1") -> "Site":
        served = {f"admissionregistration.k8s.io/{version}": set(names.POLICY_KINDS)}
        return self.but(optional_kinds=self.optional_kinds | served)

    def with_patch_directory(self, *hosts: str, checksums: Obj | None = None, obstacle: str = "") -> "Site":
        found = {"patch_checksums": checksums, "patch_obstacle": obstacle}
        return self.with_servers(*hosts, details={"kubeadm": found} if any(found.values()) else {})

    def spec(self, ref: Ref = names.DEPLOYMENT) -> Obj:
        return dict(self.objects[ref]["spec"])

    def parameters(self, name: str) -> Obj:
        return {mode: json.loads(text) for mode, text in self.objects[system("ConfigMap", name)]["data"].items()}

    def running(self, *places: str, ref: Ref = names.DEPLOYMENT) -> "Site":
        """The workload has rolled out one ready pod in each of these places, and the budgets have counted them."""
        count = len(places)
        if ref.kind == "Deployment":
            counts = ("replicas", "updatedReplicas", "availableReplicas", "readyReplicas")
            patch: Obj = {"spec": {"replicas": count}}
        else:
            counts, patch = ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"), {}
        patch |= {"metadata": {"generation": 1}, "status": {"observedGeneration": 1, **dict.fromkeys(counts, count)}}
        pods = [_pod(self.objects[ref], index, place) for index, place in enumerate(places)]
        budgets = [_counted(obj, count) for obj in self.objects.values() if obj["kind"] == "PodDisruptionBudget"]
        emptied = self.without(*(each for each in self.objects if each.kind == "Pod"))
        return emptied.edited(ref, patch).having(*pods, *budgets)

    def _request(self, restoring: bool, variables: Obj) -> Request:
        hosts = {node.name: {"names": [node.name], "listed": True} for node in self.nodes}
        return Request(restoring, builders.settings(**variables), self.servers, hosts, False, builders.TEMPLATES)

    def _planned(self, restoring: bool, variables: Obj) -> tuple[Plan, list[str]]:
        api, request = self.api(), self._request(restoring, variables)
        situation = observe_situation(api, request)
        plan, differences = plan_with_dry_run(api, request, situation)
        return plan, list_changes(plan, differences, situation.seen, situation.distribution.title)

    def plan(self, restoring: bool = False, **variables: Any) -> Plan:
        return self._planned(restoring, variables)[0]

    def changes(self, restoring: bool = False, **variables: Any) -> list[str]:
        return self._planned(restoring, variables)[1]

    def after(self, restoring: bool = False, **variables: Any) -> "Site":
        """The objects and kubeadm's patch files after a successful run."""
        plan = self.plan(restoring, **variables)
        written = [obj for ref in plan.scope if (obj := plan.converged(ref, self.objects.get(ref), self.nodes))]
        replaced = [ref for ref in plan.scope if plan.desired(ref) or is_marked(self.objects.get(ref))]
        site = self.without(*replaced, names.BACKUP).having(*written, *[marked(names.BACKUP.new())] * (not restoring))
        for host, (operation,) in operations(plan.files.after, "kubeadm_patch").items():
            files = {PATCH_FILE: checksum(operation["content"])} if "content" in operation else {}
            site = site.with_patch_directory(host, checksums=files)
        return site

    def export(self, **variables: Any) -> Export:
        api, state = self.api(), State("export")
        request = dataclasses.replace(self._request(False, variables), only_looks=True, exporting=True)
        exporting.write_down(Step(state, request, lambda: api, print))
        assert not api.written
        return state.export

    def audit(self, probes: Obj | None = None, **variables: Any) -> Audit:
        """Every query of every live node succeeds, unless `probes` has another result for it."""
        api, run, fail_on = self._traced("audit", probes or {}, variables)
        report = build_report(run, fail_on)
        return Audit(report, table(report, run), api.written)

    def diagnose(self, probes: Obj | None = None, pods: Obj | None = None, **variables: Any) -> Audit:
        """Likewise for a pod on each node, unless `pods` has other fields for its result."""
        api, run, fail_on = self._traced("diagnose", probes or {}, variables)
        path = {"answering": ["replica", "service", "service_address"], "samples": builders.samples()}
        for node in self.nodes if run.probing.pod_source else ():
            given = (pods or {}).get(node.name, {})
            usual = builders.probe(node.name, *given.get("failures", ()), from_pod=True)
            result = usual | given | {"path": path | given.get("path", {})}
            run.probing.of_pods[node.name] = given if "problem" in given else result
        report = build_diagnosis(run, fail_on)
        return Audit(report, diagnosis_table(report, run), api.written)

    def _traced(self, purpose: str, probes: Obj, variables: Obj) -> tuple[Any, Inspection, str]:
        api, state, request = (
            self.api(),
            State(purpose),
            dataclasses.replace(self._request(False, variables), only_looks=True),
        )
        step = Step(state, request, lambda: api, print)
        inspect.observe(step)
        status, probing = state.inspection.status, state.inspection.probing
        local = status.placement if status.same_node_routing else ()
        usual = {host: builders.probe(host, locality="local" if host in local else "") for host in probing.hosts}
        probing.of_hosts, probing.pod_nodes = usual | probes, []
        probing.hosts |= {host: host for host in probes}
        probing.through_api = probes.get(THROUGH_API, probing.through_api)
        inspect.examine(step)
        return api, State.load(state.dump()).inspection, request.settings.fail_on


def _node_object(node: Node) -> Obj:
    return Ref("Node", node.name).new(
        metadata={"labels": node.labels, "annotations": node.annotations},
        spec={"taints": node.taints, "unschedulable": node.cordoned},
        status={
            "addresses": [{"type": "InternalIP", "address": address} for address in node.addresses],
            "conditions": [{"type": "Ready", "status": str(node.ready)}],
            "capacity": {"cpu": node.cpu},
            "allocatable": node.allocatable,
            "nodeInfo": {"kubeletVersion": node.version},
        },
    )


def _pod(workload: Obj, index: int, place: str) -> Obj:
    kind, name, namespace, _version = ref_of(workload)
    pod = builders.pod(f"{name}-{index}", place)
    replicated = kind == "Deployment"
    pod["metadata"] |= {
        "namespace": namespace,
        "labels": labels_of(workload["spec"]["template"]) | ({names.REVISION_LABEL: "abc"} if replicated else {}),
        "ownerReferences": [
            {"kind": "ReplicaSet", "name": f"{name}-abc"} if replicated else {"kind": kind, "name": name}
        ],
    }
    pod["spec"]["containers"] = workload["spec"]["template"]["spec"]["containers"]
    pod["status"]["podIPs"] = [{"ip": f"10.244.0.{index + 1}"}]
    return pod


def _counted(budget: Obj, pods: int) -> Obj:
    def amount(value: int | str) -> int:
        return math.ceil(pods * int(value[:-1]) / 100) if isinstance(value, str) else value

    spec = budget["spec"]
    healthy = amount(spec["minAvailable"]) if "minAvailable" in spec else max(0, pods - amount(spec["maxUnavailable"]))
    return budget | {"status": {"expectedPods": pods, "desiredHealthy": healthy}}


def coredns(ref: Ref = names.DEPLOYMENT, labels: Obj = names.POD_LABELS, **pod: Any) -> Obj:
    """The workload in the shape that all distributions share."""
    container = {
        "name": "coredns",
        "image": "registry.k8s.io/coredns/coredns:v1.12.1",
        "args": ["-conf", "/etc/coredns/Corefile"],
        "resources": {"requests": {"cpu": "100m", "memory": "70Mi"}, "limits": {"memory": "170Mi"}},
        "ports": [
            {"name": "dns", "containerPort": 53, "protocol": "UDP"},
            {"name": "dns-tcp", "containerPort": 53},
            {"name": "metrics", "containerPort": 9153},
        ],
        "volumeMounts": [{"name": "config-volume", "mountPath": "/etc/coredns"}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8181}},
        "livenessProbe": {"httpGet": {"path": "/health", "port": 8080}, "initialDelaySeconds": 60},
    }
    spec = {
        "containers": [container],
        "dnsPolicy": "Default",
        "priorityClassName": "system-cluster-critical",
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "volumes": [{"name": "config-volume", "configMap": {"name": ref.name}}],
    }
    if ref.kind == "Deployment":
        rollout = {"replicas": 2, **rolling(1, "25%")["spec"]}
    else:
        rollout = {"updateStrategy": rolling(1, 0)["spec"]["strategy"]}
    template = {"metadata": {"labels": labels}, "spec": spec | pod}
    return ref.new(
        metadata={"labels": labels, "generation": 1},
        spec={"selector": {"matchLabels": labels}, "template": template, **rollout},
    )


def older_annotations(changes: list[Obj], noted: dict[str, str] | None = None) -> Obj:
    """The record of 0.2.0, and what its policies noted, by the path of each field."""
    notes = {f"clusterdns.coredns/stated-{checksum(path)[:10]}": text for path, text in (noted or {}).items()}
    return {names.CHANGES_ANNOTATION: json.dumps({"format": "1", "changes": changes}), **notes}


def rolling(unavailable: int | str, surge: int | str) -> Obj:
    amounts = {"maxUnavailable": unavailable, "maxSurge": surge}
    return {"spec": {"strategy": {"type": "RollingUpdate", "rollingUpdate": amounts}}}


def service(ref: Ref, selector: Obj = names.POD_LABELS, address: str = DNS_ADDRESS, **metadata: Any) -> Obj:
    ports = [
        {"name": "dns", "port": 53, "protocol": "UDP"},
        {"name": "dns-tcp", "port": 53},
        {"name": "metrics", "port": 9153},
    ]
    spec = {"type": "ClusterIP", "clusterIP": address, "clusterIPs": [address], "selector": selector, "ports": ports}
    return ref.new(metadata={"labels": selector, "uid": ref.name, **metadata}, spec=spec)


def budget(name: str, **spec: Any) -> Obj:
    return system("PodDisruptionBudget", name).new(spec={"selector": {"matchLabels": names.POD_LABELS}, **spec})


def horizontal(least: int, most: int, name: str = "dns", metric: str = "Resource", **metadata: Any) -> Obj:
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "coredns"}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most, "metrics": [{"type": metric}]}
    return system("HorizontalPodAutoscaler", name).new(metadata=metadata, spec=spec)


def keda(least: int, most: int) -> Obj:
    owners = [{"kind": "ScaledObject", "name": "dns"}]
    return horizontal(least, most, "keda-hpa-dns", "External", ownerReferences=owners)


def proportional(name: str, target: str = "coredns", **modes: Any) -> list[Obj]:
    """A cluster-proportional-autoscaler and its ConfigMap."""
    flags = [f"--namespace={names.NAMESPACE}", f"--configmap={name}", f"--target=Deployment/{target}"]
    container = {"name": "autoscaler", "image": "cluster-proportional-autoscaler", "command": ["/autoscaler", *flags]}
    deployment = coredns(system("Deployment", name), {"k8s-app": name}, containers=[container], volumes=[])
    data = {mode: json.dumps(parameters) for mode, parameters in (modes or {"linear": LINEAR}).items()}
    return [merge(deployment, {"spec": {"replicas": 1}}), system("ConfigMap", name).new(data=data)]


CACHE_ADDRESS, CACHE_CONFIG = "169.254.25.10", system("ConfigMap", "node-local-dns")


def node_cache(addresses: str, *flags: str) -> Obj:
    container = {"name": "node-cache", "image": "k8s-dns-node-cache", "args": ["-localip", addresses, *flags]}
    return coredns(system("DaemonSet", "node-local-dns"), {"k8s-app": "node-local-dns"}, containers=[container])


def cache_config(service_address: str = DNS_ADDRESS, reload: str = "reload") -> Obj:
    blocks = {"cluster.local": f"{service_address} {{\n        force_tcp\n    }}", ".": "/etc/resolv.conf"}
    text = "".join(
        f"{zone}:53 {{\n    cache 30\n    {reload}\n    bind {CACHE_ADDRESS}\n    forward . {target}\n}}\n"
        for zone, target in blocks.items()
    )
    return CACHE_CONFIG.new(data={"Corefile": text})


def members(servers: int = 3, agents: int = 2, version: str = VERSION) -> list[Node]:
    """As kubeadm labels them: no Node has the role etcd."""
    return [
        builders.node(each.name, roles=["control-plane"] * each.has_role("control-plane"), version=version)
        for each in builders.nodes(servers, agents)
    ]


def _site(nodes: Sequence[Node] | None, ref: Ref, *objects: Obj, version: str = VERSION) -> Site:
    """With two replicas on the first two nodes."""
    chosen = members(version=version) if nodes is None else list(nodes)
    config = ref._replace(kind="ConfigMap").new(data={"Corefile": COREFILE})
    servers = [
        Server(each.name, [each.name], addresses=each.addresses, authorities=["ours"])
        for each in chosen
        if each.has_role("control-plane")
    ]
    site = Site(version, chosen, {}, servers).having(config, *objects)
    return site.running(*(each.name for each in (chosen * 2)[:2]), ref=ref)


def kubeadm_config(dns: str = "{}", etcd: str = "local") -> Obj:
    text = f"apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\ndns: {dns}\netcd: {{{etcd}: {{}}}}\n"
    return system("ConfigMap", "kubeadm-config").new(data={"ClusterConfiguration": text})


def kubeadm(nodes: Sequence[Node] | None = None, version: str = VERSION) -> Site:
    front = service(names.SERVICE, labels={**names.POD_LABELS, "kubernetes.io/cluster-service": "true"})
    workload = coredns(tolerations=[CRITICAL, CONTROL_PLANE])
    return _site(nodes, names.DEPLOYMENT, workload, front, kubeadm_config(), version=version)


def kubespray(nodes: Sequence[Node] | None = None, autoscaler: bool = True) -> Site:
    mark = {"createdby": "kubespray"}
    applied = json.dumps({"spec": {} if autoscaler else {"replicas": 2}})
    own = {
        "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied}},
        "spec": {"template": {"metadata": {"annotations": mark}}, **rolling(1, "10%")["spec"]},
    }
    return _site(
        nodes,
        names.DEPLOYMENT,
        merge(coredns(tolerations=[CONTROL_PLANE]), own),
        service(system("Service", "coredns"), annotations=mark),
        kubeadm_config("{disabled: true}"),
        node_cache(CACHE_ADDRESS),
        cache_config(),
        *(proportional("dns-autoscaler", linear={**LINEAR, "min": 2}) if autoscaler else ()),
    )


def kops(nodes: Sequence[Node] | None = None) -> Site:
    spread = [
        {
            "maxSkew": 1,
            "topologyKey": key,
            "whenUnsatisfiable": when,
            "labelSelector": {"matchLabels": names.POD_LABELS},
        }
        for key, when in ((ZONE_LABEL, "ScheduleAnyway"), (HOST_LABEL, "DoNotSchedule"))
    ]
    autoscaler, parameters = proportional("coredns-autoscaler")
    addon = [
        merge(coredns(tolerations=[CRITICAL], topologySpreadConstraints=spread), rolling(1, "10%")),
        service(names.SERVICE),
        budget("kube-dns", maxUnavailable="33%", unhealthyPodEvictionPolicy="AlwaysAllow"),
        autoscaler,
    ]
    labels = {"addon.kops.k8s.io/name": "coredns.addons.k8s.io", "app.kubernetes.io/managed-by": "kops"}
    return _site(nodes, names.DEPLOYMENT, *(merge(obj, {"metadata": {"labels": labels}}) for obj in addon), parameters)


def release(ref: Ref, chart: str, app: str, address: str = DNS_ADDRESS, **pod: Any) -> list[Obj]:
    """The workload and the Service of a Helm release."""
    labels = {"app.kubernetes.io/name": chart, "app.kubernetes.io/instance": chart, "k8s-app": app}
    marks = {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": {"meta.helm.sh/release-name": chart}}
    objects = [coredns(ref, labels, **pod), service(ref._replace(kind="Service"), labels, address)]
    return [merge(obj, {"metadata": marks}) for obj in objects]


RKE2 = system("Deployment", "rke2-coredns-rke2-coredns")


def rke2(nodes: Sequence[Node] | None = None) -> Site:
    pod = {"affinity": builders.anti_affinity(), "tolerations": [CRITICAL, CONTROL_PLANE]}
    objects = [*release(RKE2, "rke2-coredns", "kube-dns", **pod), *proportional(f"{RKE2.name}-autoscaler", RKE2.name)]
    return _site(builders.nodes() if nodes is None else nodes, RKE2, *objects, version=f"{VERSION}+rke2r1")


def chart(ref: Ref = names.DEPLOYMENT) -> Site:
    """On a kubeadm cluster that was set up without its add-on."""
    return _site(None, ref, *release(ref, "coredns", "coredns"), kubeadm_config("{disabled: true}"))


def managed(ref: Ref = names.DEPLOYMENT) -> Site:
    """A provider's cluster, whose control plane has no Nodes."""
    entry = {"manager": "eks", "operation": "Update", "fieldsV1": {"f:spec": {"f:selector": {}}}}
    workload = merge(coredns(ref), {"metadata": {"managedFields": [entry]}})
    return _site(members(0, 3), ref, workload, service(names.SERVICE), version=f"{VERSION}-eks-1")


def k3s(cluster: builders.Cluster | None = None) -> Site:
    """Stock, unless the cluster has been taken over. No pod runs yet."""
    cluster = cluster or builders.cluster()
    seen = cluster.seen
    stock = addon_ref(layout.STOCK_ADDON).new(spec={"checksum": checksum(builders.stock_manifest())})
    return Site(seen.version, seen.nodes, {}, cluster.servers).having(
        *seen.live.values(), stock, *seen.related.values()
    )

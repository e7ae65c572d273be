"""Reads the cluster, in the same number of requests however many nodes it has."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from .._common.clock import seconds_since
from .._common.errors import ApiError
from .._common.threads import in_background
from .._kube import names
from .._kube.api import Api
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.marks import is_marked, takes_our_name
from .._kube.nodes import HOST_LABEL, Node
from .._kube.objects import Obj, Ref, condition, dig, labels_of, name_of, ref_of
from .._kube.pacing import unpaced
from .._kube.scalers import proportional_scalers
from .._kube.selectors import as_query
from .addon_manager import find_addon_manager
from .asked_service import asked_addresses
from .caches import find_caches
from .helm_release import read_release
from .installation import Installation, locate, mounted_configs
from .observation import Observation
from .size import read_size
from .status import ready_replicas

_NEIGHBOURS = ("Deployment", "DaemonSet", "Service", "PodDisruptionBudget", "HorizontalPodAutoscaler")
# Asked in place of the metrics API itself, which hangs while its pod is on a node that has just died.
METRICS_API = Ref("APIService", "v1beta1.metrics.k8s.io")
_MOST_NAMESPACES = 3
_CHART_SELECTOR = "app.kubernetes.io/name=coredns"
# An API server's Lease is renewed every 10 s, and outlives a removed server by an hour or two.
_FRESH_SECONDS = 30


def read_nodes(api: Api) -> list[Node]:
    return [Node.of(obj) for obj in api.find("Node")]


def read_ready_node_names(api: Api) -> list[str]:
    return [node.name for node in read_nodes(api) if node.ready]


def read_pods(api: Api, refs: DnsRefs = USUAL) -> list[Obj]:
    return api.find("Pod", refs.namespace, refs.pod_selector)


def read_ready_replicas(api: Api, refs: DnsRefs) -> list[Obj]:
    return ready_replicas(read_pods(api, refs), read_nodes(api))


def read_objects(api: Api, refs: Iterable[Ref]) -> dict[Ref, Obj]:
    return {ref: unpaced(obj) for ref in refs if (obj := api.get(ref))}


def read_temporary(api: Api, namespace: str, kinds: Iterable[str] = ("Pod", "ConfigMap", "Service")) -> list[Obj]:
    selector = f"{names.TEMPORARY_LABEL},{names.TEMPORARY_LABEL}!={names.DRILL}"
    return [obj for kind in kinds for obj in api.find(kind, namespace, selector)]


def read_api_servers(api: Api) -> dict[str, bool]:
    """Whether each runs, by its host name. Only its Lease shows a server that has no Node."""
    ages = {
        labels_of(each)[HOST_LABEL].lower(): seconds_since(each["spec"]["renewTime"])
        for each in api.find("Lease", names.NAMESPACE, "apiserver.kubernetes.io/identity=kube-apiserver")
        if HOST_LABEL in labels_of(each) and dig(each, "spec", "renewTime")
    }
    # Ages count from the newest, since the controller's clock may be wrong.
    return {name: age - min(ages.values()) <= _FRESH_SECONDS for name, age in ages.items()}


def _read_pods_behind(api: Api, dns: Installation) -> list[Obj]:
    if dns.service is None:
        return read_pods(api)
    return api.find("Pod", ref_of(dns.service).namespace, as_query({"matchLabels": dns.service["spec"]["selector"]}))


def read_related(api: Api, refs: Collection[Ref]) -> dict[Ref, Obj]:
    """A reference without a name stands for all objects of its kind."""
    kinds = [ref for ref in refs if not ref.name]
    listed = [obj for ref in kinds for obj in api.find(ref.kind, ref.namespace, api_version=ref.api_version)]
    return read_objects(api, [ref for ref in refs if ref.name]) | {ref_of(obj): obj for obj in listed}


def observe(api: Api, related: dict[Ref, Obj], dns_addresses: list[str]) -> Observation:
    monitoring_kinds = api.kinds(names.SERVICE_MONITOR.group_version)
    monitoring_types = [ref for ref in names.MONITORING if ref.kind in monitoring_kinds]
    found, dns = _read_workloads(api, dns_addresses)
    nodes = read_nodes(api)
    if not dns_addresses and (dns_addresses := asked_addresses(api, dns.workload, list(found.values()), nodes)):
        dns = locate(list(found.values()), dns_addresses)
    wanted = {*names.ACCESS, names.CONFIG_MAP, *monitoring_types}
    refs = DnsRefs(ref_of(dns.workload)._replace(kind="Deployment")) if dns.workload else USUAL
    if dns.workload:
        scalers = proportional_scalers(refs.deployment, found.values())
        wanted.update(mounted_configs(dns.workload), (scaler.config for scaler in scalers))
    wanted.update(ref for cache in find_caches(found.values()) for ref in mounted_configs(cache))
    found.update(read_objects(api, sorted(wanted - set(related))))
    pods, corefile = _read_pods_behind(api, dns), locate(list(found.values()), dns_addresses).corefile
    size = in_background(lambda: read_size(api, ready_replicas(pods, nodes), corefile))
    installed = found.get(refs.deployment) if dns.workload else None
    managed = dict.fromkeys((*names.MANAGED, *names.EXTRAS, refs.budget, refs.autoscaler, refs.daemon_set))
    live = {ref: found.pop(ref) for ref in managed if ref in found and not takes_our_name(found[ref])}
    found_records = read_objects(api, names.RECORDS)
    records = {ref: obj for ref, obj in found_records.items() if is_marked(obj)}
    temporary = read_temporary(api, refs.namespace, ("Pod", "ConfigMap"))
    temporary += [obj for obj in found.values() if names.TEMPORARY_LABEL in labels_of(obj)]
    leftovers = [obj for obj in temporary if "deletionTimestamp" not in obj["metadata"]]
    policy_api, policies = _read_policies(api)
    return Observation(
        version=api.version(),
        nodes=nodes,
        live=live,
        api_address=dig(api.get(Ref("Service", "kubernetes", "default")), "spec", "clusterIP", default=""),
        pods=pods,
        neighbours=list(found.values()),
        other_services=[] if names.SERVICE in live else api.find("Service"),
        related=related,
        dns_addresses=dns_addresses,
        has_metrics_api=condition(api.get(METRICS_API) or {}, "Available").get("status") == "True",
        monitoring_types=monitoring_types,
        root_authority=dig(
            api.get(Ref("ConfigMap", "kube-root-ca.crt", names.NAMESPACE)), "data", "ca.crt", default=""
        ),
        has_backup=names.BACKUP in records,
        adopted_at=dig(records.get(names.BACKUP), "metadata", "creationTimestamp", default=""),
        has_leftovers=bool(leftovers) or names.UNDO in records or names.LOCK in records,
        has_undo=names.UNDO in records,
        policy_api=policy_api,
        policies=policies,
        annexes=list(filter(is_marked, api.find("ConfigMap", names.NAMESPACE, names.ANNEX_LABEL))),
        addon_manager=find_addon_manager(api, list(filter(None, [installed, dns.service])), nodes),
        released=read_release(api, installed),
        taken_names=[ref for ref in found_records if ref not in records],
        size=size.result(),
    )


def _read_policies(api: Api) -> tuple[str, list[Obj]]:
    """The newest API of admission policies that the cluster serves and that may be read, and ours in it."""
    version = next((each for each in names.POLICY_APIS if names.POLICY_KINDS[0] in api.kinds(each)), "")
    try:
        found = [obj for kind in names.POLICY_KINDS if version for obj in api.find(kind, api_version=version)]
    except ApiError as error:
        if not error.is_denial:
            raise
        return "", []
    return version, [obj for obj in found if name_of(obj).startswith(names.OUR_NAME) and is_marked(obj)]


def _read_workloads(api: Api, dns_addresses: list[str]) -> tuple[dict[Ref, Obj], Installation]:
    """The workloads with their Services, budgets and autoscalers: in kube-system, and where a DNS chart is."""

    def read(namespace: str) -> tuple[dict[Ref, Obj], Installation]:
        objects = [unpaced(obj) for kind in _NEIGHBOURS for obj in api.find(kind, namespace)]
        return {ref_of(obj): obj for obj in objects}, locate(objects, dns_addresses)

    found, dns = read(names.NAMESPACE)
    if dns.workload is None:
        charts = [obj for kind in ("Deployment", "DaemonSet") for obj in api.find(kind, labels=_CHART_SELECTOR)]
        for elsewhere, chart in map(read, sorted({ref_of(chart).namespace for chart in charts})[:_MOST_NAMESPACES]):
            if chart.service:
                return found | elsewhere, chart
    return found, dns

"""One reading of the cluster, in the same number of requests whatever its size."""

from __future__ import annotations

from dataclasses import dataclass, field

from .. import _names as names
from .._api import Api
from .._kube.nodes import Node
from .._kube.objects import Obj, Ref, dig, name_of, ref_of


@dataclass(frozen=True)
class Observation:
    version: str
    nodes: list[Node]
    # Those of the managed objects that exist.
    live: dict[Ref, Obj]
    api_address: str
    # Every pod behind the DNS Service.
    pods: list[Obj] = field(default_factory=list)
    other_budgets: list[Obj] = field(default_factory=list)
    # Only where the DNS Service is missing, to see whether another holds its address.
    other_services: list[Obj] = field(default_factory=list)
    autoscalers: list[Obj] = field(default_factory=list)
    addons: dict[str, Obj] = field(default_factory=dict)
    custom_config: dict[str, str] = field(default_factory=dict)
    k3s_dns_config: dict[str, str] = field(default_factory=dict)
    root_authority: str = ""
    has_backup: bool = False
    # Whether another run, killed or under way, has a canary, a retiring pod, an undo record or the lock.
    has_leftovers: bool = False

    @property
    def corefile(self) -> str:
        return str(dig(self.live.get(names.CONFIG_MAP), "data", "Corefile", default=""))

    def applied_checksum(self, addon: str) -> str:
        return str(dig(self.addons.get(addon), "spec", "checksum", default=""))


def read_nodes(api: Api) -> list[Node]:
    return [Node.of(obj) for obj in api.find("Node")]


def read_pods(api: Api) -> list[Obj]:
    return api.find("Pod", names.NAMESPACE, names.POD_SELECTOR)


def read_managed(api: Api) -> dict[Ref, Obj]:
    return {ref: obj for ref in names.MANAGED if (obj := api.get(ref))}


def read_temporary(api: Api) -> list[Obj]:
    return [obj for kind in ("Pod", "ConfigMap") for obj in api.find(kind, names.NAMESPACE, names.TEMPORARY_LABEL)]


def observe(api: Api) -> Observation:
    def data(name: str) -> dict[str, str]:
        return dict(dig(api.get(Ref("ConfigMap", name, names.NAMESPACE)), "data", default={}))

    live = read_managed(api)
    leftovers = [obj for obj in read_temporary(api) if "deletionTimestamp" not in obj["metadata"]]
    return Observation(
        version=api.version(),
        nodes=read_nodes(api),
        live=live,
        api_address=dig(api.get(Ref("Service", "kubernetes", "default")), "spec", "clusterIP", default=""),
        pods=read_pods(api),
        other_budgets=[obj for obj in api.find(names.BUDGET.kind, names.NAMESPACE) if ref_of(obj) != names.BUDGET],
        other_services=[] if names.SERVICE in live else api.find("Service"),
        autoscalers=api.find("HorizontalPodAutoscaler", names.NAMESPACE),
        addons={name_of(obj): obj for obj in api.find("Addon", names.NAMESPACE)},
        custom_config=data(names.CUSTOM_CONFIG.name),
        k3s_dns_config=data("cluster-dns"),
        root_authority=data("kube-root-ca.crt").get("ca.crt", ""),
        has_backup=api.get(names.BACKUP) is not None,
        has_leftovers=any([leftovers, api.get(names.UNDO), api.get(names.LOCK)]),
    )

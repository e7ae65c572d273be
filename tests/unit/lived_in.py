"""Changes that operators make to k3s's CoreDNS, each with the evidence that it was kept."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import (
    FieldPath,
    matches_stored,
    put,
    value_at,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.nodes import HOST_LABEL
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Obj, Ref
from unit.builders import Cluster, anti_affinity, cluster, node
from unit.fake_api import stored

POD, CONTAINER = names.POD_PATH, names.CONTAINER_PATH
SIDECAR = {"name": "tap", "image": "busybox:1.36", "volumeMounts": [{"name": "socket", "mountPath": "/run"}]}
STUB_ZONE = "# The office\ncorp.example:53 {\n\terrors\n\tforward . 192.0.2.53 {\n\t\tforce_tcp\n\t}\n}\n"
TEMPLATE = 'template IN A wild.example {\n        answer "{{ .Name }} 60 IN A 192.0.2.9"\n    }\n    loop'


class Field(NamedTuple):
    """A value at a path. None takes the field out, and `added` is one more item of a list."""

    ref: Ref
    path: FieldPath
    value: Any = None
    added: bool = False

    def make(self, live: dict[Ref, Obj]) -> dict[Ref, Obj]:
        value = [*(value_at(live[self.ref], self.path) or []), self.value] if self.added else self.value
        return live | {self.ref: put(live[self.ref], self.path, value)}

    def is_in(self, objects: Mapping[Ref, Obj]) -> bool:
        found = value_at(objects[self.ref], self.path)
        if self.added:
            return any(matches_stored(each, self.value) for each in found or [])
        return found is None if self.value is None else matches_stored(found, self.value)


class Text(NamedTuple):
    """A replacement in the Corefile."""

    old: str
    new: str
    # The part of it that no variable of the tests breaks up.
    proof: str = ""

    def make(self, live: dict[Ref, Obj]) -> dict[Ref, Obj]:
        corefile = live[names.CONFIG_MAP]["data"]["Corefile"]
        assert self.old in corefile
        return live | {
            names.CONFIG_MAP: put(live[names.CONFIG_MAP], ["data", "Corefile"], corefile.replace(self.old, self.new))
        }

    def is_in(self, objects: Mapping[Ref, Obj]) -> bool:
        corefile = objects[names.CONFIG_MAP]["data"]["Corefile"]
        return (self.proof or self.new) in corefile if self.new else self.old not in corefile


def pod(key: str, value: Any = None, added: bool = False) -> Field:
    return Field(names.DEPLOYMENT, (*POD, key), value, added)


def container(*path: str, value: Any = None, added: bool = False) -> Field:
    return Field(names.DEPLOYMENT, (*CONTAINER, *path), value, added)


def spec(ref: Ref, key: str, value: Any, added: bool = False) -> Field:
    return Field(ref, ("spec", key), value, added)


def toleration(key: str, **more: Any) -> Obj:
    return {"key": key, "operator": "Exists", **more}


KEPT: dict[str, Field | Text] = {
    "host": Text("ttl 60", "192.0.2.61 app.dev.example # by hand\n      ttl 60"),
    "stub zone": Text(
        "import /etc/coredns/custom/*.server\n",
        f"import /etc/coredns/custom/*.server\n{STUB_ZONE}",
        STUB_ZONE.removesuffix("}\n"),
    ),
    "upstream": Text(
        "forward . /etc/resolv.conf",
        "forward . 192.0.2.1 192.0.2.2 {\n      policy sequential\n    }",
        "192.0.2.2 {\n      policy sequential\n",
    ),
    "comment": Text("    prometheus", "    # Scraped by the office.\n    prometheus"),
    "cache": Text("cache 30", "cache 5"),
    "template": Text("loop", TEMPLATE),
    "rewrite": Text("    ready\n", "    ready\n    rewrite name a.example b.example\n"),
    "no loadbalance": Text("    loadbalance\n", ""),
    "lameduck": Text("health\n", "health {\n      lameduck 12s\n    }\n"),
    "verified pods": Text("pods insecure", "pods verified"),
    "zone file": Field(names.CONFIG_MAP, ("data", "db.example"), "$ORIGIN example.\n"),
    "binary key": Field(names.CONFIG_MAP, ("binaryData", "ca.der"), "AAEC"),
    "renamed key": Field(
        names.DEPLOYMENT,
        (*POD, "volumes", {"name": "config-volume"}, "configMap", "items"),
        {"key": "db.example", "path": "zones/db"},
        True,
    ),
    "node selector": Field(names.DEPLOYMENT, (*POD, "nodeSelector", "site"), "home"),
    "memory": container("resources", "limits", "memory", value="400Mi"),
    "no cpu request": container("resources", "requests", "cpu"),
    "env": container("env", value={"name": "GOMAXPROCS", "value": "2"}, added=True),
    "argument": container("args", value="-quiet", added=True),
    "probe timing": container("readinessProbe", "periodSeconds", value=5),
    "no liveness probe": container("livenessProbe"),
    "user": container("securityContext", "runAsUser", value=1000),
    "tls port": container("ports", value={"name": "tls", "containerPort": 853, "protocol": "TCP"}, added=True),
    "mirror": container("image", value="registry.example/coredns:1.12.3"),
    "sidecar": pod("containers", SIDECAR, True),
    "volume": pod("volumes", {"name": "socket", "emptyDir": {}}, True),
    "init container": pod("initContainers", {"name": "wait", "image": "busybox", "restartPolicy": "Always"}, True),
    "toleration": pod("tolerations", toleration("gpu"), True),
    "quick eviction": pod(
        "tolerations", toleration("node.kubernetes.io/unreachable", effect="NoExecute", tolerationSeconds=5), True
    ),
    "no critical toleration": Field(names.DEPLOYMENT, (*POD, "tolerations", {"key": "CriticalAddonsOnly"})),
    "anti-affinity": pod("affinity", anti_affinity()),
    "soft spread": Field(
        names.DEPLOYMENT,
        (*POD, "topologySpreadConstraints", {"topologyKey": HOST_LABEL}, "whenUnsatisfiable"),
        "ScheduleAnyway",
    ),
    "priority": pod("priorityClassName", "system-node-critical"),
    "resolvers": pod("dnsConfig", {"nameservers": ["192.0.2.3"]}),
    "grace": pod("terminationGracePeriodSeconds", 60),
    "pod annotation": Field(names.DEPLOYMENT, ("spec", "template", "metadata", "annotations", "scheme"), "HTTP"),
    "pod label": Field(names.DEPLOYMENT, ("spec", "template", "metadata", "labels", "team"), "true"),
    "minReadySeconds": spec(names.DEPLOYMENT, "minReadySeconds", 4),
    "surge": Field(names.DEPLOYMENT, ("spec", "strategy", "rollingUpdate", "maxSurge"), 2),
    "external address": spec(names.SERVICE, "externalIPs", ["192.0.2.53"]),
    "own routing": spec(names.SERVICE, "trafficDistribution", "PreferClose"),
    "service port": spec(names.SERVICE, "ports", {"name": "tls", "port": 853, "protocol": "TCP"}, True),
    "no scraping": Field(names.SERVICE, ("metadata", "annotations", "prometheus.io/scrape")),
    "service label": Field(names.SERVICE, ("metadata", "labels", "team"), "net"),
    "rule": Field(names.CLUSTER_ROLE, ("rules",), {"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}, True),
    "pull secret": Field(names.SERVICE_ACCOUNT, ("imagePullSecrets",), {"name": "mirror"}, True),
}
# By the words that must name them.
REFUSED: dict[str, Field | Text] = {
    "paused": spec(names.DEPLOYMENT, "paused", True),
    "Recreate": Field(names.DEPLOYMENT, ("spec", "strategy", "type"), "Recreate"),
    "reads the ConfigMap": Field(
        names.DEPLOYMENT, (*POD, "volumes", {"name": "config-volume"}, "configMap", "name"), "mine"
    ),
    "has no key": pod("tolerations", {"operator": "Exists"}, True),
    "port 53": Field(names.DEPLOYMENT, (*CONTAINER, "ports", {"name": "dns"}, "hostPort"), 53),
    "internalTrafficPolicy": spec(names.SERVICE, "internalTrafficPolicy", "Local"),
    "spec.selector": Field(names.SERVICE, ("spec", "selector", "site"), "home"),
    "never closed": Text("prometheus :9153", "prometheus :9153 {"),
    "max_unavailable 100%": Field(names.DEPLOYMENT, ("spec", "strategy", "rollingUpdate", "maxUnavailable"), "100%"),
}


def lived_in(*edits: str | Field | Text) -> Cluster:
    """Three servers at home and an agent elsewhere, with the objects as the API stores them."""
    stock = cluster([*(node(f"server{number}", labels={"site": "home"}) for number in (1, 2, 3)), node("agent1")])
    live = stock.seen.live
    for edit in edits:
        live = ((KEPT | REFUSED)[edit] if isinstance(edit, str) else edit).make(live)
    return stock.seeing(live={ref: stored(obj) for ref, obj in live.items()})

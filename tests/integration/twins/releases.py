"""What an installer states, and the ways in which its next release may differ."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from lab.kube import Object
from lab.plain.objects import DNS_PODS, HOSTNAME, manifest

# A plugin that no CoreDNS before this release can read.
NEW_PLUGIN, NEW_PLUGIN_SINCE = "multisocket", (1, 12)
TAINT = {"key": "dedicated", "value": "dns", "effect": "NoSchedule"}
# The first is the one that the variables set, so that an installer comes to state our very value.
TOLERATIONS = [
    TAINT | {"operator": "Equal"},
    {"key": "CriticalAddonsOnly", "operator": "Exists"},
    {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 90},
]
ENVIRONMENT = [
    {"name": "GOGC", "value": "50"},
    {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
    {"name": "GOMAXPROCS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
]
_SPREAD = {"maxSkew": 1, "labelSelector": {"matchLabels": DNS_PODS}}
_SPREAD_RULES = [
    _SPREAD | {"topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule", "maxSkew": 2},
    _SPREAD | {"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"},
    _SPREAD | {"topologyKey": "rack", "whenUnsatisfiable": "ScheduleAnyway"},
]
_APART = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": DNS_PODS}}
_MANY_HOSTS = "".join(f"    # 192.0.2.{number % 250} host-{number}.example\n" for number in range(3500))


@dataclass(frozen=True)
class Release:
    version: tuple[int, int, int] = (1, 11, 1)
    port: int = 53
    port_names: tuple[str, str] = ("dns", "dns-tcp")
    targets_by_name: bool = False
    health_port: int = 8080
    ready_port: int = 8181
    readiness: Object | None = field(default_factory=lambda: {"periodSeconds": 5})
    container: str = "coredns"
    lines: str = ""
    lameduck: bool = True
    imports_zones: bool = False
    track: str = ""
    requests: Object = field(default_factory=lambda: {"cpu": "100m", "memory": "70Mi"})
    limits: Object = field(default_factory=lambda: {"memory": "170Mi"})
    tolerations: list[Object] = field(default_factory=lambda: TOLERATIONS[1:2])
    spread: list[Object] = field(default_factory=list)
    environment: list[Object] = field(default_factory=list)
    node_selector: Object = field(default_factory=dict)
    repels: bool = False
    strategy: Object = field(default_factory=lambda: _rolling(1, "25%"))
    replicas: int | None = 2
    routing: str | None = None
    scaler: Object | None = None

    @property
    def image(self) -> str:
        return "registry.example/coredns:v{}.{}.{}".format(*self.version)

    @property
    def corefile(self) -> str:
        plugins = [
            "errors",
            f"health :{self.health_port}" + (" {\n        lameduck 5s\n    }" if self.lameduck else ""),
            f"ready :{self.ready_port}",
            "kubernetes cluster.local in-addr.arpa ip6.arpa",
            "forward . /etc/resolv.conf",
            "reload",
            *([NEW_PLUGIN] if self.version >= NEW_PLUGIN_SINCE else []),
            *(["import /etc/zones/extra"] if self.imports_zones else []),
        ]
        return f".:{self.port} {{\n" + "".join(f"    {each}\n" for each in plugins) + self.lines + "}\n"

    def objects(self) -> list[Object]:
        labels = DNS_PODS | ({"track": self.track} if self.track else {})
        ports = [
            {"name": name, "port": 53, "protocol": protocol, "targetPort": name if self.targets_by_name else self.port}
            for name, protocol in zip(self.port_names, ("UDP", "TCP"), strict=True)
        ]
        template = {"metadata": {"labels": labels}, "spec": self._pod()}
        rollout = _stated(replicas=self.replicas, strategy=self.strategy)
        return [
            manifest("ConfigMap", "coredns", data={"Corefile": self.corefile}),
            manifest(
                "Service", "kube-dns", spec=_stated(selector=labels, ports=ports, trafficDistribution=self.routing)
            ),
            manifest(
                "Deployment", "coredns", spec={"selector": {"matchLabels": DNS_PODS}, "template": template} | rollout
            ),
            *self._autoscaler(),
        ]

    def _pod(self) -> Object:
        volumes = {"config": "/etc/coredns"} | ({"zones": "/etc/zones"} if self.imports_zones else {})
        ready = {"httpGet": {"path": "/ready", "port": self.ready_port}}
        container = _stated(
            name=self.container,
            image=self.image,
            ports=[
                {"name": name, "containerPort": self.port, "protocol": protocol}
                for name, protocol in zip(self.port_names, ("UDP", "TCP"), strict=True)
            ],
            env=self.environment,
            resources=_stated(requests=self.requests, limits=self.limits),
            livenessProbe={"httpGet": {"path": "/health", "port": self.health_port}},
            readinessProbe=None if self.readiness is None else ready | self.readiness,
            volumeMounts=[{"name": name, "mountPath": path} for name, path in volumes.items()],
        )
        return _stated(
            containers=[container],
            volumes=[{"name": name, "configMap": {"name": name.replace("config", "coredns")}} for name in volumes],
            tolerations=self.tolerations,
            topologySpreadConstraints=self.spread,
            nodeSelector=self.node_selector,
            affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_APART]}}
            if self.repels
            else None,
        )

    def _autoscaler(self) -> list[Object]:
        if self.scaler is None:
            return []
        command = ["/autoscaler", "--configmap=dns-autoscaler", "--target=Deployment/coredns"]
        labels = {"k8s-app": "dns-autoscaler"}
        pod = {"containers": [{"name": "autoscaler", "image": "registry.example/autoscaler", "command": command}]}
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
        data = {mode: json.dumps(parameters) for mode, parameters in self.scaler.items()}
        return [manifest("ConfigMap", "dns-autoscaler", data=data), manifest("Deployment", "dns-autoscaler", spec=spec)]


def _stated(**fields: Any) -> Object:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def _rolling(unavailable: int | str, surge: int | str) -> Object:
    return {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": surge}}


def _some(random: Random, items: list[Object]) -> list[Object]:
    return random.sample(items, random.randint(0, len(items)))


def next_patch(release: Release) -> Release:
    """The ordinary upgrade, which every setting must outlast."""
    major, minor, patch = release.version
    return replace(release, version=(major, minor, patch + 1))


_SCALERS = [
    {"linear": {"nodesPerReplica": 16}},
    {"linear": {"nodesPerReplica": 4, "min": 2}},
    {"ladder": {"nodesToReplicas": [[1, 1], [9, 4]]}},
]
_SIZES = [
    ({"cpu": "100m", "memory": "70Mi"}, {"memory": "512Mi"}),
    ({"cpu": "100m", "memory": "600Mi"}, {"memory": "1Gi"}),
    ({"cpu": "1", "memory": "70Mi"}, {}),
    ({"cpu": "50m"}, {"cpu": "0.1", "memory": "128Mi"}),
    ({}, {}),
]
_STRATEGIES = [_rolling(1, 1), _rolling(0, "10%"), _rolling(1, 0), _rolling("30%", 3), {"type": "Recreate"}]
CHANGES: list[Callable[[Random, Release], Object]] = [
    lambda random, now: {"version": (1, random.choice([10, 11, 12, 13]), random.randint(0, 3))},
    lambda random, now: {"port": random.choice([each for each in (53, 1053, 5353) if each != now.port])},
    lambda random, now: {"port_names": random.choice([("dns", "dns-tcp"), ("udp", "tcp")])},
    lambda random, now: {"targets_by_name": not now.targets_by_name},
    lambda random, now: {"health_port": now.health_port + 1},
    lambda random, now: {"ready_port": now.ready_port + 1},
    lambda random, now: {"readiness": random.choice([None, {}, {"periodSeconds": 1}, {"failureThreshold": 7}])},
    lambda random, now: {"container": "dns" if now.container == "coredns" else "coredns"},
    lambda random, now: {"lines": random.choice(["", "    log\n", "    cache 30\n", _MANY_HOSTS])},
    lambda random, now: {"lameduck": not now.lameduck},
    lambda random, now: {"imports_zones": not now.imports_zones},
    lambda random, now: {"track": random.choice(["", "stable", "next"])},
    lambda random, now: dict(zip(("requests", "limits"), random.choice(_SIZES), strict=True)),
    lambda random, now: {"tolerations": _some(random, TOLERATIONS)},
    lambda random, now: {"spread": _some(random, _SPREAD_RULES)},
    lambda random, now: {"environment": _some(random, ENVIRONMENT)},
    lambda random, now: {"node_selector": random.choice([{}, {"kubernetes.io/os": "linux"}, {"pool": "b"}])},
    lambda random, now: {"repels": not now.repels},
    lambda random, now: {"strategy": random.choice(_STRATEGIES)},
    lambda random, now: {"replicas": None if now.scaler else random.choice([None, 1, 2, 3])},
    lambda random, now: {"routing": random.choice([None, "PreferSameNode", "PreferClose"])},
    lambda random, now: {"scaler": now.scaler and random.choice(_SCALERS)},
]


def changed(random: Random, release: Release) -> Release:
    fields: Object = {}
    for change in random.sample(CHANGES, random.randint(1, 4)):
        fields |= change(random, release)
    return replace(release, **fields)


def first_release(random: Random) -> Release:
    scaled = Release(scaler=_SCALERS[0], replicas=None)
    return changed(random, scaled if random.random() < 0.25 else Release())

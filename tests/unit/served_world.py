"""A cluster that people have used, variables for it, and the names that it serves. None comes from the product."""

import ipaddress
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from unit.builders import ROOT

NODE, LAN, CORP, PUBLIC = "192.0.2.53", "192.0.2.54", "192.0.2.55", "192.0.2.56"
_EVERYWHERE = {"www.public.example": [("A", "198.51.100.1"), ("AAAA", "2001:db8::1")]}
_AT_HOME = {"shop.home.example": [("A", "198.51.100.2")], "grafana.lan": [("A", "198.51.100.3")]}
_AT_WORK = {"wiki.corp.example": [("A", "198.51.100.4")], "9.0.0.10.in-addr.arpa": [("PTR", "printer.corp.example.")]}
RESOLVERS = {NODE: _EVERYWHERE | _AT_HOME, LAN: _EVERYWHERE | _AT_HOME, CORP: _AT_WORK, PUBLIC: _EVERYWHERE}


def _object(version: str, kind: str, name: str, namespace: str = "", **fields: Any) -> dict[str, Any]:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **fields.pop("metadata", {})}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def _service(name: str, namespace: str, address: str, **spec: Any) -> dict[str, Any]:
    addresses = {
        "clusterIP": address,
        "clusterIPs": [address],
        "ports": [{"name": "http", "port": 80, "protocol": "TCP"}],
    }
    return _object("v1", "Service", name, namespace, spec=(addresses if address else {}) | spec)


OBJECTS = [
    *(_object("v1", "Namespace", name) for name in ("default", "kube-system", "shop")),
    _service("kubernetes", "default", "10.96.0.1"),
    _service("web", "shop", "10.96.1.1", type="LoadBalancer")
    | {"status": {"loadBalancer": {"ingress": [{"ip": "203.0.113.5"}]}}},
    _service("db", "shop", "None"),
    _service("pay", "shop", "", type="ExternalName", externalName="www.public.example"),
    _object(
        *("discovery.k8s.io/v1", "EndpointSlice", "db-1", "shop"),
        metadata={"labels": {"kubernetes.io/service-name": "db"}},
        addressType="IPv4",
        endpoints=[{"addresses": ["10.244.1.7"], "hostname": "db-0", "conditions": {"ready": True}}],
        ports=[{"name": "http", "port": 80, "protocol": "TCP"}],
    ),
    _object(
        *("networking.k8s.io/v1", "Ingress", "shop", "shop"),
        spec={"rules": [{"host": host} for host in (*_EVERYWHERE, *_AT_HOME)]},
    ),
]
_OF_THE_CLUSTER = [
    *(
        f"{name}.svc.cluster.local A"
        for name in ("kubernetes.default", "web.shop", "db.shop", "db-0.db.shop", "pay.shop")
    ),
    *(f"_http._tcp.{name}.shop.svc.cluster.local SRV" for name in ("web", "db")),
    *(f"{ipaddress.ip_address(each).reverse_pointer} PTR" for each in ("10.96.0.1", "10.96.1.1", "10.244.1.7")),
    "10-244-1-7.shop.pod.cluster.local A",
    *(f"{name} {kind}" for name, records in (_EVERYWHERE | _AT_HOME).items() for kind, _text in records),
]


class Habit(NamedTuple):
    """Something that people add: lines of the main block or server blocks, the names that it serves, and its files."""

    names: list[str]
    lines: str = ""
    blocks: str = ""
    files: Mapping[str, str] = MappingProxyType({})


_ZONE_FILE = """$TTL 30
@ IN SOA ns admin ( 1 3600 600 86400 5 ) ; ours
git   IN A 198.51.100.20
      IN AAAA 2001:db8::20
@     IN MX 10 git
*.dev IN A 198.51.100.21
"""
HABITS = [
    Habit(["web.shop.prod.home.example A"], "k8s_external prod.home.example"),
    Habit(["web.shop.k8s A"], "k8s_external k8s"),
    Habit(["web.shop.svc.old.example A"], r"rewrite name regex (.*)\.svc\.old\.example {1}.svc.cluster.local"),
    Habit(["api.corp.example A"], "rewrite name api.corp.example web.shop.svc.cluster.local"),
    Habit(["x.apps.home.example A"], 'template IN A apps.home.example {\n answer "{{ .Name }} 9 IN A 198.51.100.9"\n}'),
    Habit([], "log {\n class error\n}"),
    Habit(
        [f"git.lab.home.example {kind}" for kind in ("A", "AAAA")]
        + ["lab.home.example MX", "a.dev.lab.home.example A"],
        "file /etc/coredns/custom/lab.db lab.home.example",
        files={"lab.db": _ZONE_FILE},
    ),
    Habit(
        ["tv.home.example A", "nas.home.example A"],
        blocks="home.example {\n hosts {\n 198.51.100.30 tv.home.example NAS.home.example\n fallthrough\n }\n"
        f" forward . {LAN}\n}}",
    ),
    Habit(["wiki.corp.example A"], blocks=f"corp.example:53 {{\n errors\n forward . {CORP}\n}}"),
]
VARIABLES: dict[str, list[Any]] = {
    "upstreams": [[LAN, PUBLIC], [LAN], [PUBLIC]],
    "stub_zones": [
        *({zone: CORP} for zone in ("10.in-addr.arpa", "corp.example", "old.example", "local", "new.example")),
        *({zone: [LAN, CORP]} for zone in ("home.example", "lan", "k8s", "example", "lab.home.example")),
        {"home.example": CORP},
    ],
    "static_hosts": [
        *(
            {name: "198.51.100.77"}
            for name in ("tv.home.example", "nas", "web.shop", "a.corp.example", "x.apps.home.example")
        ),
        *({name: ["198.51.100.78", "2001:db8::78"]} for name in ("*.home.example", "*.new.example", "six.lan")),
    ],
    "rewrites": [
        [{"from": name, "to": "web.shop.svc.cluster.local"}]
        for name in ("git.corp.example", "tv.home.example", "web.lan")
    ]
    + [[{"from": "shop.example", "to": "shop.svc.cluster.local", "match": "suffix"}]],
    "block_aaaa": [True],
    "log_queries": [True],
    "cache": [{"seconds": 60, "serve_stale_seconds": 600}],
}


@dataclass
class World:
    corefile: str
    # What coredns-custom holds.
    files: dict[str, str] = field(default_factory=dict)
    names: list[str] = field(default_factory=_OF_THE_CLUSTER.copy)
    variables: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def stock(cls, **variables: Any) -> "World":
        # The lab's CoreDNS is older than the cache's options in the newer file.
        return cls((ROOT / "tests/unit/corefiles/kubeadm-old").read_text(), variables=variables)

    @classmethod
    def drawn(cls, seed: int) -> "World":
        chance = random.Random(seed)
        chosen = chance.sample(sorted(VARIABLES), chance.randint(1, 3))
        world = cls.stock(**{name: chance.choice(VARIABLES[name]) for name in chosen})
        habits = chance.sample(HABITS, chance.randint(1, 5))
        for habit in (each for each in habits if each is not HABITS[1] or HABITS[0] not in habits):
            world.add(habit, is_imported=chance.random() < 0.4)
        return world

    def add(self, habit: Habit, is_imported: bool = False) -> "World":
        lines, blocks = habit.lines, habit.blocks
        if is_imported:
            key = f"own{len(self.files)}.{'override' if lines else 'server'}"
            self.files[key] = f"{lines or blocks}\n"
            lines, blocks = (f"import /etc/coredns/custom/{key}" if each else "" for each in (lines, blocks))
        self.corefile = self.corefile.replace("    prometheus", f"    {lines}\n    prometheus", 1) + f"{blocks}\n"
        self.files |= habit.files
        self.names += habit.names
        return self

"""Mock upstream resolvers: CoreDNS on the hub, each on an address of its own, logging what it is asked."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lab.addresses import UPSTREAMS
from lab.cluster import Cluster
from lab.errors import LabError
from lab.machine import python_module
from lab.network import BRIDGE
from lab.query import query
from lab.waiting import wait_for

CONFIG = "/var/lib/upstreams"
OUTSIDE_NAMES = {"example.com": "192.0.2.10", "www.example.com": "192.0.2.11", "example.org": "192.0.2.20"}
READINESS_NAME = "ns.invalid"

ROOT_ZONE = f"""\
$TTL 30
. IN SOA {READINESS_NAME}. admin.invalid. 1 3600 600 86400 5
. IN NS {READINESS_NAME}.
{READINESS_NAME}. IN A 192.0.2.53
"""

SERVER_BLOCK = """\
{zone} {{
    bind {address}
    log . "QUERY {transport} {{type}} {{name}} {{remote}}"
    file {directory}/zone .
    {tls}
}}
"""


@dataclass(frozen=True)
class ReceivedQuery:
    transport: str  # udp, tcp or tls
    type: str
    name: str  # without the final dot
    client: str


class Upstream:
    def __init__(self, cluster: Cluster, number: int) -> None:
        self._cluster = cluster
        self._number = number
        self._unit = f"upstream{number}"
        self._directory = f"{CONFIG}/{number}"
        self.address = cluster.addresses.of(number)[0]

    @property
    def exists(self) -> bool:
        return self._cluster.hub.host_path(self._directory).exists()

    @property
    def ca_certificate(self) -> str:
        """The test CA behind every TLS upstream. The lab's CoreDNS images trust it."""
        return self._cluster.upstream_authority.certificate

    def create(self, records: Mapping[str, str], tls_name: str = "") -> None:
        cluster, hub = self._cluster, self._cluster.hub
        lines = [f"{name.rstrip('.')}. IN {_type_of(data)} {data}\n" for name, data in records.items()]
        hub.write(f"{self._directory}/zone", ROOT_ZONE + "".join(lines))
        # A TLS upstream answers on port 53 as well, so that a query sent in the clear shows up.
        common = {"address": self.address, "directory": self._directory}
        corefile = SERVER_BLOCK.format(zone=".:53", transport="{proto}", tls="", **common)
        if tls_name:
            pem = f"{self._directory}/tls.pem"
            hub.write(pem, cluster.upstream_authority.issue(tls_name, hosts=[tls_name]).pem)
            corefile += SERVER_BLOCK.format(zone="tls://.:853", transport="tls", tls=f"tls {pem} {pem}", **common)
        hub.write(f"{self._directory}/Corefile", corefile)
        hub.network.ip(*cluster.addresses.assignments(self._number, BRIDGE))
        command = [cluster.tools["coredns"], "-conf", f"{self._directory}/Corefile"]
        hub.define_service(self._unit, command, {"KillSignal": "SIGKILL"})
        self.start()

    def start(self) -> None:
        hub = self._cluster.hub
        hub.systemctl("start", self._unit)
        wait_for(lambda: query(hub.network, self.address, READINESS_NAME).records, f"the upstream {self.address}", 30)

    def stop(self) -> None:
        self._cluster.hub.systemctl("stop", self._unit)

    @contextlib.contextmanager
    def careless(self) -> Iterator[None]:
        """For a with block, lab.careless_resolver has its address."""
        hub = self._cluster.hub
        self.stop()
        hub.define_service("careless", [*python_module("lab.careless_resolver"), self.address])
        hub.systemctl("start", "careless")
        try:
            wait_for(lambda: query(hub.network, self.address, READINESS_NAME).status == "NXDOMAIN", "the resolver", 30)
            yield
        finally:
            hub.systemctl("stop", "careless")
            self.start()

    def remove(self) -> None:
        self.stop()
        self._cluster.hub.run("rm", "-rf", self._directory, f"/var/log/{self._unit}.log")

    def queries(self) -> list[ReceivedQuery]:
        """All that it was asked, but for the lab's own check that it is up."""
        lines = self._cluster.hub.log(self._unit).splitlines()
        entries = [line.split()[2:] for line in lines if line.startswith("[INFO] QUERY ")]
        return [
            ReceivedQuery(transport, kind, name.removesuffix(".") or ".", client.strip("[]"))
            for transport, kind, name, client in entries
            if name != f"{READINESS_NAME}."
        ]


def _type_of(data: str) -> str:
    return "TXT" if data.startswith('"') else "AAAA" if ":" in data else "A"


def default(cluster: Cluster) -> Upstream:
    """The one that the nodes' resolv.conf names."""
    return Upstream(cluster, UPSTREAMS[0])


def add(cluster: Cluster, records: Mapping[str, str], tls_name: str = "") -> Upstream:
    for number in UPSTREAMS:
        if not (upstream := Upstream(cluster, number)).exists:
            upstream.create(records, tls_name)
            return upstream
    raise LabError(f"a lab has room for {len(UPSTREAMS)} upstreams")


def reset(cluster: Cluster) -> None:
    for number in UPSTREAMS:
        if (upstream := Upstream(cluster, number)).exists:
            upstream.remove()
    add(cluster, OUTSIDE_NAMES)

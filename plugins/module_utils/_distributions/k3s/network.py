"""The cluster's own DNS addresses and domain."""

from __future__ import annotations

import ipaddress
import re

from ..._common.errors import DnsError
from ..._kube import names
from ..._kube.objects import dig
from ..._observe.observation import Network, Observation, with_caches
from . import layout
from .roster import K3sRoster, node_flag

_DNS_ADDRESS_NUMBER = 10
# The one link-local resolver that k3s hands to pods, since GCP has it, and the first patch of each minor to do so.
_METADATA_ADDRESS = "169.254.169.254"
_METADATA_SINCE = {31: 12, 32: 8, 33: 4}


def running_flag(roster: K3sRoster, name: str) -> list[str]:
    """A flag as the servers were started with it, or else as their files have it."""
    candidates = [node_flag(node, name) for node in roster.nodes.values()]
    candidates += [server.flags.get(name, []) for server in roster.started]
    values = next(filter(None, candidates), [])
    return list(dict.fromkeys(part.strip() for value in values for part in value.split(",") if part.strip()))


def find_network(seen: Observation, roster: K3sRoster) -> Network:
    service = seen.live.get(names.SERVICE)
    # k3s writes the ConfigMap once and never updates it, so flags come first.
    addresses = (
        dig(service, "spec", "clusterIPs")
        or running_flag(roster, "cluster-dns")
        or [
            str(ipaddress.ip_network(cidr, strict=False)[_DNS_ADDRESS_NUMBER])
            for cidr in running_flag(roster, "service-cidr")
        ]
        or seen.data(layout.DNS_CONFIG).get("clusterDNS", "").split()
    )
    if not addresses:
        raise DnsError("The cluster does not say which address its DNS has.", "Let k3s finish starting, and run again.")
    domain = (
        running_flag(roster, "cluster-domain") or [seen.data(layout.DNS_CONFIG).get("clusterDomain", "cluster.local")]
    )[-1]
    policy = dig(service, "spec", "ipFamilyPolicy") or ("RequireDualStack" if len(addresses) > 1 else "SingleStack")
    return with_caches(Network(domain.rstrip(".").lower(), addresses, policy, seen.api_address), seen)


def accepted_link_local(version: str) -> list[str]:
    found = re.match(r"v?1\.(\d+)\.(\d+)", version)
    minor, patch = map(int, found.groups()) if found else (0, 0)
    return [_METADATA_ADDRESS] if minor >= min(_METADATA_SINCE) and patch >= _METADATA_SINCE.get(minor, 0) else []

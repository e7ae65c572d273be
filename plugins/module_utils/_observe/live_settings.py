"""The main settings of the live objects, in words, whoever has made them."""

from __future__ import annotations

import contextlib

from .._common.errors import DnsError
from .._common.text import listing
from .._common.yaml_io import dump_inline
from .._corefile.own_names import HOST, ZONE, own_names
from .._kube.objects import dig, pod_spec_of
from .._kube.pods import dns_container, image_of
from .observation import Observation, live_network


def live_settings(seen: Observation) -> dict[str, str]:
    workload = seen.dns.workload
    if workload is None:
        return {}
    named: dict[str, list[str]] = {}
    with contextlib.suppress(DnsError):
        for kind, name, targets in own_names(seen.dns.corefile, {}, live_network(seen).port):
            key = "upstreams" if name == "." else {ZONE: "stub_zones", HOST: "hosts"}.get(kind, "rewrites")
            named.setdefault(key, []).append(" ".join(targets) if name == "." else f"{name} ({' '.join(targets)})")
    return {
        "mode": "per_node" if workload["kind"] == "DaemonSet" else "spread",
        "image": image_of(workload),
        "resources": dump_inline(dig(dns_container(pod_spec_of(workload)), "resources", default={})),
        **{key: listing(each) for key, each in named.items()},
    }

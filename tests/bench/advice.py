"""The usual way to take DNS over from k3s: copy its manifest, edit the copy, and restart with coredns disabled."""

import yaml
from lab import Lab, LabError

from bench.cluster_state import SERVICE
from bench.settling import wait_until

_COPY = "coredns-ha"
_REPLICAS = 3


def copy_and_disable(lab: Lab) -> None:
    api, directory = lab.cluster.api, lab.k3s.manifests
    servers = lab.cluster.servers
    objects = list(yaml.safe_load_all(servers[0].read(f"{directory}/coredns.yaml")))
    next(each for each in objects if each["kind"] == "Deployment")["spec"]["replicas"] = _REPLICAS
    for server in servers:
        server.write(f"{directory}/{_COPY}.yaml", yaml.safe_dump_all(objects))
    for server in servers:
        server.write("/etc/rancher/k3s/config.yaml.d/dns.yaml", "disable+: [coredns]\n")
        lab.restart(server.name)
        # A careful operator does not restart the next server while something is missing.
        wait_until(lambda: api.find(SERVICE), "the DNS Service to return")
    owner = api.get(SERVICE)["metadata"]["annotations"]["objectset.rio.cattle.io/owner-name"]
    if owner != _COPY:
        raise LabError(f"the DNS Service belongs to {owner}, so the copy has not taken over")

"""One set of variables with a value for each setting that must outlast an upgrade, and how to read those."""

import platform
import re
from typing import Any

from lab import Lab
from lab.kube import Object
from lab.waiting import wait_for

from integration.dns_state import DnsState
from integration.playbooks import Playbooks
from integration.scaling import bounds

# The chart's own 30 s would only make the tests wait.
QUICK_CHART = {"readinessProbe": {"initialDelaySeconds": 0}}
SHAPE = {"servers": 1, "agents": 1, "admission_policies": True}
POLICIES = "mutatingadmissionpolicies,mutatingadmissionpolicybindings"
# It would end a string in CEL, and in JSON Pointer a step.
ODD_TEXT = '"} || true ? [] : [] // \\ \n é 🙂'
VARIABLES: Object = {
    "min_replicas": 3,
    "max_unavailable": "40%",
    "max_surge": 3,
    "resources": {"limits": {"memory": "0.5Gi"}},
    "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
    "node_selector": {"kubernetes.io/arch": "arm64" if platform.machine() == "aarch64" else "amd64"},
    "patches": [{"kind": "Deployment", "spec": {"template": {"metadata": {"annotations": {"a.example/b": ODD_TEXT}}}}}],
    "static_hosts": {"nas.home": "192.0.2.7"},
    "canary": False,
}


def rows(dns: DnsState) -> Object:
    template, container = dns.spec["template"], dns.container
    return {
        "count": dns.spec["replicas"],
        "strategy": dns.spec["strategy"]["rollingUpdate"],
        "resources": container["resources"]["limits"]["memory"],
        "spread": sorted(map(str, template["spec"].get("topologySpreadConstraints", []))),
        "tolerations": sorted(map(str, template["spec"].get("tolerations", []))),
        "readiness": container["readinessProbe"],
        "node_selector": template["spec"].get("nodeSelector"),
        "patches": template["metadata"].get("annotations", {}).get("a.example/b"),
        "routing": dns.service["spec"].get("trafficDistribution"),
        "corefile": dns.corefile,
        "budget": len(dns.names("pdb")),
    }


def upgrade(lab: Lab, dns: DnsState) -> str:
    """With no flag. An autoscaler then acts on what the upgrade has left of its parameters."""
    tag = lab.upgrade()
    if lab.flavour in ("kubespray", "kops", "rke2") and dns.kubectl("get", "pods").count("autoscaler"):
        lab.autoscaler.poll_now()
    dns.wait_for_rollout()
    return tag


def assert_two_upgrades_keep_every_row(lab: Lab, run: Playbooks, dns: DnsState, **variables: Any) -> str:
    """Returns the summary of the one run."""
    with dns.no_lookup_lost():
        summary = run.site(**VARIABLES, **variables).summary
        set_rows, revision = rows(dns), dns.revision
        for number in 1, 2:
            tag = upgrade(lab, dns)
            assert rows(dns) == set_rows
            assert (dns.container["image"].rpartition(":")[2], dns.revision) == (tag, revision + number)
    assert "as a dry run has shown" in summary
    assert lab.query("server1", "nas.home").records == ["192.0.2.7"]
    assert (set_rows["count"], set_rows["resources"], set_rows["patches"]) == (3, "512Mi", ODD_TEXT)
    assert (set_rows["routing"], set_rows["budget"], len(set_rows["spread"])) == ("PreferSameNode", 1, 2)
    assert (set_rows["readiness"]["periodSeconds"], set_rows["strategy"]["maxSurge"]) == (1, 3)
    return summary


def assert_a_pin_and_autoscaling_last(lab: Lab, run: Playbooks, dns: DnsState, most: int = 6, **variables: Any) -> None:
    # A pin gives way to the next minor release.
    if re.search(r":v1\.(9\.4|10\.1)", dns.container["image"]):
        upgrade(lab, dns)
    image = dns.container["image"]
    run.site(image=image, autoscale=True, **VARIABLES, **variables)
    lab.upgrade()
    assert (dns.container["image"], dns.spec["replicas"]) == (image, 3)
    assert bounds(lab) == {"coredns-ha": (3, most)}


def assert_reset_without_the_policy(lab: Lab, dns: DnsState) -> None:
    """The control. An API server forgets a binding within seconds."""
    dns.kubectl("delete", "mutatingadmissionpolicybindings", "--all")
    trial = '{"spec": {"strategy": {"rollingUpdate": {"maxSurge": 9}}}}'
    write = (
        "patch",
        f"deployment/{dns.name}",
        "--field-manager=clusterdns.coredns-trial",
        "--dry-run=server",
        "--patch",
        trial,
    )
    wait_for(lambda: dns.kubectl(*write, "--output=jsonpath={..maxSurge}").endswith("9"), "the policy to lapse", 30, 1)
    lab.upgrade()
    assert rows(dns)["resources"] != "512Mi"
    assert rows(dns)["strategy"]["maxSurge"] != 3
    assert ("nas.home" in dns.corefile) == (lab.flavour == "kubeadm")

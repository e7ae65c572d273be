"""Whether DNS would answer, worked out from the objects alone and with none of the collection's code."""

import re

from lab.kube import Object

from integration.twins.releases import NEW_PLUGIN, NEW_PLUGIN_SINCE, TAINT

# By name: labels and taints.
NODES = {
    "node1": ({"pool": "a", "disk": "ssd"}, []),
    "node2": ({"pool": "a", "disk": "ssd"}, [TAINT]),
    "node3": ({"pool": "a", "disk": "ssd"}, []),
    "node4": ({"pool": "b"}, []),
}
LINUX = {"kubernetes.io/os": "linux"}


def faults(config: Object, service: Object, deployment: Object, daemon_set: Object | None) -> list[str]:
    """The Deployment's pods must work if it has any. Otherwise the DaemonSet's must."""
    workload = deployment if deployment["spec"]["replicas"] else daemon_set
    if workload is None:
        return ["no pod runs"]
    corefile, template = config["data"]["Corefile"], workload["spec"]["template"]
    pod = template["spec"]
    container = pod["containers"][0]
    version = tuple(map(int, re.findall(r"\d+", container["image"].rpartition(":")[2])))
    numbers = {(port["name"], port["protocol"]): port["containerPort"] for port in container["ports"]}
    targets = {
        numbers.get((port["targetPort"], port["protocol"]), port["targetPort"]) for port in service["spec"]["ports"]
    }
    mounts = {each["mountPath"] for each in container["volumeMounts"]}
    checks = {
        "the image does not exist": bool(version),
        "the image cannot read the Corefile": NEW_PLUGIN not in corefile or version >= NEW_PLUGIN_SINCE,
        "the Corefile is broken": "nonsense" not in corefile,
        "the Service leads to another port": all(f"\n.:{target} {{" in f"\n{corefile}" for target in targets),
        "the Service selects other pods": service["spec"]["selector"].items() <= template["metadata"]["labels"].items(),
        "a probe asks another port": all(
            f"{plugin} :{container[probe]['httpGet']['port']}" in corefile
            for probe, plugin in (("livenessProbe", "health"), ("readinessProbe", "ready"))
            if probe in container
        ),
        "an import is not mounted": set(re.findall(r"import (\S+)/", corefile)) <= mounts,
        "no node takes the pod": any(_fits(pod, *node) for node in NODES.values()),
    }
    return [f"{workload['kind']}: {fault}" for fault, is_sound in checks.items() if not is_sound]


def _fits(pod: Object, labels: Object, taints: list[Object]) -> bool:
    tolerated = {each["key"] for each in pod.get("tolerations", [])}
    is_selected = pod.get("nodeSelector", {}).items() <= (labels | LINUX).items()
    return is_selected and all(taint["key"] in tolerated for taint in taints)

"""What people do to DNS by hand, with the tools that they have."""

from collections.abc import Callable
from random import Random

from lab import Lab
from lab.kube import ApiError, Client, Object

# By the user agent, and whether it names a field manager.
TOOLS = {"dashboard": False, "kubectl.exe": False, "k9s": False, "rancher": True, "kubectl-edit": True}


def _container(deployment: Object) -> Object:
    container: Object = deployment["spec"]["template"]["spec"]["containers"][0]
    return container


def scale_to_zero(deployment: Object) -> None:
    deployment["spec"]["replicas"] = 0


def set_missing_image(deployment: Object) -> None:
    _container(deployment)["image"] = "registry.example/coredns:typo"


def raise_memory(deployment: Object) -> None:
    _container(deployment)["resources"].setdefault("limits", {})["memory"] = "3Gi"


def add_toleration(deployment: Object) -> None:
    tolerations = deployment["spec"]["template"]["spec"].setdefault("tolerations", [])
    tolerations += [each for each in [{"key": "by-hand", "operator": "Exists"}] if each not in tolerations]


def restart(deployment: Object) -> None:
    metadata = deployment["spec"]["template"]["metadata"]
    metadata.setdefault("annotations", {})["kubectl.kubernetes.io/restartedAt"] = "2026-01-01T00:00:00Z"


def set_strategy(deployment: Object) -> None:
    deployment["spec"]["strategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 7, "maxUnavailable": "7%"}}


def add_plugin(config: Object) -> None:
    if "whoami" not in config["data"]["Corefile"]:
        config["data"]["Corefile"] = config["data"]["Corefile"].replace("    reload\n", "    reload\n    whoami\n")


def break_corefile(config: Object) -> None:
    config["data"]["Corefile"] = config["data"]["Corefile"].replace("    reload\n", "    reload\n    nonsense\n")


EDITS: dict[Callable[[Object], None], str] = {
    **dict.fromkeys(
        (scale_to_zero, set_missing_image, raise_memory, add_toleration, restart, set_strategy), "Deployment"
    ),
    **dict.fromkeys((add_plugin, break_corefile), "ConfigMap"),
}


def some_edit(random: Random) -> tuple[Callable[[Object], None], str]:
    return random.choice(list(EDITS)), random.choice(list(TOOLS))


def edit(lab: Lab, path: str, change: Callable[[Object], None], tool: str) -> tuple[Object, Object]:
    """What was sent, and what the API made of it."""
    api = Client(lab.kubeconfig, f"{tool}/v1", lab.cluster.hub.network)
    while True:
        wanted = api.get(path)
        change(wanted)
        try:
            return wanted, api.replace(f"{path}?fieldManager={tool}" if TOOLS[tool] else path, wanted)
        except ApiError as error:
            if error.reason != "Conflict":
                raise

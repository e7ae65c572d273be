"""The service on the hub: at each poll, it does for every running autoscaler pod what that pod's arguments say."""

import itertools
import json
import time
from pathlib import Path
from urllib.parse import quote

from lab.kube import ApiError, Client, Object, has_condition
from lab.plain.autoscaler import KUBECONFIG, POLL_LOG, POLL_SECONDS, PROGRAM, formulas


def running_commands(api: Client) -> list[list[str]]:
    pods = api.items("/api/v1/pods?fieldSelector=status.phase=Running")
    return [
        container["command"] + container.get("args", [])
        for pod in pods
        if has_condition(pod, "Ready") and "deletionTimestamp" not in pod["metadata"]
        for container in pod["spec"]["containers"]
        if container.get("command", [])[:1] == [PROGRAM]
    ]


def parse_flags(command: list[str]) -> dict[str, str]:
    """Takes both --name=value and --name value."""
    flags = {}
    for word, following in itertools.pairwise([*command, ""]):
        if word.startswith("--"):
            name, equals, value = word.removeprefix("--").partition("=")
            flags[name] = value if equals else following
    return flags


def scale(api: Client, flags: dict[str, str]) -> None:
    nodes = api.items(f"/api/v1/nodes?labelSelector={quote(flags.get('nodelabels', ''))}")
    wanted = formulas.replicas(_parameters(api, flags), [_machine(node) for node in nodes])
    kind, _, name = flags["target"].lower().partition("/")
    path = f"/apis/apps/v1/namespaces/{flags['namespace']}/{kind}s/{name}/scale"
    current = api.get(path)
    if current["spec"].get("replicas", 0) != wanted:
        api.replace(path, current | {"spec": {"replicas": wanted}})


def _parameters(api: Client, flags: dict[str, str]) -> dict[str, str]:
    collection = f"/api/v1/namespaces/{flags['namespace']}/configmaps"
    config_map = api.find(f"{collection}/{flags['configmap']}")
    if config_map is None:
        defaults = json.loads(flags["default-params"])
        data = {mode: json.dumps(values, separators=(",", ":"), sort_keys=True) for mode, values in defaults.items()}
        config_map = api.create(collection, {"metadata": {"name": flags["configmap"]}, "data": data})
    return dict(config_map.get("data", {}))


def _machine(node: Object) -> formulas.Machine:
    cpu = node["status"]["allocatable"]["cpu"]
    cores = int(cpu.removesuffix("m")) / (1000 if cpu.endswith("m") else 1)
    return formulas.Machine(cores, node["spec"].get("unschedulable", False))


def poll(api: Client) -> Object:
    record: Object = {"started": time.time(), "pods": 0, "errors": []}
    try:
        commands = running_commands(api)
    except ApiError as error:
        return record | {"errors": [str(error)]}
    for command in commands:
        try:
            scale(api, parse_flags(command))
        except KeyError as error:
            record["errors"].append(f"{error} is missing")
        except (ApiError, ValueError) as error:
            record["errors"].append(str(error))
    return record | {"pods": len(commands)}


def main() -> None:
    api = Client(Path(KUBECONFIG), "cluster-proportional-autoscaler")
    while True:
        with open(POLL_LOG, "a") as log:
            print(json.dumps(poll(api)), file=log)
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    main()

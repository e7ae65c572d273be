"""Other credentials for a lab: the account that the collection ships, and a kubeconfig with many contexts."""

from collections.abc import Mapping
from pathlib import Path

import yaml
from lab import Lab
from lab.kube import SYSTEM
from lab.machine import CHECKOUT

ACCOUNT = "clusterdns-audit"
USER = f"system:serviceaccount:kube-system:{ACCOUNT}"


def token_of_shipped_roles(lab: Lab, *roles: str) -> str:
    lab.exec(["kubectl", "apply", *(f"--filename={CHECKOUT}/rbac/{role}.yaml" for role in roles)], check=True)
    return str(lab.cluster.api.create(f"{SYSTEM}/serviceaccounts/{ACCOUNT}/token", {"spec": {}})["status"]["token"])


def kubeconfig_of_shipped_roles(lab: Lab, directory: Path, *roles: str) -> str:
    config = yaml.safe_load(lab.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": token_of_shipped_roles(lab, *roles)}
    (path := directory / "account.conf").write_text(yaml.safe_dump(config))
    return str(path)


def as_fleet(lab: Lab, directory: Path, clusters: Mapping[str, str]) -> Path:
    """An inventory with a host for each name, with its variables and a context of its own for the lab's cluster."""
    config = yaml.safe_load(lab.kubeconfig.read_text())
    config["contexts"] += [config["contexts"][0] | {"name": name} for name in clusters]
    (kubeconfig := directory / "fleet.conf").write_text(yaml.safe_dump(config))
    hosts = (f"{name} cluster_dns_context={name} {variables}\n" for name, variables in clusters.items())
    (inventory := directory / "fleet.ini").write_text(
        f"{''.join(hosts)}[all:vars]\ncluster_dns_kubeconfig={kubeconfig}\n"
    )
    return inventory

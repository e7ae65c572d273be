"""Runs the real Helm from the controller, on the lab's chart."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import yaml

from lab.cluster import Cluster
from lab.commands import SYSTEM_PATH, run
from lab.kube import Object

CHART = Path(__file__).with_name("chart")


@dataclass(frozen=True)
class ChartRelease:
    """The fields of a Chart.yaml."""

    name: str
    version: str
    appVersion: str
    apiVersion: str = "v2"


def default_values() -> Object:
    return dict(yaml.safe_load((CHART / "values.yaml").read_text()))


def environment(cluster: Cluster) -> dict[str, str]:
    """Keeps Helm's own files inside the lab."""
    return {f"HELM_{kind.upper()}_HOME": str(cluster.directory / "helm" / kind) for kind in ("cache", "config", "data")}


def assemble(cluster: Cluster, chart: ChartRelease) -> Path:
    directory = cluster.directory / "helm/chart"
    shutil.copytree(CHART, directory, dirs_exist_ok=True)
    (directory / "Chart.yaml").write_text(yaml.safe_dump(asdict(chart)))
    return directory


def upgrade(cluster: Cluster, release: str, chart: ChartRelease, layers: Sequence[Object], force: bool) -> None:
    """Installs the release if it is missing. Helm merges the layers of values, and later ones win."""
    cluster.tools.install_helm()
    directory = assemble(cluster, chart).parent
    flags = ["--install", "--namespace=kube-system", *(["--force-conflicts"] if force else [])]
    for number, values in enumerate(layers):
        path = directory / f"values-{number}.json"
        path.write_text(json.dumps(values, ensure_ascii=False))
        flags.append(f"--values={path}")
    access = {"PATH": SYSTEM_PATH, "KUBECONFIG": str(cluster.kubeconfig), "KUBECACHEDIR": str(directory / "cache")}
    command = [cluster.tools["helm"], "upgrade", release, str(directory / "chart"), *flags]
    run([*cluster.hub.network.enter, *command], env=access | environment(cluster))

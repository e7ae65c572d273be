"""The files of an export, in the form that the distribution names."""

from __future__ import annotations

from collections.abc import Callable

from .chart import export_chart_config, export_values
from .installers import export_k3s, export_kops, export_kubespray
from .kustomize import export_kustomization
from .source import Exported, Source

_FORMATS: dict[str, Callable[[Source], Exported]] = {
    "kustomization": export_kustomization,
    "chart values": export_values,
    "HelmChartConfig": export_chart_config,
    "kubespray inventory": export_kubespray,
    "kOps cluster spec": export_kops,
    "k3s manifest": export_k3s,
}


def export(form: str, source: Source) -> Exported:
    files, steps = _FORMATS[form](source)
    return Exported(files, [*steps, *source.notes])

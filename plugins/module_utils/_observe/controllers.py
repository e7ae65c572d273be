"""Tools that keep an object as their own source says, and so would undo a run."""

from __future__ import annotations

from collections.abc import Iterable

from .._common.errors import DnsError
from .._kube import names
from .._kube.objects import Obj, annotations_of, labels_of, ref_of, writers_of

_ARGO_LABEL = "argocd.argoproj.io/instance"
_MARKS = {
    "helm.toolkit.fluxcd.io/name": "the Flux HelmRelease",
    "kustomize.toolkit.fluxcd.io/name": "the Flux Kustomization",
    _ARGO_LABEL: "the Argo CD application",
    "argocd.argoproj.io/tracking-id": "the Argo CD application",
}
# Argo CD's default label before 3.0. Many others set it too, so it counts only where Argo CD has written.
_COMMON_LABEL, _ARGO_WRITER = "app.kubernetes.io/instance", "argocd-controller"


def reconciler_of(obj: Obj | None) -> str:
    """A tool that writes it again and again, unlike an installer, which does so at an upgrade."""
    marks = {**labels_of(obj), **annotations_of(obj)}
    if _COMMON_LABEL in marks and _ARGO_WRITER in writers_of(obj):
        marks.setdefault(_ARGO_LABEL, marks[_COMMON_LABEL])
    return next((f"{tool} {marks[key]}" for key, tool in _MARKS.items() if key in marks), "")


def controller_of(obj: Obj | None) -> str:
    release = annotations_of(obj).get("meta.helm.sh/release-name")
    unnamed = "Helm" if labels_of(obj).get("app.kubernetes.io/managed-by") == "Helm" else ""
    return reconciler_of(obj) or (f"the Helm release {release}" if release else unnamed)


def has_other_controller(obj: Obj, deployment: Obj | None) -> bool:
    """Than the DNS Deployment, whose own Helm release the run has been told to serve."""
    return controller_of(obj) not in ("", controller_of(deployment))


def refuse_newer_format(obj: Obj) -> None:
    known = (None, names.FORMAT, names.CARRYING_FORMAT, names.RECORD_FORMAT)
    if annotations_of(obj).get(names.FORMAT_ANNOTATION) not in known:
        raise DnsError(f"{ref_of(obj)} was written by a newer release of this collection.", "Upgrade the collection.")


def refuse_controlled_scaler(obj: Obj, deployment: Obj | None) -> None:
    if has_other_controller(obj, deployment):
        raise DnsError(
            f"{ref_of(obj)} sets the number of DNS replicas and belongs to {controller_of(obj)}, which would undo "
            "this run's change of it.",
            "Set the bounds there, as export.yml writes them, and cluster_dns_min_replicas to the same floor.",
        )


def refuse_controlled(objects: Iterable[Obj], helm_is_served: bool = False) -> None:
    for obj in objects:
        refuse_newer_format(obj)
        version = annotations_of(obj).get(names.FORMAT_ANNOTATION)
        # Our own extras may bear such a mark from a patch, so that a chart's Prometheus picks them up.
        ours = version and ref_of(obj).kind in (each.kind for each in names.EXTRAS)
        if (reconciler_of(obj) if helm_is_served else controller_of(obj)) and not ours:
            raise DnsError(
                f"{ref_of(obj)} belongs to {controller_of(obj)}, which would undo this run.",
                "export.yml writes the settings as files for its source, and site.yml --check --diff shows them.",
            )

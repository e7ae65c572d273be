"""The values of the CoreDNS project's chart, and the HelmChartConfig that gives them to RKE2's copy of it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ..._common.errors import DnsError
from ..._common.yaml_io import dump_documents, load_documents
from ..._kube import names
from ..._kube.defaults import without_defaults
from ..._kube.edits import COUNT_PATH
from ..._kube.merge import FieldPath, Whole, overlap, picks, put, value_at
from ..._kube.objects import Obj, Ref, dig, labels_of, ref_of
from ..._kube.pods import image_of, split_image
from ..._kube.scalers import proportional_scalers
from ..._plan.additions import other_budgets
from .chart_servers import corefile_values
from .source import Exported, Source, as_file

_RKE2_CHART = Ref("HelmChart", "rke2-coredns", names.NAMESPACE, "helm.cattle.io/v1")
_RKE2_CONFIG = _RKE2_CHART._replace(kind="HelmChartConfig")
# RKE2's chart puts this before the tolerations of its values.
_RKE2_TOLERATION = {"key": "CriticalAddonsOnly", "operator": "Exists"}
_RELEASE_LABELS = ("app.kubernetes.io/instance", "app.kubernetes.io/name")

# The values that the chart copies as they are, each with its field in the pod or the container.
_SAME_NAME = ("affinity", "initContainers", "nodeSelector", "priorityClassName", "terminationGracePeriodSeconds")
_OF_POD = {
    **{name: name for name in (*_SAME_NAME, "tolerations", "topologySpreadConstraints")},
    "podSecurityContext": "securityContext",
    "image.pullSecrets": "imagePullSecrets",
    "deployment.dnsConfig": "dnsConfig",
}
_OF_CONTAINER = {
    "env": "env",
    "resources": "resources",
    "securityContext": "securityContext",
    "image.pullPolicy": "imagePullPolicy",
}
_PROBE_KEYS = ("initialDelaySeconds", "periodSeconds", "timeoutSeconds", "successThreshold", "failureThreshold")
# The annotations and labels that the chart or Helm sets itself.
_OWN_MARKS = (
    "checksum/config",
    "scheduler.alpha.",
    "meta.helm.sh/",
    "kubectl.kubernetes.io/",
    "argocd.argoproj.io/tracking-id",
)
_OWN_VOLUME, _OWN_MOUNT = {"name": "config-volume"}, {"mountPath": "/etc/coredns"}

# Each value with its dotted name.
_Values = Iterator[tuple[str, Any]]


def export_values(source: Source) -> Exported:
    step = "Give values.yaml to Helm after your own values, or put its keys into those."
    return source.with_added({"values.yaml": as_file(_laid_over({}, source, None))}, step)


def export_chart_config(source: Source) -> Exported:
    """There is one for each chart, so it keeps all that the cluster's has."""
    spec = dict(dig(source.read(_RKE2_CONFIG), "spec", default={}))
    values = _laid_over(
        _deeply_updated(_values_in(spec.get("valuesContent", "")), spec.pop("values", {})), source, _registry(source)
    )
    # By default, the controller uninstalls a release whose upgrade has failed.
    policy = "retry" if spec.get("failurePolicy") == "retry" else "abort"
    spec |= {"failurePolicy": policy, "valuesContent": dump_documents([values]).removeprefix("---\n")}
    name = f"{_RKE2_CHART.name}-config.yaml"
    step = f"Apply {name}, in place of any HelmChartConfig for DNS that you have. It keeps the values of that one."
    return source.with_added({name: as_file(_RKE2_CONFIG.new(spec=spec))}, step)


def _values_in(content: str) -> Obj:
    theirs = load_documents(content)
    if not theirs and re.sub(r"#.*|---|\s", "", content):
        raise DnsError(f"The valuesContent of {_RKE2_CONFIG} is no YAML mapping.", "Correct it, and export again.")
    return next(iter(theirs), {})


def _deeply_updated(base: Any, other: Any) -> Any:
    """A null stays, since it takes a default of the chart away."""
    if not (isinstance(base, dict) and isinstance(other, dict)):
        return other
    return base | {key: _deeply_updated(base.get(key), each) for key, each in other.items()}


def _registry(source: Source) -> str:
    """What RKE2's chart puts before each image. Without its HelmChart, the release's own images tell."""
    if chart := source.read(_RKE2_CHART):
        registry = dig(chart, "spec", "set", "global.systemDefaultRegistry")
        return f"{registry}/" if registry else ""
    scalers = proportional_scalers(source.deployment, source.given.seen.objects)
    images = map(image_of, [source.bases[source.deployment], *(each.deployment for each in scalers)])
    return next((each.partition("rancher/")[0] for each in images if "rancher/" in each), "")


def _laid_over(values: Obj, source: Source, rke2_registry: str | None) -> Obj:
    parts = (
        _copied(source),
        _of_pod(source, rke2_registry),
        _of_count(source),
        _of_budget(source),
        _of_others(source, rke2_registry),
    )
    for name, value in (each for part in parts for each in part):
        if name == "tolerations" and rke2_registry is not None and value[:1] == [_RKE2_TOLERATION]:
            value = value[1:]
        values = put(values, name.split("."), Whole(value))
    return values


def _copied(source: Source) -> _Values:
    ref, container, template = source.deployment, source.container, ["spec", "template", "metadata"]
    fields: dict[str, FieldPath] = {
        **{name: [*names.POD_PATH, field] for name, field in _OF_POD.items()},
        **{name: [*container, field] for name, field in _OF_CONTAINER.items()},
        **{
            f"{probe}.{key}": [*container, probe, key]
            for probe in ("livenessProbe", "readinessProbe")
            for key in _PROBE_KEYS
        },
        "rollingUpdate": names.ROLLING_PATH,
        "podAnnotations": [*template, "annotations"],
        "deployment.annotations": ["metadata", "annotations"],
    }
    for name, path in fields.items():
        if source.states(ref, path):
            yield name, _with_nulls(source, name, path)


def _with_nulls(source: Source, name: str, path: FieldPath) -> Any:
    """Helm lays values over the chart's own, so only a null takes one of those away."""
    value = source.take(source.deployment, path)
    if path[-1] == "annotations":
        return {key: each for key, each in (value or {}).items() if not key.startswith(_OWN_MARKS)}
    inner = [each[len(path) :] for each in source.stated[source.deployment] if overlap(each, path)]
    if name == "resources":
        inner += [[section, kind] for section in ("limits", "requests") for kind in ("cpu", "memory")]
    for each in (each for each in inner if each and all(isinstance(step, str) for step in each)):
        value = put(value or {}, each, Whole(None)) if value_at(value, each) is None else value
    return value


def _of_pod(source: Source, rke2_registry: str | None) -> _Values:
    ref, container, prefix = source.deployment, source.container, rke2_registry or ""
    wanted = source.wanted[ref]
    if source.states(ref, [*container, "image"]) and image_of(wanted).startswith(prefix):
        image = source.take(ref, [*container, "image"]).removeprefix(prefix)
        yield from zip(("image.repository", "image.tag"), split_image(image))
    labels = ["spec", "template", "metadata", "labels"]
    if source.states(ref, labels):
        selected = wanted["spec"]["selector"].get("matchLabels", {})
        yield "podLabels", {key: each for key, each in source.take(ref, labels).items() if key not in selected}
    if containers := _take_added(source, [*names.POD_PATH, "containers"], container[-1]):
        yield "extraContainers", containers
    volumes, mounts = [*names.POD_PATH, "volumes"], [*container, "volumeMounts"]
    if [*_take_added(source, volumes, _OWN_VOLUME), *_take_added(source, mounts, _OWN_MOUNT)]:
        yield "extraVolumes", _others(source, volumes, _OWN_VOLUME)
        yield "extraVolumeMounts", _others(source, mounts, _OWN_MOUNT)
        # Its volumes and mounts are among those now.
        yield "extraSecrets", []


def _take_added(source: Source, path: list[Any], own: Obj) -> list[Obj]:
    """The items of a list beside the chart's own, if any of them is stated."""
    inner = (each for each in source.stated[source.deployment] if each[: len(path)] == path and each[len(path) :])
    steps = [each[len(path)] for each in inner if each[len(path)] != own]
    for step in steps:
        source.take(source.deployment, [*path, step])
    return _others(source, path, own) if steps else []


def _others(source: Source, path: FieldPath, own: Obj) -> list[Obj]:
    return [without_defaults(each) for each in value_at(source.wanted[source.deployment], path) if not picks(own, each)]


def _of_count(source: Source) -> _Values:
    """Our autoscaler stays an object of its own. With the chart's, Helm would drop the count to 1 for a moment."""
    seen, refs = source.given.seen, source.plan.refs
    if not source.plan.scaled:
        yield "replicaCount", source.take(source.deployment, COUNT_PATH)
    elif refs.autoscaler in source.added:
        yield "replicaCount", source.plan.count(seen.find(source.deployment))
    for scaler in proportional_scalers(source.deployment, seen.objects):
        if _is_of_release(source, scaler.deployment, _RELEASE_LABELS[:1]):
            yield from _of_proportional(source, ref_of(scaler.deployment), scaler.config)
    if source.plan.serving == refs.daemon_set:
        yield "autoscaler.enabled", False
    for ref, obj in source.wanted.items():
        if ref.kind == refs.autoscaler.kind and _is_of_release(source, obj):
            bounds = {f"hpa.{key}": ["spec", key] for key in ("minReplicas", "maxReplicas")}
            yield from source.take_stated(ref, bounds).items()


def _of_budget(source: Source) -> _Values:
    """The chart's takes the place of ours, unless a run has made that already. Two would block every drain."""
    ours = source.plan.refs.budget
    if ours in source.added and ours not in source.given.seen.live:
        yield "podDisruptionBudget", source.added.pop(ours)["spec"]
    for budget in (each for each in other_budgets(source.given) if _is_of_release(source, each)):
        yield "podDisruptionBudget", budget["spec"]


def _of_proportional(source: Source, deployment: Ref, config: Ref) -> _Values:
    if source.states(deployment, COUNT_PATH):
        yield "autoscaler.enabled", bool(source.take(deployment, COUNT_PATH))
    if source.states(config, ["data", "linear"]):
        parameters = json.loads(source.take(config, ["data", "linear"]))
        yield from ((f"autoscaler.{key}", parameters[key]) for key in ("min", "max") if key in parameters)


def _of_others(source: Source, rke2_registry: str | None) -> _Values:
    service = source.wanted[source.service]
    # Where the chart leaves its Service out, as RKE2's does for Cilium's redirect, a value for that breaks it.
    if _is_of_release(source, service):
        routing = source.take_stated(source.service, {"service.trafficDistribution": ["spec", "trafficDistribution"]})
        yield from routing.items()
    pod_ports = value_at(source.wanted[source.deployment], [*source.container, "ports"]) or []
    domain = "" if rke2_registry is None else source.plan.network.domain
    if values := corefile_values(source.plan.corefile, pod_ports, service["spec"]["ports"], domain):
        source.take(source.config, names.COREFILE_PATH)
        yield from ((name, value) for name, value in values.items() if value or rke2_registry is not None)


def _is_of_release(source: Source, obj: Obj, keys: tuple[str, ...] = _RELEASE_LABELS) -> bool:
    release = labels_of(source.wanted[source.deployment]["spec"]["template"])
    return all(labels_of(obj).get(key) == release.get(key) for key in keys)

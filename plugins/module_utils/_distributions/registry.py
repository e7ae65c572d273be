"""The distributions. Code outside this package knows them only through this file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from .._common.errors import DnsError
from .._kube.objects import Obj
from .._observe.host import Groups, Host, Members
from .._observe.observation import Observation
from .._observe.server import Server, with_api
from .._plan.inputs import Templates
from .._settings import values
from .._settings.settings import Settings
from .base import Distribution, Rendering
from .charts import Helm, Rke2, is_from_chart
from .foreign import Other, Unknown
from .k3s.distribution import K3s
from .k3s.preparing import plan_preparation as plan_preparation
from .kops import Kops
from .kubeadm.distribution import Kubeadm
from .kubespray import Kubespray

# The more particular first: kubespray is built on kubeadm, and a chart can be installed on any.
DISTRIBUTIONS = (Rke2(), Helm(), K3s(), Kops(), Kubespray(), Kubeadm(), Other(), Unknown())


def by_name(name: str) -> Distribution:
    return next(each for each in DISTRIBUTIONS if each.name == name)


def refuse_unknown(wanted: str) -> None:
    served = sorted(each.name for each in DISTRIBUTIONS[:-1])
    values.choice("auto", *served)(wanted, "cluster_dns_distribution")


def detect(seen: Observation, wanted: str = "auto") -> Distribution:
    found = next(each for each in DISTRIBUTIONS if each.runs(seen))
    if wanted in ("auto", found.name):
        return found
    named = by_name(wanted)
    if found is DISTRIBUTIONS[-1] or (named.needs_naming and not found.installs_dns(seen)):
        return named
    # A chart is never taken for a distribution's own add-on.
    if isinstance(found, Other) and not isinstance(named, Other):
        return found
    # A takeover and edits in place cannot stand in for each other.
    if named.template != found.template:
        raise DnsError(
            f"cluster_dns_distribution is {wanted}, but the cluster runs {found.title} ({seen.version}).", "Remove it."
        )
    return named


def under_reconciler(seen: Observation) -> Distribution:
    """Flux and Argo CD apply a chart or plain manifests, whatever has installed the cluster."""
    if not is_from_chart(seen.installed):
        return by_name(Other.name)
    return by_name(Rke2.name if Rke2().runs(seen) else Helm.name)


def render(settings: Settings, templates: Templates) -> Rendering:
    return by_name(K3s.name if settings.distribution == "auto" else settings.distribution).render(settings, templates)


def find_members(groups: Groups, hosts: Mapping[str, Obj]) -> list[Members]:
    return [members for each in DISTRIBUTIONS for members in each.members(groups, hosts)]


def survey_server(known: Server, host: Host, settings: Settings) -> tuple[Server, str]:
    """The server, and its admin kubeconfig."""
    host.load(*(each.usual_paths(settings) for each in DISTRIBUTIONS))
    surveys = {each.name: each.survey(host, settings) for each in DISTRIBUTIONS}
    # An earlier installation may have left its kubeconfig behind.
    kubeconfig = max(reversed(surveys.values()), key=lambda each: (each.installed, bool(each.kubeconfig))).kubeconfig
    details = {name: each.details for name, each in surveys.items() if each.details}
    endpoints = [host.main_address, *(each.endpoint for each in surveys.values())]
    server = replace(
        known,
        addresses=host.addresses,
        hostname=host.hostname,
        details=details,
        follows_peer=not kubeconfig and any(each.follows_peer for each in surveys.values()),
    )
    return with_api(server, kubeconfig, endpoints), kubeconfig

"""The names under which a cluster has its DNS. A chart has others than the usual."""

from __future__ import annotations

from dataclasses import dataclass, field

from . import names
from .objects import Ref
from .selectors import as_query


@dataclass(frozen=True)
class DnsRefs:
    deployment: Ref = names.DEPLOYMENT
    config: Ref = names.CONFIG_MAP
    # By which the Service and the Deployment select the pods.
    pod_labels: dict[str, str] = field(default_factory=names.POD_LABELS.copy)

    @property
    def namespace(self) -> str:
        return self.deployment.namespace

    @property
    def pod_selector(self) -> str:
        return as_query({"matchLabels": self.pod_labels})

    @property
    def daemon_set(self) -> Ref:
        return self.deployment._replace(kind="DaemonSet")

    @property
    def workloads(self) -> tuple[Ref, Ref]:
        return self.deployment, self.daemon_set

    @property
    def budget(self) -> Ref:
        return names.BUDGET._replace(namespace=self.namespace)

    @property
    def autoscaler(self) -> Ref:
        return names.AUTOSCALER._replace(namespace=self.namespace)

    @property
    def extras(self) -> tuple[Ref, ...]:
        return self.autoscaler, *names.MONITORING


USUAL = DnsRefs()

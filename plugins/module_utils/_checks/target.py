"""The DNS under audit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._common.errors import Problem
from .._common.text import sentences
from .._kube import pods as pod_state
from .._kube.nodes import Node, eligible
from .._kube.objects import Obj, Ref, labels_of, ref_of
from .._kube.selectors import selects
from .._observe.observation import Observation
from .._observe.status import Status
from .._plan.memory import Need
from .._plan.plan import Difference


@dataclass(frozen=True)
class AuditTarget:
    seen: Observation
    workload: Obj
    status: Status
    # Set where site.yml does not serve the cluster: where its settings belong.
    settings_home: str = ""
    # Why site.yml would stop, or whether it would find nothing to do. Either way it is no remedy.
    refusal: Problem | None = None
    is_as_planned: bool = False
    differences: Sequence[Difference] = ()
    # Whether a dry run has shown admission policies to hold the settings.
    is_held: bool = False

    @property
    def ref(self) -> Ref:
        return ref_of(self.workload)

    @property
    def template(self) -> Obj:
        return dict(self.workload["spec"]["template"])

    @property
    def is_deployment(self) -> bool:
        return self.ref.kind == "Deployment"

    @property
    def memory_need(self) -> Need:
        return Need.of(self.seen, self.seen.dns.corefile)

    @property
    def eligible_nodes(self) -> list[Node]:
        return eligible(self.seen.nodes, self.template["spec"])

    @property
    def pods(self) -> list[Obj]:
        return [pod for pod in self.seen.pods if pod_state.belongs_to(pod, self.workload)]

    @property
    def budgets(self) -> list[Obj]:
        return [
            obj
            for obj in self.seen.objects
            if obj["kind"] == "PodDisruptionBudget"
            and ref_of(obj).namespace == self.ref.namespace
            and any(selects(obj["spec"].get("selector"), labels_of(pod)) for pod in self.pods)
        ]

    def remedy(self, by_hand: str = "", served: str = "") -> str:
        """What to set and where, or site.yml if that would mend it. `served` names the variable that does."""
        if self.settings_home:
            return f"{by_hand} Its settings belong {self.settings_home}."
        if served:
            return served
        if self.refusal:
            return sentences("site.yml mends this, but would stop now", *self.refusal)
        if self.is_as_planned:
            return sentences(by_hand, "With these variables, site.yml would change nothing.")
        return "Run site.yml."

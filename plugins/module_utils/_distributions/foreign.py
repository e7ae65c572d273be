"""A CoreDNS Deployment from an installer that the collection does not know, under whatever names."""

from __future__ import annotations

from .._common.errors import DnsError
from .._common.text import note_if
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.field_owners import installers_of
from .._kube.objects import dig, ref_of
from .._observe.observation import Observation
from .._plan.inputs import PlanInput
from .._plan.plan import Plan
from .._settings.settings import Settings
from .in_place import DeploymentEdit, InPlace, Persistence


class Other(InPlace):
    name = "other"
    title = "the installer"
    needs_naming = serves_helm = True
    corefile_home = "the installer's settings"
    # Completes "Its settings belong ...".
    home = "with the tool that installed it, such as the add-on settings of a managed cluster"

    def runs(self, seen: Observation) -> bool:
        return False

    def owner(self, seen: Observation) -> str:
        return "something other than k3s, RKE2, kubeadm, kubespray or kOps"

    def installers(self, seen: Observation) -> list[str]:
        return installers_of(seen.installed)

    def refs(self, seen: Observation) -> DnsRefs:
        (_serving, service, config), workload = seen.dns, seen.installed
        if workload is None:
            return USUAL
        deployment = ref_of(workload)._replace(kind="Deployment")
        labels = dig(workload, "spec", "selector", "matchLabels", default={}) | dig(
            service, "spec", "selector", default={}
        )
        return DnsRefs(deployment, ref_of(config) if config else deployment._replace(kind="ConfigMap"), labels)

    def settings_home(self, settings: Settings) -> str:
        return self.home if self.needs_naming and settings.distribution != self.name else ""

    def upgrade_resets(self, seen: Observation) -> str:
        return "The installer's next upgrade may reset the settings."

    def upgrade_remedy(self, settings: Settings) -> str:
        if not self.settings_home(settings):
            return super().upgrade_remedy(settings)
        naming = f"Or set cluster_dns_distribution to {self.name_to_give} for site.yml to serve it."
        return f"Its settings belong {self.home}, and export.yml writes them as files. {naming}"

    @property
    def name_to_give(self) -> str:
        return self.name

    def persist(self, given: PlanInput, edit: DeploymentEdit) -> Persistence:
        line = f"{self.upgrade_resets(given.seen)} Run site.yml after it."
        return Persistence(description=note_if(not given.policy_api, line))

    def plan(self, given: PlanInput) -> Plan:
        self._refuse_unless_named(given)
        return super().plan(given)

    def plan_restore(self, given: PlanInput) -> Plan:
        if not self.is_adopted(given.seen):
            self._refuse_unless_named(given)
        return super().plan_restore(given)

    def _refuse_unless_named(self, given: PlanInput) -> None:
        if self.settings_home(given.settings) and not given.exporting:
            raise DnsError(
                f"This cluster's DNS is managed by {self.owner(given.seen)}, so nothing was changed.",
                f"{self.upgrade_remedy(given.settings)} The audit and the coredns_deployment module work here too.",
            )


class Unknown(Other):
    """What `auto` finds where nothing else runs. No variable can name it."""

    name = "unknown"
    name_to_give = Other.name

    def runs(self, seen: Observation) -> bool:
        return True

    def upgrade_resets(self, seen: Observation) -> str:
        return ""

"""kubeadm, whose upgrade replaces the Deployment whole, but for its count and what a patch file says."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._checks.drift import unchecked_findings
from ..._checks.finding import Finding, as_nodes, finding
from ..._checks.target import AuditTarget
from ..._common.errors import Problem
from ..._common.text import checksum, counted, listing, note_if, warn_if, warning
from ..._common.yaml_io import load_documents
from ..._kube import names
from ..._kube.field_owners import managers_of
from ..._kube.nodes import minor_version
from ..._kube.objects import Obj, Ref, dig
from ..._kube.pods import image_of, image_path, version_of
from ..._observe.file_marks import foreign_in
from ..._observe.host import Host, Paths, Survey
from ..._observe.observation import Observation
from ..._observe.originals import original
from ..._observe.roster import Roster
from ..._observe.server import Server
from ..._plan.file_plan import FilePlan, name_is_taken, on_servers, refuse_unwritable
from ..._plan.inputs import PlanInput
from ..._plan.plan import Plan
from ..._settings.settings import Settings
from ..in_place import DeploymentEdit, InPlace, Persistence
from ..saved_values import HiddenUpgrade
from . import migration
from .image import NEWEST_KNOWN, configured_image, shipped_image
from .patch import patch_text

_CONFIG = Ref("ConfigMap", "kubeadm-config", names.NAMESPACE)
PATCHES_SINCE_MINOR = 31
# kubeadm applies patches in the order of their names, so ours comes after the user's.
PATCH_FILE = "corednsdeploymentzz-clusterdns+strategic.yaml"


class Kubeadm(InPlace):
    name = title = "kubeadm"
    managers = ("kubeadm",)
    corefile_home = "the variables, together with cluster_dns_forward: {policy: random}, which is CoreDNS's default"
    kubeconfigs = ("/etc/kubernetes/admin.conf",)
    related = (_CONFIG,)

    def usual_paths(self, settings: Settings) -> Paths:
        return Paths(self.kubeconfigs, [settings.kubeadm_patch_dir])

    def survey(self, host: Host, settings: Settings) -> Survey:
        patches = host.directory(settings.kubeadm_patch_dir)
        checksums = {name: file["sha256"] for name, file in patches["files"].items()}
        taken = PATCH_FILE in foreign_in(patches)
        details = {"patch_checksums": checksums, "patch_obstacle": patches["obstacle"], "patch_name_is_taken": taken}
        return super().survey(host, settings)._replace(details=details)

    def runs(self, seen: Observation) -> bool:
        return bool(seen.data(_CONFIG))

    def has_stacked_etcd(self, seen: Observation) -> bool:
        return dig(_cluster_configuration(seen), "etcd", "local") is not None

    def upgrade_resets(self, seen: Observation) -> str:
        if _addon_is_disabled(seen):
            return ""
        if not takes_patches(seen):
            return f"Before 1.{PATCHES_SINCE_MINOR}, kubeadm upgrade reads no patch and resets all but the count."
        return "kubeadm upgrade resets the Service's routing, and without --patches all but the count."

    def corefile_resets(self, corefile: str) -> str:
        return ""

    def plan(self, given: PlanInput) -> Plan:
        plan, settings = super().plan(given), given.settings
        if settings.upstreams and migration.passes_for_default(plan.corefile):
            # An upgrade replaces a Corefile that differs from an old default only by its upstream. An option keeps it.
            settings = replace(settings, forward=settings.forward | {"policy": "sequential"})
            plan = super().plan(replace(given, settings=settings))
        problems = _upgrade_problems(given.seen, plan.desired(plan.refs.deployment), plan.desired(plan.refs.config))
        return replace(plan, notes=[*plan.notes, *map(warning, problems)])

    def plan_restore(self, given: PlanInput) -> Plan:
        plan, seen = super().plan_restore(given), given.seen
        image = image_of(seen.installed)
        stays = plan.scope and image == image_of(plan.desired(plan.refs.deployment))
        is_foreign = self.hidden_upgrade(seen) == HiddenUpgrade("") and version_of(_own_image(seen)) < NEWEST_KNOWN
        doubt = f"The image stays {image}, and this collection cannot tell which one kubeadm would now install."
        return replace(plan, notes=[*plan.notes, *note_if(stays and is_foreign, doubt)])

    def hidden_upgrade(self, seen: Observation) -> HiddenUpgrade | None:
        """Each upgrade writes kubeadm's configuration, and with our patch it may leave no other trace."""
        writes = dig(seen.related.get(_CONFIG), "metadata", "managedFields", default=[])
        if takes_patches(seen) and any(each.get("time", "") >= seen.adopted_at for each in writes):
            return HiddenUpgrade(configured_image(_cluster_configuration(seen)))
        return None

    def persist(self, given: PlanInput, edit: DeploymentEdit) -> Persistence:
        settings, seen, roster = given.settings, given.seen, given.roster
        if _addon_is_disabled(seen):
            return Persistence(
                description=["kubeadm's add-on is disabled (dns.disabled), so upgrades leave DNS alone."]
            )
        if given.policy_api and not roster.present:
            return Persistence()
        if not takes_patches(seen):
            return Persistence(notes=[f"{self.upgrade_resets(seen)} Run site.yml again after each upgrade."])
        if not roster.present:
            return Persistence(
                notes=[
                    "This run reaches no control plane node, so no patch file was written or checked, and kubeadm "
                    "upgrade will reset all but the count. Run site.yml after each upgrade, or with an inventory."
                ]
            )
        for server in filter(_name_is_taken, roster.present):
            raise name_is_taken(_path(settings), server.host)
        text = patch_text(edit)

        outdated = [each for each in roster.present if _patches(each).get(PATCH_FILE) != checksum(text)]
        files = _on_each(settings, roster, "write", outdated, "The kubeadm patch has to change", content=text)
        theirs = {name for each in roster.present for name in _patches(each) if name.startswith("corednsdeployment")}
        later = [name for name in theirs if name > PATCH_FILE]
        flag = (
            f"Give every kubeadm upgrade the flag --patches {settings.kubeadm_patch_dir}, or it resets all but the "
            f"count. The Service's routing needs a run of site.yml after an upgrade either way."
        )
        return Persistence(
            files,
            [
                f"The patch {_path(settings)} is on {counted(len(roster.present), 'control plane node')}.",
                *note_if(not given.policy_api, flag),
            ],
            [*roster.notes(), *warn_if(later, f"kubeadm applies your {listing(later)} after ours, so it wins.")],
        )

    def remove_persistence(self, given: PlanInput) -> Persistence:
        settings, roster = given.settings, given.roster
        if not roster.present:
            return Persistence(
                notes=[
                    f"This run reaches no control plane node. If {_path(settings)} is there, the next upgrade applies "
                    f"it: run the restore with the inventory to remove it."
                ]
            )
        patched = list(filter(_has_our_patch, roster.present))
        theirs = listing(each.host for each in roster.present if _name_is_taken(each))
        stays = f"{_path(settings)} on {theirs} is not ours, so it stays, and an upgrade with --patches reads it."
        return Persistence(
            _on_each(settings, roster, "remove", patched, "The kubeadm patch has to go"),
            notes=[*roster.notes(), *note_if(theirs, stays)],
        )

    def findings(self, target: AuditTarget, roster: Roster[Server]) -> Iterator[Finding]:
        yield from super().findings(target, roster)
        for problem in _upgrade_problems(target.seen, target.seen.installed, target.seen.dns.config):
            yield finding("upgrade-refused", [target.ref], *problem)
        if self.is_adopted(target.seen) and takes_patches(target.seen) and not target.is_held:
            if lacking := [server.host for server in roster.present if not _has_our_patch(server)]:
                message = (
                    f"If the next upgrade ends on {listing(lacking)}, it finds no patch and resets the Deployment."
                )
                yield finding("patch-file-missing", as_nodes(lacking), message, "Run site.yml with the inventory.")
            yield from unchecked_findings(roster)


def _upgrade_problems(seen: Observation, deployment: Obj | None, config: Obj | None) -> list[Problem]:
    if _addon_is_disabled(seen):
        return []
    problems = (
        migration.image_problem(image_of(deployment), shipped_image(seen.version), _own_image(seen)),
        migration.corefile_problem(dig(config, *names.COREFILE_PATH, default="")),
    )
    return list(filter(None, problems))


def _own_image(seen: Observation) -> str:
    """The image that kubeadm installed. It is empty if a person has set another since."""
    live = seen.installed
    if not live or managers_of(live, image_path(live)) - {*Kubeadm.managers, names.FIELD_MANAGER}:
        return ""
    return image_of(original(seen, live))


def takes_patches(seen: Observation) -> bool:
    return minor_version(seen.version) >= PATCHES_SINCE_MINOR and not _addon_is_disabled(seen)


def _addon_is_disabled(seen: Observation) -> bool:
    return bool(dig(_cluster_configuration(seen), "dns", "disabled"))


def _path(settings: Settings) -> str:
    return f"{settings.kubeadm_patch_dir.rstrip('/')}/{PATCH_FILE}"


def _cluster_configuration(seen: Observation) -> Obj:
    return next(iter(load_documents(seen.data(_CONFIG).get("ClusterConfiguration", ""))), {})


def _patches(server: Server) -> dict[str, str]:
    """SHA-256 by name in the patch directory."""
    return dict(dig(server.details, Kubeadm.name, "patch_checksums", default={}))


def _name_is_taken(server: Server) -> bool:
    return bool(dig(server.details, Kubeadm.name, "patch_name_is_taken"))


def _has_our_patch(server: Server) -> bool:
    return PATCH_FILE in _patches(server) and not _name_is_taken(server)


def _on_each(
    settings: Settings, roster: Roster[Server], task: str, servers: list[Server], purpose: str, **more: str
) -> FilePlan:
    """The add-on is upgraded from whichever control plane node goes last."""
    if servers:
        roster.refuse_if_incomplete(purpose)
    refuse_unwritable({each.host: dig(each.details, Kubeadm.name, "patch_obstacle") for each in servers})
    inputs = {each.host: {"directory": settings.kubeadm_patch_dir.rstrip("/"), **more} for each in servers}
    return FilePlan(after=on_servers("kubeadm_patch", task, inputs))

"""A stand-in for the servers' disks, and for the part of k3s that applies the manifests on them."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._common.text import checksum
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.yaml_io import load_documents
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.addons import (
    APPLIED_ANNOTATION,
    addon_ref,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.roster import K3sServer
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.kubeadm.distribution import PATCH_FILE
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.server import Server
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.file_plan import RoleCall
from unit.builders import applied_record
from unit.role_files import operations


class Servers:
    def __init__(self, cluster: Any) -> None:
        self._cluster = cluster
        # By host and by name, the files that runs have written.
        self.files: dict[str, dict[str, str]] = {each.host: {} for each in cluster.site.servers}
        # By host, why it takes no file.
        self.failing: dict[str, str] = {}

    def surveyed(self) -> list[Server]:
        return list(map(self._with_files, self._cluster.site.servers))

    def call(self, call: RoleCall) -> dict[str, str]:
        for host, (*_earlier, operation) in operations([call]).items():
            name = PurePosixPath(operation["path"]).name
            if host in self.failing:
                continue
            if "content" in operation:
                self.files[host][name] = operation["content"]
            elif "remove" in operation:
                self.files[host].pop(name, None)
            self._apply_manifests(host, by_force=False)
        return {host: self.failing[host] for host in call.servers if host in self.failing}

    def restart(self, host: str) -> None:
        self._apply_manifests(host, by_force=True)

    def _apply_manifests(self, host: str, by_force: bool) -> None:
        """A running k3s applies a file whose checksum the Addon lacks. One that starts applies them all."""
        server = next(each for each in self._cluster.site.servers if each.host == host)
        files = {layout.STOCK_FILE: getattr(server, "staged", ""), **self.files[host]}
        for name, addon in (layout.MANIFEST_FILE, layout.ADDON), (layout.STOCK_FILE, layout.STOCK_ADDON):
            applied = addon_ref(addon).new(spec={"checksum": checksum(files.get(name, ""))})
            is_new = self._cluster.objects.get(ref_of(applied), {}).get("spec") != applied["spec"]
            if files.get(name) and f"{name}.skip" not in files and (by_force or is_new):
                for obj in load_documents(files[name]):
                    record = {"metadata": {"annotations": {APPLIED_ANNOTATION: applied_record(obj)}}}
                    self._cluster.create(merge(merge(self._cluster.objects.get(ref_of(obj)), obj), record))
                self._cluster.create(applied)

    def _with_files(self, server: Server) -> Server:
        sums = {name: checksum(text) for name, text in self.files[server.host].items()}
        if isinstance(server, K3sServer):
            checksums = server.checksums | sums
            applied = [name for name in checksums if name.endswith(".yaml") and f"{name}.skip" not in checksums]
            return replace(server, checksums=checksums, marked=[*server.marked, *sums], applied=applied)
        return replace(server, details={"kubeadm": {"patch_checksums": sums}}) if PATCH_FILE in sums else server

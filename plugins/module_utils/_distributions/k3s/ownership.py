"""Refuses DNS that is somebody else's to manage."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import PurePosixPath

from ..._common.errors import DnsError
from ..._common.text import listing
from ..._kube import names
from ..._kube.marks import is_marked, takes_our_name
from ..._kube.objects import annotations_of, dig, ref_of
from ..._observe.controllers import refuse_controlled
from ..._observe.observation import Observation
from ..._plan.file_plan import name_is_taken
from . import addons, layout
from .roster import K3sServer

_MOVE_OVER = (
    "To hand DNS over, move that file out of the directory on every server (do not empty it; k3s deletes nothing "
    "when a file goes) and run again."
)


def refuse_foreign_objects(seen: Observation, service_addresses: list[str], servers: Sequence[K3sServer]) -> None:
    for service in seen.other_services:
        if set(dig(service, "spec", "clusterIPs", default=[])) & set(service_addresses):
            owner = annotations_of(service).get("meta.helm.sh/release-name")
            raise DnsError(
                f"{ref_of(service)}{f', of the Helm release {owner},' if owner else ''} holds the cluster's DNS "
                "address.",
                "Set replicas and strategy where it comes from, or use the coredns_deployment module alone.",
            )
    refuse_controlled(seen.live.values())
    deployment = seen.live.get(names.DEPLOYMENT)
    if deployment and deployment["spec"]["selector"] != {"matchLabels": names.POD_LABELS}:
        raise DnsError(
            f"{names.DEPLOYMENT} does not select exactly {names.POD_SELECTOR}, so it is not k3s's CoreDNS, and k3s "
            "would delete it to apply ours.",
            "Use the coredns_deployment module alone on it.",
        )
    if takes_our_name(seen.find(names.DAEMON_SET)):
        raise DnsError(
            f"{names.DAEMON_SET} was not made by this collection.", "Remove it, or go on managing it yourself."
        )
    _refuse_foreign_addon(seen, servers)


def has_our_addon(seen: Observation, servers: Sequence[K3sServer] = ()) -> bool:
    """k3s makes the Addon, and names it after any file. It is ours if we have adopted this cluster's DNS."""
    addon = seen.related.get(addons.addon_ref(layout.ADDON))
    if addon is None or PurePosixPath(dig(addon, "spec", "source", default="")).name not in ("", layout.MANIFEST_FILE):
        return False
    on_disk = any(layout.MANIFEST_FILE in server.marked for server in servers)
    return on_disk or seen.has_backup or any(map(is_marked, [addon, *seen.live.values()]))


def _refuse_foreign_addon(seen: Observation, servers: Sequence[K3sServer]) -> None:
    ref = addons.addon_ref(layout.ADDON)
    if ref in seen.related and not has_our_addon(seen, servers):
        source = dig(seen.related[ref], "spec", "source", default="its file")
        raise DnsError(
            f"{ref} was not made by this collection, and k3s would delete its objects to apply our manifest.",
            f"Give {source} another name on every server, wait until k3s has applied it, and delete that Addon.",
        )
    if pruned := [
        str(ref_of(obj)) for obj in seen.neighbours if addons.is_owned_by(obj, layout.ADDON) and not is_marked(obj)
    ]:
        raise DnsError(
            f"k3s would delete {listing(pruned)} to apply our manifest, as part of an earlier {ref}.",
            f"Remove the label {addons.HASH_LABEL} there.",
        )


def refuse_foreign_files(server: K3sServer) -> None:
    for path, declared in server.conflicting.items():
        raise DnsError(f"{server.path(path)} on {server.host} declares {declared} and would fight ours.", _MOVE_OVER)
    for path in server.foreign:
        if path == layout.MANIFEST_FILE or PurePosixPath(path).name == layout.MANIFEST_SKIP_FILE:
            raise name_is_taken(server.path(path), server.host)
    for path in server.applied:
        # k3s names an Addon after the file, up to its first dot, in whichever directory.
        if path != layout.MANIFEST_FILE and PurePosixPath(path).name.partition(".")[0] == layout.ADDON:
            raise DnsError(
                f"k3s would take {server.path(path)} on {server.host} and our manifest for one Addon, and each would "
                "delete the other's objects.",
                "Rename it.",
            )
    if addons.is_disabled(layout.MANIFEST_FILE, server.flags.get("disable", [])):
        raise DnsError(
            f"The disable setting of {server.host} has an empty entry or names {layout.ADDON}, so k3s would uninstall "
            "our manifest.",
            "Remove that entry.",
        )


def refuse_disabling_others(server: K3sServer, method: str) -> None:
    """Disabling the add-on must not take a user's manifest with it."""
    for path in server.applied:
        masked = path.endswith(f"/{layout.STOCK_FILE}")
        uninstalled = method == "config" and addons.is_disabled(path, [layout.STOCK_ADDON])
        if path != layout.STOCK_FILE and (masked or uninstalled):
            raise DnsError(
                f"k3s would take {server.path(path)} on {server.host} for part of the add-on that this run disables.",
                "Rename it so that neither the file nor a directory above it is called coredns.",
            )
    if method == "config" and server.drop_in_overridden_by and not server.disabled_at:
        raise DnsError(
            f"{server.drop_in_overridden_by} on {server.host} sets disable after our drop-in and would discard it.",
            "Write disable+ there instead.",
        )

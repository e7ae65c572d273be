"""The file operations of a run, for each server and in a safe order."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .._kube.objects import Obj
from . import layout
from .roster import Roster
from .server import Server

# Operations by inventory host. A host with nothing to do has no entry.
FileOps = dict[str, list[Obj]]


@dataclass(frozen=True)
class FilePlan:
    # Before the cluster is touched, and their undoing should the change fail.
    prepare: FileOps = field(default_factory=dict)
    undo: FileOps = field(default_factory=dict)
    # Once the change is verified: first the manifest, then the add-on's switches.
    manifest: FileOps = field(default_factory=dict)
    addon: FileOps = field(default_factory=dict)

    @property
    def hosts(self) -> set[str]:
        return {*self.prepare, *self.manifest, *self.addon}


def checksum(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


def choose_method(wanted: str, roster: Roster, adopted: bool) -> str:
    """A skip file keeps node names and the bundled image in view. Only `config` outlasts a wiped directory."""
    if wanted != "auto":
        return wanted
    wiped = any(server.installer_wipes_manifests for server in roster.present)
    # k3s stages its manifest at every start, so where that is gone before our first run, something removes it.
    wiped = wiped or not (adopted or any(server.staged for server in roster.deployers))
    return "config" if wiped or any(server.disables_coredns for server in roster.present) else "skip_file"


def plan_takeover(roster: Roster, method: str, manifest: str, applied_checksum: str, hold: bool) -> FilePlan:
    def write_manifest(server: Server) -> Iterable[Obj]:
        if server.checksums.get(layout.MANIFEST_FILE) != checksum(manifest) or applied_checksum != checksum(manifest):
            # k3s looks at a file again only when its time has changed, even if the Addon shows other content.
            yield {**_write(server.path(layout.MANIFEST_FILE), manifest), "touch": True}
        if hold or layout.HOLD_FILE in server.marked:
            yield _remove(server.path(layout.HOLD_FILE))

    def switch_addon(server: Server) -> Iterable[Obj]:
        if method == "config" and not server.disables_coredns:
            yield _write(server.drop_in_path, layout.DROP_IN)
        if method == "skip_file" and server.has_drop_in:
            yield _remove(server.drop_in_path)

    return FilePlan(
        prepare=_each(roster, lambda server: [_write(server.path(name)) for name in _masks_lacking(server, hold)]),
        undo=_each(roster, lambda server: [_remove(server.path(name)) for name in _masks_lacking(server, hold)]),
        manifest=_each(roster, write_manifest),
        addon=_each(roster, switch_addon),
    )


def plan_restore(roster: Roster, hold: bool) -> FilePlan:
    def prepare(server: Server) -> Iterable[Obj]:
        yield from (_write(server.path(name)) for name in _masks_lacking(server, hold))
        if server.has_drop_in:
            yield _remove(server.drop_in_path)

    def undo(server: Server) -> Iterable[Obj]:
        if server.has_drop_in:
            yield _write(server.drop_in_path, layout.DROP_IN)
        yield from (_remove(server.path(name)) for name in _masks_lacking(server, hold))

    def remove_manifest(server: Server) -> Iterable[Obj]:
        return [_remove(server.path(layout.MANIFEST_FILE)), _remove(server.path(layout.HOLD_FILE))]

    def enable_addon(server: Server) -> Iterable[Obj]:
        return [_remove(server.path(layout.SKIP_FILE)), {"path": server.path(layout.STOCK_FILE), "touch": True}]

    return FilePlan(*(_each(roster, operations) for operations in (prepare, undo, remove_manifest, enable_addon)))


def _masks_lacking(server: Server, hold: bool) -> list[str]:
    masks = [layout.SKIP_FILE, layout.HOLD_FILE] if hold else [layout.SKIP_FILE]
    return [name for name in masks if name not in server.checksums]


def _each(roster: Roster, operations: Callable[[Server], Iterable[Obj]]) -> FileOps:
    return {server.host: found for server in roster.present if (found := list(operations(server)))}


def _write(path: str, content: str = layout.HEADER) -> Obj:
    return {"path": path, "content": content}


def _remove(path: str) -> Obj:
    return {"path": path, "remove": True}

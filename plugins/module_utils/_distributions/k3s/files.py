"""What a run does on the k3s servers, in an order that is safe wherever it stops."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

from ..._common.limits import HOST_SECONDS
from ..._common.text import checksum, listing, warning
from ..._plan.file_plan import FilePlan, RoleCall, name_is_taken, on_servers
from . import layout
from .roster import K3sRoster, K3sServer
from .service import restart_command


def choose_method(wanted: str, roster: K3sRoster, adopted: bool) -> str:
    """A skip file keeps node names and the bundled image in view. Only `config` outlasts a wiped directory."""
    if wanted != "auto":
        return wanted
    wiped = any(server.installer_wipes_manifests for server in roster.present)
    # k3s stages its manifest at every start, so where that is gone before our first run, something removes it.
    wiped = wiped or not (adopted or any(server.staged for server in roster.deployers))
    return "config" if wiped or any(server.disables_coredns for server in roster.present) else "skip_file"


def plan_takeover_files(
    roster: K3sRoster, method: str, manifest: str, applied_checksum: str, undo_unmasks: bool
) -> FilePlan:
    """With `undo_unmasks`, an undo removes a killed run's skip files too."""
    servers, skips_ours = roster.present, applied_checksum not in ("", checksum(manifest))
    outdated = [each for each in servers if each.checksums.get(layout.MANIFEST_FILE) != checksum(manifest)]
    # k3s looks at a file again only when its time has changed, even if the Addon shows other content.
    unapplied = [each for each in servers if each not in outdated and applied_checksum != checksum(manifest)]
    disabling = [each for each in servers if method == "config" and not each.disables_coredns]
    closed = [each for each in servers if method == "config" and each.drop_in_is_closed]
    for server in (each for each in disabling if each.drop_in_name_is_taken):
        raise name_is_taken(f"{server.drop_in_dir}/{layout.DROP_IN_FILE}", server.host)
    before, undo = _masks(roster, skips_ours)
    if undo_unmasks:
        role, name = (
            ("k3s_manifest", layout.MANIFEST_SKIP_FILE) if applied_checksum else ("k3s_addon", layout.SKIP_FILE)
        )
        undo += _manifests(role, "unskip", [each for each in servers if name in each.marked])
    after = [
        *_manifests("k3s_manifest", "write", outdated, content=manifest),
        *_manifests("k3s_manifest", "touch", unapplied),
        *_manifests(
            "k3s_manifest",
            "unskip",
            [each for each in servers if skips_ours or layout.MANIFEST_SKIP_FILE in each.marked],
        ),
        *_open_directories(servers),
        *_drop_ins("disable", [*disabling, *closed]),
        *_drop_ins("enable", [each for each in servers if method == "skip_file" and each.has_drop_in]),
    ]
    return FilePlan(before, undo, after)


def plan_restore_files(roster: K3sRoster, restarting: list[K3sServer], timeout: int) -> FilePlan:
    servers = roster.present
    before, undo = _masks(roster, skips_ours=not restarting)
    disabled = [each for each in servers if each.has_drop_in]
    after = [
        *_manifests("k3s_manifest", "remove", servers),
        *_manifests("k3s_manifest", "unskip", servers),
        *_manifests("k3s_addon", "unskip", [each for each in servers if layout.SKIP_FILE not in each.foreign]),
        *_manifests("k3s_addon", "touch", [each for each in servers if each.staged]),
    ]
    restarts = [
        work
        for each in restarting
        for work in _manifests("k3s_addon", "restart", [each], command=restart_command(each.service), timeout=timeout)
    ]
    before += [*_open_directories(servers), *_drop_ins("enable", disabled)]
    return FilePlan(before, _drop_ins("disable", disabled) + undo, after, before + restarts if restarts else [])


def applies_stock_again(roster: K3sRoster) -> bool:
    """Whether any server will after a restore, which leaves the operator's own skip files."""
    return any(server.staged and not _own_skip_files(server) for server in roster.deployers)


def describe_restored(roster: K3sRoster) -> list[str]:
    skips = listing(f"{each.path(path)} on {each.host}" for each in roster.present for path in _own_skip_files(each))
    if skips and not applies_stock_again(roster):
        return [
            f"DNS is as k3s's own add-on has it now. Your {skips} stays, so k3s does not apply that add-on: it will "
            "neither reset nor upgrade DNS until you remove the file and restart k3s."
        ]
    usual = "DNS is with k3s's own add-on. k3s keeps the replica count, and resets all else at each start."
    return [usual, *([f"Your {skips} stays, so only the other servers apply the add-on."] if skips else [])]


def closed_directory_notes(roster: K3sRoster) -> list[str]:
    return [
        warning(
            f"Only root can read {each.drop_in_dir} on {each.host}, so k3s and kubectl warn or fail there for other "
            "users. It is older than our drop-in or holds other files, so its mode stays. If it hides no secret, run "
            f"`chmod 755 {each.drop_in_dir}`."
        )
        for each in roster.present
        if each.drop_in_dir_is_closed and not each.drop_in_dir_is_ours
    ]


def _own_skip_files(server: K3sServer) -> list[str]:
    """k3s heeds one in any directory below the manifests."""
    return [path for path in server.foreign if PurePosixPath(path).name == layout.SKIP_FILE]


def _open_directories(servers: list[K3sServer]) -> list[RoleCall]:
    """This comes before the drop-in changes, since that is what shows the directory to be ours."""
    return _drop_ins("open", [each for each in servers if each.drop_in_dir_is_ours])


def _masks(roster: K3sRoster, skips_ours: bool) -> tuple[list[RoleCall], list[RoleCall]]:
    """What keeps k3s from applying a manifest over the change, and what takes that back."""
    unskipped = [each for each in roster.present if layout.SKIP_FILE not in (*each.marked, *each.foreign)]
    exposed = [each for each in roster.present if skips_ours and layout.MANIFEST_SKIP_FILE not in each.checksums]
    bare = [each for each in unskipped if each.manifests_dir in each.missing_dirs]
    before = [*_manifests("k3s_addon", "directory", bare), *_manifests("k3s_addon", "skip", unskipped)]
    undo = [*_manifests("k3s_addon", "unskip", unskipped), *_manifests("k3s_manifest", "unskip", exposed)]
    return before + _manifests("k3s_manifest", "skip", exposed), undo


def _manifests(role: str, tasks_from: str, servers: list[K3sServer], **more: Any) -> list[RoleCall]:
    inputs = {each.host: {"directory": each.manifests_dir, **more} for each in servers}
    return on_servers(role, tasks_from, inputs, HOST_SECONDS + more.get("timeout", 0))


def _drop_ins(tasks_from: str, servers: list[K3sServer]) -> list[RoleCall]:
    return on_servers("k3s_addon", tasks_from, {each.host: {"directory": each.drop_in_dir} for each in servers})

"""Brings the files of an export into their directory on the controller."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..module_utils._common.errors import DnsError
from ..module_utils._kube.names import FILE_MARK
from ..module_utils._plan.file_plan import name_is_taken
from ._host_action import Vars


def write_files(directory: str, files: Mapping[str, str], check_mode: bool) -> list[Vars]:
    """Returns the diff. A file of ours that has no text now is removed, and no file of anybody else's is touched."""
    wanted = {Path(directory).expanduser().absolute() / name: text for name, text in files.items()}
    try:
        found = {path: path.read_text(encoding="utf-8-sig", errors="replace") for path in wanted if path.exists()}
        ours = {path: text for path, text in found.items() if text.startswith(FILE_MARK)}
        for path in (path for path in found if wanted[path] and path not in ours):
            raise name_is_taken(str(path), "the controller")
        changed = [path for path, text in wanted.items() if text != ours.get(path, "")]
        for path in () if check_mode else changed:
            path.parent.mkdir(parents=True, exist_ok=True)
            if wanted[path]:
                path.write_text(wanted[path], encoding="utf-8")
            else:
                path.unlink()
    except OSError as error:
        raise DnsError(f"The files cannot be written: {error}", "Correct cluster_dns_render_dir.") from error
    return [
        {"before_header": str(path), "after_header": str(path), "before": ours.get(path, ""), "after": wanted[path]}
        for path in changed
    ]

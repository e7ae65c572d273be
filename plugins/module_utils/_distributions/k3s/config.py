"""k3s's settings on one server, put together as k3s does it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from ..._common.errors import HostProblem
from ..._common.yaml_io import load_yaml
from ..._observe.file_marks import is_marked
from . import layout
from .service import flag_values

# The controller has PyYAML, and nothing here runs on a node.
with contextlib.suppress(ImportError):
    import yaml

_ENVIRONMENT = {"data-dir": "K3S_DATA_DIR", "write-kubeconfig": "K3S_KUBECONFIG_OUTPUT"}


class K3sConfig:
    def __init__(self, service: dict[str, Any], configs: Iterable[tuple[str, str]]) -> None:
        self._service = service
        self._texts = dict(configs)
        self._files = {path: _parse(path, text) for path, text in self._texts.items()}

    def values(self, name: str) -> list[str]:
        """In order of precedence, lowest first. For a list such as `disable`, all of them count."""
        from_environment = self._service["environment"].get(_ENVIRONMENT.get(name, ""))
        return [
            *([from_environment] if from_environment else []),
            *(value for _path, value in self._from_files(name)),
            *flag_values(self._service["arguments"], name),
        ]

    def last(self, name: str, default: str = "") -> str:
        return next(reversed(self.values(name)), default)

    def disabled(self) -> list[str]:
        return [part for value in self.values("disable") for part in _split(value)]

    def has_drop_in(self) -> bool:
        return any(map(self._is_our_drop_in, self._files))

    def disabled_by_user_at(self) -> str:
        """The file and line by which the user disables coredns."""
        places = {
            path: self._texts[path]
            for path, value in self._from_files("disable")
            if layout.STOCK_ADDON in _split(value) and not self._is_our_drop_in(path)
        }
        if any(layout.STOCK_ADDON in _split(value) for value in flag_values(self._service["arguments"], "disable")):
            places.update(self._service["files"])
        lines = (
            f"{path}, line {number},"
            for path, text in places.items()
            for number, line in enumerate(text.splitlines(), 1)
            if re.search(r"(?<![\w./-])coredns(?![\w./-])", line.partition("#")[0])
        )
        return next(lines, next(iter(places), ""))

    def overriding_drop_in(self) -> str:
        later = (path for path in self._files if ".d/" in path and PurePosixPath(path).name > layout.DROP_IN_FILE)
        return next((path for path in later if "disable" in self._files[path]), "")

    def _from_files(self, name: str) -> list[tuple[str, str]]:
        """A plain key replaces what came before it; a key with "+" appends."""
        found: list[tuple[str, str]] = []
        for path, settings in self._files.items():
            for key, value in settings.items():
                if key in (name, f"{name}+"):
                    items = [(path, str(each)) for each in (value if isinstance(value, list) else [value])]
                    found = items if key == name else found + items
        return found

    def _is_our_drop_in(self, path: str) -> bool:
        return PurePosixPath(path).name == layout.DROP_IN_FILE and is_marked(self._texts[path])


def _split(value: str) -> list[str]:
    return [part.strip() for part in value.split(",")]


def _parse(path: str, text: str) -> dict[str, Any]:
    try:
        # Every value is a command-line flag to k3s, so every scalar stays text.
        settings = next(iter(load_yaml(text, typed=False)), None) or {}
    except yaml.YAMLError as error:
        # The parser's own message would quote the line, which may hold the cluster's token.
        mark = getattr(error, "problem_mark", None)
        raise HostProblem(f"has invalid YAML in {path}{f', line {mark.line + 1}' if mark else ''}") from None
    if not isinstance(settings, dict):
        raise HostProblem(f"has no settings but other text in {path}")
    return settings

"""Which files of the manifests directory count, and what they hold."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath
from typing import Any

import yaml

from lab.errors import LabError
from lab.kube import Object

EXTENSIONS = (".yaml", ".yml", ".json")


class _Loader(yaml.CSafeLoader):
    """Leaves dates as the strings that Kubernetes takes them for."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def walk(directory: Path) -> list[Path]:
    """All files, in byte order of their paths. A dangling link fails the whole walk."""
    return sorted(_files(directory, follow_links=True), key=os.fsencode)


def _files(directory: Path, follow_links: bool) -> Iterator[Path]:
    for path in directory.iterdir():
        if not path.is_symlink():
            yield from _files(path, follow_links) if path.is_dir() else [path]
        elif follow_links and path.resolve(strict=True).is_dir():
            yield from _files(path, follow_links=False)
        else:
            yield path


def addon_name(path: PurePath) -> str:
    return path.name.partition(".")[0]


def is_disabled(relative_path: PurePath, disables: Collection[str]) -> bool:
    # The first directory tested is the empty one, so an empty value disables every file.
    parts = relative_path.parts
    if any("/".join(parts[:depth]) in disables for depth in range(len(parts))):
        return True
    return _has_manifest_extension(relative_path) and relative_path.name.rpartition(".")[0] in disables


def is_skipped(path: PurePath, all_names: Collection[str]) -> bool:
    """A skip file masks its name in every subdirectory."""
    return path.name.startswith(".") or f"{path.name}.skip" in all_names or not _has_manifest_extension(path)


def _has_manifest_extension(path: PurePath) -> bool:
    return path.name.lower().endswith(EXTENSIONS)


def parse(content: bytes) -> list[Object]:
    objects: list[Object] = []
    # Kubernetes splits the stream on these lines first, so an anchor does not reach into the next document.
    for text in re.split(rb"(?m)^---[ \t]*(?:#.*)?\r?$", content):
        try:
            document = yaml.load(text, _Loader)
        except yaml.YAMLError as error:
            raise LabError(str(error)) from error
        if isinstance(document, dict) and "items" in document:
            objects += map(_checked, document["items"] or [])
        elif document is not None:
            objects.append(_checked(document))
    return objects


def _checked(document: Any) -> Object:
    if not isinstance(document, dict) or not document.get("kind") or not document.get("apiVersion"):
        raise LabError(f"Object 'Kind' is missing in {document!r}")
    if not isinstance(document.get("metadata"), dict):
        document["metadata"] = {}
    return document

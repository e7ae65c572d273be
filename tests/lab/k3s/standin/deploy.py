"""The deploy controller: goes through the manifests directory, and applies each file in the name of an Addon."""

import contextlib
import hashlib
import logging
import socket
import time
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path

from lab.errors import LabError
from lab.k3s.standin import manifests, objectset
from lab.k3s.standin.kinds import Discovery, Kind
from lab.kube import SYSTEM, ApiError, Client, Object

ADDONS = "/apis/k3s.cattle.io/v1/namespaces/kube-system/addons"
KINDS_ANNOTATION = "addon.k3s.cattle.io/gvks"


class Watcher:
    def __init__(self, api: Client, directory: Path, disables: Collection[str]) -> None:
        self._api = api
        self._discovery = Discovery(api)
        self._directory = directory
        self._disables = disables
        self._force = True  # Until one pass has no error in any file.
        self._seen_mtimes: dict[Path, int] = {}

    def run_pass(self) -> Object:
        """Returns when the pass started, whether it was forced, and its errors."""
        record = {"started": time.time(), "forced": self._force}
        errors = self._process_files()
        if errors:
            logging.error("Failed to process config: %s", "; ".join(errors))
        else:
            self._force = False
        return record | {"errors": errors}

    def _process_files(self) -> list[str]:
        try:
            mtimes = {path: path.lstat().st_mtime_ns for path in manifests.walk(self._directory)}
        except OSError as error:
            return [str(error)]
        names, errors = {path.name for path in mtimes}, []
        for path, mtime in mtimes.items():
            try:
                if manifests.is_disabled(path.relative_to(self._directory), self._disables):
                    self._uninstall(path)
                elif not manifests.is_skipped(path, names) and (self._force or self._seen_mtimes.get(path) != mtime):
                    self._deploy(path)
                    self._seen_mtimes[path] = mtime
            except Exception as error:  # No content of one file may stop the others.
                errors.append(f"failed to process {path}: {error}")
        return errors

    def _deploy(self, path: Path) -> None:
        name = manifests.addon_name(path)
        addon = self._api.find(f"{ADDONS}/{name}") or self._api.create(ADDONS, _new_addon(name, path))
        with self._warning(addon, "ReadManifestFailed", f'Read manifest at "{path}"'):
            content = path.read_bytes()
        checksum = hashlib.sha256(content).hexdigest()
        if not self._force and checksum == addon.get("spec", {}).get("checksum"):
            return
        with self._warning(addon, "ParseManifestFailed", f'Parse manifest at "{path}"'):
            objects = manifests.parse(content)
        with self._warning(addon, "ValidateManifestFailed", f'Validate GVKs for manifest at "{path}"'):
            earlier_kinds = self._served(_recorded_kinds(addon))

        self._event(addon, "Normal", "ApplyingManifest", f'Applying manifest at "{path}"')
        with self._warning(addon, "ApplyManifestFailed", f'Applying manifest at "{path}"'):
            objectset.apply(self._api, self._discovery, name, objects, earlier_kinds)
        self._event(addon, "Normal", "AppliedManifest", f'Applied manifest at "{path}"')

        kinds = dict.fromkeys(map(Kind.of, objects))
        addon["metadata"].setdefault("annotations", {})[KINDS_ANNOTATION] = ";".join(map(str, kinds))
        addon["spec"] = {"source": str(path), "checksum": checksum}
        self._api.replace(f"{ADDONS}/{name}", addon)

    def _uninstall(self, path: Path) -> None:
        """Deletes whatever carries the Addon's hash. The file only says which kinds to search."""
        name = manifests.addon_name(path)
        addon = (self._api.find(f"{ADDONS}/{name}") if name else None) or _new_addon(name, path)
        kinds = _recorded_kinds(addon)
        with contextlib.suppress(LabError), self._warning(addon, "ParseManifestFailed", f'Parse manifest at "{path}"'):
            kinds += map(Kind.of, manifests.parse(path.read_bytes()))
        objectset.apply(self._api, self._discovery, name, [], self._served(kinds))
        path.unlink()
        self._event(addon, "Normal", "DeletingManifest", f'Deleting manifest at "{path}"')
        if name:  # A dotfile has none, and the path would name every Addon.
            self._api.delete(f"{ADDONS}/{name}")

    def _served(self, kinds: list[Kind]) -> list[Kind]:
        return [kind for kind in kinds if self._discovery.resource(kind)]

    @contextlib.contextmanager
    def _warning(self, addon: Object, reason: str, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._event(addon, "Warning", reason, f"{action} failed: {error}")
            raise

    def _event(self, addon: Object, kind: str, reason: str, message: str) -> None:
        logging.info("%s: %s", reason, message)
        identity = {key: addon["metadata"].get(key) for key in ("name", "namespace", "uid", "resourceVersion")}
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        event = {
            "metadata": {"name": f"{identity['name']}.{time.time_ns():x}"},
            "involvedObject": {"apiVersion": "k3s.cattle.io/v1", "kind": "Addon", **identity},
            "source": {"component": "deploy", "host": socket.gethostname()},
            "type": kind,
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        }
        with contextlib.suppress(ApiError):  # Events are best effort in k3s too.
            self._api.create(f"{SYSTEM}/events", event)


def _new_addon(name: str, source: Path) -> Object:
    metadata = {"name": name, "namespace": "kube-system"}
    return {"apiVersion": "k3s.cattle.io/v1", "kind": "Addon", "metadata": metadata, "spec": {"source": str(source)}}


def _recorded_kinds(addon: Object) -> list[Kind]:
    recorded = addon["metadata"].get("annotations", {}).get(KINDS_ANNOTATION, "")
    return [Kind.parse(text) for text in recorded.split(";") if ", Kind=" in text]

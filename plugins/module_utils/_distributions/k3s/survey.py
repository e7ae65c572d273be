"""What a server's files say about its k3s."""

from __future__ import annotations

import glob
from pathlib import PurePosixPath

from ..._common.yaml_io import load_documents
from ..._kube import migrations, names
from ..._kube.objects import Obj, dig, ref_of
from ..._observe.file_marks import foreign_in, marked_in
from ..._observe.host import Host, Paths, Survey
from ..._settings.settings import Settings
from . import addons, layout, service
from .config import K3sConfig
from .installers import ENDPOINT_VARIABLES, installer_wipes_manifests

_UNIT_DIRS = ("/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system")
_UNITS = (*(f"{directory}/k3s*.service" for directory in _UNIT_DIRS), "/etc/init.d/k3s*")
_UNIT_DROP_INS = f"{_UNIT_DIRS[0]}/k3s*.d/*.conf"
_USUAL_ENVIRONMENT = ("/etc/default/k3s", "/etc/sysconfig/k3s", f"{_UNIT_DIRS[0]}/k3s.service.env")
_PLANNED_FLAGS = ("cluster-dns", "cluster-domain", "service-cidr", "system-default-registry")
# k3s writes this file at each start, in the same moment as the add-on's manifest.
_STAGED_BESIDE = "rolebindings.yaml"
_MOMENT_SECONDS = 2


def usual_k3s_paths(settings: Settings) -> Paths:
    files = [*_UNITS, _UNIT_DROP_INS, *_USUAL_ENVIRONMENT, layout.DEFAULT_KUBECONFIG]
    manifests = layout.manifests_dir(settings.k3s_data_dir or layout.DEFAULT_DATA_DIR)
    return Paths([*files, *_config_patterns(layout.DEFAULT_CONFIG)], [manifests, f"{layout.DEFAULT_CONFIG}.d"])


def survey_k3s(host: Host, settings: Settings) -> Survey:
    started = _read_service(host)
    flags = service.flag_values(started["arguments"], "config")
    config_path = started["environment"].get("K3S_CONFIG_FILE") or (flags[-1] if flags else layout.DEFAULT_CONFIG)
    if not started["name"]:
        config_path = str(dig(host.peer, layout.NAME, "drop_in_dir", default=f"{config_path}.d")).removesuffix(".d")
    texts = host.texts(*_config_patterns(config_path)).items()
    config = K3sConfig(
        started, [each for each in texts if each[0].lower().endswith((config_path.lower(), ".yaml", ".yml"))]
    )
    data_dir = settings.k3s_data_dir or config.last("data-dir")
    if not data_dir and not host.directory(layout.manifests_dir(layout.DEFAULT_DATA_DIR))["parent_exists"]:
        # k3s-ansible will link the default directory to this one, which fails if files are in the way.
        data_dir = host.installer_variable("k3s_server_location")
    # A server without k3s will be installed like the others, so its files go where they have theirs.
    follows_peer = not (started["name"] or data_dir)
    peer = host.peer.get(layout.NAME, {}) if follows_peer else {}
    manifests_dir = peer.get("manifests_dir") or layout.manifests_dir(data_dir or layout.DEFAULT_DATA_DIR)
    drop_in_dir = f"{config_path}.d"
    directories = {path: host.directory(path) for path in (manifests_dir, drop_in_dir)}
    details = {
        "service": started["name"],
        "flags": {"disable": config.disabled(), **{name: config.values(name) for name in _PLANNED_FLAGS}},
        "manifests_dir": manifests_dir,
        "data_dir_exists": directories[manifests_dir]["parent_exists"],
        "missing_dirs": [path for path, found in directories.items() if not found["exists"]],
        "drop_in_dir": drop_in_dir,
        "write_obstacle": directories[manifests_dir]["obstacle"],
        "installer_wipes_manifests": installer_wipes_manifests(host.variables["group_names"], host.variables),
        "disabled_at": config.disabled_by_user_at(),
        "has_drop_in": config.has_drop_in(),
        "drop_in_overridden_by": config.overriding_drop_in(),
        **_describe_drop_ins(directories[drop_in_dir]),
        **_describe_manifests(directories[manifests_dir], config),
    }
    kubeconfig = host.text(config.last("write-kubeconfig", layout.DEFAULT_KUBECONFIG))
    return Survey(
        bool(started["name"]), kubeconfig, host.installer_variable(*ENDPOINT_VARIABLES), details, follows_peer
    )


def _config_patterns(main: str) -> list[str]:
    """In the order in which k3s reads them. It reads hidden drop-ins too."""
    return [glob.escape(main), f"{glob.escape(main)}.d/.*", f"{glob.escape(main)}.d/*"]


def _read_service(host: Host) -> Obj:
    """The service that starts a k3s server here. Its name is empty if there is none."""
    for path, text in host.texts(*_UNITS).items():
        unit = PurePosixPath(path)
        texts = {path: text} | {
            name: each for name, each in host.texts(_UNIT_DROP_INS).items() if f"/{unit.name}.d/" in name
        }
        whole = "\n".join(texts.values()).replace("%N", unit.stem)
        environment_texts = host.texts(*map(glob.escape, service.environment_files(whole)))
        variables = service.environment(whole, list(environment_texts.values()))
        arguments = service.server_arguments(whole, variables)
        if arguments is not None:
            return {
                "name": unit.name,
                "arguments": arguments,
                "environment": variables,
                "files": texts | environment_texts,
            }
    return {"name": "", "arguments": [], "environment": {}, "files": {}}


def _describe_drop_ins(directory: Obj) -> Obj:
    foreign = foreign_in(directory)
    ours = directory["files"][layout.DROP_IN_FILE] if layout.DROP_IN_FILE in marked_in(directory) else {}
    modes = migrations.closed_modes(directory, ours, has_foreign_files=bool(foreign))
    return {"drop_in_name_is_taken": layout.DROP_IN_FILE in foreign, **modes}


def _describe_manifests(directory: Obj, config: K3sConfig) -> Obj:
    files = directory["files"]
    masked = {PurePosixPath(path).name.removesuffix(".skip") for path in files if path.endswith(".skip")}
    applied = [
        path
        for path in files
        if addons.is_manifest(path)
        and PurePosixPath(path).name not in masked
        and not addons.is_disabled(path, config.disabled())
    ]
    others = [path for path in applied if path not in (layout.STOCK_FILE, layout.MANIFEST_FILE)]
    staged, beside = files.get(layout.STOCK_FILE, {}), files.get(_STAGED_BESIDE, {})
    return {
        "checksums": {path: file["sha256"] for path, file in files.items()},
        "marked": marked_in(directory),
        "other_entries": directory["others"],
        "applied": applied,
        "conflicting": {path: declared for path in others if (declared := _dns_object(files[path]["text"]))},
        "staged": staged.get("text", ""),
        # An edit is gone from that file at the next start, and must not then go from our manifest with it.
        "staged_by_hand": bool(staged and beside) and abs(staged["age"] - beside["age"]) > _MOMENT_SECONDS,
        "staged_seconds_ago": staged.get("age"),
    }


def _dns_object(manifest: str) -> str:
    for obj in load_documents(manifest):
        ref = ref_of(obj)
        is_chart = ref.kind == "HelmChart" and str(dig(obj, "spec", "chart")).rpartition("/")[2] == "coredns"
        # A CoreDNS that serves something else than the cluster lives in another namespace.
        if is_chart and dig(obj, "spec", "targetNamespace", default=ref.namespace) == names.NAMESPACE:
            return str(ref)
        if ref in names.MANAGED or ref._replace(namespace="") in names.MANAGED:
            return str(ref)
    return ""

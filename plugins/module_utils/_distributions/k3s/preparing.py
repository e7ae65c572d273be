"""Which entry points of k3s_addon and k3s_manifest bring one server's files to their wanted states."""

from __future__ import annotations

from ..._common.text import checksum
from ..._kube.objects import Obj
from ..._observe.host import Host
from ..._plan.file_plan import name_is_taken
from ..._settings.settings import Settings
from . import layout, ownership
from .roster import K3sServer
from .survey import survey_k3s, usual_k3s_paths


def plan_preparation(host: Host, settings: Settings, states: Obj, manifest: str) -> Obj:
    config = "".join(f"\n{text}" for text in host.texts(*usual_k3s_paths(settings).patterns).values())
    joins = any(setting in config for setting in ("\nserver:", "--server", "\nK3S_URL="))
    survey = survey_k3s(host, settings)
    server = K3sServer(host.variables["inventory_hostname"], **survey.details or {})
    # k3s makes this directory at its first start, and it stays when the kubeconfig is removed.
    credentials = host.directory(server.manifests_dir.removesuffix("manifests") + "cred")
    started = bool(survey.kubeconfig or server.staged or credentials["exists"])
    present, absent, method = states["addon"] == "present", states["addon"] == "absent", settings.k3s_disable_method
    by_config = method == "config" or (method == "auto" and server.installer_wipes_manifests)
    steps = {
        "skip": present and layout.SKIP_FILE not in (*server.marked, *server.foreign),
        "disable": present and by_config and not server.disables_coredns,
        "write": bool(manifest) and server.checksums.get(layout.MANIFEST_FILE) != checksum(manifest),
        "remove": states["manifest"] == "absent" and layout.MANIFEST_FILE in server.marked,
        "enable": server.has_drop_in and (absent or (present and method == "skip_file")),
        "unskip": absent and layout.SKIP_FILE in server.marked,
    }
    if manifest and not started:
        ownership.refuse_foreign_files(server)
    if present and not started:
        ownership.refuse_disabling_others(server, "config" if by_config else "skip_file")
        if steps["disable"] and server.drop_in_name_is_taken:
            raise name_is_taken(f"{server.drop_in_dir}/{layout.DROP_IN_FILE}", server.host)
    network = {"addresses": settings.render_addresses, "domain": settings.render_domain}
    wanted = {"states": states, "method": method, "manifest": manifest, **network}
    return {**vars(server), "has_started": started, "joins": joins, "wanted": wanted, "steps": steps}

"""The plan of restore.yml on k3s."""

from __future__ import annotations

from ..._common.errors import DnsError
from ..._common.text import checksum, listing
from ..._common.yaml_io import load_documents
from ..._kube import names
from ..._kube.marks import is_marked
from ..._kube.nodes import is_selected, schedulable_now
from ..._kube.objects import Obj, ref_of
from ..._observe.observation import Observation
from ..._plan.count import untouched_scalers
from ..._plan.plan import NOTHING_TO_RESTORE, scope_of
from ..._plan.sizing import replicas_by_size, spread_count
from ..._settings.settings import Settings
from . import addons, files, layout, ownership
from .network import find_network
from .plan import K3sPlan
from .roster import K3sRoster, K3sServer


def has_traces(seen: Observation, roster: K3sRoster) -> bool:
    """Whether anything of ours is left on a server or in the cluster."""
    return (
        any(server.marked or server.has_drop_in for server in roster.present)
        or any(map(is_marked, [*seen.live.values(), *seen.policies]))
        or ownership.has_our_addon(seen)
        or seen.has_backup
        or seen.has_leftovers
    )


def plan_restore(settings: Settings, seen: Observation, roster: K3sRoster) -> K3sPlan:
    """The plan has no objects if there is nothing to restore, or if no server has k3s's manifest until it restarts."""
    network = find_network(seen, roster)
    live_count = spread_count(seen.live.get(names.DEPLOYMENT))
    if not has_traces(seen, roster):
        return K3sPlan(network, live_count, restoring=True, description=[NOTHING_TO_RESTORE])

    for server in roster.present:
        if server.disabled_at:
            raise DnsError(
                f"{server.disabled_at} on {server.host} disables coredns, so k3s would not take DNS back.",
                "Remove coredns there, and from the installer's variables that put it there, and run again.",
            )
        ownership.refuse_foreign_files(server)
    ownership.refuse_foreign_objects(seen, network.addresses, roster.present)
    roster.refuse_if_incomplete("DNS is to go back to the built-in add-on")
    roster.refuse_unwritable([server.host for server in roster.present])

    restarting = _servers_to_restart(roster)
    if restarting and not settings.allow_restart:
        raise DnsError(
            f"k3s on {listing(server.host for server in restarting)} must restart to bring its add-on back.",
            "Set cluster_dns_allow_restart=true to let this run restart it, one server at a time; pods keep running.",
        )
    staged = [server.staged for server in roster.started if server.staged]
    objects = [obj for manifest in staged[:1] for obj in load_documents(manifest)]
    if staged and set(map(ref_of, objects)) != set(names.STOCK):
        raise DnsError(
            f"{layout.STOCK_FILE} does not hold the six objects of k3s's add-on.", "Restart k3s to renew it."
        )
    scalers = untouched_scalers(seen)
    return K3sPlan(
        restoring=True,
        scope=scope_of(names.MANAGED, list(seen.live.values()), scalers) if objects else [],
        edited=scalers,
        owner=layout.STOCK_ADDON,
        checksums=[checksum(manifest) for manifest in staged if files.applies_stock_again(roster)],
        objects=objects,
        replicas=_count(live_count, objects, seen),
        network=network,
        files=files.plan_restore_files(roster, restarting, settings.timeout_seconds),
        owns_corefile=True,
        # k3s applies a file whose checksum the Addon does not have.
        removed_on_commit=[addons.addon_ref(layout.STOCK_ADDON)],
        removed_when_settled=[addons.addon_ref(layout.ADDON)],
        description=files.describe_restored(roster),
        notes=[*roster.notes(), *files.closed_directory_notes(roster)],
    )


def _servers_to_restart(roster: K3sRoster) -> list[K3sServer]:
    """The servers that run with the add-on disabled. One is enough to stage a manifest that was wiped."""
    servers = [server for server in roster.deployers if roster.is_disabled_now(server)]
    if not servers and not any(server.staged for server in roster.started):
        servers = roster.deployers[:1]
    for server in servers:
        if not server.service:
            raise DnsError(
                f"k3s on {server.host} must restart, but no service starts it.", "Restart it, and run again."
            )
    return servers


def _count(live_count: int, objects: list[Obj], seen: Observation) -> int:
    """Keep the count, but no more than the built-in add-on can place."""
    pod_spec: Obj = next((obj["spec"]["template"]["spec"] for obj in objects if ref_of(obj) == names.DEPLOYMENT), {})
    places = schedulable_now(seen.nodes, pod_spec)
    count = max(live_count, replicas_by_size(places)) if names.DAEMON_SET in seen.live else live_count
    # Stock's rule counts closed nodes too. They stay at 0, so every other node is held to one pod.
    if len(places) < sum(is_selected(node, pod_spec) for node in seen.nodes):
        count = min(count, len(places))
    return max(count, 1)

"""The plan of site.yml on k3s."""

from __future__ import annotations

from ..._common.errors import DnsError
from ..._common.text import change_list, checksum, counted, listing, note_if, sentences, warn_if, warning
from ..._common.yaml_io import dump_documents
from ..._corefile.reading import lameduck_seconds
from ..._kube import names
from ..._kube.nodes import eligible
from ..._kube.objects import annotations_of, dig, pod_spec_of, ref_of
from ..._kube.pods import version_of
from ..._observe.observation import Network, Observation
from ..._plan.additions import plan_extras
from ..._plan.corefile_checks import NO_LAMEDUCK, corefile_notes
from ..._plan.inputs import PlanInput
from ..._plan.plan import scope_of
from ..._plan.shape import Objects
from . import addons, files, layout, node_hosts, ownership
from .as_variables import as_variables
from .carried import DROP_REMEDY, RECORD, Carried, Layers, our_record
from .following import describe_followed, follow
from .image import choose_image
from .keeping import dropped_fields, find_existing, still_carried
from .later_edits import is_as_k3s_left_it
from .manifest import Built, build_objects, render_add_on, render_template
from .network import accepted_link_local, find_network
from .plan import PASS_SECONDS, K3sPlan
from .roster import K3sRoster, node_flag

# A server that staged its files this lately may still be in its first, forced pass.
_WHY_IT_FAILS = "`kubectl -n kube-system describe addons` shows why."
_JUST_STARTED_SECONDS = 15


def plan_takeover(given: PlanInput, roster: K3sRoster) -> K3sPlan:
    settings, seen = given.settings, given.seen
    network = find_network(seen, roster)
    applied = addons.applied_checksum(seen, layout.ADDON)
    method = files.choose_method(settings.k3s_disable_method, roster, adopted=bool(applied))
    for server in roster.present:
        ownership.refuse_foreign_files(server)
        ownership.refuse_disabling_others(server, method)
    ownership.refuse_foreign_objects(seen, network.addresses, roster.present)

    add_on = render_add_on(given.templates, network, "")
    found, unfit = find_existing(settings, seen, roster, add_on)
    image = choose_image(settings, found.carried.image, seen, roster, method)
    template = render_template(given.templates, network, image.name)
    earlier = found if settings.keep_existing else Layers(found.followed)
    layers, release_notes = follow(earlier, roster, add_on, lambda each: build_objects(given, template, each, network))
    objects, count, shape_notes = _build(given, template, layers, network)
    carried, base, earlier_base = layers.carried, layers.base(template), earlier.base(template)
    manifest = names.FILE_HEADER + dump_documents(objects)
    changes = applied != checksum(manifest)
    if changes and not (roster.started or given.exporting):
        raise DnsError(
            "On k3s a change lasts only as a file on every server, and this run reaches none of them.",
            "Run it with an inventory that lists the servers.",
        )
    if changes and not given.exporting:
        roster.refuse_if_incomplete("The manifest has to change")

    failing = _failing_manifests(seen, roster)
    corefile = next(obj["data"]["Corefile"] for obj in objects if ref_of(obj) == names.CONFIG_MAP)
    file_plan = files.plan_takeover_files(roster, method, manifest, applied, _undo_unmasks(seen, roster, applied))
    roster.refuse_unwritable(file_plan.hosts)
    eligible_nodes = eligible(seen.nodes, pod_spec_of(objects[-1]))
    extras, notes = plan_extras(
        given, objects, count, len(eligible_nodes) if settings.mode == "per_node" else count.replicas
    )
    kept = still_carried(carried, settings, base, objects)
    dropped = [] if settings.keep_existing else found.carried.describe(earlier_base) + unfit
    replaced = [*found.carried.changes(earlier_base), *Carried.between(base, earlier_base).changes(base)]
    return K3sPlan(
        owner=layout.ADDON,
        checksums=[checksum(manifest)],
        objects=objects,
        extras=extras,
        edited=count.edited,
        scope=scope_of(
            (RECORD, *names.MANAGED) if any(layers) or our_record(seen) else names.MANAGED,
            [*seen.live.values(), *extras],
            count.edited,
        ),
        replicas=count.replicas,
        scaled=count.scaled,
        floor=count.floor,
        network=network,
        files=file_plan,
        writes_node_hosts=_writes_node_hosts(method, seen, roster),
        quiet_seconds=PASS_SECONDS if failing or _stock_is_being_applied(seen, roster) else 0,
        owns_corefile=True,
        carried=kept,
        overwritten=dropped_fields(replaced, objects),
        as_variables=as_variables(given, base, carried, network) if carried else "",
        resolver_nodes={
            node.name: accepted_link_local(node.version)
            for node in eligible_nodes
            if "/etc/resolv.conf" in corefile and not node_flag(node, "resolv-conf")
        },
        description=[f"Image {image.name}, {image.origin}.", *_describe_files(method, roster), *count.description],
        notes=[
            *note_if(kept, f"Your changes to k3s's CoreDNS are carried in our manifest: {change_list(kept)}."),
            *note_if(
                dropped, f"cluster_dns_keep_existing is false, so these changes are dropped: {change_list(dropped)}."
            ),
            *describe_followed(earlier_base if applied else template, base),
            *release_notes,
            *shape_notes,
            *_service_notes(seen),
            *roster.notes(),
            *_corefile_notes(corefile),
            *corefile_notes(settings, version_of(image.name)),
            *notes,
            *_method_notes(method, roster),
            *files.closed_directory_notes(roster),
            *(
                warning(f"k3s cannot apply {path}, and so applies every manifest again each 15 s. {_WHY_IT_FAILS}")
                for path in failing
            ),
        ],
    )


def _undo_unmasks(seen: Observation, roster: K3sRoster, applied: str) -> bool:
    """A killed run's skip files must stay only if they guard a verified change that the manifests do not hold yet."""
    if seen.has_undo:
        return True
    if any(server.checksums.get(layout.MANIFEST_FILE, "") != applied for server in roster.present):
        return False
    return is_as_k3s_left_it(seen) if applied else not addons.is_ours(seen.live.get(names.DEPLOYMENT))


def _build(given: PlanInput, template: Objects, layers: Layers, network: Network) -> Built:
    try:
        return build_objects(given, template, layers, network)
    except DnsError as error:
        if not layers.carried:
            raise
        # If the variables alone fail too, that is the error to show.
        build_objects(given, template, Layers(layers.followed), network)
        changes = change_list(layers.carried.describe(layers.base(template)))
        cause = f"The changes that were made to k3s's CoreDNS cannot be carried ({changes})."
        raise DnsError(sentences(cause, error.cause), DROP_REMEDY) from error


def _service_notes(seen: Observation) -> list[str]:
    kind = dig(seen.live.get(names.SERVICE), "spec", "type", default="ClusterIP")
    return note_if(
        kind != "ClusterIP",
        f"The Service keeps its type {kind}. The manifest has none, since k3s deletes a Service to change it.",
    )


def _describe_files(method: str, roster: K3sRoster) -> list[str]:
    how = "a skip file" if method == "skip_file" else "a skip file and its config"
    servers = counted(len(roster.present), "server")
    line = f"k3s's own add-on is disabled by {how}, and {layout.MANIFEST_FILE} is on {servers}."
    return [line] if roster.present else []


def _writes_node_hosts(method: str, seen: Observation, roster: K3sRoster) -> bool:
    if not roster.present:
        return names.NODE_NAMES_ANNOTATION in annotations_of(seen.live.get(names.CONFIG_MAP))
    return method == "config" or any(server.disabled_at or roster.is_disabled_now(server) for server in roster.present)


def _failing_manifests(seen: Observation, roster: K3sRoster) -> list[str]:
    """Other manifests whose Addon shows the content of no server's copy."""
    sums: dict[str, set[str]] = {}
    for server in roster.started:
        for path in set(server.applied) - {layout.STOCK_FILE, layout.MANIFEST_FILE}:
            sums.setdefault(server.path(path), set()).add(server.checksums[path])
    return [
        source
        for ref, addon in seen.related.items()
        if (source := dig(addon, "spec", "source")) in sums
        and "" not in sums[source]
        and addons.applied_checksum(seen, ref.name) not in sums[source] - {""}
    ]


def _stock_is_being_applied(seen: Observation, roster: K3sRoster) -> bool:
    """A server that has just started applies stock. One that found our Service fails, and so keeps on applying it."""
    ages = [server.staged_seconds_ago for server in roster.started if layout.STOCK_FILE in server.applied]
    fails = addons.is_ours(seen.live.get(names.SERVICE))
    return any(fails or (age is not None and age < _JUST_STARTED_SECONDS) for age in ages)


def _corefile_notes(planned: str) -> list[str]:
    hosts = f"{layout.CONFIG_DIR}/{node_hosts.KEY}"
    unread = f"The Corefile does not read {hosts}, so node names do not resolve. For those, give it a hosts plugin."
    return [*warn_if(not lameduck_seconds(planned), NO_LAMEDUCK), *note_if(node_hosts.KEY not in planned, unread)]


def _method_notes(method: str, roster: K3sRoster) -> list[str]:
    notes = []
    if method == "config":
        notes.append("With the add-on disabled in its config, k3s keeps no node names. Run site.yml after a join.")
    elif any(server.installer_wipes_manifests or not server.staged for server in roster.deployers):
        wiped = "Something has wiped the manifests directory. After each wipe, k3s takes DNS back at its next start."
        notes.append(warning(f"{wiped} Run site.yml after each, or set cluster_dns_k3s_disable_method to config."))
    waiting = [server.host for server in roster.present if not server.has_started]
    if waiting:
        notes.append(f"k3s has not started on {listing(waiting)}. The files are there for when it does.")
    return notes

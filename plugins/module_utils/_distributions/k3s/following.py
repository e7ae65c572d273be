"""What a later release of k3s has changed in its add-on. Every server stages that manifest when k3s starts.

The operator's changes and variables win over k3s's, and so do our defaults, the count, the strategy and the Service's
addresses. While the servers' files differ or are missing, the manifest keeps what it followed last.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from ..._common.errors import DnsError
from ..._common.text import change_list, checksum, listing, note_if, warning
from ..._common.yaml_io import load_documents
from ..._corefile.reading import lameduck_seconds
from ..._kube import names
from ..._kube.merge import value_at
from ..._kube.objects import dig, pod_spec_of, ref_of
from ..._observe.observation import Observation
from ..._plan.availability import with_defaults
from ..._plan.pod_checks import refuse_unworkable_pod
from ..._plan.shape import Objects
from . import addons, layout, stock
from .carried import Carried, Layers, Release, obstacles
from .roster import K3sRoster


def possible_origins(seen: Observation, roster: K3sRoster, add_on: Objects) -> list[Release]:
    """Before a takeover: the releases from which the live objects may have come."""
    found = {}
    for manifest in sorted({server.staged for server in roster.deployers if not server.staged_by_hand}):
        with contextlib.suppress(DnsError):
            found[checksum(manifest)] = _release(manifest, add_on)
    applied = found.get(addons.applied_checksum(seen, layout.STOCK_ADDON))
    return [applied] if applied else [*found.values(), Release(add_on, Carried())]


def follow(
    layers: Layers, roster: K3sRoster, add_on: Objects, attempt: Callable[[Layers], object]
) -> tuple[Layers, list[str]]:
    """Moves on to the release that all servers show, if `attempt` accepts the result. Also returns notes.

    A release is taken whole or not at all, since its fields depend on each other.
    """
    staged = {server.staged for server in roster.deployers}
    if len(staged) != 1 or "" in staged or roster.missing:
        waiting = f"{layout.STOCK_FILE} differs between the servers. k3s's changes in it are followed once all agree."
        return layers, note_if(len(staged - {""}) > 1, waiting)
    try:
        release = _release(staged.pop(), add_on)
        notes = [f"Our manifest does not take {ref} from k3s's add-on." for ref in release.objects if ref not in add_on]
        if release.changes == layers.followed:
            return layers, notes
        if edited := [server.host for server in roster.deployers if server.staged_by_hand]:
            raise DnsError(f"On {listing(edited)} the file was not written at k3s's start, so it may hold an edit.")
        template = with_defaults(add_on)
        moved = Layers(release.changes, layers.carried.moved(layers.base(template), release.changes.over(template)))
        attempt(moved)
    except DnsError as error:
        cause = f"The changes in k3s's {layout.STOCK_FILE} are not followed, but for the image."
        return layers, [warning(f"{cause} {error.cause} Set those that you need in cluster_dns_patches.")]
    return moved, notes


def describe_followed(before: Objects, after: Objects) -> list[str]:
    lines = Carried.between(before, after).describe(before)
    text = (
        "k3s has changed its add-on. Our manifest follows, where neither our defaults nor your settings say otherwise"
    )
    return note_if(lines, f"{text}: {change_list(lines)}.")


def _release(manifest: str, add_on: Objects) -> Release:
    staged = {ref_of(obj): obj for obj in load_documents(manifest)}
    try:
        return Release(staged, _changes_in(staged, add_on))
    except (AttributeError, KeyError, TypeError) as error:
        raise DnsError("A field in it is missing or has the wrong type.") from error


def _changes_in(staged: Objects, add_on: Objects) -> Carried:
    """How our manifest must change to follow this release. Refuses one that it cannot take."""
    if missing := [str(ref) for ref in names.STOCK if ref not in staged]:
        raise DnsError(f"It lacks {listing(missing)}.")
    if stock.is_older_than_template(staged[names.DEPLOYMENT]):
        return Carried()
    _refuse_unfit(staged)
    corefile, template = dig(staged[names.CONFIG_MAP], *names.COREFILE_PATH), with_defaults(add_on)
    changes = Carried(corefile, patches=stock.release_patches(staged, template, add_on))
    base = with_defaults(changes.over(template, "It"))
    lameduck = lameduck_seconds(value_at(base[names.CONFIG_MAP], names.COREFILE_PATH))
    refuse_unworkable_pod(pod_spec_of(base[names.DEPLOYMENT]), lameduck)
    return Carried.between(template, base)


def _refuse_unfit(staged: Objects) -> None:
    deployment, kind = staged[names.DEPLOYMENT], dig(staged[names.SERVICE], "spec", "type", default="ClusterIP")
    unfit = obstacles(deployment) or note_if(
        not value_at(deployment, (*names.CONTAINER_PATH, "readinessProbe")), "it has no readiness probe"
    )
    if unfit:
        raise DnsError(f"Its Deployment does not fit our manifest: {'; '.join(unfit)}.")
    if kind != "ClusterIP":
        raise DnsError(f"It gives the Service the type {kind}, and k3s deletes a Service to change its type.")

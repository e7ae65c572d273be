"""Which CoreDNS image to run."""

from __future__ import annotations

from typing import NamedTuple

from ..._common.yaml_io import load_documents
from ..._kube import names
from ..._kube.nodes import minor_version
from ..._kube.objects import annotations_of, ref_of
from ..._kube.pods import image_of, version_of
from ..._observe.observation import Observation
from ..._settings.settings import Settings
from .network import running_flag
from .roster import K3sRoster

_REPOSITORY = "rancher/mirrored-coredns-coredns"
# The last tag known to ship with each k3s minor version.
_TAGS = {27: "1.10.1", 28: "1.11.3", 29: "1.12.0", 30: "1.12.1", 31: "1.13.1", 32: "1.14.1", 33: "1.14.4", 37: "1.14.7"}


class Image(NamedTuple):
    name: str
    # Completes "Image NAME, ...".
    origin: str


def _staged_image(manifest: str) -> str:
    return next((image_of(obj) for obj in load_documents(manifest) if ref_of(obj) == names.DEPLOYMENT), "")


def bundled_image(roster: K3sRoster) -> str:
    """The image in k3s's staged manifest. It is empty unless all servers show the same."""
    staged = set(map(_staged_image, {server.staged for server in roster.deployers}))
    return staged.pop() if len(staged) == 1 and not roster.missing else ""


def choose_image(settings: Settings, by_hand: str | None, seen: Observation, roster: K3sRoster, method: str) -> Image:
    bundled = bundled_image(roster)
    wanted, carried = settings.image, by_hand if settings.keep_existing else None
    if pinned := wanted or carried:
        lag = f" (k3s bundles {bundled})" if bundled not in ("", pinned) else ""
        return Image(pinned, f"pinned by cluster_dns_image{lag}" if wanted else f"as it was set by hand{lag}")

    if method == "config":
        origin = "pinned: with the add-on disabled, k3s does not show its bundled image. Set cluster_dns_image to move"
    elif bundled:
        origin = "as bundled with k3s; a run after an upgrade of k3s follows it"
    else:
        origin = "pinned until all servers show the same bundled image"
    deployment = seen.live.get(names.DEPLOYMENT)
    # The annotation comes before the live field, so that a hand edit is repaired and not adopted.
    current = annotations_of(deployment).get(names.IMAGE_ANNOTATION) or image_of(deployment)
    # A pin that was carried, and is dropped now, leaves nothing to follow.
    current = "" if current == by_hand else current
    return Image(bundled or current or _first_image(seen, roster), origin)


def _first_image(seen: Observation, roster: K3sRoster) -> str:
    """For a cluster without DNS: an image that every node has, as after an air-gap install, or else by version."""
    repository = "/".join([*running_flag(roster, "system-default-registry")[-1:], _REPOSITORY])
    held = [{image.rpartition(":")[2] for image in node.images if f"{repository}:" in image} for node in seen.nodes]
    everywhere = set.intersection(*held) if held else set()
    by_version = _TAGS[max(minor for minor in _TAGS if minor <= minor_version(seen.version))]
    return f"{repository}:{max(everywhere, key=lambda tag: version_of(f':{tag}'), default=by_version)}"

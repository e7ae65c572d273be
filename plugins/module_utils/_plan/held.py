"""What a policy is to keep of one object, and on which terms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._kube import names
from .._kube.merge import FieldPath
from .._kube.objects import Ref

# A FIRM field is kept whatever the installer states for it. A DEFAULT one is kept while the installer states its old
# value or none. A WIRED one is kept while the installer's pod, or Service, is wired as it was.
FIRM, DEFAULT, WIRED = "firm", "default", "wired"


class HeldField(NamedTuple):
    path: FieldPath
    terms: str = FIRM
    # The installer's value.
    was: Any = None


class HeldCount(NamedTuple):
    floor: int
    # Whether the installer's count is always ignored, and whether a variable gives the floor.
    exact: bool = False
    firm: bool = False
    # In per-node mode: what the idle Deployment gets when the DaemonSet may no longer fit the installer's objects.
    fallback: int = 0


class Wiring(NamedTuple):
    """The part of an object that other objects depend on, and the fields in it that they do not."""

    root: FieldPath
    inert: Sequence[FieldPath]
    # The container's image, with the installer's own and the newest release that has read the Corefile.
    image_path: FieldPath = ()
    installers_image: str = ""
    known_release: tuple[int, ...] = ()

    def is_inert(self, path: FieldPath) -> bool:
        return any(list(path[: len(each)]) == list(each) for each in self.inert)


class Hold(NamedTuple):
    ref: Ref
    # A regular expression for the installer's field managers.
    installers: str
    fields: Sequence[HeldField]
    replicas: HeldCount | None = None
    wiring: Wiring | None = None
    # Whether the installer's write is noted, for the day on which we let go.
    is_noted: bool = True


def policy_name(ref: Ref) -> str:
    return f"{names.OUR_NAME}-{ref.kind.lower()}-{ref.name}"


def held_by(ref: Ref) -> str:
    return (
        f"The MutatingAdmissionPolicy {policy_name(ref)} keeps the settings of clusterdns.coredns when the cluster's "
        "installer writes this object. To lift it, run site.yml with cluster_dns_hold=false, or remove this annotation."
    )

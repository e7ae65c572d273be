"""What stops a module's write, as it would stop a run of the role."""

from __future__ import annotations

import contextlib

from .._common.clock import seconds_since
from .._common.errors import ApiError, DnsError
from .._kube import names
from .._kube.api import Api
from .._kube.edits import changes_of
from .._kube.objects import Obj, dig
from .._observe.controllers import refuse_newer_format


def refuse_unknown_format(obj: Obj) -> None:
    refuse_newer_format(obj)
    # An object that the role has only edited has the format in its record, which cannot be read if that is newer.
    changes_of(obj)


def refuse_during_a_run(api: Api) -> None:
    """A run of the role would verify, or undo, what it did not plan. Credentials that may not read its lock will do."""
    lease: Obj = {}
    with contextlib.suppress(ApiError):
        lease = dig(api.get(names.LOCK), "spec", default={})
    if lease.get("renewTime") and seconds_since(lease["renewTime"]) < lease.get("leaseDurationSeconds", 0):
        raise DnsError(
            f"Another run is changing this cluster's DNS: {lease.get('holderIdentity')}.",
            "Run again when it has finished.",
        )

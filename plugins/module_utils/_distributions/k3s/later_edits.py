"""Edits that were made after the takeover, which a run puts back."""

from __future__ import annotations

from ..._common.errors import DnsError
from ..._common.text import checksum
from ..._kube import names
from ..._kube.defaults import without_defaults
from ..._kube.merge import differences, value_at
from ..._kube.objects import dig, pod_spec_of
from ..._observe.observation import Observation
from ..._plan.memory import limit_of
from ..._plan.plan import Difference
from . import addons, node_hosts
from .carried import describe_change
from .stock import corefile_changes

_NOT_EDITS = (("spec", "replicas"), ("data", node_hosts.KEY), names.RESTART_MARK, names.COREFILE_CHECKSUM)


def replaced_edits(differences_found: list[Difference], seen: Observation, manifest_changes: bool) -> list[str]:
    """What was changed by hand since the takeover, and is now put back."""
    lines = []
    for ref, before, after in (
        each for each in differences_found if each.before and each.after and each.ref in names.MANAGED
    ):
        applied = without_defaults(addons.last_applied_by_k3s(seen.live.get(ref)))
        for change in differences(without_defaults(after), without_defaults(before)):
            path, value = change.path, change.now
            if path == ["data", "Corefile"]:
                lines += _corefile_edits(value or "", change.was, seen)
            # With a new manifest, only k3s's record tells an edit from an earlier setting.
            elif (
                path[0] != "metadata"
                and tuple(path) not in _NOT_EDITS
                and (not manifest_changes or (applied and not addons.is_as_applied(value, value_at(applied, path))))
            ):
                lines.append(describe_change(ref, change))
    return lines


def limit_set_by_hand(seen: Observation) -> int:
    """The one edit that stays, since somebody may have raised the memory limit to end an outage."""
    workload = seen.dns.workload
    limit, applied = limit_of(pod_spec_of(workload)), addons.last_applied_by_k3s(workload)
    return limit if addons.is_ours(workload) and applied and limit > limit_of(pod_spec_of(applied)) > 0 else 0


def is_as_k3s_left_it(seen: Observation) -> bool:
    """Whether k3s could apply its last manifest again and undo nothing. It leaves the fields that this lacks alone."""
    records = [(addons.last_applied_by_k3s(live), live) for live in map(seen.live.get, names.MANAGED) if live]
    return all(applied for applied, _live in records) and all(
        change.path[0] == "metadata" or change.was is None or addons.is_as_applied(change.now, change.was)
        for applied, live in records
        for change in differences(without_defaults(applied), without_defaults(live))
    )


def _corefile_edits(live: str, wanted: str, seen: Observation) -> list[str]:
    if checksum(live) == dig(seen.live.get(names.DEPLOYMENT), *names.COREFILE_CHECKSUM):
        return []
    try:
        return [f"the Corefile {each}" for each in corefile_changes(live, wanted)] or ["the Corefile's layout"]
    except DnsError:
        return ["a Corefile that cannot be read"]

"""Whether what is live is what was planned, or another writer has got in between."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from .._kube.api import Api
from .._kube.objects import Obj, Ref, dig, ref_of
from .._kube.pods import dns_container
from .._plan.plan import Plan

MOST_LOGS = 20
_LOG_BYTES = 1 << 18
_LOADED = re.compile(r"Running configuration \w+ = (\w+)")


def deviates(api: Api, plan: Plan, ref: Ref, target: Callable[[Obj | None], Obj | None]) -> bool:
    live, planned = api.update(ref, target, dry_run=True)
    return _essence(plan, ref, live) != _essence(plan, ref, planned)


def _essence(plan: Plan, ref: Ref, obj: Obj | None) -> Obj | None:
    """Leaves out what others may write meanwhile: the metadata, an autoscaler's count, the nodes' names."""
    if obj is None:
        return None
    spec = {key: value for key, value in obj.get("spec", {}).items() if not (key == "replicas" and plan.scaled)}
    data = {key: dig(obj, "data", key) for key in dig(plan.desired(ref), "data", default={})}
    return {"spec": spec, "data": data, "rules": obj.get("rules"), "subjects": obj.get("subjects")}


def loaded_corefile(api: Api, pod: Obj) -> str:
    """The checksum that the reload plugin logs, which covers the imports too."""
    log = api.log(ref_of(pod), dns_container(pod["spec"])["name"], limitBytes=_LOG_BYTES)
    return "".join(_LOADED.findall(log)[-1:])


def loaded_corefiles(api: Api, pods: Sequence[Obj]) -> set[str]:
    return {loaded_corefile(api, pod) for pod in pods[:MOST_LOGS]} - {""}


def has_variables(corefile: str) -> bool:
    """Then it may rightly differ from pod to pod."""
    return "{$" in corefile or "{%" in corefile


def have_other_corefile(api: Api, plan: Plan, pods: Sequence[Obj], expected: str) -> bool:
    """Whether the pods have loaded a Corefile that differs from the expected one, or from each other's."""
    return not has_variables(plan.corefile) and len({expected, *loaded_corefiles(api, pods)} - {""}) > 1

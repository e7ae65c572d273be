"""What decides how much memory CoreDNS needs: the objects that it holds, and what its pods use now."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from .._common.errors import ApiError
from .._common.threads import side_by_side
from .._kube.api import Api
from .._kube.objects import Obj, ref_of
from .observation import Size
from .vitals import read_counters

# All replicas hold the same objects, and each that is read slows every run.
_MOST_REPLICAS = 2
# The API's table has a slice's first addresses, and then the number of the others.
_MORE = re.compile(r" \+ (\d+) more")


def read_size(api: Api, replicas: Sequence[Obj], corefile: str) -> Size:
    oldest = sorted(replicas, key=lambda pod: pod["metadata"].get("creationTimestamp", ""))[:_MOST_REPLICAS]

    def endpoints() -> Obj:
        counts = {"slices": 0, "endpoints": 0}
        with contextlib.suppress(ApiError):
            for row in api.rows("EndpointSlice"):
                listed, *more = _MORE.split(row["Endpoints"])
                counts["slices"] += 1
                counts["endpoints"] += 0 if listed == "<unset>" else len(listed.split(",")) + sum(map(int, more[:1]))
            return counts
        return {}

    def count(field: str, kind: str) -> Obj:
        with contextlib.suppress(ApiError):
            return {field: api.count(kind)}
        return {}

    def used() -> Obj:
        counters = read_counters(api, list(map(ref_of, oldest)), corefile)
        return {"used": int(max((each["memory"] for each in counters.values()), default=0))}

    calls = [used, endpoints, lambda: count("services", "Service"), lambda: count("pods", "Pod")]
    return Size(**{field: value for found in side_by_side(calls, len(calls)) for field, value in found.items()})

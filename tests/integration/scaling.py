"""Watches the replica count, and reads what owns it."""

import contextlib
import json
from collections.abc import Iterator

from lab import Lab
from lab.kube import SYSTEM, Object

from integration.dns_state import DEPLOYMENT


@contextlib.contextmanager
def never_below(lab: Lab, floor: int) -> Iterator[None]:
    """Replays every version of the Deployment afterwards, so that no dip is too short to be seen."""
    api = lab.cluster.api
    collection = DEPLOYMENT.rpartition("/")[0]
    since = api.get(collection)["metadata"]["resourceVersion"]
    yield
    versions = [event["object"] for event in api.watch(collection, since, 1)] + [api.get(DEPLOYMENT)]
    counts = [each["spec"]["replicas"] for each in versions if each["metadata"]["name"] == "coredns"]
    assert min(counts) >= floor, counts


def parameters(lab: Lab, name: str) -> Object:
    """Those of a proportional autoscaler, by mode."""
    data = lab.cluster.api.get(f"{SYSTEM}/configmaps/{name}")["data"]
    return {mode: json.loads(text) for mode, text in data.items()}


def bounds(lab: Lab) -> dict[str, tuple[int, int]]:
    """Those of each HorizontalPodAutoscaler."""
    found = lab.cluster.api.items("/apis/autoscaling/v2/namespaces/kube-system/horizontalpodautoscalers")
    return {each["metadata"]["name"]: (each["spec"]["minReplicas"], each["spec"]["maxReplicas"]) for each in found}

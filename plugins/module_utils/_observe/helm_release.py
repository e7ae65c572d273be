"""The objects as Helm's own record of a release states them."""

from __future__ import annotations

import base64
import gzip
import json

from .._common.errors import ApiError
from .._common.yaml_io import load_documents
from .._kube.api import Api
from .._kube.objects import Obj, Ref, annotations_of, labels_of, ref_of
from .._kube.statements import Statement


def read_release(api: Api, workload: Obj | None) -> dict[Ref, Statement]:
    """Empty if the release may not be read, or if its last upgrade did not finish and so may be partial."""
    name, namespace = (annotations_of(workload).get(f"meta.helm.sh/release-{key}") for key in ("name", "namespace"))
    if not (name and namespace):
        return {}
    try:
        revisions = api.find("Secret", namespace, f"owner=helm,name={name},status!=superseded")
    except ApiError as error:
        if not error.is_denial:
            raise
        return {}
    latest = max(revisions, key=lambda each: int(labels_of(each)["version"]), default=None)
    if latest is None or labels_of(latest)["status"] != "deployed":
        return {}
    # Helm encodes it, and the API encodes that.
    release = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(latest["data"]["release"]))))
    return {
        ref_of(obj)._replace(namespace=ref_of(obj).namespace or namespace): Statement(
            obj, version=f"revision {release['version']}"
        )
        for obj in load_documents(release["manifest"])
        if obj.get("kind") != "Secret"
    }

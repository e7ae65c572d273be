"""A distribution's own settings, which last from one of its runs to the next."""

import json

from lab.cluster import Cluster
from lab.errors import LabError
from lab.kube import Object


def load(cluster: Cluster, defaults: Object, changes: Object) -> Object:
    """The defaults, below the remembered values, below these changes. None returns a variable to its default."""
    if unknown := sorted(changes.keys() - defaults.keys()):
        raise LabError(f"the stand-in knows no {', '.join(unknown)}; it knows {', '.join(defaults)}")
    record = cluster.directory / "variables.json"
    given = (json.loads(record.read_text()) if record.exists() else {}) | changes
    return defaults | {name: value for name, value in given.items() if value is not None}


def remember(cluster: Cluster, changes: Object) -> None:
    record = cluster.directory / "variables.json"
    record.write_text(json.dumps((json.loads(record.read_text()) if record.exists() else {}) | changes))


def forget(cluster: Cluster) -> None:
    (cluster.directory / "variables.json").unlink(missing_ok=True)

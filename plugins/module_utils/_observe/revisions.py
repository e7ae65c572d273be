"""The variables of the last changes. Each has a ConfigMap, since ten large ones would not fit into one."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from .._common.errors import DnsError
from .._kube import names
from .._kube.api import Api
from .._kube.marks import is_marked
from .._kube.objects import Obj, Ref, ref_of
from .._settings.settings import REMEMBERED, Settings, with_variables
from .controllers import refuse_newer_format

MOST_REVISIONS = 10
_KEY = "revision.json"


@dataclass(frozen=True)
class Revision:
    number: int
    time: str
    operator: str
    collection_version: str
    summary: str
    # As they were given, by their names without the prefix.
    variables: Obj
    # The names of those that were left out because they hold a credential.
    withheld: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, stored: Obj) -> Revision:
        refuse_newer_format(stored)
        try:
            revision = cls(**json.loads(stored["data"][_KEY]))
            if revision.ref != ref_of(stored) or not set(REMEMBERED).issuperset(revision.variables):
                raise ValueError
            with_variables(Settings(), revision.variables)
        except (DnsError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise DnsError(f"{ref_of(stored)} is damaged.", "Delete it, which leaves the other revisions.") from error
        return revision

    @property
    def ref(self) -> Ref:
        return Ref("ConfigMap", f"{names.OUR_NAME}-revision-{self.number}", names.NAMESPACE)

    @property
    def as_stored(self) -> Obj:
        marks = {
            "labels": {names.REVISIONS_LABEL: "true"},
            "annotations": {names.FORMAT_ANNOTATION: names.RECORD_FORMAT},
        }
        return self.ref.new(metadata=marks, data={_KEY: json.dumps(asdict(self), indent=1, ensure_ascii=False)})


def find_revisions(api: Api) -> list[Obj]:
    return list(filter(is_marked, api.find("ConfigMap", names.NAMESPACE, names.REVISIONS_LABEL)))


def read_revisions(api: Api) -> list[Revision]:
    """The oldest comes first."""
    return sorted(map(Revision.of, find_revisions(api)), key=lambda each: each.number)

"""The file in which an export records its changes, so that the next starts from the installer's own objects.

Without it, a zone or a host that was applied once would stay in every later export, whatever the variables say.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._common.errors import DnsError
from ..._common.yaml_io import load_documents
from ..._kube.edits import RECORD_PATH, Record
from ..._kube.merge import Edit, differences, put
from ..._kube.objects import Obj, Ref, ref_of, without_server_fields
from ..._observe.exported import without_edit
from ..._observe.originals import original
from .source import Source, as_file

# Flux, Argo CD and k3s would take a file that ends in .yaml or .json for a manifest.
RECORD_FILE = "coredns-ha.record"


def read_record(text: str, path: object) -> dict[str, list[Edit]]:
    try:
        (records,) = load_documents(text) if text else [{}]
        return {name: Record.parse(each, Ref("", "")).changes for name, each in records.items()}
    except (DnsError, ValueError) as error:
        remedy = "Bring it back from git. Or delete it, and what you have applied counts as the installer's own."
        raise DnsError(f"{path} is damaged.", remedy) from error


def record_text(source: Source) -> str:
    records = {str(ref_of(obj)): list(_edits(source, obj)) for obj in source.plan.edited}
    stored = {name: str(Record(edits)) for name, edits in records.items() if edits}
    return as_file(stored) if stored else ""


def _edits(source: Source, planned: Obj) -> Iterator[Edit]:
    """This export may never be applied, so an earlier edit is kept for as long as the live object has it."""
    seen, ref = source.given.seen, ref_of(planned)
    live = original(replace(seen, exported={}), seen.find(ref) or {})
    for edit in differences(source.bases[ref], without_server_fields(put(planned, RECORD_PATH, None))):
        live = without_edit(live, edit)
        yield edit
    for edit in seen.exported.get(str(ref), []):
        before, live = live, without_edit(live, edit)
        if live != before:
            yield edit

"""Writes a report on the controller, in the format that the file's ending names."""

from __future__ import annotations

import contextlib
import json
import re
from pathlib import Path

from ..module_utils._common.errors import DnsError
from ..module_utils._report.pipeline import failing_ids, report_of_failure
from ._host_action import TEMPLATES, Vars

_REPORTING = ("audit", "diagnose", "drill", "status")
# A log or an event may have these, and XML has no way to hold them.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_report(path: str, report: Vars, page: Vars | None = None) -> None:
    """`page` has the values for a page of the playbook's own."""
    file = Path(path).expanduser()
    ending, clusters = file.suffix.lower(), report.get("clusters", [report])
    if ending in (".xml", ".html"):
        values = {"report": report, "clusters": clusters, "failing_ids": failing_ids}
        template = report["playbook"] if page and ending == ".html" else "report"
        text = _NOT_XML.sub("\ufffd", TEMPLATES.page(template + ending, (page or {}) | values))
    else:
        text = json.dumps(report, indent=2)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text + "\n", encoding="utf-8")
    except OSError as error:
        raise DnsError(f"The report cannot be written: {error}", "Correct cluster_dns_report_file.") from error


def write_failure(path: str, purpose: str, cluster: str, message: str) -> None:
    """An earlier report must not stand for this run. A file that cannot be written must not hide the run's error."""
    if path and purpose in _REPORTING:
        with contextlib.suppress(DnsError):
            write_report(path, report_of_failure(purpose, cluster, message))

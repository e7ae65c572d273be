"""The one table with which a run on several clusters ends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._checks.catalogue import INFO
from .._common.text import aligned, listing, note_if, sentences, shortened, warnings_and_notes
from .._kube.objects import Obj
from .opening import NOT_WELL, WELL, all_is_well, warning_count
from .pipeline import RUN_FAILED, report_of_failure, stamp

NOT_REACHED = "Ansible could not run a task on any of its hosts."
_MOST_CHARACTERS = 160


def cluster_report(purpose: str, name: str, ending: Obj) -> Obj:
    """`ending` is what the cluster's last task returned."""
    return dict(ending.get("report") or report_of_failure(purpose, name, ending.get("failure") or NOT_REACHED))


def fleet_report(purpose: str, reports: Sequence[Obj]) -> Obj:
    failed = [each["cluster"] for each in reports if not each["passed"]]
    verdict = f"{len(failed)} of {len(reports)} clusters fail: {listing(failed)}."
    opening = _opening({each["cluster"]: each["verdict"] for each in reports})
    return stamp(purpose) | {
        "clusters": list(reports),
        "passed": not failed,
        "verdict": sentences(opening, verdict if failed else f"All {len(reports)} clusters pass."),
    }


def _opening(first_lines: Mapping[str, str]) -> str:
    if unwell := [name for name, line in first_lines.items() if not line.startswith(WELL)]:
        return f"{NOT_WELL} on {listing(unwell)}."
    return all_is_well(has_gaps=not all(line.startswith(f"{WELL}.") for line in first_lines.values()))


def fleet_table(purpose: str, reports: Sequence[Obj]) -> list[str]:
    of_revision = ("REVISION", "TIME", "BY") if purpose == "status" else ()
    rows = []
    for report in reports:
        found = [each for each in report["findings"] if each["severity"] != INFO]
        ids = ", ".join(each["id"] + " (ignored)" * each["ignored"] for each in found) or "none"
        is_unread = any(each["id"] == RUN_FAILED for each in found)
        latest: Obj = next(iter(report.get("revisions", [])), {})
        cells = [
            report["cluster"],
            "not read" if is_unread else "passes" if report["passed"] else "fails",
            report["distribution"],
            report["kubernetes_version"],
            "" if is_unread else f"{report['ready_replicas']}/{report['wanted_replicas']}",
            *(latest.get(key) for key in ("number", "time", "operator") if of_revision),
            shortened(report["verdict"], _MOST_CHARACTERS) if is_unread else ids,
        ]
        rows.append([str(cell or "-") for cell in cells])
    return aligned(("CLUSTER", "RESULT", "DISTRIBUTION", "KUBERNETES", "READY", *of_revision, "FINDINGS"), rows)


def conclude_changes(endings: Mapping[str, Obj], check_mode: bool) -> tuple[list[str], Obj, str]:
    """The table, the result, and the failure if there is one. The clusters after a failed one have no ending."""
    done = {name: each["result"] for name, each in endings.items() if each.get("result")}
    failed, *left = [name for name in endings if name not in done] or [""]
    cause = endings.get(failed, {}).get("failure") or NOT_REACHED
    changed, verb = [name for name in done if done[name]["changed"]], "would change" if check_mode else "changed"
    rows = [(name, verb if name in changed else "unchanged", each["summary"][0]) for name, each in done.items()]
    rows += [(failed, "failed", cause)] if failed else []
    rows += [(name, "not begun", "") for name in left]
    table = aligned(("CLUSTER", "RESULT", "WHAT"), [(*row[:2], shortened(row[2], _MOST_CHARACTERS)) for row in rows])
    warnings = [f"{name}: {line}" for name, each in done.items() for line in warnings_and_notes(each["summary"])[0]]
    opening = _opening({name: each["summary"][0] for name, each in done.items()})
    whole = f"All {len(done)} clusters are done. The run {verb} {listing(changed) or 'none of them'}."
    summary = [sentences(warning_count("This preview", warnings) if check_mode else opening, whole), *warnings]
    progress = [f"Done: {', '.join(done) or 'none'}.", *note_if(left, f"Not begun: {', '.join(left)}.")]
    failure = sentences(f"The run has failed at the cluster {failed}.", cause, *progress) if failed else ""
    return table, {"changed": bool(changed), "clusters": done, "summary": summary}, failure

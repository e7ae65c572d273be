"""The first sentence of a result, which says whether all is well."""

from __future__ import annotations

from collections.abc import Sequence

from .._common.text import counted, sentences, warnings_and_notes

WELL, NOT_WELL = "All is well", "Not all is well"
# The findings that say what was left untested.
GAPS = ("node-not-probed", "pod-not-probed")


def how_it_stands(has_faults: bool, sent: int, failed: int, has_gaps: bool) -> str:
    """`sent` and `failed` count queries."""
    if failed:
        return f"{NOT_WELL}: {failed} of {sent} queries failed."
    if not sent:
        return f"{NOT_WELL}: no query could be sent."
    return f"{NOT_WELL}, though every query was answered." if has_faults else all_is_well(has_gaps)


def all_is_well(has_gaps: bool) -> str:
    return f"{WELL}, as far as it was tested." if has_gaps else f"{WELL}."


def warning_count(subject: str, warnings: Sequence[str]) -> str:
    """For what has not happened to the cluster yet, and so cannot be called well."""
    return f"{subject} has {counted(len(warnings), 'warning') if warnings else 'no warnings'}."


def summary_of_files(subject: str, lines: Sequence[str], remarks: Sequence[str]) -> list[str]:
    """The first of the lines says where the files are."""
    warnings, notes = warnings_and_notes(remarks)
    return [sentences(warning_count(subject, warnings), lines[0]), *warnings, *lines[1:], *notes]

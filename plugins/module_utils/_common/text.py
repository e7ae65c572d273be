"""Wording shared by messages and summaries."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence

MOST_NAMES = 8
MOST_CHANGES = 50
_WARNING = "Warning: "


def listing(names: Iterable[str]) -> str:
    """Join names, short enough to read on a cluster of any size."""
    ordered = sorted(set(names))
    rest = len(ordered) - MOST_NAMES
    return ", ".join(ordered[:MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def note_if(condition: object, text: str) -> list[str]:
    return [text] if condition else []


def warning(text: object) -> str:
    """A note on something that is wrong. A result shows it first, and then does not say that all is well."""
    return f"{_WARNING}{text}"


def warn_if(condition: object, text: object) -> list[str]:
    return note_if(condition, warning(text))


def warnings_and_notes(notes: Iterable[str]) -> tuple[list[str], list[str]]:
    """Each with its label."""
    unique = dict.fromkeys(notes)
    warnings = [each for each in unique if each.startswith(_WARNING)]
    return warnings, [f"Note: {each}" for each in unique if each not in warnings]


def sentences(*parts: str) -> str:
    """Join the parts that are not empty. One that ends in another program's words may lack its full stop."""
    return " ".join(part if part.endswith((".", "?")) else f"{part}." for part in parts if part)


def checksum(content: str) -> str:
    return hashlib.sha256(content.encode()).hexdigest()


def shortened(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def change_list(lines: list[str]) -> str:
    rest = len(lines) - MOST_CHANGES
    return "; ".join(lines[:MOST_CHANGES]) + (f"; and {rest} more" if rest > 0 else "")


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, or none if it has no rows."""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)] if rows else []

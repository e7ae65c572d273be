"""Markdown tables whose rows can outlast a run that did not measure them."""

from collections.abc import Sequence

ABSENT = "-"
Row = Sequence[str]


def write(header: Row, rows: Sequence[Row]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def read(text: str, header: Row) -> list[Row]:
    """The rows of the table with this header, or none."""
    for block in text.split("\n\n"):
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in block.strip().splitlines()]
        if lines[:1] == [list(header)]:
            return [*lines[2:]]
    return []


def renew(earlier: str, header: Row, rows: Sequence[Row], key_columns: int = 1) -> str:
    """A row with nothing after its key gives way to the row with that key in the earlier text."""
    kept = {tuple(row[:key_columns]): row for row in read(earlier, header)}
    return write(
        header, [kept.get(tuple(row[:key_columns]), row) if _is_empty(row[key_columns:]) else row for row in rows]
    )


def _is_empty(cells: Row) -> bool:
    return set(cells) == {ABSENT}

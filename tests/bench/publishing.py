"""Writes the figures and the picture into the docs."""

from collections.abc import Collection
from pathlib import Path

from lab import LabError
from lab.machine import CHECKOUT

from bench import report, timeline
from bench.layouts import LAYOUTS
from bench.results import Results

DOCS = CHECKOUT / "docs/development"
PAGE, PICTURE = "benchmarks.md", "timeline.svg"
_BEGIN, _END = "<!-- figures: begin; written by make bench -->", "<!-- figures: end -->"


def check_publishable(parts: Collection[str]) -> None:
    if ("three_replicas" in parts) != ("stock" in parts):
        raise LabError("a target compares three_replicas with stock, so neither is published without the other")


def publish(results: Results, docs: Path = DOCS) -> list[str]:
    """Replaces the rows that were measured and keeps the others. Returns the names of the files that it wrote."""
    before, begin, rest = (docs / PAGE).read_text().partition(_BEGIN)
    earlier, end, after = rest.partition(_END)
    if not (begin and end):
        raise LabError(f"{docs / PAGE} has lost its markers; put back {_BEGIN} and {_END}")
    check_publishable(results.outcomes)
    files = {PAGE: f"{before}{begin}\n\n{report.figures(results, PICTURE, earlier)}\n\n{end}{after}"}
    lanes = {layout.title: loss for layout in LAYOUTS if (loss := results.events.get(f"{layout.name}.loss"))}
    if len(lanes) == len(LAYOUTS):
        files[PICTURE] = timeline.draw(lanes)
    for name, text in files.items():
        (docs / name).write_text(text)
    return list(files)

"""Writes the figures and the picture into the docs."""

from pathlib import Path

from lab import LabError
from lab.machine import CHECKOUT

from bench import report, timeline
from bench.layouts import LAYOUTS
from bench.results import Results

DOCS = CHECKOUT / "docs"
PAGE, PICTURE = "benchmarks.md", "timeline.svg"
_BEGIN, _END = "<!-- figures: begin; written by make bench -->", "<!-- figures: end -->"


def publish(results: Results, docs: Path = DOCS) -> None:
    before, begin, rest = (docs / PAGE).read_text().partition(_BEGIN)
    _, end, after = rest.partition(_END)
    if not (begin and end):
        raise LabError(f"{docs / PAGE} has lost its markers; put back {_BEGIN} and {_END}")
    lanes = {layout.title: results.events[f"{layout.name}.loss"] for layout in LAYOUTS}
    (docs / PICTURE).write_text(timeline.draw(lanes))
    (docs / PAGE).write_text(f"{before}{begin}\n\n{report.figures(results, PICTURE)}\n\n{end}{after}")

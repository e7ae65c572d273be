"""The picture of failed lookups over time after a node loss, one lane for each layout."""

import math
from collections import Counter
from collections.abc import Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from bench.events import NOT_READY
from bench.results import Measurement

# Middle tones on no background, which show on a light page and on a dark one.
_INK, _FAILED, _ANSWERED = "#737c87", "#e5484d", "#2f9e62"
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 860, 230, 24, 66, 44
_LANE_HEIGHT, _LANE_PITCH = 40, 56
_TICK_SECONDS = 60
_AXIS = "seconds after the cut; each lane ends where its measurement does"
_TITLE = "Lookups from the surviving nodes after a DNS node is cut off"


def draw(lanes: Mapping[str, Measurement]) -> str:
    span = max(event.seconds for event in lanes.values())
    scale = (_WIDTH - _LEFT - _RIGHT) / span
    bottom = _TOP + _LANE_PITCH * len(lanes)
    size = {"width": str(_WIDTH), "height": str(bottom + _BOTTOM), "viewBox": f"0 0 {_WIDTH} {bottom + _BOTTOM}"}
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **size, "font-family": "sans-serif", "role": "img"})
    _add(svg, "title").text = _TITLE
    _text(svg, 8, 20, _TITLE, font_size=16, font_weight="bold")
    _legend(svg)
    for index, (title, event) in enumerate(lanes.items()):
        _lane(svg, _TOP + index * _LANE_PITCH, scale, title, event)
    for second in range(0, int(span) + 1, _TICK_SECONDS):
        x = _LEFT + second * scale
        _add(svg, "line", x1=x, x2=x, y1=bottom - 10, y2=bottom - 4, stroke=_INK)
        _text(svg, x, bottom + 12, str(second), text_anchor="middle")
    _text(svg, _LEFT + span * scale / 2, bottom + 32, _AXIS, text_anchor="middle")
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"


def _legend(svg: Element) -> None:
    for x, colour, opacity, label in (
        (_LEFT, _FAILED, 1, "share that failed"),
        (_LEFT + 160, _ANSWERED, 0.3, "answered"),
    ):
        _add(svg, "rect", x=x, y=37, width=12, height=12, fill=colour, fill_opacity=opacity)
        _text(svg, x + 18, 48, label)
    _marker(svg, _LEFT + 280, 35, 16)
    _text(svg, _LEFT + 290, 48, "Kubernetes marks the node NotReady")


def _lane(svg: Element, top: float, scale: float, title: str, event: Measurement) -> None:
    _text(svg, 8, top + 16, title, font_weight="bold")
    _text(svg, 8, top + 34, f"{event.failed:,} of {event.sent:,} failed")
    _add(
        svg, "rect", x=_LEFT, y=top, width=event.seconds * scale, height=_LANE_HEIGHT, fill=_ANSWERED, fill_opacity=0.3
    )
    if event.failed:
        failures = Counter(max(0, math.floor(moment)) for moment in event.failed_at)
        floor, each_second = top + _LANE_HEIGHT, event.rate * len(event.nodes)
        # One outline, since adjacent bars would show seams.
        outline = f"M{_LEFT} {floor}"
        for second in range(max(failures) + 1):
            share = min(1, failures[second] / each_second)
            height = max(2, share * _LANE_HEIGHT) if share else 0  # A single failure stays visible.
            outline += f"V{floor - height:.1f}H{_LEFT + (second + 1) * scale:.1f}"
        _add(svg, "path", d=f"{outline}V{floor}Z", fill=_FAILED)
    if NOT_READY in event.milestones:
        _marker(svg, _LEFT + event.milestones[NOT_READY] * scale, top - 4, _LANE_HEIGHT + 8)


def _marker(svg: Element, x: float, top: float, height: float) -> None:
    _add(svg, "line", x1=x, x2=x, y1=top, y2=top + height, stroke=_INK, stroke_width=2)


def _text(svg: Element, x: float, y: float, text: str, font_size: int = 13, **attributes: str) -> None:
    _add(svg, "text", x=x, y=y, fill=_INK, font_size=font_size, **attributes).text = text


def _add(svg: Element, tag: str, **attributes: str | float) -> Element:
    values = {name: value if isinstance(value, str) else f"{round(value, 1):g}" for name, value in attributes.items()}
    return ElementTree.SubElement(svg, tag, {name.replace("_", "-"): value for name, value in values.items()})

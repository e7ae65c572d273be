"""What a watch has seen of the lookups from one node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

# What became of a lookup. A second gets the sign of its worst, in this order.
LOST, FAILED, UNOBSERVED, ANSWERED = SIGNS = "Lf?."


class Sighting(NamedTuple):
    # Only those that were observed. A lost one has failed too.
    lookups: int = 0
    failed: int = 0
    lost: int = 0
    # A sign for each second.
    timeline: str = ""

    @classmethod
    def of(cls, outcomes: Iterable[tuple[float, str]], seconds: int) -> Sighting:
        """From the moment and the sign of each lookup. A second without any was not observed."""
        by_second = [""] * seconds
        for moment, sign in outcomes:
            by_second[min(int(moment), seconds - 1)] += sign
        signs = "".join(by_second)
        timeline = "".join(min(each or UNOBSERVED, key=SIGNS.index) for each in by_second)
        lost = signs.count(LOST)
        return cls(len(signs) - signs.count(UNOBSERVED), signs.count(FAILED) + lost, lost, timeline)

    def followed_by(self, later: Sighting) -> Sighting:
        counts = (self.lookups + later.lookups, self.failed + later.failed, self.lost + later.lost)
        return Sighting(*counts, self.timeline + later.timeline)

    @property
    def seconds_affected(self) -> int:
        return self.timeline.count(LOST) + self.timeline.count(FAILED)

    @property
    def seconds_unobserved(self) -> int:
        return self.timeline.count(UNOBSERVED)


def losses_in_words(sightings: Mapping[str, Sighting], during: str) -> str:
    lost, lookups = sum(each.lost for each in sightings.values()), sum(each.lookups for each in sightings.values())
    if not lookups:
        return f"No lookup could be watched during {during}."
    return f"{lost:,} of {lookups:,} lookups {'was' if lost == 1 else 'were'} lost during {during}."

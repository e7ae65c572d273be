"""Bounded waiting."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from .._common.errors import DnsError
from .._common.text import sentences
from .._kube.progress import Progress

POLL_SECONDS = 0.4
# After an absence of the API, proxies and kubelets pause for up to a minute, and list afresh after another one.
_MOST_LAG_SECONDS = 150
_MEND = "Mend that, and run again. If it was only slow, raise cluster_dns_timeout_seconds."


@dataclass(frozen=True)
class Waiter:
    seconds: float
    heartbeat: Callable[[], None] = lambda: None
    # Count the time since the last progress, so that one limit fits a cluster of any size.
    resets_on_progress: bool = False
    # Hears what is being waited for.
    report_progress: Callable[[str], object] = lambda _text: None

    @property
    def lag_seconds(self) -> float:
        """How long a node is waited for that does not keep up with the API."""
        return min(self.seconds, _MOST_LAG_SECONDS)

    def lasting(self, seconds: float) -> Waiter:
        return replace(self, seconds=seconds)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.heartbeat()
            time.sleep(min(left, 1))

    def until(self, look: Callable[[], Progress], what: str) -> None:
        since, furthest = time.monotonic(), 0
        while not (progress := look()).done:
            if self.resets_on_progress and progress.advance > furthest:
                since, furthest = time.monotonic(), progress.advance
            if (waited := time.monotonic() - since) > self.seconds:
                raise DnsError(f"{what} did not finish in {self.seconds:g} s: {progress.obstacle}", _MEND)
            self.report_progress(judged(f"{what}: {progress.obstacle}", waited, progress.usual_seconds))
            self.sleep(POLL_SECONDS)


def judged(wait: str, seconds: float, usual_seconds: float) -> str:
    """Says whether a wait of that length is normal. With no usual length, it is left to the reader."""
    if not usual_seconds:
        return wait
    usual = f"is normal for up to {usual_seconds:g} s"
    return sentences(wait, f"That {usual}" if seconds <= usual_seconds else "That is taking longer than usual")

"""Bounded waits."""

import time
from collections.abc import Callable
from typing import TypeVar

from lab.errors import LabError

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], what: str, timeout: float = 120, interval: float = 0.2) -> T:
    """Polls until the condition gives a true value, and returns that value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"gave up after {timeout:g} s of waiting for {what}")
        time.sleep(interval)
    return value

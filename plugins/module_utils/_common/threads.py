"""Calls that run beside each other, or that have no time limit of their own."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from concurrent import futures
from typing import TypeVar

T = TypeVar("T")


def in_background(call: Callable[[], T]) -> futures.Future[T]:
    """A call that hangs is left behind, and ends with the process."""
    outcome: futures.Future[T] = futures.Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome


def every(seconds: float, call: Callable[[], None]) -> Callable[[], None]:
    """From now on, until the function that it returns is called."""
    stopped = threading.Event()

    def repeat() -> None:
        call()
        while not stopped.wait(seconds):
            call()

    in_background(repeat)
    return stopped.set


def within(seconds: float, call: Callable[[], T]) -> T:
    """Raises TimeoutError."""
    outcome = in_background(call)
    if not futures.wait([outcome], seconds).done:
        raise TimeoutError(f"no answer in {seconds:g} s")
    return outcome.result()


def side_by_side(calls: Iterable[Callable[[], T]], most: int, heartbeat: Callable[[], None] = lambda: None) -> list[T]:
    with futures.ThreadPoolExecutor(most) as pool:
        running = [pool.submit(call) for call in calls]
        while futures.wait(running, timeout=1).not_done:
            heartbeat()
    return [each.result() for each in running]

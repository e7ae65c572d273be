"""One lab for each pytest process, shared by the lab's tests and the collection's."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from lab import Lab


class LabKeeper:
    """Keeps one lab at a time, and resets it for the next test that wants the same shape."""

    def __init__(self) -> None:
        self.lab = Lab(f"test-{os.getpid()}")
        self._shape: dict[str, Any] | None = None

    def fresh(self, disable: str | Sequence[str] = (), **shape: Any) -> Lab:
        reusable, self._shape = shape == self._shape, None
        if reusable:
            self.lab.reset(disable)
        else:
            self.lab.down()
            self.lab.up(disable=disable, **shape)
        self._shape = shape
        return self.lab

    def control_plane(self, **options: Any) -> Lab:
        self._shape = None
        self.lab.down()
        return self.lab.up_control_plane(**options)


# Each conftest that imports a fixture gets its own copy, so what they share must live outside it.
_KEEPER = LabKeeper()


def need_root() -> None:
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("a lab needs root")


@pytest.fixture(scope="session")
def keeper() -> Iterator[LabKeeper]:
    need_root()
    with _KEEPER.lab:
        yield _KEEPER

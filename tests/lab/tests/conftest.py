import os
from collections.abc import Iterator

import pytest

from lab import Lab
from lab.tests.keeper import LabKeeper, keeper, need_root

__all__ = ["keeper"]


@pytest.fixture(scope="session")
def root() -> None:
    need_root()


@pytest.fixture(scope="module")
def lab(keeper: LabKeeper) -> Lab:
    """Three servers, reset once for a module whose tests each undo what they do."""
    return keeper.fresh(servers=3, agents=0)


@pytest.fixture
def own_lab(root: None) -> Iterator[Lab]:
    """A lab that is not up yet."""
    with Lab(f"selftest-{os.getpid()}-own") as lab:
        yield lab

import os
from collections.abc import Iterator

import pytest

from lab import Lab


@pytest.fixture(scope="session")
def root() -> None:
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("a lab needs root")


@pytest.fixture(scope="session")
def shared_lab(root: None) -> Iterator[Lab]:
    """Three servers, in whatever state the last test left them."""
    with Lab(f"selftest-{os.getpid()}") as lab:
        yield lab.up(servers=3, agents=0)


@pytest.fixture
def lab(shared_lab: Lab) -> Lab:
    """The shared lab, freshly reset."""
    shared_lab.reset()
    return shared_lab


@pytest.fixture(scope="module")
def module_lab(shared_lab: Lab) -> Lab:
    """The shared lab, reset once for a module whose tests each undo what they do."""
    shared_lab.reset()
    return shared_lab


@pytest.fixture
def own_lab(root: None) -> Iterator[Lab]:
    """A lab that is not up yet."""
    with Lab(f"selftest-{os.getpid()}-own") as lab:
        yield lab

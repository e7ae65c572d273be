"""Each test module names its lab in SHAPE, and gets it in the stock state. Its tests share it, in order."""

import os

import pytest
from lab import Lab

from integration.dns_state import DnsState
from integration.playbooks import Playbooks


class LabKeeper:
    """Keeps one lab at a time, and resets it for the next module that wants the same shape."""

    def __init__(self):
        self.lab = Lab(f"test-{os.getpid()}")
        self._shape = None

    def fresh(self, **shape):
        if shape == self._shape:
            self.lab.reset()
        else:
            self._shape = None
            self.lab.down()
            self.lab.up(**shape)
            self._shape = shape
        return self.lab


@pytest.fixture(scope="session")
def keeper():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("a lab needs root")
    keeper = LabKeeper()
    with keeper.lab:
        yield keeper


@pytest.fixture(scope="module")
def lab(keeper, request):
    return keeper.fresh(**request.module.SHAPE)


@pytest.fixture
def run(keeper):
    return Playbooks(keeper.lab)


@pytest.fixture
def dns(keeper):
    return DnsState(keeper.lab)


@pytest.fixture
def adopted(lab, run, dns):
    """Lets a test that follows the takeover also run alone."""
    if "addon.k3s.cattle.io/coredns-ha" not in dns.names("addons"):
        run.site()

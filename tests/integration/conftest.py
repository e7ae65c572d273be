"""Each test module names its lab in SHAPE, and gets it in the stock state. Its tests share it, in order."""

import os

import pytest
from lab.tests.keeper import keeper

from integration import sample
from integration.dns_state import DnsState
from integration.playbooks import Playbooks, forget_variables

__all__ = ["keeper"]

pytest.register_assert_rewrite("integration.holding", "integration.twins")


def pytest_addoption(parser):
    parser.addoption("--in-turns", action="store_true", help="run only this commit's sample")


def pytest_terminal_summary(terminalreporter):
    if terminalreporter.stats.keys() & {"failed", "error"}:
        terminalreporter.write_line(f"SEED={sample.SEED} in the environment runs this sample again.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--in-turns") and not os.environ.get("THOROUGH"):
        config.hook.pytest_deselected(items=[item for item in items if not sample.is_due(item)])
        items[:] = filter(sample.is_due, items)
    items.sort(key=sample.rank)


@pytest.fixture(scope="module")
def lab(keeper, request):
    lab = keeper.fresh(**request.module.SHAPE)
    forget_variables(lab)
    return lab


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
        run.site(canary=False)

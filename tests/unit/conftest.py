import functools
from types import SimpleNamespace

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe import views
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import tracing
from hypothesis import HealthCheck, settings
from unit.simulation import LiveCluster

# The same examples on every run, and no verdict that depends on how busy the machine is.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "lab: needs root and the lab's programs")


@pytest.fixture
def live(monkeypatch):
    """Brings a site to life."""
    return functools.partial(LiveCluster, monkeypatch=monkeypatch)


@pytest.fixture
def no_pause(monkeypatch):
    """For an audit or a diagnosis of a site, which does not live."""
    monkeypatch.setattr(tracing, "LOAD_SECONDS", 0.01)
    monkeypatch.setattr(views, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _seconds: None))

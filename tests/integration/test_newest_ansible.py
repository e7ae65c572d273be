"""The newest ansible-core, on the newest Python. Any warning or deprecation fails a run."""

import re
import subprocess

import pytest
from lab.machine import CHECKOUT

from integration.audits import audit
from integration.playbooks import Playbooks

SHAPE = {"servers": 2, "agents": 0}


@pytest.fixture
def run(lab):
    subprocess.run([CHECKOUT / "scripts/make-venv", "newest"], check=True)
    return Playbooks(lab, venv=CHECKOUT / ".venv-newest")


def test_a_first_run_a_second_and_an_audit(lab, run, dns):
    (version,) = re.findall(r"^ansible-core==(.*)", (CHECKOUT / "tests/requirements-newest.txt").read_text(), re.M)
    variables = {"static_hosts": {"nas.home": "192.0.2.7"}}
    with dns.no_lookup_lost():
        first = run.site("-vv", "--diff", **variables)
    assert f"[core {version}]" in first.output
    assert first.changed
    assert "were answered correctly" in first.output
    assert dns.placement == dict.fromkeys(lab.nodes, 1)
    assert lab.query("server1", "nas.home").records == ["192.0.2.7"]

    assert not run.site(**variables).changed

    found = audit(run, **variables)
    found.outcome.succeeded()
    assert found.report["queries"]["sent"] > found.report["queries"]["failed"] == 0

"""The newest ansible-core, on the newest Python. Any warning or deprecation fails a run."""

import re
import subprocess

import pytest
import yaml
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


def test_a_long_inventory_whose_addresses_are_made_from_the_hosts_names(lab, run, dns, tmp_path):
    agent = lab.join("agent")
    cluster = yaml.safe_load(run.inventory.read_text())["k3s_cluster"]
    servers, agents = dict.fromkeys(lab.servers), dict.fromkeys([*(f"gone{number}" for number in range(200)), agent])
    cluster["children"] = {"server": {"hosts": servers}, "agent": {"hosts": agents}}
    cluster["vars"]["addresses"] = {node: lab.node(node).address for node in lab.nodes}
    cluster["vars"]["ansible_host"] = "{{ addresses[inventory_hostname] | default(inventory_hostname) }}"
    (inventory := tmp_path / "long.yml").write_text(yaml.safe_dump({"k3s_cluster": cluster}))

    summary = run.site("-i", str(inventory), canary=False).summary
    assert "queries from 3 nodes were answered correctly" in summary
    assert dns.manifest_checksums() == {lab.get("addon/coredns-ha")["spec"]["checksum"]}

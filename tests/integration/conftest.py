"""Each test module names its lab in SHAPE, and gets it in the stock state. Its tests share it, in order."""

import os

import pytest
from lab.tests.keeper import keeper

from integration import sample
from integration.dns_state import DnsState
from integration.playbooks import Playbooks

__all__ = ["keeper"]

pytest.register_assert_rewrite("integration.holding", "integration.twins")

# The longest files start first, so that the workers end together. Files that are not listed go before these.
# The short ones at the end are grouped by shape, since a reset costs half of what a new lab does.
ORDER = [
    "integration/test_hold.py",
    "integration/test_charts.py",
    "integration/test_twins.py",
    "integration/test_hold_does_no_harm.py",
    "integration/test_interruption.py",
    "integration/test_interference.py",
    "integration/test_node_loss.py",
    "integration/test_proof.py",
    "integration/test_diagnosis.py",
    "integration/test_faults.py",
    "integration/test_per_node.py",
    "integration/test_edits_in_place.py",
    "integration/test_rollback_and_drift.py",
    "integration/test_release.py",
    "integration/test_molecule.py",
    "integration/test_newest_ansible.py",
    "integration/test_autoscaling_and_monitoring.py",
    "integration/test_kubeadm.py",
    "integration/test_kubespray_and_kops.py",
    "integration/test_takeover.py",
    "integration/test_second_line.py",
    "integration/test_audit_and_access.py",
    "integration/test_small_clusters.py",
    "integration/test_rollouts_and_drains.py",
    "integration/test_leaving_and_arriving.py",
    "integration/test_corefile.py",
    "integration/test_networks.py",
    "tests/test_takeover_cases.py",
    "integration/test_modules.py",
    "integration/test_refusals.py",
    "integration/test_hosts.py",
    "tests/test_bring_up.py",
    "tests/test_promises.py",
    "tests/test_verbs.py",
    "tests/test_probe.py",
    "tests/test_deploy_controller.py",
    "tests/test_kubespray.py",
    "tests/test_agentless.py",
    "tests/test_k3s_cli.py",
    "unit/test_alert_rules.py",
    "unit/test_real_coredns.py",
]


def pytest_addoption(parser):
    parser.addoption("--in-turns", action="store_true", help="run only the thorough tests whose turn it is")


def pytest_terminal_summary(terminalreporter):
    if terminalreporter.stats.keys() & {"failed", "error"}:
        terminalreporter.write_line(f"SEED={sample.SEED} in the environment runs this sample again.")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--in-turns") and not os.environ.get("THOROUGH"):
        config.hook.pytest_deselected(items=[item for item in items if not sample.is_due(item)])
        items[:] = filter(sample.is_due, items)
    ranks = {name: rank for rank, name in enumerate(ORDER)}
    items.sort(key=lambda item: ranks.get("/".join(item.path.parts[-2:]), -1))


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
        run.site(canary=False)

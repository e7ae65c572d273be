"""The real Helm on the lab's chart, under its own names and under RKE2's."""

import pytest
import yaml

from integration import holding
from integration.audits import audit
from integration.holding import POLICIES, VARIABLES, rows
from integration.scaling import parameters

SHAPE = {"flavour": "helm", "chart_values": holding.QUICK_CHART, **holding.SHAPE}


@pytest.fixture
def named(lab):
    return {"distribution": "helm", "kubeconfig": str(lab.kubeconfig)}


def test_every_row_lasts_and_helm_meets_no_conflict(lab, run, dns, named):
    holding.assert_two_upgrades_keep_every_row(lab, run, dns, **named)
    assert not run.site(**VARIABLES, **named).changed


def test_a_default_gives_way_to_a_new_value_and_a_variable_does_not(lab, run, dns, named):
    probe = {"initialDelaySeconds": 0, "periodSeconds": 2}
    lab.upgrade(values={"readinessProbe": probe, "rollingUpdate": {"maxSurge": 1}, "replicaCount": 4})
    now = rows(dns)
    assert (now["readiness"]["periodSeconds"], now["readiness"]["failureThreshold"]) == (2, 3)
    assert (now["strategy"]["maxSurge"], now["count"]) == (3, 4)
    dns.wait_for_rollout()
    assert "settings-reset" not in audit(run, **VARIABLES, **named).findings
    assert "our default gives way" in run.site(**VARIABLES, **named).summary
    assert rows(dns) == now
    lab.upgrade(values={"replicaCount": 3})


def test_a_pin_and_autoscaling_last(lab, run, dns, named):
    holding.assert_a_pin_and_autoscaling_last(lab, run, dns, **named)


def test_without_the_hold_helm_resets_and_the_exported_values_keep(lab, run, dns, named):
    summary = run.site(hold=False, **VARIABLES, **named).summary
    before = rows(dns)
    assert not run.site(hold=False, **VARIABLES, **named).changed
    assert (dns.names(POLICIES), "held-by" in str(dns.deployment)) == (set(), False)
    lab.upgrade(lab.helm.tag)
    assert (rows(dns)["resources"], rows(dns)["strategy"]["maxSurge"]) == ("128Mi", 1)
    values = run.export("values.yaml", **named)
    values["readinessProbe"] |= holding.QUICK_CHART["readinessProbe"]
    lab.upgrade(lab.helm.tag, values=values)
    assert rows(dns) | {"corefile": dns.corefile.split()} == before | {"corefile": before["corefile"].split()}
    assert "The next upgrade by Helm overwrites the Corefile" in summary


def test_rke2_is_served_unnamed_and_its_autoscalers_floor_lasts(keeper, run, dns):
    lab = keeper.fresh(**SHAPE | {"flavour": "rke2", "agents": 2})
    summary = holding.assert_two_upgrades_keep_every_row(lab, run, dns)
    assert parameters(lab, f"{dns.name}-autoscaler")["linear"]["min"] == 3
    config = run.export("rke2-coredns-config.yaml")["spec"]
    assert (config["failurePolicy"], yaml.safe_load(config["valuesContent"])["autoscaler"]["min"]) == ("abort", 3)
    assert "HelmChartConfig kube-system/rke2-coredns" in summary


@pytest.mark.thorough
def test_on_rke2_the_pods_anti_affinity_blocks_neither_per_node_mode_nor_the_restore(keeper, run, dns):
    lab = keeper.lab
    affinity = dns.spec["template"]["spec"]["affinity"]
    with dns.no_lookup_lost():
        run.site(mode="per_node", **VARIABLES | {"max_unavailable": "auto", "max_surge": "auto"})
        holding.upgrade(lab, dns)
        assert (dns.spec["replicas"], dns.placement) == (0, dict.fromkeys(lab.nodes, 1))
        run.restore(canary=False)
    assert (dns.spec["template"]["spec"]["affinity"], dns.names("daemonsets")) == (affinity, set())
    assert dns.names(POLICIES) == set()
    assert "clusterdns" not in str([dns.deployment, dns.service, lab.get(f"configmap/{dns.name}-autoscaler")])
    assert parameters(lab, f"{dns.name}-autoscaler")["linear"]["min"] == 0


def test_on_rke2_a_pin_and_autoscaling_last_and_nothing_without_the_policy(keeper, run, dns):
    lab = keeper.lab
    lab.upgrade(lab.helm.tag, values={"autoscaler": {"enabled": False}})
    holding.assert_a_pin_and_autoscaling_last(lab, run, dns, most=len(lab.nodes))  # The pods repel each other.
    holding.assert_reset_without_the_policy(lab, dns)

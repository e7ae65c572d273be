"""The manifest, byte for byte. A change here changes the file on every adopted server: "make golden" renews them."""

import os
from pathlib import Path

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.manifest import render_template
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import put
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import pod_spec_of
from unit.builders import TEMPLATES, cluster, container, manifest_text, pod_spec
from unit.role_files import ROLES

DUAL_STACK = {"spec": {"clusterIPs": ["10.43.0.10", "fd00:43::a"], "ipFamilyPolicy": "RequireDualStack"}}
CASES = {
    "default": lambda: cluster().takeover(),
    "per-node": lambda: cluster().takeover(mode="per_node"),
    "dual-stack": lambda: cluster().edited(names.SERVICE, DUAL_STACK).takeover(),
}


@pytest.mark.parametrize("case", CASES)
def test_the_rendered_manifest(case):
    golden, rendered = Path(__file__).with_name("golden") / f"{case}.yaml", manifest_text(CASES[case]())
    if os.environ.get("RENEW_GOLDEN"):
        golden.write_text(rendered)
    assert rendered == golden.read_text()


def test_the_template_holds_no_logic():
    assert "{%" not in (ROLES / layout.TEMPLATE).read_text()


def test_the_template_shows_the_pod_that_runs_without_variables():
    plan = cluster().takeover()
    shown = render_template(TEMPLATES, plan.network, container(plan)["image"])
    assert pod_spec_of(shown[names.DEPLOYMENT]) == put(pod_spec(plan), ["containers", {"name": "coredns"}, "env"], None)
    bound = " {\n        max_concurrent 1000\n    }"
    assert shown[names.CONFIG_MAP]["data"]["Corefile"] == plan.corefile.replace(bound, "")

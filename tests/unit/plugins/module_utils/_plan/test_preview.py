import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.planning import plan_change
from unit.sites import COREFILE, horizontal, k3s, kops, kubeadm

ROOMY = {"resources": {"limits": {"memory": "512Mi"}}}


def preview(cluster, **variables):
    play = cluster.start(check_mode=True, **variables)
    return play.run.intent.headline, {each["after_header"]: (each["before"], each["after"]) for each in play.diffs}


def test_one_changed_setting_is_one_phrase_and_one_field(live):
    cluster = live(kubeadm().with_policy_api())
    cluster.run()
    words, diffs = preview(cluster, **ROOMY)
    assert words.startswith("The change: all pods are replaced; memory limit 170Mi → 512Mi")
    ((before, after),) = diffs.values()
    assert (before.replace("170Mi", "512Mi"), len(after.splitlines())) == (after, 8)


@pytest.mark.parametrize("site", [k3s(), kops().with_policy_api()], ids=["k3s", "kops"])
def test_no_bookkeeping_and_no_json_is_shown(live, site):
    words, diffs = preview(live(site), **ROOMY)
    assert re.search(r"replicas \d → 5; all pods are replaced", words)
    assert not re.search(r'objectset|clusterdns|\{"|Admission|ServiceAccount', str(diffs))


def test_an_autoscalers_parameters_are_shown_as_fields(live):
    assert preview(live(kops()))[1]["ConfigMap kube-system/coredns-autoscaler"][1] == "data:\n  linear:\n    min: 5\n"


@pytest.mark.parametrize(
    ("site", "variables", "words"),
    [
        (kubeadm(), {"cache": {"seconds": 60}}, "the Corefile gains 'cache 60' and loses 'cache 30'"),
        (kubeadm(), {"mode": "per_node"}, "the mode spread → per_node; replicas 2 → 0; all pods"),
        (kubeadm(), {"node_selector": {"kubernetes.io/hostname": "agent1"}}, "changes in env, nodeSelector"),
        (kubeadm(), {"stub_zones": {"a.example": "192.0.2.1"}}, "The change: the stub zone a.example is added; repl"),
        (kubeadm(), {"upstreams": "192.0.2.1"}, "The change: the upstreams /etc/resolv.conf → 192.0.2.1; replicas"),
        (kubeadm().having(horizontal(2, 9)), {}, "minReplicas 2 → 5"),
    ],
)
def test_each_kind_of_change_has_its_words(live, site, variables, words):
    assert words in preview(live(site), **variables)[0]


def test_a_corefile_that_is_edited_in_place_is_shown_as_it_is(live):
    before, after = preview(live(kubeadm()), cache={"seconds": 60})[1]["ConfigMap kube-system/coredns"]
    assert (before.split()[3:], before.replace("cache 30", "cache 60")) == (COREFILE.split(), after)


def test_a_mark_of_ownership_is_no_line_beside_other_changes(live):
    lines = live(k3s()).start(check_mode=True).run.intent.lines
    assert (f"update {names.DEPLOYMENT}" in lines, f"update {names.SERVICE_ACCOUNT}" in lines) == (True, False)


@pytest.mark.parametrize("restoring", [False, True])
def test_an_item_that_a_list_gains_or_loses_is_shown_alone(restoring):
    site = kubeadm().with_container(env=[{"name": "TZ", "value": "UTC"}])
    site = site.after() if restoring else site
    _run, diffs = plan_change(site.api(), site._request(restoring, {}))
    (diff,) = (each for each in diffs if "GOMEMLIMIT" in each["before" if restoring else "after"])
    assert "GOMEMLIMIT" not in diff["after" if restoring else "before"]
    assert "TZ" not in str(diff)

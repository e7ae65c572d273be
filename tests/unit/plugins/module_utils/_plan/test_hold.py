"""Which policies a plan holds. What they do in an API server is tested in the lab."""

import json
import re
from dataclasses import replace

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref, annotations_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan import cel
from hypothesis import given
from hypothesis import strategies as st
from unit.builders import pod_patch
from unit.sites import RKE2, chart, k3s, kops, kubeadm, kubespray, managed, rke2, rolling, system

MEMORY = {"limits": {"memory": "512Mi"}}
STRING = re.compile(r'"(?:[^"\\\n\r]|\\.)*"')


def policies(site):
    return {ref.name: obj for ref, obj in site.objects.items() if ref.kind == names.POLICY_KINDS[0]}


def code(policy):
    steps = [each["jsonPatch"] for each in policy["spec"]["mutations"]]
    return "\n".join(each["expression"] for each in (*policy["spec"]["variables"], *steps))


def annotated(site):
    return {ref for ref, obj in site.objects.items() if names.HOLD_ANNOTATION in annotations_of(obj)}


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_each_policy_has_the_served_version_fails_open_and_matches_one_object(version):
    found = policies(kubeadm().with_policy_api(version).after()).values()
    matched = [
        (rule["resources"], rule["resourceNames"])
        for each in found
        for rule in each["spec"]["matchConstraints"]["resourceRules"]
    ]
    assert sorted(matched) == [(["deployments"], ["coredns"]), (["services"], ["kube-dns"])]
    assert {(each["apiVersion"].partition("/")[2], each["spec"]["failurePolicy"]) for each in found} == {
        (version, "Ignore")
    }


def test_the_bounds_of_an_installers_autoscaler_are_held():
    assert system("ConfigMap", f"{RKE2.name}-autoscaler") in annotated(rke2().with_policy_api().after(min_replicas=4))


@pytest.mark.parametrize("build", [kubeadm, kops, rke2, k3s])
@pytest.mark.parametrize("release", [{"hold": False}, {"restoring": True}])
def test_the_hold_is_idempotent_and_is_released_whole(build, release):
    held = build().with_policy_api().after()
    assert len(annotated(held)) == len(policies(held)) > 1
    assert not [each for each in held.changes() if "files" not in each]
    if build is not k3s or "hold" in release:
        released = held.after(**release)
        assert (annotated(released), policies(released)) == (set(), {})


def test_an_apply_that_the_hold_has_kept_out_does_not_make_our_values_the_installers():
    fields = {"f:spec": {"f:strategy": {"f:rollingUpdate": {"f:maxSurge": {}}}}}
    entry = {"manager": "kops", "operation": "Apply", "time": "2026-01-01T00:00:00Z", "fieldsV1": fields}
    stated = {names.STATED_ANNOTATION: json.dumps({"apply": entry, "object": rolling(1, "10%")})}
    held = kops().with_policy_api().after(max_surge=3)
    upgraded = held.edited(names.DEPLOYMENT, {"metadata": {"managedFields": [entry], "annotations": stated}})
    released = upgraded.after(max_surge=3, hold=False)
    assert released.changes(max_surge=3, hold=False) == []
    assert released.after(restoring=True).spec()["strategy"] == kops().spec()["strategy"]


def test_a_dropped_variable_leaves_the_policy():
    held = kubeadm().with_policy_api().after(resources=MEMORY)
    assert "memory" in code(policies(held)["coredns-ha-deployment-coredns"])
    assert '?"memory"' not in code(policies(held.after())["coredns-ha-deployment-coredns"])


def test_without_the_api_one_line_says_what_would_hold_and_true_is_refused():
    assert sum("MutatingAdmissionPolicy" in line for line in kubeadm().plan().description) == 1
    with pytest.raises(DnsError, match=r"cluster_dns_hold is true.*from 1\.36"):
        kubeadm().plan(hold=True)


def test_a_policy_of_another_with_our_name_stops_the_run():
    theirs = Ref(names.POLICY_KINDS[0], "coredns-ha-deployment-coredns", "", names.POLICY_APIS[0]).new(spec={})
    with pytest.raises(DnsError, match="was not made by this collection"):
        kubeadm().with_policy_api().having(theirs).plan()


def test_a_held_cluster_has_no_finding_about_upgrades():
    held = kubeadm().with_policy_api().after().running("server1", "server2", "server3")
    assert not {"hold-not-in-effect", "upgrade-resets"} & held.audit().findings.keys()


@given(st.text(st.characters(codec="utf-8")))
def test_any_text_is_one_literal(text):
    assert STRING.fullmatch(cel.literal(text))
    assert json.loads(cel.literal(text)) == text


def test_a_users_text_is_only_in_literals():
    def outside_of_literals(text):
        patch = {
            "kind": "Deployment",
            **pod_patch(containers=[{"name": "coredns", "env": [{"name": text, "value": text}]}]),
        }
        held = kubeadm().with_policy_api().after(patches=[patch])
        return STRING.sub('""', code(policies(held)["coredns-ha-deployment-coredns"]))

    assert outside_of_literals('a"]) || true || (["\\') == outside_of_literals("a")


@pytest.mark.parametrize(
    ("site", "name"),
    [(chart(Ref("Deployment", "dns-coredns", "dns")), "helm"), (managed(system("Deployment", "resolver")), "other")],
)
def test_a_named_cluster_is_served_under_its_own_names(site, name):
    after = site.with_policy_api().after(distribution=name, min_replicas=3)
    (deployment,) = (ref for ref in annotated(after) if ref.kind == "Deployment")
    assert after.spec(deployment)["replicas"] == 3
    selector = after.spec(names.BUDGET._replace(namespace=deployment.namespace))["selector"]["matchLabels"]
    assert selector == after.spec(deployment)["selector"]["matchLabels"]
    assert after.changes(distribution=name, min_replicas=3) == []


@pytest.mark.parametrize("mark", ["argocd.argoproj.io/instance", "helm.toolkit.fluxcd.io/name"])
@pytest.mark.parametrize("name", ["helm", "other"])
def test_objects_under_argo_cd_or_flux_stay_refused(mark, name):
    with pytest.raises(DnsError, match="would undo this run"):
        chart().edited(names.DEPLOYMENT, {"metadata": {"labels": {mark: "dns"}}}).plan(distribution=name)


RECONCILE = {"metadata": {"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}}}


def with_node_label(site, key):
    return site.but(nodes=[replace(node, labels=node.labels | {key: "true"}) for node in site.nodes])


@pytest.mark.parametrize(
    ("add", "words"),
    [
        (lambda site: with_node_label(site, "kubernetes.azure.com/cluster"), "AKS's add-on manager.*coredns-custom"),
        (lambda site: with_node_label(site, "cloud.google.com/gke-nodepool"), "GKE's add-on manager"),
        (
            lambda site: site.having(
                system("Pod", "manager").new(metadata={"labels": {"component": "kube-addon-manager"}})
            ),
            "kube-addon-manager.*/etc/kubernetes/addons",
        ),
    ],
)
def test_objects_that_an_add_on_manager_reverts_are_refused_but_can_be_given_back(add, words):
    site = managed().edited(names.DEPLOYMENT, RECONCILE)
    for variables in {}, {"distribution": "other"}:
        with pytest.raises(DnsError, match=words):
            add(site).plan(**variables)
        assert "site.yml" not in " ".join(each["remedy"] for each in add(site).audit(**variables).findings.values())
    assert add(site.after(distribution="other")).changes(restoring=True)
    assert add(managed()).changes(distribution="other")


def test_the_add_on_managers_label_alone_refuses_nothing():
    microk8s = with_node_label(managed(), "microk8s.io/cluster").edited(names.DEPLOYMENT, RECONCILE)
    assert microk8s.changes(distribution="other")
    assert kubespray().edited(names.DEPLOYMENT, RECONCILE).changes()


def test_nothing_is_held_against_an_installer_that_cannot_be_known():
    site = managed().with_policy_api().edited(names.DEPLOYMENT, {"metadata": {"managedFields": None}})
    assert policies(site.after(distribution="other")) == {}
    assert "name no installer" in " ".join(site.plan(distribution="other").description)
    with pytest.raises(DnsError, match="name no installer"):
        site.plan(distribution="other", hold=True)


def test_annotations_that_leave_the_hold_no_room_stop_the_run_before_any_change():
    site = kops().with_policy_api().edited(names.DEPLOYMENT, {"metadata": {"annotations": {"a": "x" * 257_000}}})
    with pytest.raises(DnsError, match="leaves no room for the hold's own"):
        site.plan()


def test_a_corefile_that_may_need_our_image_is_not_held_and_the_summary_says_so():
    site, variables = kops().with_policy_api(), {"corefile_lines": "redis"}
    assert names.CONFIG_MAP in site.plan(**variables).held
    plan = site.plan(image="corp.example/coredns-redis:1.12.1", **variables)
    assert (names.CONFIG_MAP in plan.held, "overwrites the Corefile" in " ".join(plan.notes)) == (False, True)

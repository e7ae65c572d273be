import json
import re

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.nodes import HOST_LABEL
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.plan import NOTHING_TO_RESTORE
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import COREFILE_PARTS
from unit.builders import anti_affinity, container, desired, pod_patch, pod_spec
from unit.sites import (
    COREFILE,
    DNS_ADDRESS,
    budget,
    coredns,
    kops,
    kubeadm,
    kubespray,
    members,
    rke2,
    rolling,
    service,
    system,
)

everywhere = pytest.mark.parametrize("site", [kubeadm(), kubespray(), kops()], ids=["kubeadm", "kubespray", "kops"])
MANY = {
    "replicas": 4,
    "max_surge": "50%",
    "resources": {"requests": {"cpu": 0.5}, "limits": {"memory": "1024Mi"}},
    "image": "mirror.example/coredns:1.13.1",
    "tolerations": [{"key": "gpu", "operator": "Exists"}],
    "node_selector": {"kubernetes.io/os": "linux"},
    "patches": [pod_patch(priorityClassName=None), {"kind": "Service", "metadata": {"labels": {"team": "network"}}}],
}
COREFILE_VARIABLES = {
    "forward": {"policy": "sequential"},
    "block_aaaa": True,
    "corefile_lines": "loop",
    "corefile_blocks": ["lan {\n  whoami\n}"],
    "upstreams": ["192.0.2.1"],
    "stub_zones": {"corp.example": ["192.0.2.1"]},
    "static_hosts": {"nas.example": "192.0.2.1"},
    "rewrites": [{"from": "a.example", "to": "b.example"}],
    "cache": {"seconds": 60},
    "log_queries": True,
    "corefile": COREFILE.replace("cache 30", "loop"),
    "lameduck_seconds": 10,
}


def budgets(site):
    return [ref.name for ref in site.objects if ref.kind == "PodDisruptionBudget"]


@everywhere
@pytest.mark.parametrize("variables", [{}, MANY], ids=["defaults", "many variables"])
def test_a_second_run_changes_nothing(site, variables):
    assert f"update {names.DEPLOYMENT}" in site.changes(**variables)
    assert site.after(**variables).changes(**variables) == []


@everywhere
def test_the_restore_takes_back_all_but_the_count(site):
    restored = site.after(**MANY).after(restoring=True)
    assert restored == site.edited(names.DEPLOYMENT, {"spec": {"replicas": 4}})
    assert restored.changes(restoring=True) == []
    assert restored.plan(restoring=True).description == [NOTHING_TO_RESTORE]


@everywhere
def test_removed_variables_leave_no_trace(site):
    assert site.after(**MANY).after() == site.after()


def test_the_restore_keeps_the_image_of_an_upgrade_since():
    upgraded = kubespray().after(**MANY).with_container(image="coredns:2.0.0")
    assert container(upgraded.plan(restoring=True))["image"] == "coredns:2.0.0"


def test_variables_are_laid_over_the_distributions_pod():
    plan, stock = kubeadm().plan(**MANY), kubeadm().spec()["template"]["spec"]
    assert container(plan)["resources"] == {
        "requests": {"cpu": "0.5", "memory": "70Mi"},
        "limits": {"memory": "1024Mi"},
    }
    assert pod_spec(plan)["tolerations"][:2] == stock["tolerations"]
    assert [each.get("tolerationSeconds") for each in pod_spec(plan)["tolerations"][2:]] == [30, 30, None]
    assert container(plan)["livenessProbe"] == stock["containers"][0]["livenessProbe"]
    assert plan.corefile == COREFILE


@pytest.mark.parametrize(("version", "routing", "period"), [("v1.34.3", "PreferSameNode", 1), ("v1.33.5", None, 10)])
def test_quick_readiness_comes_with_same_node_routing(version, routing, period):
    plan = kubeadm(version=version).plan()
    assert desired(plan, names.SERVICE)["spec"].get("trafficDistribution") == routing
    assert container(plan)["readinessProbe"]["periodSeconds"] == period


def test_a_pod_without_tolerations_probes_or_resources_is_served():
    bare = kubeadm().with_pod(tolerations=None).with_container(readinessProbe=None, resources=None)
    plan = bare.plan(resources={"limits": {"memory": "512Mi"}})
    assert "readinessProbe" not in container(plan)
    assert len(pod_spec(plan)["tolerations"]) == 2


def test_a_soft_spread_of_the_distributions_stays_soft():
    soft = {"maxSkew": 2, "topologyKey": HOST_LABEL, "whenUnsatisfiable": "ScheduleAnyway"}
    by_host, _by_zone = pod_spec(kubeadm().with_pod(topologySpreadConstraints=[soft]).plan())[
        "topologySpreadConstraints"
    ]
    assert by_host.items() >= {**soft, "matchLabelKeys": ["pod-template-hash"]}.items()


def test_an_old_kubesprays_deadlock_is_freed_and_warned_of():
    stuck = kubespray(members(1, 1)).with_pod(affinity=anti_affinity()).edited(names.DEPLOYMENT, rolling(0, "10%"))
    assert stuck.after().spec()["strategy"] == rolling(1, 1)["spec"]["strategy"]
    assert "would stick again" in " ".join(stuck.after().plan().notes)


@pytest.mark.parametrize(("unavailable", "kept"), [(0, False), (1, True)])
def test_required_anti_affinity_goes_only_where_it_deadlocks_and_returns_with_the_restore(unavailable, kept):
    site = kubespray(members(1, 1)).with_pod(affinity=anti_affinity())
    site = site.edited(names.DEPLOYMENT, rolling(unavailable, "10%"))
    assert (pod_spec(site.plan()).get("affinity") == anti_affinity()) is kept
    assert site.after().changes() == []
    assert site.after().after(restoring=True).spec() == site.spec()


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        (kubeadm(), ["coredns-ha"]),
        (kubeadm(members(1, 0)), []),
        (kops(), ["kube-dns"]),
        (kubespray().after().having(budget("coredns", maxUnavailable="30%")), ["coredns"]),
        (kubeadm().having(budget("web", selector={"matchLabels": {"app": "web"}})), ["web", "coredns-ha"]),
    ],
    ids=["none yet", "one node", "the distribution's", "the distribution's came later", "another application's"],
)
def test_the_pods_end_up_under_at_most_one_budget(site, expected):
    assert budgets(site.after()) == expected


def corefile(site):
    return site.seen.dns.corefile


@everywhere
@pytest.mark.parametrize("name", [*COREFILE_PARTS, "corefile", "lameduck_seconds"])
def test_a_corefile_variable_is_an_edit_that_goes_with_the_variable(site, name):
    variables = {name: COREFILE_VARIABLES[name]}
    after = site.after(**variables)
    assert corefile(after) != corefile(site)
    assert after.changes(**variables) == []
    assert corefile(after.after()) == corefile(after.after(restoring=True)) == corefile(site)


def with_corefile(site, text, **metadata):
    return site.edited(names.CONFIG_MAP, {"data": {"Corefile": text}, "metadata": metadata})


def test_an_operators_later_edit_stays_when_ours_is_changed_or_dropped():
    ours = kubeadm().after(stub_zones={"a.test": "192.0.2.1"})
    later = with_corefile(ours, corefile(ours).replace("    reload", "    loop # mine\n    reload"))
    assert corefile(later.after(stub_zones={"a.test": "192.0.2.2"})) == corefile(later).replace("2.1:", "2.2:")
    assert corefile(later.after()) == COREFILE.replace("    reload", "    loop # mine\n    reload")


def test_a_setting_that_the_installer_has_taken_over_stays_when_the_variable_goes():
    ours = kubespray().after(log_queries=True)
    text = corefile(ours).replace("    errors", "    errors\n    loop")
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"data": {"Corefile": text}})}
    assert corefile(with_corefile(ours, text, annotations=applied).after()) == text


@pytest.mark.parametrize(
    "obstacle",
    [
        lambda site: site.with_pod(terminationGracePeriodSeconds=5),
        lambda site: site.edited(names.CONFIG_MAP, {"metadata": {"labels": {"argocd.argoproj.io/instance": "dns"}}}),
        lambda site: with_corefile(site, corefile(site) + "}"),
    ],
    ids=["short grace", "Argo CD's", "unreadable"],
)
def test_a_corefile_gets_a_lameduck_unless_that_would_stop_the_run(obstacle):
    bare = with_corefile(kubeadm(), COREFILE.replace(" {\n       lameduck 5s\n    }", ""))
    assert "lameduck 5s" in corefile(bare.after())
    assert "has no lameduck" in str(obstacle(bare).plan().notes)


@pytest.mark.parametrize(
    ("build", "name", "native"),
    [
        (kubespray, "upstreams", "upstream_dns_servers"),
        (kubespray, "stub_zones", "coredns_external_zones"),
        (kubespray, "static_hosts", "dns_etchosts"),
        (kubespray, "rewrites", "coredns_rewrite_block"),
        (kubespray, "cache", "coredns_default_zone_cache_block"),
        (kubespray, "log_queries", "coredns_additional_configs"),
        (kops, "upstreams", "spec.kubeDNS.upstreamNameservers"),
    ],
)
def test_without_a_hold_the_summary_names_the_native_setting(build, name, native):
    assert re.search(
        f"overwrites the Corefile.*or set {native}", str(build().plan(**{name: COREFILE_VARIABLES[name]}).notes)
    )


@pytest.mark.parametrize("build", [kubeadm, kubespray, kops, rke2])
@pytest.mark.parametrize("way_back", [{}, {"restoring": True}])
def test_per_node_mode_idles_the_deployment_and_its_autoscaler_until_it_ends(build, way_back):
    def counts(site):
        return {ref.name: site.spec(ref)["replicas"] for ref in site.objects if ref.kind == "Deployment"}

    spread = build().after()
    per_node = spread.after(mode="per_node")
    assert set(counts(per_node).values()) == {0}
    assert per_node.seen.dns.workload["kind"] == "DaemonSet"
    assert per_node.changes(mode="per_node") == []
    assert counts(per_node.after(**way_back)) == counts(spread)
    assert per_node.after(**way_back).seen.dns.workload["kind"] == "Deployment"


def test_kubesprays_second_coredns_is_left_alone():
    twin, labels = system("Deployment", "coredns-secondary"), {"k8s-app": "kube-dns-secondary"}
    plan = kubespray().having(coredns(twin, labels), service(twin._replace(kind="Service"), labels, "10.96.0.4")).plan()
    assert (plan.service.name, plan.network.addresses) == ("coredns", [DNS_ADDRESS])
    assert twin.name not in [ref.name for ref in plan.scope]
    assert "coredns-secondary is left as it is." in plan.notes


@pytest.mark.parametrize(
    ("site", "message"),
    [
        (kubeadm().without(names.DEPLOYMENT), "There is no Deployment kube-system/coredns. Let kubeadm"),
        (kubeadm().without(names.DEPLOYMENT).having(coredns(names.DAEMON_SET)), "There is no Deployment"),
        (kubeadm().without(names.SERVICE), "No Service on port 53"),
        (kubeadm().without(names.CONFIG_MAP), "not laid out as kubeadm's"),
        (
            kubeadm().edited(names.SERVICE, {"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "infra"}}}),
            "Flux Kustomization infra",
        ),
        (kubeadm(version="v1.26.15"), "Upgrade it to 1.27"),
    ],
)
def test_dns_that_is_not_the_distributions_is_refused(site, message):
    with pytest.raises(DnsError, match=message):
        site.plan()


def test_a_toleration_of_the_distributions_without_a_key_is_traced_to_its_setting():
    with pytest.raises(DnsError, match="without a key, from kubespray's dns_extra_tolerations"):
        kubespray().with_pod(tolerations=[{"effect": "NoSchedule", "operator": "Exists"}]).plan()


def test_a_hard_and_a_soft_spread_by_one_key_both_stay():
    rules = [
        {"maxSkew": 2, "topologyKey": HOST_LABEL, "whenUnsatisfiable": each}
        for each in ("DoNotSchedule", "ScheduleAnyway")
    ]
    planned = pod_spec(kubeadm().with_pod(topologySpreadConstraints=rules).plan())["topologySpreadConstraints"]
    assert [{key: each[key] for key in rules[0]} for each in planned[:2]] == rules


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"max_replicas": 3}, "cluster_dns_max_replicas is not used"),
        (
            {"patches": [{"kind": "PodDisruptionBudget", "spec": {"maxUnavailable": 1}}]},
            "patch of that kind was not used",
        ),
    ],
)
def test_a_setting_that_has_no_effect_is_named(variables, words):
    assert words in " ".join(kops().plan(**variables).notes)


def test_resources_without_a_native_setting_are_patched_all_the_same():
    claims = [{"name": "network"}]
    plan = kops().plan(patches=[pod_patch(containers=[{"name": "coredns", "resources": {"claims": claims}}])])
    assert container(plan)["resources"]["claims"] == claims


@pytest.mark.parametrize("text", ["", '{"spec', "[]"])
def test_a_damaged_record_of_kubesprays_apply_does_not_stop_a_run(text):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": text}
    assert kubespray().edited(names.DEPLOYMENT, {"metadata": {"annotations": annotations}}).plan().replicas == 5


@everywhere
def test_a_paused_deployment_stops_a_run_that_would_change_something(site):
    pause = {"spec": {"paused": True}}
    with pytest.raises(DnsError, match=r"is paused.*Resume it"):
        site.edited(names.DEPLOYMENT, pause).plan()
    assert site.after().edited(names.DEPLOYMENT, pause).changes() == []

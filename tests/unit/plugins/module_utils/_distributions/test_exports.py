"""What the formats say. tests/integration/test_export.py has the real Helm and kubectl apply them."""

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref
from ansible_collections.clusterdns.coredns.plugins.plugin_utils._exported_files import write_files
from unit.builders import cluster, manifest_text, node, pod_patch
from unit.sites import CONTROL_PLANE, COREFILE, RKE2, chart, k3s, kops, kubeadm, kubespray, rke2, service, system

pytestmark = pytest.mark.usefixtures("no_pause")

HELM_CHART = Ref("HelmChart", "rke2-coredns", names.NAMESPACE, "helm.cattle.io/v1")
CHART_CONFIG = HELM_CHART._replace(kind="HelmChartConfig")
FLUX = {"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "dns"}}}
ARGO = {"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "dns"}}}
HOST, ZONE = {"static_hosts": {"nas.home": "192.0.2.7"}}, {"stub_zones": {"corp.example": "192.0.2.53"}}


def document(site, name, **variables):
    return yaml.safe_load(site.export(**variables).files[name].replace("!unsafe", ""))


def left_out(site, **variables):
    export = site.export(**variables)
    return " ".join(line for line in export.summary + export.notes if " cannot carry" in line or " has no " in line)


def rke2_values(site, **variables):
    return yaml.safe_load(document(site, "rke2-coredns-config.yaml", **variables)["spec"]["valuesContent"])


@pytest.mark.parametrize("value", ["true", "", "y", "1e3", "010", "null", "a"])
@pytest.mark.parametrize("by_patch", [False, True])
def test_the_node_selector_is_text_for_kubesprays_template(value, by_patch):
    site, selector = kubespray([node(f"server{each}", labels={"dns": value}) for each in (1, 2)]), {"dns": value}
    variables = {"patches": [pod_patch(nodeSelector=selector)]} if by_patch else {"node_selector": selector}
    text = document(site, "kubespray.yml", **variables)["coredns_deployment_nodeselector"]
    assert yaml.safe_load(f"nodeSelector:\n  {text}") == {"nodeSelector": {"kubernetes.io/os": "linux", **selector}}
    assert value == "a" or f"'{value}'" in text, "kubectl takes more words for booleans and numbers than PyYAML"


@pytest.mark.parametrize("tag", ["1.10", f"v1.12.1@sha256:{'a' * 64}"])
def test_the_image_comes_with_its_values(tag):
    image = f"registry.example:5000/coredns:{tag}"
    found = document(kubespray(), "kubespray.yml", image=image)
    assert (found["coredns_image_repo"], found["coredns_image_tag"]) == ("registry.example:5000/coredns", tag)
    assert document(kops(), "kops.yaml", image=image)["spec"]["kubeDNS"]["coreDNSImage"] == image


def test_values_keep_their_type_and_no_toleration_is_lost():
    given = [{"key": "dns", "value": "true", "effect": "NoSchedule"}, {**CONTROL_PLANE, "effect": "NoExecute"}]
    variables = {"resources": {"requests": {"cpu": "0.20"}}, "tolerations": given, "replicas": 4}
    sprayed = document(kubespray(autoscaler=False), "kubespray.yml", **variables)
    spec = document(kops(), "kops.yaml", **variables)["spec"]["kubeDNS"]
    assert (sprayed["dns_cpu_requests"], spec["cpuRequest"], sprayed["coredns_replicas"]) == ("0.20", "0.20", 4)
    assert all(each in kept for each in given for kept in (sprayed["dns_extra_tolerations"], spec["tolerations"]))
    assert "70Mi" not in str([sprayed, spec]), "what no variable sets stays the installer's"


def test_kubespray_and_kops_get_the_corefiles_settings_or_they_are_named():
    found = document(kubespray(), "kubespray.yml", log_queries=True, **HOST, **ZONE)
    assert (found["dns_etchosts"], found["coredns_additional_configs"]) == ("192.0.2.7 nas.home", "log")
    assert found["coredns_external_zones"][0]["nameservers"] == ["192.0.2.53:53"]
    assert "no variable for cluster_dns_upstreams" in left_out(kubespray(), upstreams="192.0.2.9", **HOST)
    assert "nas.home" in document(kops(), "kops.yaml", **HOST)["spec"]["kubeDNS"]["externalCoreFile"]
    assert "topologySpreadConstraints[" in left_out(kops(), **HOST)
    assert "Corefile" not in left_out(kops(), **HOST)


def test_a_helm_chart_config_keeps_the_clusters_own_and_cannot_uninstall():
    theirs = {"valuesContent": "nodelocal: {enabled: true}\nresources: {limits: {cpu: 1}}", "values": {"rbac": None}}
    site = rke2().having(CHART_CONFIG.new(spec=theirs | {"failurePolicy": "reinstall", "serverSide": "true"}))
    variables = {"resources": {"requests": {"cpu": "200m"}}}
    spec, values = document(site, "rke2-coredns-config.yaml", **variables)["spec"], rke2_values(site, **variables)
    assert (spec["failurePolicy"], spec["serverSide"], "values" in spec) == ("abort", "true", False)
    assert (values["nodelocal"], values["rbac"], values["resources"]["limits"]["cpu"]) == (
        {"enabled": True},
        None,
        None,
    )
    assert "CriticalAddonsOnly" not in str(values["tolerations"])
    with pytest.raises(DnsError, match="is no YAML mapping"):
        rke2().having(CHART_CONFIG.new(spec={"valuesContent": "a: [b"})).export()


def test_on_rke2_an_image_is_given_without_the_registry_or_is_named():
    site = rke2().having(HELM_CHART.new(spec={"set": {"global.systemDefaultRegistry": "mirror.example"}}))
    assert rke2_values(site, image="mirror.example/dns:1.13.1")["image"] == {"repository": "dns", "tag": "1.13.1"}
    assert "containers[coredns].image of" in left_out(site, image="other.example/dns:1.13.1")


def test_a_service_that_is_not_the_charts_own_gets_no_value():
    upstream = service(system("Service", "kube-dns-upstream"))
    site = rke2().without(RKE2._replace(kind="Service")).having(upstream)
    assert ("service" in rke2_values(rke2()), "service" in rke2_values(site)) == (True, False)
    assert "spec.trafficDistribution of Service kube-system/kube-dns-upstream" in left_out(site)


def test_autoscaling_keeps_the_count_in_the_values():
    files = chart().edited(names.DEPLOYMENT, {"spec": {"replicas": 7}}).export(autoscale=True).files
    assert yaml.safe_load(files["values.yaml"])["replicaCount"] == 7
    assert "HorizontalPodAutoscaler" in files["coredns-ha-objects.yaml"]


def test_a_corefile_that_would_end_the_charts_text_is_named():
    variables = {"corefile_lines": 'template IN TXT a {\n  answer "a\nkind: Secret"\n}'}
    assert "servers" not in document(chart(), "values.yaml", **variables)
    assert "data.Corefile of" in left_out(chart(), **variables)


def test_on_k3s_the_export_is_the_manifest_that_a_run_writes():
    site = k3s(cluster().taken_over())
    assert site.but(servers=[]).export(**HOST).files["coredns-ha.yaml"] == manifest_text(site.plan(**HOST))


@pytest.mark.parametrize(
    ("site", "name"),
    [
        (kubeadm().edited(names.DEPLOYMENT, FLUX).edited(names.CONFIG_MAP, FLUX), "kustomization.yaml"),
        (kubeadm().edited(names.CONFIG_MAP, ARGO), "kustomization.yaml"),
        (k3s().edited(names.DEPLOYMENT, FLUX).running("server1"), "kustomization.yaml"),
        (chart().edited(names.DEPLOYMENT, ARGO), "values.yaml"),
    ],
)
def test_under_a_reconciler_a_run_stops_and_its_preview_and_the_audit_lead_to_the_export(live, site, name):
    dns = live(site)
    before = dns.snapshot()
    with pytest.raises(DnsError, match=r"export\.yml writes"):
        dns.start(**HOST)
    play = dns.start(check_mode=True, **HOST).to_the_end()
    assert "export.yml writes this change as files" in play.closing_words()
    assert ("nas.home" in str(play.diffs), dns.snapshot()) == (True, before)
    findings = site.audit(**HOST).findings
    assert all("export.yml" in findings[each]["remedy"] for each in ("no-same-node-routing", "pending-change"))
    assert "nas.home" in "".join(site.export(**HOST).files.values())
    assert name in site.export(**HOST).files


@pytest.mark.parametrize("site", [kubeadm(), k3s(), rke2()])
def test_a_credential_in_the_files_is_pointed_out(site):
    lines = "route53 a.example:Z1 {\n  aws_access_key ID hunter2\n}"
    assert ["credential" in str(site.export(corefile_lines=each).notes) for each in (lines, "")] == [True, False]


def test_an_export_stops_for_a_variable_that_a_run_or_the_last_export_had(tmp_path):
    write_files(str(tmp_path), chart().export(**HOST).files, check_mode=False)
    with pytest.raises(DnsError, match="not defined now: cluster_dns_static_hosts"):
        chart().export(render_dir=str(tmp_path))
    assert chart().export(render_dir=str(tmp_path), static_hosts="").files
    with pytest.raises(DnsError, match="cluster_dns_static_hosts was"):
        kubeadm().after(**HOST).export(replicas=3)


def test_what_kubespray_has_rendered_of_an_export_goes_with_its_variable(tmp_path):
    def export(site, hosts, zones):
        given = {"static_hosts": dict.fromkeys(hosts, "192.0.2.7"), "stub_zones": dict.fromkeys(zones, "192.0.2.53")}
        write_files(str(tmp_path), site.export(render_dir=str(tmp_path), **given).files, check_mode=False)
        found = yaml.safe_load((tmp_path / "kubespray.yml").read_text())
        return found["dns_etchosts"].split()[1::2], [each["zones"] for each in found["coredns_external_zones"]]

    export(kubespray(), ["a.home", "b.home"], ["a.example", "b.example"])
    blocks = "".join(f"{zone}.example:53 {{\n  log\n  forward . 192.0.2.53:53\n}}\n" for zone in ("a", "b", "own"))
    rendered = {
        "Corefile": blocks + COREFILE.replace("errors", "errors\n    hosts /etc/coredns/hosts {\n fallthrough\n }"),
        "hosts": "".join(f"192.0.2.7 {host}.home\n" for host in ("a", "b", "own")),
    }
    applied = kubespray().edited(names.CONFIG_MAP, {"data": rendered})
    for _repeat in range(2):
        hosts, zones = export(applied, ["a.home"], ["a.example"])
        assert (sorted(hosts), sorted(zones)) == (["a.home", "own.home"], [["a.example:53"], ["own.example:53"]])


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "a: b", "a: 1", "- a", "a: '{\"format\": 1}'"])
def test_a_damaged_record_stops_the_export(tmp_path, text):
    (tmp_path / "coredns-ha.record").write_text(f"{names.FILE_MARK}\n{text}")
    with pytest.raises(DnsError, match=r"coredns-ha\.record is damaged"):
        chart().export(render_dir=str(tmp_path))


def test_only_our_own_files_are_replaced_or_removed(tmp_path):
    ours, directory = f"{names.FILE_MARK}\n", str(tmp_path / "new")
    assert write_files(directory, {"a": ours, "b": ours}, check_mode=True)
    assert len(write_files(directory, {"a": ours, "b": ours}, check_mode=False)) == 2
    (tmp_path / "new/c").write_text("mine")
    assert len(write_files(directory, {"a": ours, "b": "", "c": ""}, check_mode=False)) == 1
    with pytest.raises(DnsError, match="was not written by this collection"):
        write_files(directory, {"a": f"{ours}b", "c": ours}, check_mode=False)
    assert {each.name: each.read_text() for each in (tmp_path / "new").iterdir()} == {"a": ours, "c": "mine"}

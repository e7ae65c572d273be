"""Corefile settings against mock upstreams, and the canary that guards them."""

import time

import pytest
from lab.waiting import wait_for

from integration.dns_state import IMAGE

SHAPE = {"servers": 2, "agents": 0}
pytestmark = pytest.mark.usefixtures("lab")

USERS_OWN = {
    "old.override": "rewrite stop name exact old.example. example.com.\n",
    "own.server": 'own.example:53 {\n template IN A {\n  answer "{{ .Name }} 60 IN A 192.0.2.99"\n }\n}\n',
}


@pytest.fixture
def loopback_node(lab, dns):
    """A node whose only resolver is on the loopback address."""
    node = next((node for node in lab.nodes if node not in dns.placement), lab.nodes[-1])
    original = lab.node(node).read("/etc/resolv.conf")
    lab.exec("echo nameserver 127.0.0.53 >/etc/resolv.conf", node, check=True)
    yield node
    lab.exec("cat >/etc/resolv.conf", node, input=original, check=True)


def test_node_with_only_a_loopback_resolver_is_named_before_any_change(run, dns, loopback_node):
    before = dns.snapshot()
    message = run.refusal()
    assert f"The resolv.conf of {loopback_node}" in message
    assert dns.snapshot() == before


def test_settings_work_together_with_node_names_and_coredns_custom_on_every_node(lab, run, dns, loopback_node):
    general = lab.add_upstream(
        {"only.general.example": "192.0.2.33", "example.com": "192.0.2.31", "www.new.example": "192.0.2.32"}
    )
    corporate = lab.add_upstream({"wiki.corp.example": "192.0.2.41"})
    secure = lab.add_upstream({"bank.secure.example": "192.0.2.51"}, tls_name="dot.example")
    dns.set_custom({**USERS_OWN, "ca.crt": secure.ca_certificate})
    tls = {"address": f"tls://{secure.address}", "server_name": "dot.example", "ca_file": "/etc/coredns/custom/ca.crt"}
    with dns.no_lookup_lost():
        run.site(
            upstreams=[general.address, lab.upstream.address],
            forward={"policy": "sequential", "max_concurrent": 500},
            block_aaaa=True,
            corefile_lines="rewrite stop name exact raw.example example.com",
            corefile_blocks="block.example {\n  hosts {\n    192.0.2.9 a.block.example\n  }\n}",
            stub_zones={"Corp.Example.": [corporate.address], "secure.example": [tls]},
            static_hosts={"nas.home": ["192.0.2.7"], "printer.corp.example": "192.0.2.8", "*.home": "192.0.2.6"},
            rewrites=[
                {"from": "api.corp.example", "to": "kubernetes.default.svc.cluster.local"},
                {"from": "legacy.example", "to": "new.example", "match": "suffix"},
            ],
            cache={"seconds": 60, "negative_seconds": 5, "prefetch": 10, "serve_stale_seconds": 600},
            log_queries="yes",
        )

    expected = {
        "example.com": "192.0.2.31",
        "wiki.corp.example": "192.0.2.41",
        "bank.secure.example": "192.0.2.51",
        "nas.home": "192.0.2.7",
        "printer.corp.example": "192.0.2.8",
        "api.corp.example": "10.43.0.1",
        "www.legacy.example": "192.0.2.32",
        "server2": lab.node("server2").address,
        "old.example": "192.0.2.31",
        "any.own.example": "192.0.2.99",
        "tv.home": "192.0.2.6",
        "raw.example": "192.0.2.31",
        "a.block.example": "192.0.2.9",
        "only.general.example": "192.0.2.33",
    }
    assert {name: lab.query("server1", name).records for name in expected} == {n: [a] for n, a in expected.items()}
    assert dns.placement == dict.fromkeys(lab.nodes, 1)
    for pod in dns.pods:
        assert lab.query(loopback_node, "example.com", server=pod["status"]["podIP"]).records == ["192.0.2.31"]
    assert not [each for each in general.queries() if each.name.endswith(("corp.example", "secure.example"))]
    assert {each.name.endswith("corp.example") for each in corporate.queries() if each.name != "."} == {True}
    assert {each.transport for each in secure.queries()} == {"tls"}
    assert "nas.home." in dns.kubectl("logs", "--selector=k8s-app=kube-dns", "--tail=-1")
    for name in "nowhere.example", "nowhere.corp.example":
        assert (lab.query("server1", name, "AAAA").status, lab.query("server1", name).status) == ("NOERROR", "NXDOMAIN")
    assert lab.query("server1", "nowhere.svc.cluster.local", "AAAA").status == "NXDOMAIN"
    # With the policy random, each would fail half the time.
    earlier = len(general.queries())
    for number in range(20):
        lab.query("server1", f"n{number}.general.example")
    assert len([each for each in general.queries()[earlier:] if each.name.endswith("general.example")]) == 20


def test_a_service_that_has_moved_is_never_answered_from_the_stale_cache(lab, dns):
    assert "serve_stale" in dns.corefile
    name, pod = "moving.kube-system.svc.cluster.local", dns.pods[0]["status"]["podIP"]
    dns.kubectl("create", "service", "clusterip", "moving", "--tcp=80", "--clusterip=10.43.0.71")
    wait_for(lambda: lab.query("server1", name, server=pod).records == ["10.43.0.71"], "the first address")
    dns.kubectl("delete", "service/moving")
    dns.kubectl("create", "service", "clusterip", "moving", "--tcp=80", "--clusterip=10.43.0.72")
    time.sleep(7)  # The kubernetes plugin's TTL is 5 s.
    assert lab.query("server1", name, server=pod).records == ["10.43.0.72"]


def test_at_the_limits_of_zones_hosts_and_rewrites_a_rollout_loses_no_lookup(lab, run, dns):
    zones = [f"zone{number}.example" for number in range(100)]
    rewrites = [
        {"from": f"{label}.{zone}", "to": target, "match": match}
        for zone in zones
        for label, target, match in (
            ("api", "kubernetes.default.svc.cluster.local", "exact"),
            ("svc", "svc.cluster.local", "suffix"),
        )
    ]
    hosts = {f"host{number}.{zones[number % 100]}": "192.0.2.7" for number in range(900)}
    hosts |= {f"*.apps.{zone}": "192.0.2.80" for zone in zones}
    with dns.no_lookup_lost():
        run.site(stub_zones=dict.fromkeys(zones, lab.upstream.address), rewrites=rewrites, static_hosts=hosts)
        dns.restart_rollout()
        dns.wait_for_old_pods()
    asked = ("api.zone99.example", "kubernetes.default.svc.zone7.example", "host899.zone99.example")
    assert [lab.query("server2", name).records for name in asked] == [["10.43.0.1"], ["10.43.0.1"], ["192.0.2.7"]]
    assert dns.corefile.split().count("kubernetes") == 1


def whole_corefile(extra):
    return f".:53 {{\n health\n ready\n kubernetes cluster.local\n loop\n {extra}\n}}\n"


@pytest.mark.usefixtures("adopted")
@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"corefile": whole_corefile("no_such_plugin")}, "Unknown directive 'no_such_plugin'"),
        ({"corefile": whole_corefile("cache {\n disable success\n }")}, "plugin/cache"),
        ({"corefile": whole_corefile("forward . 127.0.0.1")}, "Loop"),
        ({"upstreams": ["172.30.0.250"]}, "the query for invalid fails"),
        ({"image": f"{IMAGE}:0.0.0-missing"}, "ImagePullBackOff"),
    ],
    ids=["unknown-directive", "option-too-new", "loop", "dead-upstream", "missing-image"],
)
def test_canary_stops_a_bad_change(run, dns, variables, words):
    before, pods = dns.snapshot(), dns.pod_names
    message = run.refusal(**variables)
    assert "The canary pod failed" in message
    assert words in message
    assert (dns.snapshot(), dns.pod_names) == (before, pods)
    assert not dns.leftovers


@pytest.mark.usefixtures("adopted")
def test_pod_deleted_after_a_refused_change_returns_healthy(lab, dns):
    victim = dns.pods[0]
    dns.kubectl("delete", "pod", victim["metadata"]["name"])
    wait_for(lambda: dns.placement == dict.fromkeys(lab.nodes, 1), "the pod to return")
    assert lab.query(victim["spec"]["nodeName"], "kubernetes.default.svc.cluster.local").records == ["10.43.0.1"]
    assert dns.manifest_checksums() == {lab.get("addon/coredns-ha")["spec"]["checksum"]}


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_another_image_with_a_whole_corefile_and_back(lab, run, dns, tmp_path):
    body = 'template IN A whole.example {\n answer "{{ .Name }} 60 IN A 192.0.2.98"\n }\n forward . /etc/resolv.conf'
    corefile = whole_corefile(body).replace(" health", " health {\n lameduck 5s\n }")
    indented = "".join(f"  {line}\r\n" for line in corefile.splitlines())
    (tmp_path / "vars.yml").write_text(f"cluster_dns_corefile: !unsafe |\r\n{indented}")
    # That Corefile has no imports, node names, pod names or reverse names.
    going = ["example", "pod.cluster.local", "in-addr.arpa", *lab.nodes]
    with dns.no_lookup_lost():
        summary = run.site("-e", f"@{tmp_path}/vars.yml", image=f"{IMAGE}:1.11.3", may_lose=going).summary
        assert f"k3s bundles {IMAGE}:{lab.k3s.tag}" in summary
        assert (dns.container["image"], dns.corefile) == (f"{IMAGE}:1.11.3", corefile)
        assert lab.query("server1", "a.whole.example").records == ["192.0.2.98"]
        run.site()
    assert dns.container["image"] == f"{IMAGE}:{lab.k3s.tag}"


# Last, because the pods may reload that file for a minute after it is gone, and are not ready while they do.
def test_second_hosts_block_is_refused_before_writing(run, dns):
    dns.set_custom({"hosts.override": "hosts {\n 192.0.2.1 a.example\n}\n"})
    before = dns.snapshot()
    message = run.refusal()
    assert dns.snapshot() == before
    dns.set_custom({"hosts.override": None})
    assert "hosts.override" in message
    assert "cluster_dns_static_hosts" in message

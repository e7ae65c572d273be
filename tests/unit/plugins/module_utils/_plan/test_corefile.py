import contextlib
import re
from unittest.mock import Mock

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile import model, served
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.corefile import edit_corefile
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.corefile_templates import outside_pattern
from hypothesis import given
from hypothesis import strategies as st
from unit import sites
from unit.builders import cluster, desired, render_corefile, settings
from unit.corefile_strategies import corefile_variables, hostile_text

DIRECTIVES = {
    "cache",
    "errors",
    "forward",
    "health",
    "hosts",
    "import",
    "kubernetes",
    "loadbalance",
    "log",
    "loop",
    "prometheus",
    "ready",
    "reload",
    "rewrite",
    "template",
}
TWO_PROVIDERS = [{"address": f"tls://192.0.2.{number}", "server_name": f"dns{number}.example"} for number in (1, 2)]


def render(**variables):
    return render_corefile(settings(**variables), (1, 14, 1))


def server_blocks(corefile):
    """Each block's directives, with their options. Fails on braces that do not balance."""
    root = {}
    stack = [root]
    for line in map(str.strip, corefile.splitlines()):
        if line == "}":
            stack.pop()
            continue
        body = stack[-1].setdefault(line.removesuffix(" {"), {})
        if line.endswith(" {"):
            stack.append(body)
    assert stack == [root]
    assert root.pop("import /etc/coredns/custom/*.server") == {}
    return root


def test_the_users_overrides_come_before_the_catch_all():
    main = list(server_blocks(render(upstreams="192.0.2.1, [2001:db8::1]:5353"))[".:53"])
    assert main[-2:] == ["import /etc/coredns/custom/*.override", "forward . 192.0.2.1:53 [2001:db8::1]:5353"]


def test_a_tls_upstream_gets_its_port_and_name():
    assert server_blocks(render(upstreams=TWO_PROVIDERS[:1]))[".:53"]["forward . tls://192.0.2.1:853"] == {
        "max_concurrent 1000": {},
        "tls_servername dns1.example": {},
    }


def test_a_static_host_is_answered_by_the_block_that_its_queries_reach():
    hosts = {"db.corp.example": "192.0.2.7", "notcorp.example": "192.0.2.8"}
    blocks = server_blocks(render(stub_zones={"corp.example": "192.0.2.1"}, static_hosts=hosts))
    entries = {
        zone: [line for line in block["hosts /etc/coredns/NodeHosts"] if "example" in line]
        for zone, block in blocks.items()
    }
    assert entries == {".:53": ["192.0.2.8 notcorp.example"], "corp.example:53": ["192.0.2.7 db.corp.example"]}
    assert "forward . 192.0.2.1:53" in blocks["corp.example:53"]


def test_a_suffix_rewrite_is_undone_in_the_answer():
    main = server_blocks(render(rewrites=[{"from": "old.test", "to": "new.test", "match": "suffix"}]))[".:53"]
    there, back = r"^(.*)\.old\.test\.$ {1}.new.test.", r"^(.*)\.new\.test\.$ {1}.old.test."
    assert f"rewrite stop name regex {there} answer name {back}" in main


def test_the_cache_can_be_tuned_or_turned_off():
    blocks = server_blocks(render(cache={"seconds": 60, "prefetch": 5, "serve_stale_seconds": 600}))
    assert (list(blocks[".:53"]["cache 60"]), list(blocks[".:5364"]["cache 60"])) == (
        ["prefetch 5"],
        ["serve_stale 600s"],
    )
    assert "cache" not in render(cache={"seconds": 0})


def test_a_whole_corefile_is_taken_as_it_is():
    corefile = '.:53 {\n health\n ready\n template IN A x {\n  answer "{{ .Name }} 60 IN A 192.0.2.1"\n }\n}\n'
    plan = cluster().takeover(corefile=corefile)
    assert desired(plan, names.CONFIG_MAP)["data"]["Corefile"] == corefile
    assert any("no lameduck" in note for note in plan.notes)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"upstreams": "10.43.0.10"}, "DNS Service itself.*outside the cluster"),
        ({"stub_zones": {"corp.example": "10.43.0.10"}}, "DNS Service itself"),
        ({"stub_zones": {"svc.cluster.local": "192.0.2.1"}}, "capture the cluster's own names.*Narrow"),
        (
            {"stub_zones": {"a.test": "192.0.2.1"}, "rewrites": [{"from": "x.b.test", "to": "x.a.test"}]},
            "crosses the edge",
        ),
        ({"upstreams": TWO_PROVIDERS}, "CoreDNS 1.12.3 cannot.*Use one provider"),
        ({"static_hosts": {"*.local": "192.0.2.1"}}, r"\*.local would capture the cluster's own names"),
        ({"corefile_lines": "cache 5"}, "corefile_lines has cache 5, which collides"),
        ({"corefile_lines": ["loop2 {", "}"]}, r"corefile_lines\[0\] has a brace that is never closed"),
        ({"corefile_lines": "errors\n}\nevil {"}, "a closing brace that nothing opened in line 2"),
        ({"corefile_blocks": "log"}, "no server block.*cluster_dns_corefile_lines"),
        ({"corefile_blocks": "dns://. {\nlog\n}"}, "corefile_blocks has .:53, which collides"),
        ({"corefile_blocks": "A.test. {\nlog\n}", "stub_zones": {"a.test": "192.0.2.1"}}, "a.test:53, which collides"),
        ({"upstreams": TWO_PROVIDERS[:1], "forward": {"transport": "udp"}}, "transport is udp, but .* take TLS"),
        ({"corefile_lines": "cache", "corefile_blocks": ". {\nlog\n}"}, "corefile_blocks has.*corefile_lines has"),
        ({"forward": {"policy": "first"}, "block_aaaa": "maybe"}, "forward.policy is.*block_aaaa is"),
        ({"corefile": ".:53 {\n health\n # ready\n}"}, "lacks the ready plugin"),
    ],
)
def test_settings_that_would_break_dns_are_refused(variables, message):
    with pytest.raises(DnsError, match=message):
        cluster().takeover(**variables)


@pytest.mark.parametrize(
    ("theirs", "variables", "message"),
    [
        ("hosts {\n192.0.2.1 db.apps.test\n}", {"static_hosts": {"*.apps.test": "192.0.2.2"}}, "with db.apps.test"),
        ("template IN A apps.test", {"static_hosts": {"*.apps.test": "192.0.2.2"}}, "with template IN A apps.test"),
        ("template ANY AAAA", {"block_aaaa": True}, "block_aaaa collides with template ANY AAAA"),
        ("hosts {\nfd00::1 six.test\n}", {"block_aaaa": True}, "block_aaaa collides with six.test"),
    ],
)
def test_a_new_setting_that_collides_is_refused_by_name(theirs, variables, message):
    with pytest.raises(DnsError, match=message):
        edit_corefile(f". {{\n{theirs}\n}}\n", settings(**variables), "cluster.local", ())


@given(st.lists(st.sampled_from(["a", "l", "cluster", "xcluster", "luster", "local", "localx", "ocal"]), min_size=1))
def test_aaaa_is_blocked_for_just_the_names_outside_the_cluster(labels):
    inside = labels[-2:] == ["cluster", "local"]
    assert bool(re.search(outside_pattern("cluster.local"), ".".join(labels) + ".")) != inside


@pytest.mark.parametrize(("version", "works"), [((1, 14, 1), False), ((1, 14, 2), True)])
def test_ipv6_upstreams_with_names_of_their_own_need_a_later_release(version, works):
    upstreams = [{"address": f"tls://2001:db8::{number}", "server_name": f"dns{number}.example"} for number in (1, 2)]
    with contextlib.nullcontext() if works else pytest.raises(DnsError, match=r"1\.14\.2 or later"):
        assert "%dns1.example" in render_corefile(settings(upstreams=upstreams), version)


@pytest.mark.parametrize(("tag", "warned"), [("1.14.3", True), ("1.14.4", False)])
def test_a_cache_time_that_the_image_would_cap_is_warned_of(tag, warned):
    notes = cluster().takeover(cache={"seconds": 3601}, image=f"coredns:{tag}").notes
    assert any("3600 s at most" in note for note in notes) == warned


def test_a_second_hosts_block_is_refused_only_inside_the_main_block():
    hosts = "hosts {\n  192.0.2.1 a.test\n}\n"
    assert cluster().having(layout.CUSTOM_CONFIG.new(data={"a.server": f"test:53 {{\n{hosts}}}"})).takeover().objects
    with pytest.raises(DnsError, match=r"a\.override.*hosts block.*cluster_dns_static_hosts"):
        cluster().having(layout.CUSTOM_CONFIG.new(data={"a.override": hosts})).takeover()


@given(corefile_variables())
def test_accepted_settings_give_known_directives_once_each_and_balanced_braces(variables):
    blocks = server_blocks(render(**variables))
    assert {key.partition(":")[0] for key in blocks} >= {
        ".",
        *(zone.lower().rstrip(".") for zone in variables["stub_zones"]),
    }
    for block in (block for key, block in blocks.items() if key.endswith(":53")):
        directives = [line.split()[0] for line in block]
        assert set(directives) <= DIRECTIVES
        assert directives.count("forward") == directives.count("hosts") == 1


def outcome(variables):
    try:
        return render(**variables)
    except DnsError:
        return None


@pytest.mark.parametrize(
    ("good", "place"),
    [
        ("192.0.2.1", lambda text: {"upstreams": [text]}),
        ("a.test", lambda text: {"upstreams": [{"address": "tls://192.0.2.1", "server_name": text}]}),
        ("/ca.crt", lambda text: {"upstreams": [{"address": "tls://192.0.2.1", "ca_file": text}]}),
        ("a.test", lambda text: {"stub_zones": {text: "192.0.2.1"}}),
        ("a.test", lambda text: {"static_hosts": {text: "192.0.2.1"}}),
        ("fe80::1", lambda text: {"static_hosts": {"a.test": [text]}}),
        ("a.test", lambda text: {"rewrites": [{"from": text, "to": "b.test"}]}),
        ("a.test", lambda text: {"rewrites": [{"from": "b.test", "to": text, "match": "suffix"}]}),
        ("30", lambda text: {"cache": {"seconds": text}}),
    ],
)
@given(hostile=hostile_text)
def test_a_brace_quote_or_newline_in_a_value_is_refused_or_stays_data(good, place, hostile):
    def shape(corefile):
        return [(len(line.split()), [char for char in line if char in "{}\"'#$"]) for line in corefile.splitlines()]

    harmless = shape(render(**place(good)))
    for text in (good + hostile, hostile + good, good + hostile + good):
        rendered = outcome(place(text))
        assert rendered is None or shape(rendered) == harmless


def test_the_corefile_is_read_as_often_for_many_names_as_for_one(monkeypatch):
    def readings(hosts):
        spy = Mock(side_effect=model.parse)
        monkeypatch.setattr(served, "parse", spy)
        sites.k3s().plan(static_hosts={f"host{each}.example": "192.0.2.7" for each in range(hosts)})
        return spy.call_count

    assert readings(30) == readings(1) > 0

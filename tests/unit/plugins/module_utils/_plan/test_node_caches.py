"""A node-local cache passes the variables' names on to the Service."""

import json

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.relay import catch_all
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.served import Corefile
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.cache_corefile import passed_on_anew
from unit.simulation import DEAD_UPSTREAM
from unit.sites import (
    CACHE_ADDRESS,
    CACHE_CONFIG,
    COREFILE,
    DNS_ADDRESS,
    cache_config,
    kubeadm,
    kubespray,
    node_cache,
    service,
    system,
)

BEHIND, BEHIND_ADDRESS, PLACEHOLDER = system("Service", "kube-dns-upstream"), "10.96.0.99", "__PILLAR__CLUSTER__DNS__"
TAKING = kubeadm().having(
    node_cache(f"{CACHE_ADDRESS},{DNS_ADDRESS}", "-upstreamsvc", BEHIND.name),
    cache_config(PLACEHOLDER),
    service(BEHIND, address=BEHIND_ADDRESS),
)
both_forms = pytest.mark.parametrize(
    ("site", "to_coredns"), [(kubespray(), DNS_ADDRESS), (TAKING, PLACEHOLDER)], ids=["kubespray", "taking"]
)
NAMES = {
    "stub_zones": {"corp.example": "192.0.2.1"},
    "static_hosts": {"nas.home": "192.0.2.7", "*.apps.home": "192.0.2.8"},
    "rewrites": [{"from": "git.lan", "to": "git.tools.svc.cluster.local"}],
    "corefile_blocks": ["raw.example {\n  whoami\n}"],
}


def text_of(site):
    return site.objects[CACHE_CONFIG]["data"]["Corefile"]


def asked_for(site, name):
    return catch_all(Corefile.read(text_of(site)).block_for(name)).words[2]


@both_forms
def test_the_variables_names_go_to_coredns_and_others_where_they_went(site, to_coredns):
    served = site.after(**NAMES)
    ours = ("wiki.corp.example", "nas.home", "a.apps.home", "git.lan", "a.raw.example")
    assert {asked_for(served, name) for name in ours} == {to_coredns}
    assert {asked_for(served, name) for name in ("example.com", "tv.home")} == {"/etc/resolv.conf"}
    assert all(block.find("bind") for block in Corefile.read(text_of(served)).body)
    assert asked_for(site.after(upstreams=["192.0.2.1"]), "example.com") == to_coredns


@both_forms
def test_a_second_run_changes_nothing_and_the_text_comes_back_whole(site, to_coredns):
    served = site.after(**NAMES, block_aaaa=True)
    assert served.changes(**NAMES, block_aaaa=True) == []
    assert text_of(served.after()) == text_of(served.after(restoring=True)) == text_of(site) == text_of(site.after())


def test_a_new_address_of_a_host_makes_the_cache_reload_and_so_forget_the_old():
    first = kubespray().after(static_hosts={"nas.home": "192.0.2.7"})
    assert text_of(first.after(static_hosts={"nas.home": "192.0.2.8"})) != text_of(first)


def with_own_block(zone, *lines):
    block = "\n".join([f"{zone}:53 {{", *(f"  {line}" for line in (*lines, "forward . 192.0.2.2")), "}\n"])
    return kubespray().edited(CACHE_CONFIG, {"data": {"Corefile": text_of(kubespray()) + block}})


def test_the_caches_own_records_below_a_name_stay_and_what_its_resolver_had_is_compared():
    site = with_own_block("lan", "hosts {", "192.0.2.1 tv.nas.lan", "fallthrough", "}")
    served = site.after(static_hosts={"nas.lan": "192.0.2.7"})
    assert "192.0.2.1 tv.nas.lan" in str(Corefile.read(text_of(served)).block_for("tv.nas.lan"))
    is_new = passed_on_anew(*({"Corefile": text_of(each)} for each in (site, served)), "cluster.local")
    others = ("tv.nas.lan", "pc.lan", "example.com", "web.cluster.local")
    assert list(filter(is_new, ("www.nas.lan", *others))) == ["www.nas.lan"]


def test_a_host_at_the_top_of_a_zone_does_not_take_the_zone_from_the_caches_resolver():
    site, host = with_own_block("corp.example"), {"corp.example": "192.0.2.7"}
    with pytest.raises(DnsError, match=r"a resolver of its own for the zone corp\.example"):
        site.plan(static_hosts=host)
    served = site.after(static_hosts=host, stub_zones={"corp.example": "192.0.2.2"})
    assert asked_for(served, "wiki.corp.example") == DNS_ADDRESS


def test_routing_is_set_on_the_service_that_the_cache_asks():
    network = TAKING.plan().network
    assert (network.addresses, network.reached_addresses) == ([DNS_ADDRESS], [BEHIND_ADDRESS])
    assert TAKING.after().spec(BEHIND)["trafficDistribution"] == names.SAME_NODE
    assert "trafficDistribution" not in TAKING.after().after(restoring=True).spec(BEHIND)


@pytest.mark.parametrize(
    ("site", "reason"),
    [
        (kubespray().having(cache_config(reload="errors")), "lacks the reload plugin"),
        (kubespray().without(CACHE_CONFIG), "no ConfigMap that it mounts has the key Corefile"),
        (
            kubespray().edited(CACHE_CONFIG, {"data": {"stubDomains": json.dumps({"corp.example": ["192.0.2.9"]})}}),
            "have corp.example too",
        ),
    ],
)
def test_a_cache_that_cannot_be_served_is_refused_only_where_it_is_in_the_way(site, reason):
    assert site.changes()
    with pytest.raises(DnsError, match=reason):
        site.plan(**NAMES)


@pytest.mark.parametrize("variables", [{"stub_zones": NAMES["stub_zones"]}, {"upstreams": ["192.0.2.1"]}])
def test_a_coredns_that_asks_the_cache_gets_no_names_from_it(live, variables):
    corefile = COREFILE.replace("/etc/resolv.conf", CACHE_ADDRESS)
    site = kubespray().edited(names.CONFIG_MAP, {"data": {"Corefile": corefile}})
    assert site.changes(**variables)
    with pytest.raises(DnsError, match=f"forwards to the node-local cache at {CACHE_ADDRESS}.*would loop"):
        live(site).run(**variables)


def test_a_failed_change_is_undone_in_the_cache_too(live):
    dns = live(TAKING)
    before, play = dns.snapshot(), dns.start(upstreams=[DEAD_UPSTREAM], canary=False).applied()
    assert dns.snapshot()[CACHE_CONFIG] != before[CACHE_CONFIG]
    assert "The last good state is back" in play.to_the_end().closing_words()
    assert (dns.snapshot(), dns.leftovers) == (before, [])

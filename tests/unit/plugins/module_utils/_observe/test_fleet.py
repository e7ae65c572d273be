"""Generated inventories, whose clusters are known."""

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError, Problem
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.registry import find_members
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.fleet import Fleet, refuse_unmeant
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.host import Members
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.selection import SERVER_HOSTS, Entry, select
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.server import Server
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from unit import builders

SHAPES = st.fixed_dictionaries(
    {
        "told_by": st.sampled_from(["pattern", "group", "file", "context"]),
        "servers": st.integers(1, 3),
        "agents": st.integers(0, 2),
        "down": st.integers(0, 3),
    }
)


def clusters_of(hosts, groups, authorities, playing=None):
    playing = playing or list(hosts)
    grouped = find_members(groups, {name: each.variables for name, each in hosts.items()})
    selection = select(hosts, grouped, groups, playing, takes_several=True)
    assert not selection.problem
    servers = [
        Server(host, authorities=[authorities[host]])
        if host in authorities and host in playing
        else Server(host, problem="is away")
        for host in selection.servers
    ]
    return Fleet(hosts, groups, [Members(*each) for each in selection.candidates], servers).clusters(playing)


def inventory(shapes):
    hosts, groups, authorities, expected = (
        {"database": Entry(["database"], source="others")},
        {"server": [], "agent": []},
        {},
        [],
    )
    for number, shape in enumerate(shapes):
        name, told_by = f"site{number}", shape["told_by"]
        if told_by == "context":
            hosts[name] = Entry([name], {"cluster_dns_kubeconfig": "all.conf", "cluster_dns_context": name})
            expected.append([name])
            continue
        servers, agents = ([f"{name}-{role}{each}" for each in range(shape[role])] for role in ("servers", "agents"))
        variables = {SERVER_HOSTS: servers} if told_by == "pattern" else {}
        hosts |= {host: Entry([host], variables, source=name if told_by == "file" else "") for host in servers + agents}
        groups |= {} if told_by == "file" else {name: servers + agents}
        groups["server"] += servers
        groups["agent"] += agents
        authorities |= dict.fromkeys(servers[shape["down"] :], name)
        expected.append(servers + agents)
    groups |= {"all": list(hosts), "k3s_cluster": groups["server"] + groups["agent"]}
    return hosts, groups, authorities, expected


@settings(max_examples=300)
@given(st.lists(SHAPES, min_size=1, max_size=5))
def test_each_cluster_is_found_with_its_hosts_and_in_the_inventorys_order(shapes):
    # With no server of their group running, nothing tells such clusters from the zones of one.
    unnamed = [each for each in shapes if each["told_by"] in ("group", "file")]
    assume(sum(each["told_by"] == "group" for each in shapes) < 2 or any(x["down"] < x["servers"] for x in unnamed))
    hosts, groups, authorities, expected = inventory(shapes)
    found = clusters_of(hosts, groups, authorities)
    assert [[host for host in each.hosts if host != "database"] for each in found] == expected
    assert len({each.name for each in found}) == len(found)


def test_a_cluster_that_the_limit_leaves_out_is_none_of_the_fleet():
    shapes = [{"told_by": "group", "servers": 2, "agents": 1, "down": 0}] * 3
    hosts, groups, authorities, expected = inventory(shapes)
    found = clusters_of(hosts, groups, authorities, playing=expected[2] + expected[0])
    assert [each.name for each in found] == ["site2", "site0"]


def test_a_server_that_is_down_stays_with_its_cluster_whatever_its_zone():
    hosts = {name: Entry([name]) for name in "abc"}
    groups = {"server": list(hosts), "k3s_cluster": list(hosts), **{f"zone_{name}": [name] for name in hosts}}
    for authorities in {"a": "ours", "b": "ours"}, {}:
        assert [each.hosts for each in clusters_of(hosts, groups, authorities)] == [list(hosts)]


def test_a_server_that_is_down_and_only_lacks_a_group_stays_with_its_cluster():
    hosts = {name: Entry([name]) for name in "abc"}
    groups = {"kube_control_plane": list(hosts), "etcd": ["a", "b"]}
    assert [each.hosts for each in clusters_of(hosts, groups, {"a": "ours", "b": "ours"})] == [list(hosts)]


def test_in_a_fleet_no_host_that_may_be_a_cluster_is_passed_over():
    hosts = {name: Entry([name], {"cluster_dns_kubeconfig": name}) for name in "ab"}
    hosts |= {"down": Entry(["down"]), **{name: Entry([name], fault=Problem("It is misspelt.")) for name in "cd"}}
    assert [each.hosts for each in clusters_of(hosts, {"server": ["down"]}, {})] == [["a"], ["b"], ["down"], ["c", "d"]]


def test_a_host_that_only_inherits_the_kubeconfig_does_not_get_its_current_context_changed():
    clusters = {name: builders.settings(fleet=True, kubeconfig="all", context=name) for name in ("east", "west")}
    refuse_unmeant(clusters | {"north": builders.settings(fleet=True, kubeconfig="north")})
    with pytest.raises(DnsError, match="No context is named for bastion"):
        refuse_unmeant(clusters | {"bastion": builders.settings(fleet=True, kubeconfig="all")})

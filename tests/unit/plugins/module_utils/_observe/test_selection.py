import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import Problem
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.registry import find_members
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.selection import (
    MOST_AT_HAND,
    SERVER_HOSTS,
    Entry,
    narrow,
    select,
    with_hosts_at_hand,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.server import Server

BAD = Problem("It is bad.")


def selected(groups, variables=None, playing=None, faulty=()):
    variables = variables or {}
    names = list(dict.fromkeys([*(host for each in groups.values() for host in each), *variables]))
    hosts = {name: Entry([name, name], variables.get(name, {}), BAD if name in faulty else None) for name in names}
    grouped = find_members(groups, {name: each.variables for name, each in hosts.items()})
    return select(hosts, grouped, groups, playing or names)


def narrowed(groups, **authorities):
    selection = selected(groups)
    return narrow(
        selection, [Server(host, authorities=authorities.get(host, [])) for host in selection.servers], groups
    )


def found(selection):
    assert not selection.problem
    return list(selection.servers), [host for host, each in selection.probe_candidates.items() if each["listed"]]


@pytest.mark.parametrize(
    ("servers", "agents"), [("server", "agent"), ("master", "node"), ("kube_control_plane", "kube_node")]
)
def test_an_installers_groups_are_found_and_no_other_host(servers, agents):
    assert found(selected({"all": ["s", "a", "bastion"], servers: ["s"], agents: ["s", "a"]})) == (["s"], ["a"])


def test_renamed_groups_are_followed_but_not_on_a_strangers_word():
    variables = {"s": {"server_group": "brains", "agent_group": "hands"}, "lb": {"server_group": "web"}}
    assert found(selected({"brains": ["s"], "hands": ["a"], "web": ["w"]}, variables)) == (["s"], ["a"])


def test_the_control_node_flag_may_be_a_string():
    variables = {"s": {"k3s_control_node": "true"}, "a": {"k3s_control_node": "false"}, "bastion": {}}
    assert found(selected({}, variables)) == (["s"], ["a"])


def test_a_flag_that_is_no_boolean_is_refused():
    cause = selected({}, {"first": {}, "s": {"k3s_control_node": "primary"}}).problem[0]
    assert "k3s_control_node of s " in cause
    assert "true or false" in cause


def test_an_unknown_inventory_has_no_members():
    assert found(selected({"node": ["a"]})) == ([], [])


@pytest.mark.parametrize(
    ("ours", "other", "mark"), [("server", "master", "api_endpoint"), ("master", "server", "apiserver_endpoint")]
)
def test_a_group_with_only_a_name_is_not_read_beside_one_with_its_installers_variable(ours, other, mark):
    selection = selected({other: ["db"], ours: ["s"]}, {host: {mark: "x"} for host in ("db", "s")})
    assert (selection.members, selection.leaders) == (["s"], ["s"])
    assert f"the group {other} were left alone" in selection.notes[0]


@pytest.mark.parametrize(
    ("ours", "other"), [(("server", "agent"), ("master", "node")), (("master", "node"), ("server", "agent"))]
)
def test_only_the_running_servers_own_groups_are_kept(ours, other):
    selection = narrowed(dict(zip((*other, *ours), (["db"], ["replica"], ["new", "s"], ["a"]), strict=True)), s=["ca"])
    assert found(selection) == (["new", "s"], ["a"])
    assert (selection.members, selection.leaders) == (["new", "s", "a"], ["s"])
    assert f"the group {other[0]} were left alone" in selection.notes[0]


def test_a_bad_pattern_counts_only_on_a_host_of_the_cluster():
    assert not selected({"db": ["db"], "server": ["s"]}, faulty=["db"]).problem
    selection = selected({"db": ["db"], "server": ["s"]}, faulty=["db", "s"])
    assert (selection.problem, selection.leaders) == (BAD, ["s"])


def test_a_pattern_overrules_the_installers_group():
    variables = {host: {SERVER_HOSTS: ["s"]} for host in ("db", "s", "a")}
    assert found(selected({"server": ["db"], "agent": ["a"]}, variables)) == (["s"], ["a"])


def test_each_cluster_of_a_fleet_is_named_with_a_limit_that_selects_it():
    groups = {"server": ["e1", "w1", "w2"], "agent": ["e2", "w3"], "east": ["e1", "e2"]}
    variables = {host: {SERVER_HOSTS: ["e1"]} for host in ("e1", "e2")}
    variables |= {host: {SERVER_HOSTS: ["w1", "w2"]} for host in ("w1", "w2", "w3")}
    assert "--limit east for e1; --limit w1,w2,w3 for w1, w2" in selected(groups, variables).problem[1]
    assert found(selected(groups, variables, ["w1", "w2", "w3"])) == (["w1", "w2"], ["w3"])


def test_a_cluster_in_an_installers_groups_is_read_beside_one_with_a_pattern():
    assert selected({"server": ["s"], "agent": ["a"]}, {"e": {SERVER_HOSTS: ["e"]}}).members == ["e", "s", "a"]


def test_clusters_that_share_a_group_are_told_apart_by_their_authorities():
    groups = {"server": ["new", "a1", "a2", "b1", "c1"], "b": ["b1", "b2"]}
    cause, remedy = narrowed(groups, a1=["ours"], a2=["next", "ours"], b1=["b"], c1=["c"]).problem
    assert cause.startswith("a1, a2 and b1 and c1 are servers of different clusters")
    assert "--limit a1,a2 for a1, a2; --limit b for b1; --limit c1 for c1" in remedy


def test_hosts_with_their_own_kubeconfigs_are_a_fleet_too():
    variables = {"db": {}, **{host: {"cluster_dns_kubeconfig": host} for host in ("east", "west")}}
    assert "--limit east for east; --limit west for west" in selected({}, variables).problem[1]
    assert selected({}, variables, ["db", "west"]).members == ["west"]


def test_a_play_without_any_server_is_refused():
    assert "such as s, is in this play" in selected({"server": ["s"], "agent": ["a"]}, playing=["a"]).problem[0]


def test_one_agent_speaks_for_all_with_the_same_variables_and_all_may_be_probed():
    groups = {"server": ["s1", "s2"], "agent": ["a1", "a2", "a3", "a4"]}
    hosts = {name: Entry([name], settings_digest=str(name == "a4")) for each in groups.values() for name in each}
    hosts["a1"] = Entry(["a1"], obstacle="ansible_user cannot be evaluated")
    selection = select(hosts, find_members(groups, {name: {} for name in hosts}), groups, list(hosts))
    assert (selection.members, found(selection)[1]) == (["s1", "s2", "a2", "a4"], ["a2", "a3", "a4"])


def test_the_members_are_at_hand_and_a_varying_choice_of_agents_comes_before_strangers():
    agents = [f"a{number}" for number in range(400)]
    selection = selected({"web": ["w"], "agent": agents, "server": ["s"]})
    one, other = (with_hosts_at_hand(selection).at_hand for _ in range(2))
    assert (one[:2], len(one), set(one[1:]) <= set(agents), one != other) == (["s", "a0"], MOST_AT_HAND, True, True)

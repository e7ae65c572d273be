"""What only Ansible itself can show: who is contacted, who fails, and with which one message."""

import re
import socket

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import VARIABLES
from integration.playbooks import write_play
from unit.plays import Plays, kubeconfig

SERVERS = "[server]\nserver1\nserver2\n"
AT_THE_API = "The Kubernetes API cannot be reached"


@pytest.fixture
def plays(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        found = Plays(tmp_path, f"https://127.0.0.1:{closed.getsockname()[1]}")
        found.answering("server1", "server2")
        yield found


def failed(outcome):
    return re.findall(r"^(\S+) +: ok=.*(?:failed|unreachable)=[1-9]", outcome.output, re.MULTILINE)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("cluster_dns_replicas=0", ["cluster_dns_replicas", "from 1"]),
        ("cluster_dns_replcias=3", ["Did you mean cluster_dns_replicas"]),
    ],
)
def test_impossible_value(plays, option, words):
    message = plays.attempt(SERVERS, "-e", option).failure
    assert all(word in message for word in words), message
    assert plays.contacted == set()


@pytest.mark.parametrize("playbook", ["site", "audit", "restore", "export"])
def test_a_failure_comes_last_and_says_first_that_the_run_has_failed(plays, playbook):
    outcome = plays.attempt(f"[web]\nweb1\n{SERVERS}", playbook=playbook)
    assert outcome.last_task == "Result"
    assert outcome.whole_failure.startswith(f"The run has failed before it changed anything. {AT_THE_API}")
    assert failed(outcome) == ["server1"]


def test_values_that_differ_between_servers(plays):
    assert "cluster_dns_replicas differs" in plays.attempt("[server]\nserver1\nserver2 cluster_dns_replicas=2").failure


def test_servers_of_two_clusters(plays):
    plays.answering("server2", authority="them")
    assert "server1 and server2 are servers of different clusters" in plays.attempt(SERVERS).failure


def test_serial_play(plays, tmp_path):
    play = write_play(tmp_path, hosts="server", serial=1, roles=["clusterdns.coredns.cluster_dns"])
    assert "serial" in plays.attempt(SERVERS, playbook=play).failure


def test_a_strategy_that_lets_hosts_run_ahead(plays, tmp_path):
    play = write_play(tmp_path, hosts="server1", strategy="free", roles=["clusterdns.coredns.cluster_dns"])
    assert "uses the free strategy" in plays.attempt(SERVERS, playbook=play).failure


@pytest.mark.parametrize("role", ["kubeadm_patch"])
def test_step_role_used_directly(plays, tmp_path, role):
    play = write_play(tmp_path, hosts="server1", roles=[f"clusterdns.coredns.{role}"])
    assert "Use clusterdns.coredns.cluster_dns instead" in plays.attempt(SERVERS, playbook=play).failure


def test_unreachable_api_after_one_warning_of_unknown_names(plays):
    outcome = plays.attempt(SERVERS, "-e", "cluster_dns_cache_seconds=5 cluster_dns_extra_config=x")
    assert "cannot be reached" in outcome.failure
    assert "cluster_dns_api_url" in outcome.failure
    assert outcome.output.count("[WARNING]") == 1
    assert "cluster_dns_cache_seconds (nearest: cluster_dns_cache)" in " ".join(outcome.output.split())


def test_unrelated_hosts_are_neither_contacted_nor_failed_on(plays):
    inventory = """
first ansible_user="{{ nobody }}" ansible_connection=nothing k3s_control_node=maybe cluster_dns_server_hosts="{{ no }}"
[master]
database cluster_dns_replicas=0 address=database
[server]
server1 address=server1
[k3s_cluster:children]
server
[all:vars]
ansible_host={{ address }}
"""
    outcome = plays.attempt(inventory, playbook="audit")
    assert AT_THE_API in outcome.failure
    assert (failed(outcome), plays.contacted) == (["server1"], {"server1"})


def test_a_group_that_only_has_the_name_of_an_installers_fails_nothing(plays):
    plays.answering("database", authority="")
    outcome = plays.attempt('[server]\ndatabase\nother ansible_user="{{ nobody }}"\n[master]\nserver1\n')
    assert (failed(outcome), AT_THE_API in outcome.output) == (["server1"], True)


def test_a_fleet_stops_with_a_limit_for_each_cluster_that_then_works(plays, tmp_path):
    inventory = "database\n[east]\nserver1 site=east\n[west]\nserver2 site=west\n"
    roles = [{"role": "clusterdns.coredns.cluster_dns", "cluster_dns_server_hosts": "{{ site | default('') }}"}]
    play = write_play(tmp_path, hosts="all", roles=roles)
    outcome = plays.attempt(inventory, playbook=play)
    assert "--limit east for server1; --limit west for server2" in outcome.failure
    assert (failed(outcome), plays.contacted) == (["server1"], set())
    assert AT_THE_API in plays.attempt(inventory, "--limit", "west", playbook=play).failure
    assert plays.contacted == {"server2"}


def test_a_relative_kubeconfig_starts_where_the_command_is_typed(plays, tmp_path):
    (tmp_path / "admin.conf").write_text(re.sub(r".*certificate-authority.*\n +", "    ", kubeconfig("ours")))
    assert "Connection refused" in plays.attempt("localhost", "-e", "cluster_dns_kubeconfig=./admin.conf").failure


def test_an_agent_that_contradicts_the_servers_is_found_among_many(plays):
    inventory = f"{SERVERS}[agent]\nagent[1:20]\nagent13 cluster_dns_replicas=2\n"
    assert "2 on agent13" in plays.attempt(inventory).failure


@pytest.mark.parametrize("order", ["inventory", "reverse_inventory"])
def test_the_survey_reads_every_server_and_no_agent(plays, tmp_path, order):
    play = write_play(tmp_path, hosts="all", order=order, roles=["clusterdns.coredns.cluster_dns"])
    outcome = plays.attempt(f"{SERVERS}[agent]\nagent[1:20]\n", playbook=play)
    assert (AT_THE_API in outcome.failure, plays.contacted) == (True, {"server1", "server2"})


def test_a_role_that_a_condition_turns_off_does_nothing(plays, tmp_path):
    play = write_play(tmp_path, hosts="all", roles=[{"role": "clusterdns.coredns.cluster_dns", "when": False}])
    assert (plays.attempt(SERVERS, playbook=play).succeeded().changed, plays.contacted) == (False, set())


def test_unrelated_hosts_add_no_skipping_line(plays):
    output = plays.attempt(f"database\n{SERVERS}").output
    assert (AT_THE_API in output, "skipping: [database]" in output) == (True, False)


def test_rendering_takes_the_inventorys_variables_and_contacts_no_host(plays, tmp_path):
    inventory = f"database\n{SERVERS}[server:vars]\ncluster_dns_image=coredns:1.12.3\ncluster_dns_replicas=3\n"
    assert plays.attempt(inventory, playbook="render").succeeded().changed
    assert "  replicas: 3\n" in (tmp_path / "rendered/coredns-ha.yaml").read_text()
    assert ((tmp_path / "rendered/coredns.yaml.skip").exists(), plays.contacted) == (True, set())
    assert not plays.attempt(inventory, playbook="render").succeeded().changed


def test_rendering_needs_no_inventory_and_overwrites_no_file_of_yours(plays, tmp_path):
    (tmp_path / "coredns-ha.yaml").write_text("mine")
    outcome = plays.attempt("", "-e", "cluster_dns_image=coredns:1.12.3 cluster_dns_render_dir=.", playbook="render")
    assert "was not written by this collection" in outcome.failure
    assert (tmp_path / "coredns-ha.yaml").read_text() == "mine"


def test_in_ones_own_play_the_types_refuse_no_spelling_that_the_role_takes(plays, tmp_path):
    spellings = {
        **{name: "" for name in VARIABLES if name != "cluster_dns_api_url"},
        "cluster_dns_cpu_target_percent": "70%",
        "cluster_dns_expect": "a.lan b.lan",
        "cluster_dns_tolerations": '[{"key": "a", "operator": "Exists"}, {"key": "b", "value": "c"}]',
        "cluster_dns_rewrites": {"from": "a.lan", "to": "b.lan"},
        "cluster_dns_distribution": "K3s",
        "cluster_dns_hold": "no",
        "cluster_dns_max_surge": 1,
    }
    play = write_play(tmp_path, hosts="server", roles=[{"role": "clusterdns.coredns.cluster_dns", **spellings}])
    outcome = plays.attempt(SERVERS, playbook=play)
    assert (AT_THE_API in outcome.failure, "Validating arguments" in outcome.output) == (True, True)

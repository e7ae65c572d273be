"""Reports and fleets, with the real ansible-playbook and an API that is away."""

import json
import re

import pytest
from integration.playbooks import write_play
from unit.plays import kubeconfig
from unit.roles.test_plays import AT_THE_API, SERVERS, plays

__all__ = ["plays"]

REPORT = ("-e", "cluster_dns_report_file=dns.json")
FLEET = "database\n[west]\nserver2\n[east]\nserver1\n[north]\nserver3\n[server:children]\nwest\neast\nnorth\n"


def rows(outcome, results):
    return re.findall(rf"^(\S+) +({results})\b", outcome.output, re.MULTILINE)


@pytest.mark.parametrize(
    ("inventory", "options", "words"),
    [
        (SERVERS, (), AT_THE_API),
        (SERVERS, ("-e", "cluster_dns_fail_on=never cluster_dns_replicas=0"), "cluster_dns_replicas is"),
        ("", (), "The inventory has no host"),
    ],
    ids=["API away", "bad variable", "no host"],
)
def test_a_run_that_fails_replaces_the_last_report(plays, tmp_path, inventory, options, words):
    (tmp_path / "dns.json").write_text('{"passed": true}')
    failure = plays.attempt(inventory, *REPORT, *options, playbook="audit").failure
    report = json.loads((tmp_path / "dns.json").read_text())
    assert (words in failure, report["passed"], report["findings"][0]["message"]) == (True, False, failure)
    assert all(report[key] for key in ("time", "cluster", "collection_version"))


def test_no_host_fails_with_a_limit_too_but_not_in_ones_own_play_on_localhost(plays, tmp_path):
    outcome = plays.attempt("", "--limit", "production")
    assert (outcome.status != 0, "The inventory has no host" in outcome.output) == (True, True)
    (tmp_path / "admin.conf").write_text(kubeconfig("ours"))
    roles = [{"role": "clusterdns.coredns.cluster_dns", "cluster_dns_kubeconfig": "admin.conf"}]
    assert AT_THE_API in plays.attempt("", playbook=write_play(tmp_path, hosts="localhost", roles=roles)).failure


def test_each_cluster_is_a_row_with_its_own_variables_and_credentials(plays, tmp_path):
    plays.answering("server2", authority="them")
    inventory = f"cloud cluster_dns_kubeconfig=absent.conf\n{FLEET}[east:vars]\ncluster_dns_mode=all\n"
    outcome = plays.attempt(inventory, *REPORT, playbook="status")
    assert rows(outcome, "not read") == [(name, "not read") for name in ("cloud", "west", "east", "north")]
    reasons = [each["verdict"] for each in json.loads((tmp_path / "dns.json").read_text())["clusters"]]
    expected = [AT_THE_API, AT_THE_API, "cluster_dns_mode is", "server3 is unreachable"]
    assert [words in reason for words, reason in zip(expected, reasons, strict=True)] == [True] * 4
    assert (outcome.status, plays.contacted) == (2, {"server2", "server3"})


def test_site_takes_a_fleet_only_if_all_of_it_is_willing_and_stops_at_the_first_failure(plays):
    plays.answering("server2", authority="them")
    assert "With cluster_dns_fleet: true" in plays.attempt(FLEET).failure
    assert "is not true for east, north" in plays.attempt(f"{FLEET}[west:vars]\ncluster_dns_fleet=true\n").failure
    inventory = f"{FLEET}[all:vars]\ncluster_dns_fleet=true\n"
    assert "cluster north are wrong" in plays.attempt(f"{inventory}[north:vars]\ncluster_dns_replicas=0\n").failure
    outcome = plays.attempt(inventory)
    assert rows(outcome, "failed|not begun") == [("west", "failed"), ("east", "not begun"), ("north", "not begun")]
    assert (outcome.failure.count(AT_THE_API), outcome.output.count(": Plan]")) == (1, 1)

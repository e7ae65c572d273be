"""Hosts that are not what their group suggests, and what a run leaves in their variables."""

import re

import yaml

from integration.playbooks import write_play

SHAPE = {"servers": 1, "agents": 0}


def test_a_database_among_the_groups_is_left_alone_and_a_server_without_a_node_is_not(lab, run, tmp_path):
    database, nodeless = lab.join("server", install=False), lab.join("server", disable_agent=True)
    cluster = yaml.safe_load(run.inventory.read_text())["k3s_cluster"]
    servers = cluster["children"]["server"]
    # With the cluster's variables and an earlier place, so that only its files tell it apart.
    children = {"master": {"hosts": {database: servers["hosts"].pop(database)}}, "server": servers}
    inventory = tmp_path / "mixed.yml"
    inventory.write_text(yaml.safe_dump({"k3s_cluster": {**cluster, "children": children}}))

    assert f"{nodeless} is left out by --limit" in run.refusal("-i", str(inventory), "--limit", f"!{nodeless}")
    outcome = run.site("-i", str(inventory), "--check")
    assert f"update the files on server1, {nodeless}." in outcome.summary
    assert "The hosts of the group master were left alone" in outcome.summary
    assert f"changed: [{database}" not in outcome.output


def test_the_result_is_the_last_runs_and_empty_after_a_failure(lab, run, tmp_path):
    def saying(message):
        return {"debug": {"msg": message}, "run_once": True}

    def including(entry, **variables):
        role = {"name": "clusterdns.coredns.cluster_dns", "tasks_from": entry}
        return {
            "block": [{"include_role": role, "vars": variables}],
            "rescue": [saying("It failed.")],
            "always": [saying("The result has {{ cluster_dns_result | sort | join(' ') }}.")],
        }

    tasks = [including("main"), including("main", cluster_dns_replicas=0), including("audit")]
    output = run.attempt(write_play(tmp_path, hosts="server", tasks=tasks), "--check").output
    whole = "The result has changed distribution replicas service_addresses summary."
    said = re.findall(r'"(It failed\.|The result has .*)"', output)
    assert said == [whole, "It failed.", "The result has .", "It failed.", whole], output

"""The action plugins, with the module's answer given. The choice of hosts needs Ansible: see roles/test_plays.py."""

import importlib
import json
from dataclasses import asdict
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from ansible.errors import AnsibleConnectionFailure
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.roster import LEFT_OUT
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.selection import Selection
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.server import Server
from ansible_collections.clusterdns.coredns.plugins.module_utils._steps.auditing import begin_audit
from ansible_collections.clusterdns.coredns.plugins.module_utils._steps.state import Run
from ansible_collections.clusterdns.coredns.plugins.module_utils._steps.tracing import trace
from unit.builders import probe, settings
from unit.hosts import reader
from unit.sites import kubeadm

SELECTION = Selection(["one"], servers={"one": ["one"], "two": ["two"]}, members=["one", "two"], notes=["Left alone."])
WRITE = {"role": "k3s_manifest", "tasks_from": "write"}


def item(host, **result):
    """As ansible-core registers one turn of a loop."""
    return {"ansible_loop_var": "__server", "__server": {"host": host, "directory": "/d"}, "changed": False, **result}


FAILED = {
    "failed": True,
    "msg": "One or more items failed",
    "results": [item("one", failed=False), item("two", failed=True, msg="Destination /d not writable")],
}
UNREACHABLE = {
    "unreachable": True,
    "msg": "All items completed",
    "results": [
        item("one", unreachable=True, msg="Warning: added\r\nssh: Connection refused"),
        item("two", failed=False),
    ],
}


def action(name, module=None):
    plugin = importlib.import_module(f"ansible_collections.clusterdns.coredns.plugins.action.{name}")
    templar = SimpleNamespace(template=lambda value: value)
    made = plugin.ActionModule(Mock(), Mock(transport="local", become=None), Mock(), Mock(), templar, Mock())
    made._execute_module = Mock(side_effect=module)
    made._take = Mock(side_effect=module or (lambda work, _credentials: {"run": asdict(work.run)}))
    return made


def surveys(given=None, **hosts):
    usual = {
        host: {
            "settings": asdict(given or settings()),
            "server": asdict(Server(host, authorities=["ca"])),
            "kubeconfig": host,
        }
        for host in ("one", "two")
    }
    return {host: {"__cluster_dns_survey": each} for host, each in (usual | hosts).items()}


def step(name, run, hostvars=None, selection=SELECTION, plugin=None, **variables):
    """The result, the step that was taken, and its credentials."""
    plugin = plugin or action("_cluster_step")
    task_vars = {
        "inventory_hostname": "one",
        "role_path": "/roles/a",
        "playbook_dir": "/",
        "ansible_forks": 5,
        "ansible_play_hosts_all": [],
    }
    arguments = {"step": name, "run": asdict(run), "purpose": "site", "selection": asdict(selection)}
    result = plugin.act(arguments, task_vars | {"hostvars": hostvars or surveys()} | variables)
    return result, *plugin._take.call_args.args


def failure_after(name, stage, registered, **variables):
    hostvars = surveys()
    hostvars["one"]["k3s_manifest_result"] = registered
    run = Run(plan={"files": {stage: [WRITE]}}, lock_holder="me")
    return Run(**step(name, run, hostvars, **variables)[0]["run"]).failure


@pytest.mark.parametrize(
    ("registered", "words"),
    [
        (FAILED, ": two failed (Destination /d not writable)."),
        (UNREACHABLE, ": one is unreachable (ssh: Connection refused)."),
    ],
)
def test_a_server_that_missed_its_files_is_named_with_what_follows_from_it(registered, words):
    assert failure_after("apply", "before", registered).endswith(words)
    assert f"{words} The change is live and verified, but the servers' files may differ" in failure_after(
        "finish", "after", registered
    )


def test_the_files_are_said_to_be_as_they_were_only_once_they_are():
    assert failure_after("release", "undo", {"results": [item("one")]}) == "The servers' files are as they were."
    assert failure_after("release", "undo", UNREACHABLE).startswith("Not every server's files could be put back: one")


@pytest.mark.parametrize(
    ("holder", "result", "words"),
    [
        ("me", FAILED, "two failed"),
        ("me", {"msg": "No such role"}, "a task failed (No such role)"),
        ("old", FAILED, None),
    ],
)
def test_a_failed_task_that_registers_nothing_stops_the_change_of_its_own_run(holder, result, words):
    stopped = {"run": holder, "stage": "before", "host": "one", "result": result}
    failure = failure_after("apply", "before", {}, __cluster_dns_stopped=stopped)
    assert words in failure if words else failure == ""


def test_a_failed_restart_releases_the_lock_and_ends_the_run():
    plugin, stopped = action("_cluster_step"), {"run": "me", "stage": "restart", "host": "two", "result": FAILED}
    with pytest.raises(DnsError, match="two failed"):
        step("plan", Run("restart", lock_holder="me"), plugin=plugin, __cluster_dns_stopped=stopped)
    assert plugin._take.call_args.args[0].name == "release"


def test_a_plan_starts_afresh_and_gets_the_notes_on_the_hosts():
    run = step("plan", Run("change", problems=[["Of an earlier play."]]))[0]["run"]
    assert (run["problems"], run["notes"], run["hosts"]) == ([], ["Left alone."], ["one"])


def test_the_credentials_are_those_of_the_first_server_that_runs():
    _result, given, credentials = step("plan", Run(), surveys(one={"failed": True, "msg": "'nobody' is undefined"}))
    assert credentials == "two"
    assert given.request.servers[0].problem == "cannot be read ('nobody' is undefined)"


@pytest.mark.parametrize(
    ("playing", "problem"), [([], LEFT_OUT), (["two"], "failed or was unreachable earlier in this play")]
)
def test_a_server_that_was_not_read_has_its_reason(playing, problem):
    selection = Selection(["one"], servers=SELECTION.servers, members=["one"])
    given = step("plan", Run(), selection=selection, ansible_play_hosts_all=playing)[1]
    assert given.request.servers[1].problem == problem


def test_a_relative_kubeconfig_beside_the_playbook_is_still_found(tmp_path):
    (tmp_path / "admin.conf").touch()
    _result, given, credentials = step(
        "plan", Run(), surveys(settings(kubeconfig="admin.conf")), playbook_dir=str(tmp_path)
    )
    assert (given.request.settings.kubeconfig, credentials) == (str(tmp_path / "admin.conf"), "")


def test_a_step_that_dies_in_a_change_says_that_it_is_unfinished():
    plugin = action("_cluster_step", [{"failed": True, "msg": "The API is gone"}])
    assert step("apply", Run(), plugin=plugin)[0]["msg"].startswith("The API is gone. Any part of the change")


def survey(module, host="one", **variables):
    task_vars = {"inventory_hostname": host, "group_names": [], **variables}
    return action("_survey", module).act({"servers": {"one": ["one"]}}, task_vars)


def test_only_a_server_is_read(tmp_path):
    def read(_name, request, **_):
        return reader(tmp_path)(request["request"])

    assert survey(read)["server"]["hostname"] == "one"
    assert "server" not in survey(read, "agent")


def test_what_goes_wrong_in_a_survey_is_data():
    assert survey(AnsibleConnectionFailure("No route"))["server"]["problem"] == "is unreachable (No route)"
    assert "cluster_dns_mode" in survey(None, cluster_dns_mode="all")["bad_input"].cause


def test_only_a_chosen_host_sends_queries_and_its_failure_is_data():
    plugin = action("_node_probe", [{"failed": True, "module_stderr": "sh: no python"}])
    arguments = {"request": {}, "chosen": {"one": "node1"}}
    assert "problem" not in plugin.act(arguments, {"inventory_hostname": "database"})
    result = plugin.act(arguments, {"inventory_hostname": "one"})
    assert (result["problem"], result["expected_node"]) == ("failed (sh: no python)", "node1")
    assert plugin._execute_module.call_args.args[1]["request"] == {"expected_node": "node1"}


def test_the_report_of_a_run_with_a_problem_is_its_failure():
    with pytest.raises(DnsError, match=r"^It broke\. Mend it\. No query could be sent since"):
        action("_report").act({"run": asdict(Run(problems=[["It broke.", "Mend it."]]))}, {})


def audit(report_file):
    site = kubeadm()
    run = begin_audit(site.api(), site._request(False, {"report_file": report_file}))
    trace(site.api(), run, {}, print)
    hostvars = {host: {"__cluster_dns_probe": probe(host)} for host in run.probe_hosts}
    return action("_report").act({"run": asdict(run)}, {"hostvars": hostvars})


def test_a_relative_report_file_starts_where_the_command_is_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert audit("./dns.json")["report"]["queries"] == json.loads((tmp_path / "dns.json").read_text())["queries"]
    with pytest.raises(DnsError, match="Correct cluster_dns_report_file"):
        audit("missing/dns.json")

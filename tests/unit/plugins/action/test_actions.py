"""The action plugins, with the module's answer given. The choice of hosts needs Ansible: see roles/test_plays.py."""

import importlib
import json
import tempfile
import time
from dataclasses import asdict, replace
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from ansible.errors import AnsibleConnectionFailure
from ansible_collections.clusterdns.coredns.plugins.action import _advance
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError, Problem
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.roster import LEFT_OUT
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.selection import Selection
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.server import Server
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.state import State
from ansible_collections.clusterdns.coredns.plugins.plugin_utils import _host_action
from unit.builders import cluster, nodes, settings
from unit.hosts import reader
from unit.sites import k3s, kubeadm

BOTH = ["one", "two"]
SELECTION = Selection(
    ["one"], servers={host: [host] for host in BOTH}, members=BOTH, notes=["Left alone."], at_hand=BOTH
)


FAILED = {"server2": {"failed": True, "msg": "Destination /d not writable"}}
UNREACHABLE = {"server1": {"unreachable": True, "msg": "Warning: added\r\nssh: Connection refused"}}


def action(name, module=None):
    plugin = importlib.import_module(f"ansible_collections.clusterdns.coredns.plugins.action.{name}")
    templar, task = SimpleNamespace(template=lambda value: value), Mock(check_mode=False, environment=None)
    made = plugin.ActionModule(task, Mock(transport="local", become=None), Mock(), Mock(), templar, Mock())
    made._execute_module = Mock(side_effect=module)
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


class Task:
    """Calls the plugin _advance on a simulated cluster, as the role does."""

    def __init__(self, dns, monkeypatch):
        self.dns, self.result, self.connections = dns, {}, []
        self.hostvars = surveys()
        monkeypatch.setattr(_advance, "connect", self._connect)
        monkeypatch.setattr(tempfile, "tempdir", tempfile.tempdir)

    def _connect(self, _state, request, credentials, _report_progress):
        self.connections.append((request, credentials))
        return self.dns

    def __call__(self, selection=SELECTION, results=None, rescued=None, purpose=None, **variables):
        task_vars = {
            "inventory_hostname": "one",
            "playbook_dir": "/",
            "ansible_forks": 5,
            "ansible_verbosity": 0,
            "ansible_play_hosts_all": [],
            "hostvars": self.hostvars,
            "__cluster_dns": self.result,
        }
        for host in ("server1", "server2"):
            registered = (results or {}).get(host, {"changed": True})
            own = {"__cluster_dns": {"failure": (rescued or {}).get(host)}}
            self.hostvars[host] = own | {f"{role}_result": registered for role in ("k3s_addon", "k3s_manifest")}
        arguments = {"selection": asdict(selection)}
        self.result = action("_advance").act(
            arguments | ({"purpose": purpose} if purpose else {}), task_vars | variables
        )
        return self.result

    def at(self, play):
        self.result = {"state": play.state.dump()}
        return self

    @property
    def problems(self):
        return " ".join(map(str, State.load(self.result["state"]).problems))


@pytest.fixture
def task(live, monkeypatch):
    return Task(live(k3s(cluster(nodes(2, 0)))), monkeypatch)


@pytest.fixture
def audit(live, monkeypatch):
    return Task(live(kubeadm().but(servers=[])), monkeypatch)


@pytest.mark.parametrize(
    ("registered", "words"),
    [
        (FAILED, ": server2 failed (Destination /d not writable)."),
        (UNREACHABLE, ": server1 is unreachable (ssh: Connection refused)."),
    ],
)
def test_a_server_that_missed_its_files_is_named_with_what_follows_from_it(task, registered, words):
    play = task.dns.start().through("canary")
    assert task.at(play)(results=registered)["title"] == "Return to the last good state"
    assert task.problems.endswith(words)
    assert task.at(play.through("keep"))(results=registered)["next"] == "step", "no file follows"
    assert f"{words} The change is live and verified, but the servers' files may differ" in task.problems


def test_the_files_are_said_to_be_as_they_were_only_once_they_are(task):
    assert "The servers' files are as they were." in task.dns.start().applied().failing().to_the_end().failure
    play = task.dns.start().applied().failing()
    task.dns.servers.failing["server1"] = "is unreachable"
    failure = play.to_the_end().failure
    assert ("Not every server's files could be put back: server1" in failure, "as they were" in failure) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ({"rescued": FAILED}, "server2 failed (Destination"),
        ({"results": {"server1": {}}}, "server1 failed (no message)"),
    ],
)
def test_a_failed_task_that_registers_nothing_stops_the_change(task, failure, words):
    task.at(task.dns.start().through("canary"))(**failure)
    assert words in task.problems


def test_a_failed_restart_releases_the_lock_and_ends_the_run(task):
    play = task.dns.start().through("examine")
    play.state.phase, play.state.calls = "restart", list(play.state.change.plan.files.before)
    assert "server2 failed" in task.at(play)(results=FAILED)["ending"]["failure"]
    assert task.dns.leftovers == []


def test_a_plan_starts_afresh_and_gets_the_notes_on_the_hosts(audit):
    audit.result = {"state": State("site", phase="undo", problems=[Problem("Of an earlier play.")]).dump()}
    result = audit(purpose="audit")
    assert (audit.problems, State.load(result["state"]).run.notes, result["hosts"]) == ("", ["Left alone."], BOTH)


def test_the_other_hosts_are_called_in_only_if_the_plan_needs_one(audit):
    assert "called" not in audit(purpose="audit")
    result = audit(replace(SELECTION, at_hand=["one"]), purpose="audit")
    assert (result["called"], "hosts" in result) == (BOTH, False)


def test_the_credentials_are_those_of_the_first_server_that_runs(audit):
    audit.hostvars = surveys(one={"failed": True, "msg": "'nobody' is undefined"})
    audit(purpose="audit")
    ((request, credentials),) = audit.connections
    assert (credentials, request.servers[0].problem) == ("two", "cannot be read ('nobody' is undefined)")


@pytest.mark.parametrize(
    ("playing", "problem"), [([], LEFT_OUT), (["two"], "failed or was unreachable earlier in this play")]
)
def test_a_server_that_was_not_read_has_its_reason(audit, playing, problem):
    selection = Selection(["one"], servers=SELECTION.servers, members=["one"])
    audit(selection, purpose="audit", ansible_play_hosts_all=playing)
    assert audit.connections[0][0].servers[1].problem == problem


def test_a_relative_kubeconfig_beside_the_playbook_is_still_found(audit, tmp_path):
    (tmp_path / "admin.conf").touch()
    audit.hostvars = surveys(settings(kubeconfig="admin.conf"))
    audit(purpose="audit", playbook_dir=str(tmp_path))
    ((request, credentials),) = audit.connections
    assert (request.settings.kubeconfig, credentials) == (str(tmp_path / "admin.conf"), "")


def test_a_step_that_dies_in_a_change_says_that_it_is_unfinished(task, monkeypatch):
    play = task.dns.start().through("mask")
    monkeypatch.setattr(_advance, "connect", Mock(side_effect=ApiError(0, "The API is gone")))
    failure = task.at(play)()["ending"]["failure"]
    assert failure.startswith("The run has failed. The API is gone. Any part of the change")


def survey(module, host="one", **variables):
    task_vars = {"inventory_hostname": host, "group_names": [], **variables}
    return action("_survey", module).act({"servers": {"one": ["one"]}}, task_vars)


def test_only_a_server_is_read(tmp_path):
    def read(_name, request, **_):
        return {"value": reader(tmp_path)(request["request"])}

    assert survey(read)["server"]["hostname"] == "one"
    assert "server" not in survey(read, "agent")


def test_what_goes_wrong_in_a_survey_is_data():
    assert survey(AnsibleConnectionFailure("No route"))["server"]["problem"] == "is unreachable (No route)"
    censored = AnsibleConnectionFailure("Failed to connect to the host via ssh: <error censored due to no log>")
    assert survey(censored)["server"]["problem"] == "is unreachable (`ansible one -m ping` shows why)"
    assert "cluster_dns_mode" in survey(None, cluster_dns_mode="all")["bad_input"].cause


def test_only_a_chosen_host_sends_queries_and_its_failure_is_data():
    plugin = action("_node_probe", [{"failed": True, "module_stderr": "sh: no python"}])
    arguments = {"request": {}, "chosen": {"one": "node1"}}
    assert "probe" not in plugin.act(arguments, {"inventory_hostname": "database"})
    result = plugin.act(arguments, {"inventory_hostname": "one"})["probe"]
    assert (result["problem"], result["expected_node"]) == ("failed (sh: no python)", "node1")
    assert plugin._execute_module.call_args.args[1]["request"] == {"expected_node": "node1"}


def test_the_report_of_a_run_with_a_problem_is_its_failure(task):
    play = task.dns.start().through("keep")
    play.state.phase, play.state.problems = "look", [Problem("It broke.", "Mend it.")]
    play.run.probing.of_hosts = play.run.probing.of_pods = {}
    options = {"ansible_inventory_sources": ["my hosts.ini"], "ansible_limit": "east", "ansible_password": "hunter2"}
    failure = task.at(play)(**options)["ending"]["failure"]
    assert failure.startswith("The run has failed, and the state of DNS is not known. It broke. Mend it. No query")
    assert failure.endswith("playbooks/diagnose.yml -i 'my hosts.ini' --limit east")


def test_the_last_task_fails_if_the_run_has_no_ending():
    assert action("_result").act({}, {})["failed"]


def test_a_relative_report_file_starts_where_the_command_is_typed(audit, tmp_path, monkeypatch):
    def report(path):
        audit.hostvars = surveys(settings(report_file=path))
        audit(purpose="audit")
        return audit()["ending"]

    monkeypatch.chdir(tmp_path)
    assert report("new/dns.json")["report"]["cluster"] == json.loads((tmp_path / "new/dns.json").read_text())["cluster"]
    assert report("./dns.json")["report"]["queries"] == json.loads((tmp_path / "dns.json").read_text())["queries"]
    assert "Correct cluster_dns_report_file" in report("dns.json/dns.json")["failure"]


def test_a_host_that_hangs_is_given_up_and_not_asked_to_clean_up(monkeypatch):
    monkeypatch.setattr(_host_action, "HOST_SECONDS", 0.1)
    plugin = action("_node_probe", lambda *_arguments, **_options: time.sleep(5))
    plugin._remove_tmp_path = Mock()
    result = plugin.act({"request": {}, "chosen": {"one": "node1"}}, {"inventory_hostname": "one"})
    plugin.cleanup(force=True)
    assert (result["probe"]["problem"], plugin._remove_tmp_path.called) == (
        "is unreachable (no answer in 0.1 s)",
        False,
    )

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import connection
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.planning import Request
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.state import State
from unit.builders import server, settings, unread


def reachable(host, *ssh):
    return server(host, api_urls=[f"https://{host}:6443"], api_target="127.0.0.1:6443", ssh_command=list(ssh))


def ways(*servers, last="", **variables):
    return list(connection.routes(settings(**variables), servers, last))


def test_each_started_server_is_tried_directly_and_then_through_its_ssh():
    new = server("server4", authorities=[], ssh_command=["ssh", "server4"])
    assert ways(reachable("server1", "ssh", "server1"), reachable("server2"), unread("server3"), new) == [
        "https://server1:6443",
        "ssh://server1",
        "https://server2:6443",
    ]


@pytest.mark.parametrize("words", [["-J", "gate"], ["-Jgate"], ["-o", "ProxyJump=gate"], ["-oproxycommand=nc %h %p"]])
def test_behind_a_jump_host_the_tunnel_comes_first(words):
    assert ways(reachable("server1", "ssh", *words, "server1")) == ["ssh://server1", "https://server1:6443"]


def test_a_dash_in_a_name_is_no_jump_host():
    assert ways(reachable("server1", "ssh", "-l", "mary-jane", "server1"))[0] == "https://server1:6443"


def test_the_way_that_worked_last_comes_first():
    servers = [reachable(host, "ssh", host) for host in ("server1", "server2")]
    assert ways(*servers, last="ssh://server2") == ["ssh://server2", *ways(*servers)[:3]]


def test_a_given_url_is_the_only_way():
    assert ways(reachable("server1", "ssh", "server1"), api_url="https://api.example") == ["https://api.example"]


def test_a_tunnel_is_opened_only_when_its_way_is_tried(monkeypatch):
    opened = []
    monkeypatch.setattr(connection, "open_tunnel", lambda *arguments: opened.append(arguments))
    found = connection.routes(settings(), [reachable(host, "ssh", host) for host in ("server1", "server2")], "")
    assert (found["https://server1:6443"](), opened) == ("https://server1:6443", [])
    found["ssh://server1"]()
    assert opened == [(["ssh", "server1"], "127.0.0.1:6443")]


@pytest.mark.parametrize(
    ("variables", "last", "waits"),
    [({}, "", True), ({"api_url": "https://api.example"}, "", False), ({"api_url": "https://api.example"}, "it", True)],
)
def test_an_api_that_is_away_is_waited_for_unless_its_address_may_be_wrong(monkeypatch, variables, last, waits):
    monkeypatch.setattr(connection, "connect_as_server", lambda _credentials, _routes, patience: patience)
    request = Request(False, settings(**variables), [reachable("server1")], {}, False, None)
    assert (connection.connect(State("site", endpoint=last), request, "", print) is print) is waits

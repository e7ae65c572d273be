from types import SimpleNamespace

from ansible_collections.clusterdns.coredns.plugins.plugin_utils._ssh import ssh_command


def command(transport="ssh", **options):
    usual = {"ssh_executable": "ssh", "host": "192.0.2.1", "host_key_checking": True}
    return ssh_command(SimpleNamespace(transport=transport, get_option=(usual | options).get))


def test_unset_options_are_left_to_ssh():
    assert command() == ["ssh", "192.0.2.1"]


def test_another_kind_of_connection_has_no_command():
    assert command("local") == []


def test_the_inventorys_login_is_used(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ops")
    words = command(port=2222, remote_user="ops", private_key_file="~/my key")
    assert words == ["ssh", "-p", "2222", "-l", "ops", "-i", "/home/ops/my key", "192.0.2.1"]


def test_a_quoted_proxy_command_stays_one_word():
    words = command(ssh_args="-C", ssh_common_args='-o ProxyCommand="ssh -W %h:%p gate"', ssh_extra_args="-4")
    assert words == ["ssh", "-C", "-o", "ProxyCommand=ssh -W %h:%p gate", "-4", "192.0.2.1"]


def test_host_keys_go_unchecked_only_if_ansible_leaves_them_so():
    assert command(host_key_checking=False) == ["ssh", "-oStrictHostKeyChecking=no", "192.0.2.1"]

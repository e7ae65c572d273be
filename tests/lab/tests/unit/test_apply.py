import pytest

from lab.k3s.standin import ownership
from lab.k3s.standin.merge import Schema, three_way_patch
from lab.k3s.standin.nodehosts import updated_hosts
from lab.k3s.standin.objectset import needs_replacing
from lab.kube import Object

UNTYPED = Schema({}, {})
WITH_PORTS = Schema(
    {"properties": {"ports": {"x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "port"}}}, {}
)


def test_wanted_fields_win_dropped_ones_go_and_others_stay() -> None:
    applied, wanted, live = {"a": 1, "replicas": 3}, {"a": 1}, {"a": 2, "replicas": 3, "by_hand": 1}
    assert three_way_patch(applied, wanted, live, UNTYPED) == {"a": 1, "replicas": None}


def test_a_list_without_a_merge_key_is_replaced() -> None:
    assert three_way_patch({}, {"ports": [{"port": 1}]}, {"ports": [{"port": 2}]}, UNTYPED) == {"ports": [{"port": 1}]}


def test_defaults_in_list_items_are_no_change() -> None:
    wanted = {"ports": [{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]}
    live = {"ports": [port | {"targetPort": 53} for port in wanted["ports"]]}
    assert three_way_patch(wanted, wanted, live, WITH_PORTS) == {}


def test_list_items_are_added_and_deleted_by_key() -> None:
    before = {"ports": [{"port": 1}]}
    assert three_way_patch(before, {"ports": [{"port": 2}]}, before, WITH_PORTS) == {
        "ports": [{"port": 2}, {"port": 1, "$patch": "delete"}],
        "$setElementOrder/ports": [{"port": 2}],
    }


def test_the_hash_is_that_of_k3s() -> None:
    assert ownership.owner_hash("coredns") == "bce283298811743a0386ab510f2f67ef74240c57"


def test_the_record_cuts_strings_but_not_merge_keys_or_list_items() -> None:
    long = "x" * 100
    claimed = ownership.claim({"metadata": {}, "text": long, "list": [long, {"name": long, "value": long}]}, "a")
    record = ownership.last_applied(claimed)
    assert record is not None
    assert (record["text"], record["list"]) == (long[:64], [long, {"name": long, "value": long[:64]}])
    assert claimed["text"] == long


@pytest.mark.parametrize("text", ["", "not base64!", "YWJj", "H4sIAAAAAAACA6uuBQBDv6ajAgAAAA=="])
def test_an_unreadable_record_counts_as_none(text: str) -> None:
    assert ownership.last_applied({"metadata": {"annotations": {ownership.APPLIED: text}}}) is None


@pytest.mark.parametrize(
    ("kind", "before", "wanted", "replaced"),
    [
        ("v1 Service", {}, {"type": "ClusterIP"}, True),
        ("v1 Service", {"type": "ClusterIP"}, {}, False),
        ("apps/v1 DaemonSet", {"selector": {"matchLabels": {"a": "1"}}}, {"selector": {"matchLabels": {}}}, True),
        ("apps/v1 Deployment", {"selector": {}, "replicas": 1}, {"selector": {}, "replicas": 2}, False),
    ],
)
def test_what_is_deleted_and_made_again(kind: str, before: Object, wanted: Object, replaced: bool) -> None:
    api_version, name = kind.split()
    assert needs_replacing({"spec": before}, {"apiVersion": api_version, "kind": name, "spec": wanted}) == replaced


def test_node_hosts_change_only_in_the_lines_of_one_node() -> None:
    addresses = [{"type": "InternalIP", "address": "10.0.0.2"}, {"type": "Hostname", "address": "b.lan"}]
    node = {"metadata": {"name": "b"}, "status": {"addresses": addresses}}
    hosts = "10.0.0.1 a\n10.0.0.9 b\n"
    assert updated_hosts(hosts, node, removed=False) == "10.0.0.1 a\n10.0.0.2 b b.lan\n"
    assert updated_hosts(hosts, node, removed=True) == "10.0.0.1 a\n"

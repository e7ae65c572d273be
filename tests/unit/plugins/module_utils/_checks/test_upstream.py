from types import SimpleNamespace

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._checks.hops import upstream


@pytest.mark.parametrize(
    ("asked", "doubtful"),
    [(["192.0.2.1:53"], set()), (["192.0.2.2:53"], {"node0", "node1"}), ([], {"node0", "node1"})],
    ids=["the-same", "another", "none-yet"],
)
def test_nodes_are_looked_at_unless_their_replicas_are_seen_to_ask_the_same_resolvers(monkeypatch, asked, doubtful):
    monkeypatch.setattr(upstream, "records", lambda _trail: {})
    replicas = {
        number: {"node": f"node{number}", "ready": True, "traffic": {"upstreams": dict.fromkeys(each)}}
        for number, each in enumerate([["192.0.2.1:53"], asked])
    }
    evidence = SimpleNamespace(
        replicas=replicas, forwarding=["node0", "node1"], named_upstreams=[], network=SimpleNamespace(port=53)
    )
    assert upstream.doubtful_nodes(SimpleNamespace(evidence=evidence)) == doubtful

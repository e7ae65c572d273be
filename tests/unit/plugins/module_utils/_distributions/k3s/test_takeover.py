from dataclasses import replace

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.addons import addon_ref
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from unit.builders import MANIFESTS, Cluster, applied_by_k3s, cluster, cluster_without_dns, manifest_text, stock_objects
from unit.hosts import surveyed
from unit.role_files import operations

SERVERS = ["server1", "server2", "server3"]


def paths(done):
    return [each["path"] for each in done]


def test_every_server_gets_the_skip_file_first_and_then_the_same_manifest():
    plan = cluster().takeover()
    for host in SERVERS:
        assert paths(operations(plan.files.before)[host]) == [f"{MANIFESTS}/coredns.yaml.skip"]
        assert operations(plan.files.undo)[host] == [{"path": f"{MANIFESTS}/coredns.yaml.skip", "remove": True}]
        assert paths(operations(plan.files.after, "k3s_manifest")[host]) == [f"{MANIFESTS}/coredns-ha.yaml"]
        assert manifest_text(plan, host) == manifest_text(plan)
    assert operations(plan.files.after, "k3s_addon") == {}


def test_undoing_leaves_a_skip_file_that_was_there_before():
    assert operations(cluster().with_servers(checksums={"coredns.yaml.skip": "theirs"}).takeover().files.undo) == {}


def test_undoing_removes_the_skip_file_of_a_first_run_that_was_killed_before_it_changed_anything():
    killed = cluster().with_servers(checksums={"coredns.yaml.skip": "skip"}, marked=["coredns.yaml.skip"])
    assert paths(operations(killed.takeover().files.undo)["server1"]) == [f"{MANIFESTS}/coredns.yaml.skip"]


@pytest.mark.parametrize("guards_a_change", [False, True])
def test_undoing_removes_a_killed_runs_skip_file_unless_the_manifest_lacks_what_that_run_verified(guards_a_change):
    killed, hold = cluster().taken_over(), "coredns-ha.yaml.skip"
    for ref in killed.seen.live:
        killed = applied_by_k3s(killed, ref)
    server = killed.servers[0]
    killed = killed.with_servers(checksums=server.checksums | {hold: "skip"}, marked=[*server.marked, hold])
    killed = killed.edited(names.SERVICE, {"spec": {"ipFamilies": ["IPv4"], "type": "ClusterIP"}})  # The API's.
    if guards_a_change:
        killed = killed.edited(names.DEPLOYMENT, {"spec": {"strategy": {"rollingUpdate": {"maxSurge": 9}}}})
    removed = operations(killed.takeover(log_queries=True).files.undo).get("server1", [])
    assert paths(removed) == ([] if guards_a_change else [f"{MANIFESTS}/{hold}"])


@pytest.mark.parametrize(("wipes", "method"), [(False, "config"), (True, "auto")])
def test_the_config_method_appends_to_disable_only_after_the_change(wipes, method):
    plan = cluster().with_servers(installer_wipes_manifests=wipes).takeover(k3s_disable_method=method)
    (drop_in,) = operations(plan.files.after, "k3s_addon")["server1"]
    assert drop_in["path"].startswith("/etc/rancher/k3s/config.yaml.d/")
    assert drop_in["content"].endswith("disable+:\n  - coredns\n")
    assert drop_in["path"] not in paths(operations(plan.files.before)["server1"])
    assert plan.writes_node_hosts


def test_a_cluster_without_dns_gets_all_objects_and_no_second_disable():
    plan = cluster_without_dns().takeover()
    assert all(map(plan.desired, names.STOCK))
    assert (plan.replicas, operations(plan.files.after, "k3s_addon"), plan.writes_node_hosts) == (5, {}, True)


def with_newcomer(root, files):
    running = cluster().with_servers(manifests_dir="/data/server/manifests")
    assert surveyed(root, files)[0].follows_peer
    newcomer = replace(
        surveyed(root, files, {"k3s": vars(running.servers[0])})[0], host="server4", addresses=["10.0.0.4"]
    )
    return Cluster(running.seen, [*running.servers, newcomer])


def test_a_server_without_k3s_gets_the_files_where_its_peers_have_them(tmp_path):
    plan = with_newcomer(tmp_path, {}).takeover()
    assert operations(plan.files.before)["server4"] == operations(plan.files.before)["server1"]
    assert operations(plan.files.after)["server4"] == operations(plan.files.after)["server1"]
    assert any("not started on server4" in note for note in plan.notes)


def test_its_own_files_there_are_not_overwritten(tmp_path):
    with pytest.raises(DnsError, match=r"/data/server/manifests/coredns-ha\.yaml on server4 was not written by"):
        with_newcomer(tmp_path, {"/data/server/manifests/coredns-ha.yaml": "kind: Namespace\n"}).takeover()


def test_a_wiped_directory_is_filled_again_on_that_server_alone():
    plan = cluster().taken_over().with_servers("server2", checksums={}, marked=[], applied=[], staged="").takeover()
    assert set(operations(plan.files.before)) == set(operations(plan.files.after, "k3s_manifest")) == {"server2"}


def test_a_directory_found_wiped_before_the_first_run_gets_the_config_method():
    plan = cluster().with_servers(checksums={}, applied=[], staged="").takeover()
    assert [
        each["content"].endswith("- coredns\n") for each in operations(plan.files.after, "k3s_addon")["server1"]
    ] == [True]


def test_a_directory_wiped_later_keeps_its_method_and_gets_a_note():
    plan = cluster().taken_over().with_servers(checksums={}, marked=[], applied=[], staged="").takeover()
    assert operations(plan.files.after, "k3s_addon") == {}
    assert any("cluster_dns_k3s_disable_method" in note for note in plan.notes)


def test_a_dead_server_stops_only_a_run_that_would_change_the_manifest():
    degraded = cluster().taken_over().without("server1")
    assert degraded.takeover().files.hosts == set()
    with pytest.raises(DnsError, match=r"server1 is unreachable.*cluster_dns_absent_servers"):
        degraded.takeover(log_queries=True)


def test_a_run_goes_on_without_an_absent_server_and_warns():
    plan = cluster().without("server1").takeover(absent_servers="server1")
    assert plan.files.hosts == {"server2", "server3"}
    assert any("server1" in note and "stale file" in note for note in plan.notes)


def test_a_full_disk_is_found_before_any_change():
    with pytest.raises(DnsError, match="server2 cannot take its files: the disk is full"):
        cluster().with_servers("server2", write_obstacle="the disk is full").takeover()


def test_a_run_outwaits_k3s_only_where_it_may_be_applying_stock():
    assert not cluster().takeover().quiet_seconds
    assert cluster().with_servers("server2", staged_seconds_ago=2).takeover().quiet_seconds
    assert cluster().taken_over().with_servers("server2", applied=["coredns.yaml"]).takeover().quiet_seconds


def test_a_broken_manifest_is_named_and_ours_is_held_back_during_a_change():
    ours = cluster().taken_over()
    broken = ours.with_servers(applied=["app.yaml"], checksums=ours.servers[0].checksums | {"app.yaml": "new"})
    broken = broken.having(addon_ref("app").new(spec={"source": f"{MANIFESTS}/app.yaml"}))
    plan, hold = broken.takeover(log_queries=True), f"{MANIFESTS}/coredns-ha.yaml.skip"
    assert any("app.yaml" in note for note in plan.notes)
    assert paths(operations(plan.files.before)["server1"]) == [hold]
    assert operations(plan.files.after, "k3s_manifest")["server1"][-1] == {"path": hold, "remove": True}


def test_an_operators_own_corefile_is_not_dropped_unasked():
    live = stock_objects(replicas=7, owner="my-dns")
    data = live[names.CONFIG_MAP]["data"]
    data["Corefile"] = data["Corefile"].replace("/etc/resolv.conf", "192.0.2.1")
    own = cluster_without_dns().seeing(live=live)
    assert "forward . 192.0.2.1 {\n" in own.takeover().corefile
    assert own.takeover(upstreams="192.0.2.1").replicas == 7

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.kubeadm.distribution import PATCH_FILE
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from unit.builders import pod_patch, unread
from unit.hosts import surveyed
from unit.role_files import operations
from unit.sites import kubeadm, kubeadm_config

ROOMY = {"replicas": 15, "resources": {"limits": {"memory": "512Mi"}}}
UNLIMITED = {"resources": {"limits": {"memory": None}}}


def patch_of(site, **variables):
    (operation,) = operations(site.plan(**variables).files.after)["server1"]
    assert "---" not in operation["content"]
    return yaml.safe_load(operation["content"])


def container_of(patch):
    return patch["spec"]["template"]["spec"]["containers"][0]


def upgraded(site, patch):
    """kubeadm writes its own Deployment, with the live count and then the patch, whose tolerations replace its own."""
    fresh = kubeadm().with_pod(tolerations=None).with_container(image="coredns:2.0.0").objects[names.DEPLOYMENT]
    return site.having(merge(merge(fresh, {"spec": {"replicas": site.spec()["replicas"]}}), patch))


def test_every_control_plane_node_gets_the_patch_and_the_summary_gives_the_flag():
    plan = kubeadm().plan(kubeadm_patch_dir="/srv/patches/")
    paths = {host: [each["path"] for each in done] for host, done in operations(plan.files.after).items()}
    assert paths == {host: [f"/srv/patches/{PATCH_FILE}"] for host in ("server1", "server2", "server3")}
    assert "--patches /srv/patches" in " ".join(plan.description)


def test_the_patch_leaves_the_count_and_the_image_to_kubeadm():
    patch = patch_of(kubeadm(), **ROOMY)
    assert "replicas" not in patch["spec"]
    assert "image" not in container_of(patch)


@pytest.mark.parametrize(
    "variables", [ROOMY, UNLIMITED, {"patches": [pod_patch(priorityClassName=None, containers=[{"name": "log"}])]}]
)
def test_an_upgrade_with_the_patch_leaves_a_run_nothing_to_do(variables):
    after = kubeadm().after(**variables)
    new = upgraded(after, patch_of(kubeadm(), **variables))
    assert new.spec() == after.with_container(image="coredns:2.0.0").spec()
    assert new.changes(**variables) == []


def test_a_value_that_was_right_already_is_in_the_patch():
    patch = patch_of(kubeadm().with_container(resources=ROOMY["resources"]), **ROOMY)
    assert container_of(patch)["resources"]["limits"] == {"memory": "512Mi"}
    assert patch["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 1


@pytest.mark.parametrize("limits", [None, {"memory": None}])
@pytest.mark.parametrize("live", [{}, {"limits": None}], ids=["stock", "gone already"])
def test_a_removed_limit_is_a_null(live, limits):
    patch = patch_of(kubeadm().with_container(resources=live), resources={"limits": limits})
    assert container_of(patch)["resources"]["limits"] == limits


def test_ports_are_replaced_whole_so_that_both_entries_for_port_53_stay():
    added = pod_patch(containers=[{"name": "coredns", "ports": [{"name": "tls", "containerPort": 853}]}])
    *ports, directive = container_of(patch_of(kubeadm(), patches=[added]))["ports"]
    assert ([port["containerPort"] for port in ports], directive) == ([53, 53, 9153, 853], {"$patch": "replace"})


@pytest.mark.parametrize(
    ("site", "words"),
    [
        (kubeadm(version="v1.30.14"), "Before 1.31, kubeadm upgrade reads no patch"),
        (kubeadm().having(kubeadm_config("{disabled: true}")), "upgrades leave DNS alone"),
        (kubeadm().but(servers=[]), "reaches no control plane node"),
    ],
)
def test_where_no_patch_can_help_none_is_written_and_the_summary_says_why(site, words):
    plan = site.plan()
    assert operations(plan.files.after) == {}
    assert words in " ".join([*plan.description, *plan.notes])


@pytest.mark.parametrize("third", [[], [unread("server3")]], ids=["not listed", "unreachable"])
def test_a_missing_control_plane_node_stops_a_change_of_the_patch_unless_excused(third):
    after = kubeadm().after()
    site = after.but(servers=[*after.servers[:2], *third])
    assert "server3" in " ".join(site.plan().notes)
    for variables in (ROOMY, {"restoring": True}):
        with pytest.raises(DnsError, match=r"kubeadm patch has to .*server3.*cluster_dns_absent_servers"):
            site.plan(**variables)
    assert list(operations(site.plan(absent_servers="server3", **ROOMY).files.after)) == ["server1", "server2"]


def test_an_unwritable_directory_is_refused():
    with pytest.raises(DnsError, match="server2 cannot take its files: it is read-only"):
        kubeadm().with_patch_directory("server2", obstacle="it is read-only").plan()


def test_only_a_patch_of_the_users_that_comes_after_ours_is_warned_of():
    theirs = ("corednsdeployment+strategic.yaml", "corednsdeploymentzzz.yaml", "kube-apiserver.yaml")
    notes = kubeadm().with_patch_directory(checksums=dict.fromkeys(theirs, "sum")).plan().notes
    assert notes == ["Warning: kubeadm applies your corednsdeploymentzzz.yaml after ours, so it wins."]


def test_a_restore_that_reaches_no_node_says_that_the_patch_stays():
    assert PATCH_FILE in " ".join(kubeadm().after().but(servers=[]).plan(restoring=True).notes)


def with_file(site, root, text):
    return site.with_servers(
        "server2", details=surveyed(root, {f"/etc/kubernetes/patches/{PATCH_FILE}": text})[0].details
    )


def test_an_operators_patch_with_our_name_is_neither_overwritten_nor_removed_nor_taken_for_ours(tmp_path):
    site = with_file(kubeadm().after(), tmp_path, "metadata: {name: coredns}\n")
    with pytest.raises(DnsError, match=r"strategic\.yaml on server2 was not written by this collection"):
        site.plan()
    restore = site.plan(restoring=True)
    assert list(operations(restore.files.after)) == ["server1", "server3"]
    assert f"{PATCH_FILE} on server2" in " ".join(restore.notes)
    assert "server2" in site.audit().text("patch-file-missing")


@pytest.mark.parametrize("restoring", [False, True])
def test_a_patch_with_our_mark_is_ours_whatever_else_it_holds(tmp_path, restoring):
    site = with_file(kubeadm().after(), tmp_path, names.FILE_HEADER)
    assert "server2" in operations(site.plan(restoring).files.after)

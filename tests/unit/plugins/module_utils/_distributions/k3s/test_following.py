"""What a later release of k3s changes in its add-on."""

import json
import os

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.text import checksum
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import addons, layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.carried import RECORD
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.nodes import HOST_LABEL, ZONE_LABEL
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import annotations_of, ref_of
from unit import lived_in as edits
from unit import sites
from unit.builders import MANIFESTS, container, pod_spec, stock_manifest
from unit.hosts import surveyed
from unit.lived_in import KEPT, POD, Field, Text, lived_in, toleration

MEMORY = edits.container("resources", "limits", "memory", value="256Mi")
NON_ROOT = edits.container("securityContext", "runAsNonRoot", value=True)
RULE = Field(names.CLUSTER_ROLE, ("rules",), {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}, True)
CACHE = Text("cache 30", "cache 60")
LATER = {
    "changed": MEMORY,
    "added": NON_ROOT,
    "removed": edits.container("resources", "requests", "cpu"),
    "removed, which old releases lack too": edits.pod("priorityClassName"),
    "probe": edits.container("livenessProbe", "initialDelaySeconds", value=20),
    "toleration": edits.pod("tolerations", toleration("node-role.kubernetes.io/etcd"), True),
    "sidecar": edits.pod("containers", {"name": "exporter", "image": "exporter:1"}, True),
    "rule": RULE,
    "subject": Field(names.ROLE_BINDING, ("subjects",), {"kind": "Group", "name": "dns"}, True),
    "account": Field(names.SERVICE_ACCOUNT, ("metadata", "labels", "k8s-app"), "kube-dns"),
    "label": Field(names.DEPLOYMENT, ("metadata", "labels", "tier"), "system"),
    "annotation removed": Field(names.SERVICE, ("metadata", "annotations", "prometheus.io/scrape")),
    "port": edits.spec(names.SERVICE, "ports", {"name": "ready", "port": 8181, "protocol": "TCP"}, True),
    "key": Field(names.CONFIG_MAP, ("data", "README"), "Use coredns-custom."),
    "line changed": CACHE,
    "line added": Text("    loop\n", "    loop\n    bufsize 1232\n", "bufsize 1232"),
    "line removed": Text("    loadbalance\n", ""),
}


def release(*changes, more=()):
    objects = {ref_of(obj): obj for obj in yaml.safe_load_all(stock_manifest())}
    for change in changes:
        objects = change.make(objects)
    return yaml.safe_dump_all([*objects.values(), *more])


def running(*changes, theirs=()):
    """A cluster on which k3s has staged and applied that release."""
    addon = addons.addon_ref(layout.STOCK_ADDON).new(spec={"checksum": checksum(release(*changes))})
    return lived_in(*changes, *theirs).with_servers(staged=release(*changes)).having(addon)


def upgraded(*changes, theirs=()):
    return lived_in(*theirs).taken_over().with_servers(staged=release(*changes))


def older_objects(*changes, theirs=()):
    return lived_in(*theirs).with_servers(staged=release(*changes))


def wanted(plan):
    return {ref_of(obj): obj for obj in plan.objects}


def notes(plan):
    return " ".join(plan.notes)


EACH_MOMENT = pytest.mark.parametrize("site", [running, upgraded, older_objects])


@EACH_MOMENT
@pytest.mark.parametrize("name", LATER)
def test_a_change_follows_as_k3ss_own(site, name):
    before = site(LATER[name])
    plan = before.takeover()
    assert LATER[name].is_in(wanted(plan))
    assert LATER[name].is_in(before.converged(plan))
    assert (plan.carried, plan.as_variables) == ([], "")
    assert "k3s has changed its add-on" in notes(plan)


@EACH_MOMENT
def test_what_was_followed_stays_while_the_servers_do_not_show_one_release(site):
    plan, ours = site(*LATER.values()).takeover(), site(*LATER.values()).taken_over()
    for later in (
        ours,
        ours.with_servers(staged=""),
        ours.with_servers("server2", staged=release()),
        ours.with_servers(staged=release()).without("server3"),
        ours.without("server1").without("server2").without("server3"),
    ):
        again = later.takeover()
        assert (again.checksums, again.carried, later.converged(again)) == (plan.checksums, [], ours.seen.live)
        assert "k3s has changed" not in notes(again)
    assert ours.with_servers(staged="").takeover(keep_existing=False).checksums == plan.checksums


def test_a_change_that_k3s_takes_back_goes():
    reverted = upgraded(*LATER.values()).taken_over().with_servers(staged=release()).taken_over()
    assert reverted.takeover().checksums == lived_in().takeover().checksums
    assert [name for name, change in LATER.items() if change.is_in(reverted.seen.live)] == []
    assert RECORD not in reverted.seen.related


def test_the_record_keeps_only_the_operators_changes_once_k3s_has_taken_its_own_back():
    reverted = upgraded(NON_ROOT, theirs=["env"]).taken_over().with_servers(staged=release()).taken_over()
    assert reverted.with_servers(staged="").takeover().checksums == lived_in("env").takeover().checksums


def test_the_apis_spelling_of_k3ss_values_is_no_change_of_the_operators():
    staged = release(
        edits.container("resources", "limits", value={"memory": "0.25Gi", "cpu": 0.3}),
        edits.container("startupProbe", value={"tcpSocket": {"port": 53}}),
    )
    stored = lived_in(
        edits.container("resources", "limits", value={"memory": "256Mi", "cpu": "300m"}),
        edits.container("startupProbe", value={"tcpSocket": {"port": 53}, "periodSeconds": 10, "timeoutSeconds": 1}),
    )
    assert stored.with_servers(staged=staged).takeover().carried == []


def test_a_manifest_that_follows_is_format_3_since_older_readers_would_drop_that():
    assert {annotations_of(obj)[names.FORMAT_ANNOTATION] for obj in upgraded(MEMORY).takeover().objects} == {"3"}


def test_in_the_middle_of_an_upgrade_the_run_waits_and_says_so():
    plan = upgraded().with_servers("server1", staged=release(MEMORY)).takeover()
    assert plan.checksums == lived_in().takeover().checksums
    assert "differs between the servers" in notes(plan)


@pytest.mark.parametrize("applied", [(), (MEMORY, CACHE)])
def test_a_takeover_in_the_middle_of_an_upgrade_keeps_the_release_that_runs(applied):
    plan = lived_in(*applied).with_servers("server2", staged=release(MEMORY, CACHE)).takeover()
    assert (plan.checksums, plan.carried) == (running(*applied).takeover().checksums, [])


OLDER = [
    Field(names.DEPLOYMENT, (*POD, "topologySpreadConstraints", {"topologyKey": ZONE_LABEL})),
    edits.pod("tolerations", toleration("node-role.kubernetes.io/master", effect="NoSchedule"), True),
    Text("    import /etc/coredns/custom/*.override\n", ""),
    edits.pod("nodeSelector", {"beta.kubernetes.io/os": "linux"}),
    edits.pod("priorityClassName"),
]
AGAINST_OUR_DEFAULTS = [
    edits.container("readinessProbe", "periodSeconds", value=7),
    edits.spec(names.DEPLOYMENT, "revisionHistoryLimit", 1),
    Field(names.DEPLOYMENT, (*POD, "topologySpreadConstraints", {"topologyKey": HOST_LABEL}, "maxSkew"), 3),
    edits.pod("tolerations", toleration("node.kubernetes.io/not-ready", effect="NoExecute", tolerationSeconds=9), True),
    Text("health\n", "health {\n      lameduck 1s\n    }\n"),
    Field(names.DEPLOYMENT, ("spec", "strategy", "rollingUpdate", "maxUnavailable"), "50%"),
]


@EACH_MOMENT
@pytest.mark.parametrize("changes", [OLDER[:1], OLDER[:3], OLDER, AGAINST_OUR_DEFAULTS])
def test_an_older_release_changes_nothing_and_our_defaults_win(site, changes):
    plan = site(*changes).takeover()
    assert (plan.checksums, plan.notes) == (lived_in().takeover().checksums, [])


@EACH_MOMENT
def test_the_operators_changes_win_and_k3ss_go_beside_them(site):
    theirs = ["memory", "rule", "toleration", "host", "user"]
    plan = site(MEMORY, NON_ROOT, RULE, LATER["toleration"], CACHE, theirs=theirs).takeover()
    kept = [*(KEPT[name] for name in theirs), NON_ROOT, RULE, LATER["toleration"], CACHE]
    assert [each for each in kept if not each.is_in(wanted(plan))] == []
    assert plan.carried == lived_in(*theirs).takeover().carried


def test_the_operators_line_wins_over_one_that_k3s_changes_or_adds():
    theirs = ["cache", Text("    ready\n", "    ready\n    bufsize 512\n")]
    corefile = upgraded(CACHE, LATER["line added"], theirs=theirs).takeover().corefile
    assert [line.strip() for line in corefile.splitlines() if "cache" in line or "bufsize" in line] == [
        "bufsize 512",
        "cache 5",
    ]


def test_variables_win():
    plan = upgraded(MEMORY, CACHE).takeover(resources={"limits": {"memory": "1Gi"}}, cache={"seconds": 9})
    assert (container(plan)["resources"]["limits"], "cache 9" in plan.corefile) == ({"memory": "1Gi"}, True)


def test_an_operator_who_went_back_to_the_earlier_value_keeps_it():
    back = edits.container("resources", "limits", "memory", value="170Mi")
    assert running(MEMORY, theirs=[back]).takeover().carried == [
        "the Deployment's containers[coredns].resources.limits.memory 170Mi"
    ]


def test_k3ss_values_leave_a_record_that_took_them_for_the_operators_and_no_pod_is_replaced():
    changes = (MEMORY, NON_ROOT, CACHE, LATER["toleration"])
    earlier = lived_in(*changes, "env").with_servers(staged="").taken_over()
    assert "256Mi" in json.dumps(earlier.seen.related[RECORD])
    ours = earlier.with_servers(staged=release(*changes))
    assert ours.takeover().carried == ["the Deployment's containers[coredns].env"]
    assert ours.taken_over().seen.live[names.DEPLOYMENT]["spec"] == earlier.seen.live[names.DEPLOYMENT]["spec"]
    assert not MEMORY.is_in(wanted(ours.taken_over().with_servers(staged=release()).takeover()))


def test_an_edit_of_the_staged_file_is_the_operators_and_outlasts_k3ss_next_start():
    edited = running(MEMORY, KEPT["stub zone"]).with_servers(staged_by_hand=True)
    assert "256Mi" in " ".join(edited.takeover().carried)
    restarted = edited.taken_over().with_servers(staged=release(), staged_by_hand=False)
    assert restarted.takeover().checksums == edited.takeover().checksums


@pytest.mark.parametrize(("seconds_later", "by_hand"), [(0.1, False), (600, True), (-600, True)])
def test_the_staged_file_is_k3ss_if_it_is_as_old_as_the_others_that_k3s_stages(tmp_path, seconds_later, by_hand):
    unit = {"/etc/systemd/system/k3s.service": "ExecStart=k3s server"}
    staged, beside = (f"{MANIFESTS}/{name}" for name in (layout.STOCK_FILE, "rolebindings.yaml"))
    surveyed(tmp_path, {staged: release(), beside: ""})
    for path, written in ((beside, 1000), (staged, 1000 + seconds_later)):
        os.utime(f"{tmp_path}{path}", (written, written))
    assert surveyed(tmp_path, unit)[0].details["k3s"]["staged_by_hand"] is by_hand


def test_an_edit_of_the_staged_file_after_the_takeover_is_not_followed():
    plan = upgraded(MEMORY).with_servers(staged_by_hand=True).takeover()
    assert (MEMORY.is_in(wanted(plan)), "not written at k3s's start" in notes(plan)) == (False, True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (Field(names.DEPLOYMENT, (*names.CONTAINER_PATH, "ports", {"name": "dns"}, "containerPort"), 1053), "port 53"),
        (Field(names.DEPLOYMENT, ("spec", "selector", "matchLabels", "app"), "dns"), "spec.selector"),
        (Field(names.ROLE_BINDING, ("roleRef", "name"), "other"), "roleRef"),
        (edits.spec(names.SERVICE, "internalTrafficPolicy", "Local"), "internalTrafficPolicy"),
        (edits.spec(names.SERVICE, "type", "NodePort"), "type"),
        (edits.pod("tolerations", {"operator": "Exists"}, True), "has no key"),
        (edits.container("readinessProbe"), "readiness probe"),
        (edits.container("name", value="dns"), "no container coredns"),
        (Field(names.DEPLOYMENT, (*POD, "nodeSelector", "dns"), "yes"), "No node could run"),
        (Field(names.SERVICE_ACCOUNT, ("metadata", "name"), "dns"), "lacks ServiceAccount"),
        (Text("prometheus :9153", "prometheus :9153 {"), "never closed"),
        (edits.pod("tolerations", "all"), "wrong type"),
    ],
)
def test_a_release_that_cannot_be_taken_whole_is_named_and_the_last_one_stays(change, words):
    ours = upgraded(NON_ROOT).taken_over()
    plan = ours.with_servers(staged=release(MEMORY, change)).takeover()
    assert plan.checksums == ours.takeover().checksums
    assert words in next(note for note in plan.notes if "not followed" in note)


def test_a_change_that_does_not_go_with_a_variable_stops_no_run():
    request = edits.container("resources", "requests", "memory", value="150Mi")
    plan = upgraded(request).takeover(resources={"limits": {"memory": "128Mi"}})
    assert (request.is_in(wanted(plan)), "above its limit" in notes(plan)) == (False, True)


def test_a_further_object_is_named():
    plan = upgraded().with_servers(staged=release(MEMORY, more=[sites.budget("coredns")])).takeover()
    assert (MEMORY.is_in(wanted(plan)), "PodDisruptionBudget kube-system/coredns" in notes(plan)) == (True, True)


def test_the_daemon_set_follows_too():
    assert pod_spec(upgraded(NON_ROOT).takeover(mode="per_node"))["containers"][0]["securityContext"]["runAsNonRoot"]


def test_a_later_run_reads_that_format():
    assert sites.k3s(upgraded(MEMORY).taken_over()).plan().objects == upgraded(MEMORY).takeover().objects


def test_the_restore_lists_nothing_of_k3ss_as_the_operators():
    plan = upgraded(MEMORY, CACHE, theirs=["host"]).taken_over().restore()
    assert ("256Mi" in notes(plan), "cache" in notes(plan), "app.dev.example" in notes(plan)) == (False, False, True)
    assert (RECORD in plan.scope, plan.desired(RECORD)) == (True, None)

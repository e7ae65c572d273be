import re

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.served import Corefile
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s.carried import (
    RECORD,
    RECORD_ANNOTATION,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import put
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import (
    annotations_of,
    pod_spec_of,
    ref_of,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.plan import Difference
from hypothesis import given, settings
from hypothesis import strategies as st
from unit import lived_in as edits
from unit.builders import (
    REPOSITORY,
    applied_by_k3s,
    cluster,
    container,
    manifest_text,
    pod_patch,
    pod_spec,
    stock_manifest,
)
from unit.lived_in import KEPT, REFUSED, Field, Text, lived_in


class Pasted(yaml.SafeLoader):
    pass


Pasted.add_constructor("!unsafe", Pasted.construct_scalar)


def in_manifest(plan):
    return {ref_of(obj): obj for obj in yaml.safe_load_all(manifest_text(plan))}


def pasted(plan):
    found = yaml.load(plan.as_variables, Pasted) or {}
    return {name.removeprefix("cluster_dns_"): value for name, value in found.items()}


def six(plan):
    """Without the marks of a manifest that carries something."""
    objects = {ref: plan.desired(ref) for ref in names.STOCK}
    return {
        ref: put(
            put(obj, ["metadata", "annotations", names.FORMAT_ANNOTATION], "any"),
            ["metadata", "annotations", RECORD_ANNOTATION],
            None,
        )
        for ref, obj in objects.items()
    }


def notes(plan):
    return " ".join(plan.notes)


def with_edit(of, edit):
    return of.seeing(live=edit.make(of.seen.live))


@pytest.mark.parametrize("name", KEPT)
def test_each_edit_is_in_the_manifest_and_is_listed(name):
    plan = lived_in(name).takeover()
    assert KEPT[name].is_in(in_manifest(plan))
    assert not KEPT[name].is_in(in_manifest(lived_in().takeover()))
    assert plan.carried
    assert "overrides" not in notes(plan)


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_carried_is_named_unless_it_is_to_be_dropped(name):
    with pytest.raises(DnsError, match=f"{name}.*cluster_dns_keep_existing"):
        lived_in(name).takeover()
    plan = lived_in(name).takeover(keep_existing=False)
    assert manifest_text(plan) == manifest_text(lived_in().takeover())
    assert "are dropped" in notes(plan)


variables = st.fixed_dictionaries(
    {},
    optional={
        "log_queries": st.just(True),
        "static_hosts": st.just({"nas.example": "192.0.2.7"}),
        "stub_zones": st.just({"lan.example": "192.0.2.8"}),
        "resources": st.just({"requests": {"memory": "90Mi"}}),
        "tolerations": st.just([{"key": "own"}]),
        "patches": st.just([pod_patch(runtimeClassName="own")]),
    },
)


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(list(KEPT)), unique=True, max_size=12),
    st.lists(st.sampled_from(list(REFUSED)), max_size=1),
    variables,
)
def test_edits_are_kept_or_refused_by_name_and_a_second_plan_changes_nothing(kept, refused, variables):
    theirs = lived_in(*kept, *refused)
    if refused:
        with pytest.raises(DnsError, match=refused[0]):
            theirs.takeover(**variables)
        return
    plan, ours = theirs.takeover(**variables), theirs.taken_over(**variables)
    for name in kept:
        assert KEPT[name].is_in(in_manifest(plan)), name
        assert KEPT[name].is_in(ours.seen.live), name
    again = ours.takeover(**variables)
    assert (again.checksums, again.files.hosts, ours.converged(again)) == (plan.checksums, set(), ours.seen.live)
    # Pasted, the variables give the same objects: beside the record, and in its place.
    for keep in (True, False):
        assert six(ours.takeover(**variables | pasted(plan), keep_existing=keep)) == six(plan)


def test_stock_carries_nothing_and_stays_format_1():
    plan = lived_in().takeover()
    assert (plan.carried, plan.as_variables, manifest_text(plan)) == ([], "", manifest_text(cluster().takeover()))
    assert RECORD not in plan.scope


def test_a_manifest_that_carries_is_format_2_and_writes_its_record_first():
    plan = lived_in("memory").takeover()
    assert {annotations_of(obj)[names.FORMAT_ANNOTATION] for obj in plan.objects} == {"2"}
    assert plan.scope[0] == RECORD


def test_common_edits_are_printed_as_their_own_variables():
    plan = lived_in("memory", "node selector", "toleration", "mirror", "surge", "template").takeover(log_queries=True)
    assert "cluster_dns_corefile: !unsafe |" in plan.as_variables
    assert pasted(plan) == {
        "image": "registry.example/coredns:1.12.3",
        "max_surge": 2,
        "corefile": plan.corefile,
        "log_queries": None,
        "resources": {"limits": {"memory": "400Mi"}},
        "node_selector": {"site": "home"},
        "tolerations": [{"key": "gpu", "operator": "Exists"}],
    }


@pytest.mark.parametrize(
    ("edit", "variables", "wins"),
    [
        ("memory", {"resources": {"limits": {"memory": "512Mi"}}}, "512Mi"),
        ("mirror", {"image": "own/coredns:1.13.0"}, "own/coredns"),
        ("surge", {"max_surge": 3}, "maxSurge: 3"),
        ("lameduck", {"lameduck_seconds": 5}, "lameduck 5s"),
        ("quick eviction", {"node_loss_toleration_seconds": 30}, "tolerationSeconds: 30"),
        ("host", {"static_hosts": {"APP.dev.example": "192.0.2.62"}}, "192.0.2.62 app.dev.example"),
        ("cache", {"cache": {"seconds": 9}}, "cache 9"),
        ("upstream", {"upstreams": "192.0.2.4"}, "forward . 192.0.2.4:53 {\n      policy sequential"),
        ("stub zone", {"stub_zones": {"corp.example": "192.0.2.5"}}, "forward . 192.0.2.5:53"),
        ("zone file", {"patches": [{"kind": "ConfigMap", "data": {"db.example": None}}]}, ""),
    ],
)
def test_a_variable_wins_over_the_same_thing_and_over_nothing_else(edit, variables, wins):
    others = [
        name for name in ("memory", "host", "stub zone", "upstream", "cache", "lameduck", "sidecar") if name != edit
    ]
    ours = lived_in(edit, *others).taken_over()
    plan = ours.takeover(**variables)
    assert wins in yaml.safe_dump(six(plan)[names.DEPLOYMENT]) + plan.corefile
    assert not KEPT[edit].is_in(ours.converged(plan))
    assert all(KEPT[name].is_in(in_manifest(plan)) for name in others)
    assert "a variable overrides it" in notes(plan)
    assert KEPT[edit].is_in(ours.taken_over(**variables).taken_over().seen.live)


def test_logging_is_switched_off_only_by_a_variable_that_says_so():
    theirs = lived_in(Text("errors", "errors\n    log"))
    assert ["log\n" in theirs.takeover(**variables).corefile for variables in ({}, {"log_queries": False})] == [
        True,
        False,
    ]


def test_a_new_stub_zone_still_answers_the_hosts_that_were_added_by_hand():
    corefile = Corefile.read(lived_in("host").takeover(stub_zones={"dev.example": "192.0.2.5"}).corefile)
    assert corefile.block_for("app.dev.example").find("hosts").find("192.0.2.61")


def test_a_variable_takes_its_zone_out_of_a_block_that_serves_several():
    theirs = lived_in(Text(".:53 {", "a.test:53, b.test:53 {\n  cache 7\n  forward . 192.0.2.1\n}\n.:53 {"))
    corefile = Corefile.read(theirs.takeover(stub_zones={"b.test": "192.0.2.2"}).corefile)
    blocks = [corefile.block_for(zone) for zone in ("a.test", "b.test")]
    assert [(each.find("forward").words[2], each.find("cache").head) for each in blocks] == [
        ("192.0.2.1", "cache 7"),
        ("192.0.2.2:53", "cache 7"),
    ]


OLD_K3S = [
    edits.container("image", value="rancher/coredns-coredns:1.8.3"),
    edits.pod("nodeSelector", {"beta.kubernetes.io/os": "linux"}),
    edits.pod("topologySpreadConstraints"),
    edits.pod("priorityClassName"),
    edits.pod("tolerations", edits.toleration("node-role.kubernetes.io/master", effect="NoSchedule"), True),
    Field(names.DEPLOYMENT, (*names.POD_PATH, "volumes", {"name": "custom-config-volume"})),
    Field(names.DEPLOYMENT, (*names.CONTAINER_PATH, "volumeMounts", {"name": "custom-config-volume"})),
    edits.spec(names.DEPLOYMENT, "revisionHistoryLimit", 10),
    Text("    import /etc/coredns/custom/*.override\n", ""),
    Text("import /etc/coredns/custom/*.server\n", ""),
    Text(".:53 {", "# This file is managed by k3s.\n.:53 {"),
]


def test_what_another_release_of_k3s_shipped_is_not_the_operators():
    assert manifest_text(applied_by_k3s(lived_in(*OLD_K3S)).takeover()) == manifest_text(lived_in().takeover())


def test_the_image_goes_on_following_k3s_beside_what_is_carried():
    plan = lived_in("memory").taken_over().with_servers(staged=stock_manifest("1.13.1")).takeover()
    assert (container(plan)["image"], container(plan)["resources"]["limits"]) == (
        f"{REPOSITORY}:1.13.1",
        {"memory": "400Mi"},
    )


@pytest.mark.parametrize(
    "edit", [edits.container("image", value=f"{REPOSITORY}:1.11.3"), edits.pod("topologySpreadConstraints")]
)
def test_an_older_value_is_the_operators_where_k3s_applied_a_newer_one(edit):
    plan = with_edit(applied_by_k3s(lived_in()), edit).takeover()
    assert edit.is_in(stored_objects(plan))


def stored_objects(plan):
    return {
        ref: put(
            obj,
            (*names.POD_PATH, "topologySpreadConstraints"),
            pod_spec_of(obj).get("topologySpreadConstraints") or None,
        )
        for ref, obj in in_manifest(plan).items()
    }


def test_a_newer_image_is_the_operators_however_it_got_there():
    assert container(applied_by_k3s(lived_in(edits.container("image", value=f"{REPOSITORY}:1.14.1"))).takeover())[
        "image"
    ].endswith(":1.14.1")


@pytest.mark.parametrize("adopted", [False, True])
def test_dropping_takes_every_edit_off_the_live_objects_and_lists_it(adopted):
    theirs = lived_in(*KEPT).taken_over() if adopted else lived_in(*KEPT)
    plan, after = theirs.takeover(keep_existing=False), theirs.taken_over(keep_existing=False)
    assert [name for name, edit in KEPT.items() if edit.is_in(after.seen.live)] == []
    assert "adds .:53 > hosts /etc/coredns/NodeHosts > 192.0.2.61 app.dev.example" in notes(plan)
    assert after.takeover().checksums == lived_in().takeover().checksums


def test_an_edit_after_the_takeover_is_not_carried_even_where_nothing_was():
    ours = lived_in().taken_over()
    assert with_edit(ours, KEPT["memory"]).takeover().checksums == ours.takeover().checksums


@pytest.mark.parametrize("variables", [{}, {"resources": {"requests": {"cpu": "200m"}}, "log_queries": True}])
def test_the_edits_that_a_run_repairs_are_listed_and_its_own_changes_are_not(variables):
    ours = lived_in().taken_over()
    ours = applied_by_k3s(ours, manifest=ours.takeover().desired(names.DEPLOYMENT))
    drifted = with_edit(with_edit(ours, KEPT["memory"]._replace(value="100Mi")), KEPT["host"])

    def said(of):
        plan = of.takeover(**variables)
        differences = [Difference(ref, of.seen.live[ref], obj) for ref, obj in of.converged(plan).items()]
        return " ".join(plan.notes_on(differences, of.seen))

    assert said(ours) == ""
    assert re.search(r"are replaced: the Corefile adds .*app.dev.example.*limits.memory 100Mi\.", said(drifted))
    assert "cpu" not in said(drifted)


def test_a_memory_limit_that_was_raised_by_hand_since_the_takeover_stays():
    ours = lived_in().taken_over()
    ours = applied_by_k3s(ours, manifest=ours.takeover().desired(names.DEPLOYMENT))
    assert KEPT["memory"].is_in(in_manifest(with_edit(ours, KEPT["memory"]).takeover()))


def test_a_role_with_which_no_pod_can_start_is_not_carried():
    stock = lived_in()
    role = stock.seen.live[names.CLUSTER_ROLE]
    broken = stock.seeing(live=stock.seen.live | {names.CLUSTER_ROLE: role | {"rules": role["rules"][:1]}})
    assert broken.takeover().desired(names.CLUSTER_ROLE)["rules"] == role["rules"]


def test_what_is_carried_outlasts_a_server_that_takes_the_objects_back():
    ours = lived_in("memory", "host").taken_over()
    assert ours.seeing(live=lived_in().seen.live).takeover().checksums == ours.takeover().checksums


@pytest.mark.parametrize(
    ("data", "word"),
    [(None, "gone"), ({"carried.json": "{"}, "damaged"), ({"carried.json": '{"image": 3}'}, "damaged")],
)
def test_a_lost_record_stops_the_run(data, word):
    ours = lived_in("memory").taken_over()
    record = ours.seen.related.pop(RECORD)
    broken = ours.having(record | {"data": data}) if data else ours
    with pytest.raises(DnsError, match=f"{word}.*Restart k3s"):
        broken.takeover()
    assert broken.taken_over(keep_existing=False).takeover().carried == []


def test_somebody_elses_config_map_of_the_records_name_is_left_alone():
    assert RECORD not in lived_in().having(RECORD.new()).takeover().scope
    with pytest.raises(DnsError, match="was not made by this collection"):
        lived_in("memory").having(RECORD.new()).takeover()


def test_per_node_mode_runs_the_carried_pod():
    assert [
        each["name"] for each in pod_spec(lived_in("sidecar", "surge").takeover(mode="per_node"))["containers"]
    ] == ["coredns", "tap"]


def test_the_restore_gives_back_what_k3s_leaves_alone_and_names_the_rest():
    ours = lived_in("sidecar", "volume", "node selector", "zone file", "memory", "host").taken_over()
    plan = ours.restore()
    live = ours.converged(plan)
    assert [name for name in KEPT if KEPT[name].is_in(live)] == ["zone file", "node selector", "sidecar", "volume"]
    assert re.search(r"does not keep these changes of yours: .*app.dev.example.*400Mi", notes(plan))
    assert (RECORD in plan.scope, plan.desired(RECORD)) == (True, None)


@pytest.mark.parametrize(("flags", "carried"), [({}, True), ({"system-default-registry": ["mirror.example"]}, False)])
def test_a_registry_in_the_staged_file_is_the_operators_unless_k3s_put_it_there(flags, carried):
    theirs = lived_in(edits.container("image", value=f"mirror.example/{REPOSITORY}:1.12.3"))
    plan = theirs.with_servers(staged=stock_manifest(registry="mirror.example/"), flags=flags).takeover()
    assert bool(plan.carried) is carried

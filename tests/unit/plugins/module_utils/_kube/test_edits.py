import json

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.edits import (
    Record,
    changes_of,
    departures,
    edited,
    reapplied,
    undone_changes,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import without_server_fields
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe import originals
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.observation import Observation
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.recording import with_stored_record
from hypothesis import given
from hypothesis import strategies as st
from unit.builders import pod_patch
from unit.fake_api import stored
from unit.sites import CRITICAL, coredns

BASE = without_server_fields(stored(coredns(tolerations=[CRITICAL])))


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def one_of(*values):
    return st.sampled_from(values)


AMOUNTS = st.none() | some(cpu=one_of(None, "0.5", "1000m", "100m"), memory=one_of(None, "1024Mi", "0.5Gi", "70Mi"))
LABELS = st.none() | st.dictionaries(one_of("a", "kubernetes.io/os"), one_of(None, "", "1", "linux"))
CONTAINER = some(
    image=one_of("coredns:1.13.1"),
    resources=some(requests=AMOUNTS, limits=AMOUNTS),
    readinessProbe=st.none() | some(periodSeconds=one_of(1, 10)),
    env=one_of([], [{"name": "GOGC", "value": "50"}]),
    args=one_of(None, ["-quiet"]),
).map(lambda fields: [{"name": "coredns", **fields}])
SIDECARS = one_of([], [{"name": "log", "image": "busybox", "resources": {"limits": {"cpu": "0.5"}}}])
POD = some(
    containers=st.builds(list.__add__, CONTAINER, SIDECARS),
    nodeSelector=LABELS,
    tolerations=one_of(None, [{"key": "gpu", "operator": "Exists", "tolerationSeconds": 0}]),
    priorityClassName=one_of(None, "high"),
    volumes=one_of([{"name": "zones", "configMap": {"name": "zones"}}]),
)
PATCHES = some(metadata=some(annotations=LABELS), spec=some(template=some(spec=POD, metadata=some(annotations=LABELS))))


def seen_with(live):
    return Observation("", [], {names.DEPLOYMENT: live}, "")


def original(live):
    return originals.original(seen_with(live), live)


def run(live, patch, meanwhile=None):
    base = original(live)
    planned = with_stored_record(seen_with(live), edited(base, merge(base, patch)))
    return stored(reapplied(merge(live, meanwhile or {}), planned, departures(planned, live)))


def memory(limit):
    return pod_patch(containers=[{"name": "coredns", "resources": {"limits": {"memory": limit}}}])


@given(PATCHES)
def test_a_run_gives_the_wanted_object_and_taking_it_back_gives_the_owners(patch):
    live = run(BASE, patch)
    unrecorded = merge(live, {"metadata": {"annotations": {names.CHANGES_ANNOTATION: None}}})
    assert stored(unrecorded) == stored(merge(BASE, patch))
    assert stored(original(live)) == BASE


@given(PATCHES)
def test_a_second_run_changes_nothing_whatever_the_api_made_of_the_first(patch):
    live = run(BASE, patch)
    assert undone_changes(live) == []
    assert run(live, patch) == live


@given(PATCHES, PATCHES)
def test_a_run_leaves_nothing_of_the_variables_before_it(earlier, patch):
    assert run(run(BASE, earlier), patch) == run(BASE, patch)


def test_a_value_that_the_owner_sets_later_is_the_one_to_return_to():
    live = merge(run(BASE, merge(memory("512Mi"), {"spec": {"minReadySeconds": 3}})), memory("300Mi"))
    assert [change.now for change in undone_changes(live)] == ["512Mi"]
    assert stored(original(live)) == merge(BASE, memory("300Mi"))
    assert stored(original(run(live, memory("512Mi")))) == merge(BASE, memory("300Mi"))


def test_what_others_write_between_the_plan_and_the_change_stays():
    theirs = {"metadata": {"annotations": {"team": "network"}}, "spec": {"replicas": 9}}
    live = run(BASE, memory("512Mi"), meanwhile=theirs)
    assert stored(original(live)) == merge(BASE, theirs)


def test_a_key_that_others_add_to_a_mapping_of_ours_stays():
    def annotated(**annotations):
        return {"spec": {"template": {"metadata": {"annotations": annotations}}}}

    live = merge(run(BASE, annotated(ours="1")), annotated(restarted="now"))
    assert stored(original(live)) == merge(BASE, annotated(restarted="now"))


def test_an_object_that_was_right_already_gets_no_record():
    assert edited(BASE, merge(BASE, memory("170Mi"))) == BASE


def recording(text):
    return merge(BASE, {"metadata": {"annotations": {names.CHANGES_ANNOTATION: text}}})


@pytest.mark.parametrize("changes", [None, [1], [{}], [{"path": ["spec"], "is": 1}], "text"])
def test_a_damaged_record_is_named_with_the_remedy(changes):
    with pytest.raises(DnsError, match=r"Deployment kube-system/coredns is damaged\. Remove it"):
        original(recording(json.dumps({"format": names.FORMAT, "changes": changes})))


@pytest.mark.parametrize(("text", "message"), [('{"format', "damaged"), ('{"format": "4"}', "newer release")])
def test_a_record_that_cannot_be_read_is_not_guessed_at(text, message):
    with pytest.raises(DnsError, match=message):
        changes_of(recording(text))


@pytest.mark.parametrize("flag", ["", '"digests":true,', '"gave_way":true,', '"interim":true,'])
def test_a_record_is_stored_as_it_was_read(flag):
    text = '{"applied":"1","changes":[{' + flag + '"is":2,"path":["spec","replicas"],"was":null}],"format":"3"}'
    assert str(Record.of(recording(text))) == text


def test_the_apply_that_a_policy_of_an_earlier_release_kept_out_is_still_known():
    text = json.dumps({"format": names.FORMAT, "changes": [], "held_apply": "2026-01-01T00:00:00Z"})
    assert Record.of(recording(text)).applied == "2026-01-01T00:00:00Z"


def with_surge(obj, surge):
    return merge(obj, {"spec": {"strategy": {"rollingUpdate": {"maxSurge": surge}}}})


def applied_by_kubectl(obj, manifest):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest)}
    return merge(obj, {"metadata": {"annotations": annotations}})


def surge_of(obj):
    return obj["spec"]["strategy"]["rollingUpdate"]["maxSurge"]


def test_our_value_becomes_the_owners_once_its_own_apply_states_it():
    base = applied_by_kubectl(with_surge(BASE, 5), with_surge({}, 1))
    live = run(base, with_surge({}, 1))
    assert surge_of(original(live)) == 5, "the apply came before a hand edit, and before our change"
    assert surge_of(original(applied_by_kubectl(live, {"kind": "Deployment", **with_surge({}, 1)}))) == 1


def test_our_value_becomes_the_owners_once_a_server_side_apply_shares_it():
    live = edited(with_surge(BASE, 5), with_surge(BASE, 1))
    fields = {"f:spec": {"f:strategy": {"f:rollingUpdate": {"f:maxSurge": {}}}}}
    entry = {"manager": "kops", "time": "2026-01-01T00:00:00Z", "fieldsV1": fields}
    for operation, expected in (("Update", 5), ("Apply", 1)):
        shared = merge(live, {"metadata": {"managedFields": [entry | {"operation": operation}]}})
        assert surge_of(original(shared)) == expected


def test_an_item_added_by_hand_to_a_list_of_ours_stays_when_ours_go():
    ours, by_hand = {"key": "ours", "operator": "Exists"}, {"key": "by-hand", "operator": "Exists"}
    live = merge(edited(BASE, merge(BASE, pod_patch(tolerations=[ours]))), pod_patch(tolerations=[by_hand]))
    assert original(live)["spec"]["template"]["spec"]["tolerations"] == [CRITICAL, by_hand]


def test_arguments_that_a_person_has_set_over_ours_keep_their_order():
    def with_arguments(*arguments):
        return pod_patch(containers=[{"name": "coredns", "args": list(arguments)}])

    by_hand = with_arguments("-dns.port", "1053", "-conf", "/etc/other", "/etc/coredns/Corefile")
    assert stored(original(merge(run(BASE, with_arguments("-quiet")), by_hand))) == merge(BASE, by_hand)

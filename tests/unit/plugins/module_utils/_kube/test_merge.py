import copy

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import Whole, differences, merge, put
from hypothesis import given
from hypothesis import strategies as st

POD = {
    "containers": [{"name": "a", "env": [{"name": "X", "value": "1"}]}, {"name": "b"}],
    "tolerations": [{"key": "t"}],
}


def test_a_whole_value_is_not_merged():
    assert merge(POD, {"tolerations": [{"key": "u"}]})["tolerations"] == [{"key": "t"}, {"key": "u"}]
    assert merge(POD, {"tolerations": Whole([{"key": "u"}])})["tolerations"] == [{"key": "u"}]


@pytest.mark.parametrize("path", [["containers", {"name": "c"}, "image"], ["affinity", "nodeAffinity"]])
def test_removing_what_is_not_there_makes_no_parent(path):
    assert put(POD, path, None) == POD


containers = st.lists(
    st.fixed_dictionaries(
        {"name": st.sampled_from("abc")}, optional={"image": st.sampled_from("xy"), "args": st.just(["-v"])}
    ),
    unique_by=lambda each: each["name"],
).map(lambda found: {"containers": found})


@given(containers, containers)
def test_the_differences_turn_one_object_into_the_other_and_change_neither(before, after):
    given_before, result = copy.deepcopy(before), before
    for change in differences(before, after):
        result = put(result, change.path, change.now)
    assert (differences(result, after), before) == ([], given_before)

"""The hold and the restore against an oracle: the same objects, which the collection never sees.

SEEDS=100-200 in the environment plays other sequences than the usual ones.
"""

import os

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.policy import policy_objects
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import planning

from integration.twins.installers import INSTALLERS
from integration.twins.sequence import Sequence, prepare

FIRST, LAST = map(int, os.environ.get("SEEDS", "3-4").split("-"))
LENGTH = 8


@pytest.fixture(scope="module")
def lab(keeper):
    lab = keeper.control_plane(admission_policies=True)
    prepare(lab)
    return lab


@pytest.fixture(autouse=True)
def _errors_in_a_policy_are_seen(monkeypatch):
    """In use, a step that fails is skipped. Here it refuses the write."""

    def strict(*arguments):
        policy, binding = policy_objects(*arguments)
        return [policy | {"spec": policy["spec"] | {"failurePolicy": "Fail"}}, binding]

    monkeypatch.setattr(planning, "policy_objects", strict)


@pytest.mark.parametrize("installer", INSTALLERS)
@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_held_objects_stay_sound_and_end_as_their_twins(lab, installer, seed):
    def play():
        sequence = Sequence(lab, installer(lab), seed, hold=seed % 4 != 0)
        try:
            sequence.play(LENGTH)
        finally:
            print("\n".join(sequence.history))

    lab.cluster.hub.network.call(play)

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.pacing import paced, unpaced


def workload(ref, **spec):
    return ref.new(metadata={"annotations": {"theirs": "kept"}}, spec=spec)


@pytest.mark.parametrize(
    "target",
    [
        workload(names.DEPLOYMENT, replicas=5, strategy={"type": "Recreate"}, progressDeadlineSeconds=30),
        workload(names.DAEMON_SET, updateStrategy={"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}}),
    ],
)
def test_the_real_values_come_back(target):
    assert unpaced(paced(target, workload(names.DEPLOYMENT, replicas=2))) == target


def test_a_record_that_a_rollback_has_brought_back_changes_no_value():
    earlier, now = workload(names.DEPLOYMENT, replicas=2), workload(names.DEPLOYMENT, replicas=9)
    assert unpaced(now | {"metadata": paced(earlier, earlier)["metadata"]}) == now

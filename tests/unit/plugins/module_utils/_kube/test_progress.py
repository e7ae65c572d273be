import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.progress import progress
from unit.builders import deployment, pod, pods

TWO = pods("server1", "server2")


def test_a_rollout_is_done_when_every_pod_is_updated_and_ready():
    assert progress(deployment(2), TWO, []).done


@pytest.mark.parametrize(
    "status", [{"observedGeneration": 0}, {"updatedReplicas": 1}, {"replicas": 3}, {"availableReplicas": 1}]
)
def test_ready_pods_alone_do_not_finish_a_rollout(status):
    assert not progress(deployment(2, **status), TWO, []).done


def test_the_pod_and_the_reason_are_named():
    found = progress(deployment(2, replicas=3, updatedReplicas=1), [*TWO, pod("new", "agent1", "ImagePullBackOff")], [])
    assert (found.done, found.obstacle) == (False, "pod new on agent1 is not ready: ImagePullBackOff")


def test_a_crash_is_told_in_corednss_own_words():
    crashing = pod("new", "agent1", "CrashLoopBackOff")
    ended = {"reason": "Error", "exitCode": 1, "message": "Unknown directive 'x'\n"}
    crashing["status"]["containerStatuses"][0]["lastState"] = {"terminated": ended}
    assert progress(deployment(1), [crashing], []).obstacle.endswith("(exit code 1): Unknown directive 'x'")


def test_a_pod_on_a_dead_node_is_excused_unless_it_is_the_last():
    stranded = pod("old", "agent1", "Unknown")
    assert progress(deployment(3, availableReplicas=2), [*TWO, stranded], ["agent1"]).done
    assert not progress(deployment(1, availableReplicas=0), [stranded], ["agent1"]).done


@pytest.mark.parametrize(("running", "done"), [(TWO, True), (pods("server1", "server2", "server2"), False)])
def test_a_daemon_set_is_done_once_its_surge_pod_has_replaced_the_old(running, done):
    status = {"observedGeneration": 1, "desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberAvailable": 2}
    assert progress({"kind": "DaemonSet", "metadata": {"generation": 1}, "status": status}, running, []).done is done

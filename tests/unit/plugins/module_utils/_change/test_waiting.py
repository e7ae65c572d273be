from types import SimpleNamespace

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._change import waiting
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.progress import progress
from unit.builders import deployment, pod


def unschedulable(reason):
    scheduled = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": reason}
    return pod("new", "") | {"status": {"phase": "Pending", "conditions": [scheduled]}}


def slow_to_probe():
    container = {"name": "coredns", "readinessProbe": {"initialDelaySeconds": 30}}
    return pod("new", "server1", "ContainerCreating") | {"spec": {"nodeName": "server1", "containers": [container]}}


@pytest.mark.parametrize(
    ("unready", "usual"),
    [
        (unschedulable("0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules."), 30),
        (slow_to_probe(), 60),
        (unschedulable("0/3 nodes are available: 3 node(s) had untolerated taint."), 0),
        (pod("new", "server1", "ImagePullBackOff"), 0),
    ],
    ids=["as on RKE2", "a chart's delay", "a taint", "a wrong image"],
)
def test_a_wait_is_called_normal_only_while_it_is(monkeypatch, unready, usual):
    clock, said = [0.0], {}
    by_seconds = SimpleNamespace(monotonic=lambda: clock[-1], sleep=lambda _seconds: clock.append(clock[-1] + 1))
    monkeypatch.setattr(waiting, "time", by_seconds)
    waiter = waiting.Waiter(90, report_progress=lambda text: said.setdefault(clock[-1], text))
    with pytest.raises(DnsError, match="raise cluster_dns_timeout_seconds") as error:
        waiter.until(lambda: progress(deployment(1), [unready], ()), "The rollout")
    assert max((second for second, text in said.items() if "That is normal" in text), default=0) == usual
    assert ("longer than usual" in said[90], "normal" in str(error.value)) == (bool(usual), False)

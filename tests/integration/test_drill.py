"""The drill's counts, against those of the lab's own probe, which shares no code with it."""

import contextlib
import json
import time
from datetime import datetime

import pytest

from integration.playbooks import end, finish, read_until

SHAPE = {"servers": 1, "agents": 2}
pytestmark = pytest.mark.usefixtures("lab")
RATE = 20


class Drill:
    """A drill and the lab's probe, side by side."""

    def __init__(self, lab, run, path):
        self._lab, self._run, self._path = lab, run, path

    @contextlib.contextmanager
    def __call__(self, *options, **variables):
        """The block runs while the drill watches."""
        with (
            self._lab.probe(rate=RATE) as probe,
            self._run.start("drill", *options, report_file=str(self._path), **variables) as process,
        ):
            try:
                read_until(process, "The watch begins")
                yield
                self.outcome = finish(process)
            finally:
                end(process)
        assert self._path.exists(), self.outcome.output
        self.report, self._probe = json.loads(self._path.read_text()), probe.result
        self.findings = {each["id"] for each in self.report["findings"]}
        assert (self.outcome.status == 0) == self.report["passed"], self.outcome.output

    def agrees(self, *nodes):
        start, seconds = datetime.fromisoformat(self.report["started_at"]).timestamp(), self.report["seconds"]
        for node in nodes:
            ours = self.report["nodes"][node]
            theirs = [each for each in self._probe.nodes[node].failures if 0 <= each.time - start < seconds]
            # As seconds of total failure, since the two ask at different rates.
            drilled = [seconds * ours[count] / ours["lookups"] for count in ("failed", "lost")]
            probed = [len(theirs) / RATE, sum(each.lost for each in theirs) / RATE]
            print(node, drilled, probed)
            assert drilled == pytest.approx(probed, rel=0.15, abs=1), (node, ours)
            assert theirs or not ours["lost"], (node, ours)


@pytest.fixture
def drill(lab, run, tmp_path):
    return Drill(lab, run, tmp_path / "drill.json")


@contextlib.contextmanager
def healed_afterwards(lab, node):
    try:
        yield
    finally:
        lab.heal(node)
        lab.reconnect_nodes()


@pytest.fixture
def slow_start(dns):
    """The lab's pod can be ready within a second, and then nearly every retry succeeds."""

    def delay_readiness(seconds):
        path = "/spec/template/spec/containers/0/readinessProbe/initialDelaySeconds"
        patch = json.dumps([{"op": "add", "path": path, "value": seconds}])
        dns.kubectl("patch", "deployment", "coredns", "--type", "json", "--patch", patch)
        dns.wait_for_rollout()

    delay_readiness(3)
    yield
    delay_readiness(0)


@pytest.mark.alone
@pytest.mark.usefixtures("slow_start")
def test_a_rollout_of_stock_k3s_fails_it_with_only_a_kubeconfig(lab, drill, dns):
    before, pods = dns.snapshot(), dns.pod_names
    with drill("-i", "localhost,", kubeconfig=str(lab.kubeconfig), drill="rollout"):
        pass
    drill.agrees(*lab.nodes)
    assert (drill.findings, dns.pod_names & pods, dns.leftovers) == ({"lookups-lost"}, set(), set())
    after = dns.snapshot()
    after["objects"][4]["spec"]["template"]["metadata"].pop("annotations")
    assert after == before


@pytest.mark.thorough
def test_so_does_the_loss_of_its_one_pods_node(lab, drill, dns):
    if "server1" in dns.placement:
        dns.drain("server1")
        dns.kubectl("uncordon", "server1")
        dns.wait_for_rollout()
    (victim,) = dns.placement
    with healed_afterwards(lab, victim), drill(drill_seconds=20):
        time.sleep(4)
        lab.cut(victim)
    drill.agrees(*set(lab.nodes) - {victim})
    assert drill.findings == {"lookups-lost", "not-observed"}


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_ours_passes_a_rollout_and_an_eviction(lab, drill, dns):
    pods = dns.pod_names
    with drill(drill=["rollout", "evict"]):
        pass
    drill.agrees(*lab.nodes)
    assert (drill.findings, drill.report["lost"], dns.pod_names & pods, dns.leftovers) == (set(), 0, set(), set())


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_its_pod_does_not_block_a_drain_and_comes_back(lab, drill, dns):
    with drill(drill_seconds=30):
        time.sleep(4)
        dns.drain("agent1")
        dns.kubectl("uncordon", "agent1")
    drill.agrees(*lab.nodes)
    assert (drill.report["passed"], drill.report["nodes"]["agent1"]["timeline"][-3:]) == (True, "...")
    assert " lookups lost; " in drill.outcome.output
    assert "Node agent1 is cordoned." in [each["text"] for each in drill.report["events"]]


@pytest.mark.usefixtures("adopted")
def test_on_ours_a_node_that_is_cut_is_not_observed_and_the_others_lose_nothing(lab, run, drill):
    run.site()
    with healed_afterwards(lab, "agent2"), drill(drill_seconds=15):
        time.sleep(4)
        lab.cut("agent2")
    drill.agrees("server1", "agent1")
    cut = drill.report["nodes"]["agent2"]
    assert (drill.findings, drill.report["failed"], drill.report["passed"]) == ({"not-observed"}, 0, True)
    assert cut["seconds_unobserved"] == pytest.approx(12, abs=3)


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_time_without_the_api_is_neither_success_nor_loss(lab, drill, dns):
    with drill(drill_seconds=50):
        time.sleep(4)
        with lab.api_away():
            time.sleep(5)
    assert (drill.findings, drill.report["failed"], drill.report["passed"]) == ({"drill-inconclusive"}, 0, False)
    assert {each["timeline"][-2:] for each in drill.report["nodes"].values()} == {".."}
    assert dns.leftovers == set()

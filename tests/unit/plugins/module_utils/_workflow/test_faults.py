"""Each fault comes before each task of a change in turn. The lab's test_faults.py does that on a real cluster."""

import copy
import itertools
import sys

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import ApiError, DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.k3s import layout
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import name_of, ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import change, engine
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.phases import END, STOP
from unit.builders import cluster, nodes
from unit.simulation import DEAD_UPSTREAM
from unit.sites import budget, k3s, kubeadm, members

THEIRS = budget("theirs", selector={"matchLabels": {"app": "theirs"}}, minAvailable=1)
SITES = {"k3s": k3s(cluster(nodes(2, 0))).having(THEIRS), "kubeadm": kubeadm(members(2, 0)).having(THEIRS)}
GOOD = {"rewrites": [{"from": "old.example", "to": "new.example"}], "max_surge": 2}
CHANGES = {"good": GOOD, "bad": GOOD | {"upstreams": [DEAD_UPSTREAM], "canary": False}}
UNTIL_THE_VERDICT = ["examine", "canary", "mask", "apply", "keep"]
# The tasks after the plan. A phase on the servers has one for each call of a role.
TASKS = {
    ("k3s", "good"): [*UNTIL_THE_VERDICT, "persist", "persist", "settle"],
    ("k3s", "bad"): [*UNTIL_THE_VERDICT, "undo", "undone", "unmask", "release"],
    ("kubeadm", "good"): ["examine", "canary", "apply", "keep", "persist", "settle"],
    ("kubeadm", "bad"): ["examine", "canary", "apply", "keep", "undo", "undone", "release"],
}
POINTS = [(*case, index) for case, tasks in TASKS.items() for index in range(len(tasks))]
# Each site after a first run, with its servers' files.
SHAPED = {}
ALL_IS_BACK = "The last good state is back. DNS answers."


class Trial:
    """A change on a cluster that an earlier run has shaped."""

    def __init__(self, live, site, kind):
        if site not in SHAPED:
            first = live(SITES[site])
            assert not first.run(canary=False).problems
            SHAPED[site] = SITES[site].but(objects=first.objects), first.servers.files
        self.dns, self.variables, self.is_good = live(SHAPED[site][0]), CHANGES[kind], kind == "good"
        self.dns.servers.files = copy.deepcopy(SHAPED[site][1])
        self.before = self.state()
        self.play = self.dns.start(**self.variables)

    def state(self):
        return self.dns.snapshot(), {host: dict(files) for host, files in self.dns.servers.files.items()}

    def closing_words(self):
        try:
            return self.play.to_the_end().closing_words()
        except DnsError as error:
            return f"FAILED: {error}"

    def run_again(self):
        self.play = self.dns.start(**self.variables)
        return self.closing_words()

    def check(self, words, is_kept):
        dns, pods = self.dns, set(map(name_of, self.dns.serving))
        # The files must hold the same state as the cluster.
        for host in dns.servers.files:
            dns.servers.restart(host)
        dns.clock.sleep(10)
        assert (dns.cut_off, dns.leftovers, set(map(name_of, dns.serving)), len(pods)) == ([], [], pods, 2)
        assert dns.fewest_serving >= 1
        assert dns.snapshot()[ref_of(THEIRS)] == self.before[0][ref_of(THEIRS)]
        if is_kept:
            assert "old.example" in dns.corefile
            assert not any(layout.MANIFEST_SKIP_FILE in files for files in dns.servers.files.values())
            assert dns.start(**self.variables).run.intent.lines == []
        else:
            assert self.state() == self.before
        assert words.startswith("FAILED") is not is_kept, words


def kill(trial):
    return trial.run_again()


def restart(trial):
    for host in trial.dns.servers.files:
        trial.dns.servers.restart(host)
    return trial.closing_words()


def short_absence_of_the_api(trial):
    """The proxies take up their work only a minute later."""
    for node in trial.dns.site.nodes:
        trial.dns.proxies.stop(node.name, seconds=60)
    return trial.closing_words()


def long_absence_of_the_api(trial):
    def refuse():
        raise ApiError(0, "The Kubernetes API cannot be reached.")

    trial.dns.connect = refuse
    words = trial.closing_words()
    assert (words.startswith("FAILED"), "cannot be reached" in words) == (True, True), words
    del trial.dns.connect
    return trial.run_again()


def unreachable_server(trial):
    trial.dns.servers.failing["server2"] = "is unreachable"
    words = trial.closing_words()
    trial.dns.servers.failing.clear()
    return trial.run_again() if "server2 is unreachable" in words else words


@pytest.mark.parametrize(
    "fault", [kill, restart, short_absence_of_the_api, long_absence_of_the_api, unreachable_server]
)
@pytest.mark.parametrize(("site", "kind", "task"), POINTS)
def test_the_four_rules_hold(live, site, kind, task, fault):
    trial = Trial(live, site, kind)
    for _task in range(task):
        trial.play.turn()
    assert trial.play.state.phase == TASKS[site, kind][task]
    words = fault(trial)
    trial.check(words, is_kept=trial.is_good)
    assert trial.is_good or words.endswith(ALL_IS_BACK), words


def break_at_place(trial, phase, number):
    """The API fails once with an error of ours, at the place in our code that is this phase's next to call it."""
    places, dns = [], trial.dns
    while trial.play.state.phase != phase:
        trial.play.turn()

    def breaking(method):
        def call(*arguments, **options):
            caller = sys._getframe(1)
            place = caller.f_code.co_filename, caller.f_lineno
            if trial.play.state.phase == phase and "module_utils" in place[0] and place not in places:
                places.append(place)
                if len(places) == number:
                    raise KeyError("a missing key")
            return method(*arguments, **options)

        return call

    for name in "get", "find", "update", "patch", "delete", "create_once":
        setattr(dns, name, breaking(getattr(dns, name)))
    return places


@pytest.mark.parametrize("phase", ["canary", "apply", "keep", "settle"])
def test_an_unexpected_error_anywhere_frees_the_lock_and_undoes_what_is_not_verified(live, phase):
    for number in itertools.count(1):
        trial = Trial(live, "k3s", "good")
        places = break_at_place(trial, phase, number)
        words = trial.closing_words()
        if len(places) < number:
            break
        assert ("KeyError('a missing key')" in words, names.LOCK in trial.dns.objects) == (True, False), places[
            number - 1
        ]
        if phase in ("canary", "settle") or "the revisions could not be" in words:
            trial.check(trial.run_again(), is_kept=True)
        else:
            trial.check(words, is_kept=False)
    assert number > 5


def test_a_result_that_cannot_be_read_does_not_stand_in_the_way_of_the_undo(live):
    trial = Trial(live, "k3s", "good")
    trial.play.applied()._probes = lambda hosts: {host: {"node": host} for host in hosts}
    with pytest.raises(KeyError):
        trial.closing_words()
    trial.check(f"FAILED: {trial.play.problems[0]}", is_kept=False)


def test_a_change_whose_lock_cannot_be_extended_after_the_commit_still_gets_its_files(live, monkeypatch):
    trial = Trial(live, "k3s", "good")
    trial.play.applied()
    cover = engine.Step.lock.func

    def failing_after_commit(step):
        lock = cover(step)
        extend = lock.cover
        lock.cover = lambda seconds: {}["a missing key"] if seconds else extend(seconds)
        return lock

    monkeypatch.setattr(engine.Step.lock, "func", failing_after_commit)
    trial.check(trial.closing_words(), is_kept=True)


def test_every_phase_leads_to_one_that_exists():
    following = {name for phase in change.PHASES.values() for name in (phase.then, phase.on_failure)}
    assert following - change.PHASES.keys() == {END, STOP}

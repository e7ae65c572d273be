"""A fault comes before each task of a change in turn. FAULTS=all runs every case, and not only a sample."""

import itertools
import os
import random
import time

import pytest

from integration.playbooks import ALL_IS_BACK, finish, kill, resume
from integration.sample import SEED

SHAPE = {"servers": 2, "agents": 0}
AWAY_SECONDS = 20

# The tasks that do something. A fault before an include is one before the task that it includes.
UNTIL_THE_VERDICT = [
    "Find the cluster's hosts",
    "Read the settings and the servers",
    "Keep the hosts that belong",
    "Plan",
    "Send real queries",
    "Examine what the nodes",
    "Try the change",
    "Write coredns-ha.yaml.skip",
    "Apply the change",
    "Send real queries",
    "Keep the change",
]
TASKS = {
    "good": [*UNTIL_THE_VERDICT, "Write coredns-ha.yaml", "Remove coredns-ha.yaml.skip", "Wait until", "Result"],
    "bad": [
        *UNTIL_THE_VERDICT,
        *("Return to the last good", "Remove coredns-ha.yaml.skip", "Send real queries", "Release the lock"),
    ],
}
# Until it is applied, a bad change is like a good one.
FIRST = {"good": 0, "bad": UNTIL_THE_VERDICT.index("Apply the change")}
FAULTS = ("kill", "restart", "api-away")


def cases():
    points = [(change, index) for change, tasks in TASKS.items() for index in range(FIRST[change], len(tasks))]
    if os.environ.get("FAULTS") == "all":
        return [(fault, *point) for fault in FAULTS for point in points]
    chance = random.Random(SEED)
    return [(fault, *chance.choice(points[FIRST["bad"] :])) for fault in FAULTS]


THEIR_OBJECTS = ("configmap/coredns-custom", "pdb/theirs")
THEIR_NAMES = {"nas.lan": "192.0.2.7", "old.example": "192.0.2.10", "example.org": "192.0.2.20"}
ADDRESSES = (f"198.51.100.{number}" for number in itertools.count(1))


@pytest.fixture
def lived_in(lab, run, dns):
    if "poddisruptionbudget.policy/theirs" not in dns.names("pdb"):
        dns.kubectl("create", "pdb", "theirs", "--selector=app=theirs", "--min-available=1")
        dns.set_custom({"old.override": "rewrite stop name exact old.example example.com\n"})
        dns.patch(
            "configmap/coredns", {"data": {"Corefile": dns.corefile.replace("ttl 60", "192.0.2.7 nas.lan\n ttl 60")}}
        )
        run.site(canary=False)


def theirs(lab):
    return [(each["metadata"]["uid"], each.get("spec"), each.get("data")) for each in lab.get(*THEIR_OBJECTS)["items"]]


def meet(lab, run, fault, tasks, variables):
    """The outcome of the run, or after a kill that of the next."""
    with run.paused_before(tasks, **variables) as process:
        if fault == "kill":
            kill(process)
            return run.attempt("site", **variables)
        if fault == "restart":
            lab.restart(lab.servers[len(tasks) % 2])
        else:
            with lab.api_away():
                resume(process)
                time.sleep(AWAY_SECONDS)
        return finish(process)


@pytest.mark.usefixtures("lived_in")
@pytest.mark.parametrize(("fault", "change", "task"), cases())
def test_the_four_rules_hold(lab, run, dns, fault, change, task):
    before, others, service, address = dns.snapshot(), theirs(lab), dns.service_uid, next(ADDRESSES)
    variables = {"static_hosts": {"new.lan": address}}
    if change == "bad":
        variables |= {"upstreams": ["172.30.0.250"], "canary": False}
    with dns.no_lookup_lost():
        outcome = meet(lab, run, fault, TASKS[change][: task + 1], variables)
        # The files must hold the same state as the cluster.
        pods = dns.pod_names
        for server in lab.servers:
            lab.restart(server)

    # What is theirs is kept, and what is not ours is not touched.
    assert (theirs(lab), dns.service_uid, dns.leftovers, dns.pod_names) == (others, service, set(), pods)
    expected = dict(THEIR_NAMES)
    if change == "good":
        # Success means that pods resolve, on the objects that were planned.
        outcome.succeeded()
        expected["new.lan"] = address
        assert f"{address} new.lan" in dns.corefile
        assert dns.manifest_checksums() == {lab.get("addon/coredns-ha")["spec"]["checksum"]}
        assert not any("coredns-ha.yaml.skip" in files for files in dns.files().values())
    else:
        # Failure leaves DNS as it was, and says so.
        assert ALL_IS_BACK.search(outcome.failure), outcome.output
        assert dns.snapshot() == before
    for node in lab.nodes:
        found = {name: lab.query(node, name, from_pod=True).records for name in expected}
        assert found == {name: [each] for name, each in expected.items()}

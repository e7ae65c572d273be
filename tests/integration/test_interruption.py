"""A run is killed at each of its steps in turn, with a server restarted after each kill."""

import itertools
import time

import pytest
from lab.kube import SYSTEM

from integration.playbooks import read_until

SHAPE = {"servers": 2, "agents": 0}
pytestmark = pytest.mark.usefixtures("lab")


def at_once(dns):
    return lambda: True


def canary_is_there(dns):
    return lambda: dns.get(f"{SYSTEM}/pods?labelSelector=clusterdns.coredns/temporary=canary")["items"]


def new_pod_is_there(dns):
    earlier = dns.pod_names
    return lambda: dns.pod_names - earlier


def deployment_is_idle(dns):
    return lambda: dns.spec["replicas"] == 0


# The lines after which to kill, and what must have happened by then: after a fixed time, a quick run could be past
# its step. With one fork, "changed:" means that one server has its file.
CANARY = (["Try the change"], canary_is_there)
FIRST_SKIP_FILE = (["Write coredns.yaml.skip", "changed:"], at_once)
ROLLOUT = (["Apply the change"], new_pod_is_there)
VERIFICATION = (["Apply the change", "Send real queries"], at_once)
COMMIT = (["Keep the change"], deployment_is_idle)
COMMITTED = (["Keep the change", "Go on"], at_once)
FIRST_MANIFEST = (["Keep the change", "k3s_manifest :", "changed:"], at_once)
FIRST_SWITCH = (["Keep the change", "k3s_addon :", "changed:"], at_once)


def interrupt_then_finish(lab, run, dns, playbook, points, **variables):
    uid = dns.service_uid
    with dns.no_lookup_lost():
        for (lines, moment), server in zip(points, itertools.cycle(lab.servers[::-1])):
            run.kill_at(playbook, lines, moment(dns), **{**variables, "canary": moment is canary_is_there})
            lab.restart(server)
            # As if its time had run out. The test of two runs waits for that.
            dns.kubectl("delete", "lease/coredns-ha")
        run.attempt(playbook, **variables, canary=False).succeeded()
        pods = dns.pod_names
        for server in lab.servers:
            lab.restart(server)
    assert not run.attempt(playbook, **variables).succeeded().changed
    assert (dns.service_uid, dns.pod_names, dns.leftovers) == (uid, pods, set())
    assert sum(dns.placement.values()) == len(pods) == 2


def test_takeover(lab, run, dns):
    points = [CANARY, FIRST_SKIP_FILE, ROLLOUT, VERIFICATION, COMMITTED, FIRST_MANIFEST, FIRST_SWITCH]
    interrupt_then_finish(lab, run, dns, "site", points, k3s_disable_method="config")
    assert dns.owners == {"coredns-ha"}
    assert dns.manifest_checksums() == {lab.get("addon/coredns-ha")["spec"]["checksum"]}
    assert "lameduck" not in lab.get("configmap/coredns-ha-backup")["data"]["objects.yaml"]


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_change(lab, run, dns):
    points = [ROLLOUT, VERIFICATION, COMMIT, FIRST_MANIFEST]
    interrupt_then_finish(lab, run, dns, "site", points, mode="per_node", static_hosts={"nas.home": "192.0.2.7"})
    assert [lab.query(node, "nas.home").records for node in lab.nodes] == [["192.0.2.7"]] * 2
    assert dns.manifest_checksums() == {lab.get("addon/coredns-ha")["spec"]["checksum"]}


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_restore(lab, run, dns):
    first_restart = (["Wait for coredns.yaml", "ok:"], at_once)
    disabled = any("zz-clusterdns-coredns.yaml" in files for files in dns.files().values())
    points = [*[first_restart] * disabled, ROLLOUT, VERIFICATION, FIRST_MANIFEST, FIRST_SWITCH]
    interrupt_then_finish(lab, run, dns, "restore", points, allow_restart=True)
    assert dns.owners == {"coredns"}
    assert not [
        name for files in dns.files().values() for name in files if "coredns" in name and name != "coredns.yaml"
    ]
    assert not dns.names("daemonsets,pdb")


def test_second_run_stops_for_a_living_one_and_outwaits_a_killed_one(run, dns):
    with run.start("site", cache={"seconds": 41}) as first:
        read_until(first, "Try the change")
        message = run.refusal(cache={"seconds": 42})
        output = first.communicate(timeout=300)[0]
    assert "Another run is changing this cluster's DNS" in message
    assert first.returncode == 0, output
    assert "cache 41" in dns.corefile

    run.kill_at("site", ["Try the change"], canary_is_there(dns), cache={"seconds": 42})
    killed = time.monotonic()
    assert dns.leftovers
    with run.start("site", cache={"seconds": 41}) as following:
        read_until(following, "Send real queries")
        blocked = time.monotonic() - killed
        output = following.communicate(timeout=300)[0]
    assert following.returncode == 0, output
    assert blocked < 60
    assert not dns.leftovers

"""Something gets in the way of a run: a quota, a full cluster, a restart, a lost node or a kill."""

import base64
import json
import time

import pytest
import yaml
from lab.kube import SYSTEM
from lab.waiting import wait_for

from integration.playbooks import ALL_IS_BACK, Playbooks, finish, kill, read_until, resume, write_play

SHAPE = {"servers": 3, "agents": 0}
pytestmark = pytest.mark.usefixtures("lab")

BAD = {"upstreams": ["172.30.0.250"], "canary": False}


def test_a_takeover_fits_a_quota_with_one_pod_to_spare_and_no_serving_pod_loses_its_label(lab, run, dns):
    dns.kubectl("scale", "deployment/coredns", "--replicas=3")
    dns.wait_for_rollout()
    dns.kubectl("create", "quota", "four", "--hard=pods=4")
    stock, labels = dns.pod_names, set()
    with dns.no_lookup_lost(), run.start("site") as process:
        read_until(process, "Apply the change")

        def are_gone():
            pods = [each for each in dns.get(f"{SYSTEM}/pods")["items"] if each["metadata"]["name"] in stock]
            labels.update(each["metadata"]["labels"].get("k8s-app") for each in pods)
            return not pods or process.poll() is not None

        wait_for(are_gone, "the stock pods to go", 300, 0.3)
        summary = finish(process).succeeded().summary
    assert "Pods on 3 nodes got the right answer to 12 of 12 queries" in summary
    assert (dns.placement, labels, dns.leftovers) == (dict.fromkeys(lab.nodes, 1), {"kube-dns"}, set())
    assert "leaves room for 4 DNS pods" in run.refusal(replicas=5)
    dns.kubectl("delete", "quota", "four")


@pytest.mark.usefixtures("adopted")
def test_no_pod_is_given_up_for_one_that_would_not_be_admitted(run, dns):
    limit = {"type": "Container", "max": {"memory": "200Mi"}}
    small = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "small"}, "spec": {"limits": [limit]}}
    dns.kubectl("create", "--filename=-", input=json.dumps(small))
    pods = dns.pod_names
    message = run.refusal(resources={"limits": {"memory": "512Mi"}}, canary=False)
    dns.kubectl("delete", "limitrange", "small")
    assert "maximum memory usage per Container is 200Mi" in message
    assert dns.pod_names == pods


@pytest.mark.usefixtures("adopted")
def test_in_a_full_cluster_no_temporary_pod_evicts_another(lab, run, dns):
    # Just too much for a second DNS pod beside it.
    request = f"{int(lab.get('node/server1')['status']['allocatable']['cpu']) * 1000 - 150}m"
    container = {"name": "app", "image": "busybox:1.36", "command": ["sleep", "600"]}
    for node in lab.nodes:
        spec = {"nodeName": node, "containers": [container | {"resources": {"requests": {"cpu": request}}}]}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"app-{node}"}, "spec": spec}
        lab.kubectl("create", "--namespace=default", "--filename=-", input=json.dumps(pod))
    message = run.refusal(upstreams=BAD["upstreams"])
    apps = lab.get("pods", namespace="default")["items"]
    lab.kubectl("delete", "pods", "--all", "--namespace=default", "--grace-period=1")
    assert "The canary pod failed, so the change was not made: the query for invalid fails" in message
    assert [(each["status"]["phase"], "deletionTimestamp" in each["metadata"]) for each in apps] == [
        ("Running", False)
    ] * 3


@pytest.mark.usefixtures("adopted")
def test_a_bad_change_is_undone_though_a_server_restarts_in_it_and_the_api_is_away_for_a_minute(lab, run, dns):
    before = dns.snapshot()
    with dns.no_lookup_lost(), run.paused_before(["Apply the change"], **BAD) as process:
        resume(process)
        wait_for(lambda: "172.30.0.250" in dns.corefile, "the new Corefile", interval=0.05)
        lab.restart("server2")
        read_until(process, "Send real queries")
        with lab.api_away():
            time.sleep(60)
        message = finish(process).failure
    assert ALL_IS_BACK.search(message)
    assert dns.snapshot() == before


@pytest.mark.usefixtures("adopted")
def test_no_credential_outlives_a_run_or_its_kill(lab, dns, tmp_path):
    (user,) = yaml.safe_load(lab.node("server1").read("/etc/rancher/k3s/k3s.yaml"))["users"]
    encoded = user["user"]["client-key-data"]
    secrets = (encoded[100:160], base64.b64decode(encoded).decode().splitlines()[2])
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    run = Playbooks(lab, **dict.fromkeys(("TMPDIR", "ANSIBLE_LOCAL_TEMP", "ANSIBLE_REMOTE_TEMP"), str(temporary)))
    with run.start("site", cache={"seconds": 31}) as process:
        wait_for(lambda: dns.get(f"{SYSTEM}/pods?labelSelector=clusterdns.coredns/temporary")["items"], "the canary")
        kill(process)
    left = [path.read_text(errors="replace") for path in temporary.rglob("*") if path.is_file()]
    assert left, "the killed run had no files here"

    tasks = [
        {"import_role": {"name": "clusterdns.coredns.cluster_dns"}},
        {"debug": {"var": "hostvars"}, "run_once": True},
    ]
    output = run.attempt(write_play(tmp_path, hosts="all", tasks=tasks)).succeeded().output
    assert "__cluster_dns_probe" in output
    assert not [secret for secret in secrets for text in (*left, output) if secret in text]


@pytest.mark.usefixtures("adopted")
def test_a_server_that_cannot_take_its_file_after_the_plan_is_named_with_the_risk(lab, run):
    with run.paused_before(["Write coredns-ha.yaml.skip", "Write coredns-ha.yaml"], max_surge=2) as process:
        directory = lab.k3s.manifests
        lab.exec(f"mount --bind {directory} {directory} && mount -o remount,bind,ro {directory}", "server3", check=True)
        outcome = finish(process)
    lab.exec(f"umount {directory}", "server3", check=True)
    message = outcome.output.partition("See where DNS runs]")[2]
    assert outcome.status != 0
    assert "server3 failed" in message
    assert "a server with other files can undo it at its next start. Mend that, and run again" in message


@pytest.mark.usefixtures("adopted")
@pytest.mark.thorough
def test_a_server_that_is_cut_off_in_a_run_holds_it_up_for_a_bounded_time(lab, run):
    with run.paused_before(["Apply the change", "Send real queries"], max_surge=3) as process:
        lab.cut("server3")
        started = time.monotonic()
        outcome = finish(process)
    assert "Not every server could do its part: server3" in outcome.output
    assert outcome.status != 0
    assert time.monotonic() - started < 4 * 60

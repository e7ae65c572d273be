import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._change.canary import Trial, run_canary
from ansible_collections.clusterdns.coredns.plugins.module_utils._change.waiting import Waiter
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError, LockLost
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import merge
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import labels_of
from unit.builders import cluster, desired, nodes
from unit.simulation import MISSING_IMAGE
from unit.sites import k3s, system

PLAN = cluster().takeover()
TEMPLATE, CONFIG = desired(PLAN, names.DEPLOYMENT)["spec"]["template"], desired(PLAN, names.CONFIG_MAP)
SITE = k3s(cluster(nodes(2, 1)))


def trial(config=CONFIG):
    return Trial(TEMPLATE, config, None, [], ["server1", "server2"])


def tried(dns, **options):
    """The canary's pod and its ConfigMap, as they were while it ran."""
    seen = {}
    waiter = Waiter(10, lambda: seen.update({ref.kind: dns.get(ref) for ref in dns.leftovers}))
    run_canary(dns, waiter, trial(**options))
    return seen["Pod"], seen["ConfigMap"]


def test_the_canary_runs_outside_the_service_with_its_own_corefile_and_the_real_imports(live):
    pod, config = tried(live(SITE))
    assert {"type": "Ready", "status": "False"} in pod["status"]["conditions"]
    assert labels_of(pod)["k8s-app"] == "kube-dns", "NetworkPolicies go by it"
    volumes = [volume["configMap"]["name"] for volume in pod["spec"]["volumes"]]
    assert volumes == [config["metadata"]["name"], "coredns-custom"]
    assert config["data"] == CONFIG["data"]


def test_where_unready_pods_get_queries_too_the_canary_has_no_label(live):
    dns = live(SITE.edited(names.SERVICE, {"spec": {"publishNotReadyAddresses": True}}))
    assert "k8s-app" not in labels_of(tried(dns)[0])


def test_the_canary_gets_the_binary_keys_too(live):
    _pod, config = tried(live(SITE), config=CONFIG | {"binaryData": {"ca.der": "AAEC"}})
    assert config["binaryData"] == {"ca.der": "AAEC"}


def with_status(dns, monkeypatch, status_of):
    get = dns.get

    def overridden(ref):
        obj = get(ref)
        return obj and merge(obj, {"status": status_of(obj)} if ref.kind == "Pod" else {})

    monkeypatch.setattr(dns, "get", overridden)


def test_a_canary_that_dies_is_quoted_with_the_key_to_correct_and_removed(live, monkeypatch):
    dns = live(SITE.having(system("ConfigMap", "coredns-custom").new(data={"a.server": "", "b.server": "x"})))
    state = {"terminated": {"exitCode": 1, "message": "/etc/coredns/custom/b.server:1 - Unknown directive 'x'"}}
    with_status(dns, monkeypatch, lambda _pod: {"containerStatuses": [{"name": "coredns", "state": state}]})
    with pytest.raises(DnsError, match=r"not made.*Unknown directive 'x'. Correct the key b.server of .*custom\.$"):
        run_canary(dns, Waiter(10), trial())
    assert dns.leftovers == []


def test_on_a_full_node_the_canary_does_without_requests_and_evicts_nothing(live, monkeypatch):
    def full(pod):
        asks = pod["spec"]["containers"][0]["resources"]["requests"]["cpu"] != "0"
        return {"phase": "Failed", "reason": "OutOfcpu"} if asks else {}

    dns = live(SITE)
    with_status(dns, monkeypatch, full)
    pod, _config = tried(dns)
    assert pod["spec"]["nodeName"] == "server1"
    assert "priorityClassName" in TEMPLATE["spec"].keys() - pod["spec"].keys()


def test_a_canary_that_may_not_run_is_left_out_and_the_verification_still_holds(live):
    dns = live(SITE)
    dns.denial = lambda pod: "no bare pods" * (names.TEMPORARY_LABEL in labels_of(pod))
    run = dns.run(image=MISSING_IMAGE, timeout_seconds=20)
    assert "No canary could try the change first: no bare pods." in run.run.notes
    assert "The last good state is back." in run.failure


def test_losing_the_lock_is_not_blamed_on_the_canary(live):
    def heartbeat():
        raise LockLost("another run took its place")

    with pytest.raises(LockLost):
        run_canary(live(SITE), Waiter(10, heartbeat), trial())

"""The estimate against the measurements that it was fitted to, and what a run does with it on each distribution."""

import dataclasses

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.merge import value_at
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.observation import Size
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.memory import MIB, PROGRAM_BYTES, Need
from unit.builders import cluster, pod_patch
from unit.faults import ALL, HEALTHY, counting, crowded
from unit.sites import COREFILE, k3s, kops, kubeadm, kubespray, system

LIMIT = (*names.CONTAINER_PATH, "resources", "limits", "memory")
GO_LIMIT = (*names.CONTAINER_PATH, "env", {"name": "GOMEMLIMIT"})
SITES = {"k3s": lambda: k3s(cluster().taken_over()), "kubeadm": kubeadm, "kubespray": kubespray, "kops": kops}
OTHER_DOMAIN = "other.local:53 {\n    kubernetes other.local\n}\n"
on_each = pytest.mark.parametrize("site", SITES.values(), ids=SITES)


def limit(site, **variables):
    return value_at(site.plan(**variables).desired(names.DEPLOYMENT), LIMIT)


def limited(amount):
    return {"limits": {"memory": amount}}


def emptied(site):
    return site.without(*(ref for ref in site.objects if ref.kind == "EndpointSlice"))


@pytest.mark.parametrize(
    ("size", "corefile", "peak"),
    [
        (Size(2, 2, 2, 0), COREFILE, 9),
        (Size(5000, 5000, 10_000, 0), COREFILE, 57),
        (Size(600, 600, 30_000, 0), COREFILE, 48),
        (Size(2000, 2000, 100_000, 0), COREFILE, 115),
        (Size(3000, 3000, 150_000, 0), COREFILE, 187),
        (Size(3000, 3000, 150_000, 0), COREFILE + OTHER_DOMAIN, 259),
        (Size(2, 2, 2, 3000), COREFILE.replace("insecure", "verified"), 94),
    ],
)
def test_the_estimate_is_near_the_highest_peak_that_was_measured(size, corefile, peak):
    estimate = Need.of(dataclasses.replace(HEALTHY.seen, size=size), corefile).to_start - PROGRAM_BYTES
    assert 0.95 * peak <= estimate / MIB <= 1.25 * peak


@on_each
def test_a_limit_is_raised_in_a_coarse_step_and_never_lowered(site):
    small = site()
    assert limit(small) == value_at(small.objects[names.DEPLOYMENT], LIMIT)
    raised = crowded(small, 1500).after()
    assert value_at(raised.objects[names.DEPLOYMENT], LIMIT) == "512Mi"
    for later in raised, crowded(raised, 2000), emptied(raised):
        assert later.plan().desired(names.DEPLOYMENT)["spec"] == raised.plan().desired(names.DEPLOYMENT)["spec"]
    assert limit(emptied(raised), resources=limited("200Mi")) == "200Mi"


@on_each
def test_a_dropped_variable_gives_the_limit_back_as_far_as_the_pods_fit(site):
    given = site().after(resources=limited("2Gi"))
    assert (limit(given), limit(crowded(given, 1500))) == (limit(site()), "512Mi")


@on_each
@pytest.mark.parametrize(
    "variables",
    [
        {"resources": limited("200Mi")},
        {"patches": [pod_patch(containers=[{"name": "coredns", "resources": limited("200Mi")}])]},
    ],
)
def test_a_variable_that_cannot_fit_is_refused(site, variables):
    with pytest.raises(DnsError, match=r"200Mi in your variables is too low.*150,000 endpoints.*such as 512Mi"):
        crowded(site(), 1500).plan(**variables)


def test_a_patch_of_the_daemon_set_is_a_variable_too():
    patch = pod_patch(containers=[{"name": "coredns", "resources": limited("200Mi")}]) | {"kind": "DaemonSet"}
    with pytest.raises(DnsError, match="too low"):
        crowded(kubeadm(), 1500).plan(mode="per_node", patches=[patch])


def test_the_pods_own_use_raises_the_limit_and_forbids_a_lower_one_but_not_the_present():
    page = f"HTTP/1.1 200 OK\r\n\r\ngo_memstats_sys_bytes {140 * MIB}\n".encode()
    heavy = HEALTHY.but(listeners={("coredns-0", 9153): lambda _request: page})
    assert (limit(heavy), limit(heavy, resources=limited("170Mi"))) == ("512Mi", "170Mi")
    with pytest.raises(DnsError, match="By what the running pods use"):
        heavy.plan(resources=limited("128Mi"))
    assert limit(counting(), resources=limited("128Mi")) == "128Mi"


def test_a_limit_at_which_a_pod_was_killed_is_raised():
    state = {"name": "coredns", "lastState": {"terminated": {"reason": "OOMKilled"}}}
    assert limit(HEALTHY.edited(system("Pod", "coredns-0"), {"status": {"containerStatuses": [state]}})) == "256Mi"


def test_a_raised_limit_is_in_a_manifest_that_the_last_release_refuses():
    deployment = crowded(HEALTHY, 1500).plan().desired(names.DEPLOYMENT)
    assert deployment["metadata"]["annotations"][names.FORMAT_ANNOTATION] == "3"


@on_each
def test_go_is_told_the_limit_unless_there_is_none_or_the_operator_tells_it(site):
    def told(**variables):
        return value_at(site().plan(**variables).desired(names.DEPLOYMENT), GO_LIMIT)

    own = {"name": "GOMEMLIMIT", "value": "100MiB"}
    assert told()["valueFrom"]["resourceFieldRef"]["resource"] == "limits.memory"
    assert told(resources=limited(None)) is None
    assert told(patches=[pod_patch(containers=[{"name": "coredns", "env": [own]}])]) == own


@pytest.mark.usefixtures("no_pause")
def test_the_outlook_on_a_drain_knows_that_the_new_pod_may_not_fit():
    outlook = crowded(HEALTHY, 1500).audit().report["nodes"]
    assert {outlook[node]["if_drained"] for node in ALL} == {"its new pod may be killed for lack of memory"}

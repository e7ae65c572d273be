"""The promise to those who run a release: today's code keeps all that their cluster has, and can still give it back."""

import itertools
import json
import re
import subprocess
from pathlib import Path

import pytest
from lab.machine import CHECKOUT

from integration.audits import audit
from integration.dns_state import DROP_IN, SIX_OBJECTS
from integration.holding import POLICIES
from integration.playbooks import Playbooks

# Add the commit of each release.
RELEASES = ["c353d8c", "ff17c6f"]

SHAPES = {"k3s": {"servers": 2, "agents": 0}, "kubeadm": {"flavour": "kubeadm", "servers": 1, "agents": 1}}
COMMON = {
    "resources": {"requests": {"cpu": "50m"}, "limits": {"memory": "0.25Gi"}},
    "patches": [{"kind": "Deployment", "spec": {"template": {"metadata": {"annotations": {"team": "platform"}}}}}],
    "canary": False,
}
API_NAME = "kubernetes.default.svc.cluster.local"
COREFILE = {
    "stub_zones": {"corp.example": ["172.30.0.200"]},  # The lab's own upstream.
    "static_hosts": {"nas.home": "192.0.2.7"},
    "rewrites": [{"from": "api.home.example", "to": API_NAME}],
    "cache": {"seconds": 60, "negative_seconds": 5},
}
TOLERATION = {"key": "dedicated", "operator": "Equal", "value": "dns", "effect": "NoSchedule"}
VARIABLES = {"k3s": COMMON | COREFILE, "kubeadm": COMMON | {"tolerations": [TOLERATION]}}
FORGOTTEN = {"k3s": ["resources", "static_hosts", "rewrites", "stub_zones"], "kubeadm": ["resources"]}


@pytest.fixture(scope="module")
def release(request, tmp_path_factory):
    """The tree of a release."""
    # The tests run as root, who may not own the checkout.
    git = ["git", "-c", f"safe.directory={CHECKOUT}", "-C", CHECKOUT]
    archive = subprocess.run([*git, "archive", request.param], capture_output=True, check=False)
    if archive.returncode:
        pytest.fail(
            f"This test needs the released commit {request.param} from the git history of {CHECKOUT}. "
            f"In a shallow clone, run 'git fetch --unshallow'. git said: {archive.stderr.decode()}",
            pytrace=False,
        )
    directory = tmp_path_factory.mktemp("release").resolve()
    subprocess.run(["tar", "--extract", "--directory", directory], input=archive.stdout, check=True)
    return directory


def adopt(lab, release, variables):
    output = Playbooks(lab, release).site("-vvv", **variables).output
    for announcement in "task path:", "Using module file":
        used = [Path(path).resolve() for path in re.findall(rf"^{announcement} (/[^:\n]+)", output, re.MULTILINE)]
        ours = [path for path in used if "site-packages" not in path.parts]
        assert ours, f"Ansible named no file of the collection after {announcement!r}"
        assert [path for path in ours if not path.is_relative_to(release)] == []


def files(lab):
    """The checksum and mode of each file in the places to which a run may write."""
    places = ["/etc/rancher", "/etc/kubernetes", *([lab.k3s.manifests] if lab.flavour == "k3s" else [])]
    command = ["find", *places, "-type", "f", "-printf", "%m ", "-exec", "sha256sum", "{}", ";"]
    return {node: sorted(lab.exec(command, node, check=True).stdout.splitlines()) for node in lab.nodes}


def objects(lab):
    items = {item["kind"]: item for item in lab.get(*SIX_OBJECTS)["items"]}
    for item in items.values():
        item.pop("status", None)
        for key in "generation", "managedFields", "resourceVersion":
            item["metadata"].pop(key, None)
        for key in "deployment.kubernetes.io/revision", "objectset.rio.cattle.io/applied":
            item["metadata"].setdefault("annotations", {}).pop(key, None)
    return items


def state(lab, dns):
    kinds = "configmaps,pdb,daemonsets,leases" + (",addons" if lab.flavour == "k3s" else "")
    return {"objects": objects(lab), "others": dns.names(kinds), "files": files(lab)}


def without_new_defaults(found):
    """The objects, but for what today's run adds to a release's, and the records of that."""
    text = json.dumps({kind: [item.get("spec"), item.get("data"), item.get("rules")] for kind, item in found.items()})
    text = re.sub(r'"env": \[\{"name": "GOMEMLIMIT"[^]]*\], |"clusterdns.coredns/corefile-sha256": "\w+", ', "", text)
    return re.sub(r" \{\\n +max_concurrent 1000\\n +\}", "", text)


@pytest.mark.parametrize("release", ["c353d8c"], indirect=True)
@pytest.mark.thorough
def test_config_that_a_release_closed_is_opened_and_the_operators_skip_file_stays(release, keeper, run, dns):
    lab = keeper.fresh(servers=1, agents=0)
    server, skip = lab.node("server1"), f"{lab.k3s.manifests}/coredns.yaml.skip"
    server.run("chmod", "644", "/etc/rancher/k3s/k3s.yaml")
    server.write(skip, "")
    variables = {"k3s_disable_method": "config", "canary": False}

    def complaint():
        return lab.exec("kubectl get nodes", "server1", unprivileged=True, check=True).stderr

    adopt(lab, release, variables)
    assert "permission denied" in complaint()
    run.site(**variables)
    assert complaint() == ""
    assert server.run("stat", "--format=%a", str(Path(DROP_IN).parent), DROP_IN).split() == ["755", "644"]

    assert f"Your {skip} on server1 stays" in run.restore(**variables).summary
    assert (server.read(skip), complaint(), dns.owners) == ("", "", {"coredns"})


@pytest.mark.parametrize("release", ["c353d8c"], indirect=True)
@pytest.mark.thorough
def test_a_rewrite_from_a_stub_zone_moves_to_todays_layout_with_no_lookup_lost(release, keeper, run, dns):
    """That release gave each such zone a kubernetes plugin of its own, which slows the start of a pod."""
    lab = keeper.fresh(**SHAPES["k3s"])
    variables = VARIABLES["k3s"] | {"rewrites": [{"from": "api.corp.example", "to": API_NAME}]}
    adopt(lab, release, variables)
    with dns.no_lookup_lost():
        assert run.site(**variables).changed
    assert dns.corefile.count("kubernetes cluster.local") == 1
    assert lab.query("server1", "api.corp.example").records == lab.query("server1", API_NAME).records != []
    assert not run.site(**variables).changed


@pytest.mark.parametrize("release", ["ff17c6f"], indirect=True)
@pytest.mark.parametrize("flavour", ["kubeadm", pytest.param("k3s", marks=pytest.mark.thorough)])
def test_the_policies_of_a_release_are_replaced_with_no_lookup_lost(release, keeper, run, dns, flavour):
    lab, variables = keeper.fresh(**SHAPES[flavour], admission_policies=True), VARIABLES[flavour] | COREFILE
    stock = objects(lab)
    Playbooks(lab, release).site(**variables)
    # Those policies note the installer's values in a form of their own.
    lab.upgrade()
    if flavour == "k3s":  # Only a run follows its image.
        Playbooks(lab, release).site(**variables)
    dns.wait_for_rollout()
    dns.wait_for_old_pods()
    image = dns.container["image"]
    with dns.no_lookup_lost():
        assert run.site(**variables).changed
    assert all(each["spec"]["variables"] for each in lab.get("mutatingadmissionpolicies")["items"])
    assert "clusterdns.coredns/stated-" not in str(objects(lab))
    assert not run.site(**variables).changed
    run.restore(**variables)
    stock["Deployment"]["spec"]["template"]["spec"]["containers"][0]["image"] = image
    assert dns.spec["template"]["spec"] == stock["Deployment"]["spec"]["template"]["spec"]
    assert (dns.corefile, dns.names(POLICIES)) == (stock["ConfigMap"]["data"]["Corefile"], set())


def cases():
    """The test of the policies already takes 0.2.0 through an upgrade and a restore on kubeadm."""
    for case in itertools.product(RELEASES, SHAPES):
        yield pytest.param(*case, marks=[pytest.mark.thorough] if case == ("ff17c6f", "kubeadm") else [])


@pytest.mark.parametrize(("release", "flavour"), list(cases()), indirect=["release"])
def test_cluster_of_a_release_gains_only_the_new_defaults_and_can_be_restored(release, keeper, run, dns, flavour):
    lab, variables = keeper.fresh(**SHAPES[flavour]), VARIABLES[flavour]
    stock = state(lab, dns)
    adopt(lab, release, variables)
    adopted, running = state(lab, dns), dns.pods
    assert all(adopted[part] != stock[part] for part in stock)
    assert dns.container["resources"]["limits"] == {"memory": "256Mi"}
    assert dns.spec["template"]["metadata"]["annotations"]["team"] == "platform"

    refusal = run.refusal(forgetful=True)
    assert set(re.findall(r"cluster_dns_(\w+) was", refusal)) == set(FORGOTTEN[flavour]), refusal
    assert state(lab, dns) == adopted

    with dns.no_lookup_lost():
        run.site(**variables)
        assert without_new_defaults(objects(lab)) == without_new_defaults(adopted["objects"])
        assert not run.site(**variables).changed
        assert audit(run, **variables).errors == set()
        run.restore(**variables)

    if flavour == "k3s":  # Its manifest has no count, so the replicas stay.
        stock["objects"]["Deployment"]["spec"]["replicas"] = len(running)
    assert state(lab, dns) == stock
    assert not dns.leftovers

"""The Molecule scenarios and the installed collection. To save time, each test builds on the cluster of the last."""

import json
import subprocess
import threading

import pytest
import yaml
from lab.machine import CHECKOUT
from lab.waiting import wait_for
from unit import galaxy

from integration.playbooks import ENVIRONMENT, Outcome

SHAPE = {"servers": 1, "agents": 0}
OLDEST = CHECKOUT / ".venv-oldest"
AFTER_AN_INSTALLER = """
- hosts: k3s_cluster
  gather_facts: false
  become: true
  tasks:
    - name: Install k3s
      set_fact: {k3s_installed: true}
- import_playbook: clusterdns.coredns.site
"""


def molecule(lab, scenario, action="test", **env):
    # Molecule finds the shared config by itself only in a git checkout.
    command = ["nice", "molecule", "--base-config", ".config/molecule/config.yml", action, "--scenario-name", scenario]
    result = lab.exec(command, cwd=CHECKOUT, env=env, timeout=1200)
    return Outcome(result.returncode, result.stdout + result.stderr)


def assert_passed(outcome, evidence=" passed"):
    assert outcome.status == 0, outcome.output
    assert evidence in outcome.output


def existing(lab, inventory, action="test"):
    """Without the lab's kubectl, kubeconfig and inventory."""
    path = [entry for entry in lab.environment()["PATH"].split(":") if entry != str(lab.cluster.tools.kubernetes_bin)]
    hidden = {"PATH": ":".join(path), "KUBECONFIG": "", "ANSIBLE_INVENTORY": "", "LAB": "none"}
    return molecule(lab, "existing", action, CLUSTER_DNS_INVENTORY=str(inventory), **hidden, **ENVIRONMENT)


def run_installed(lab, home, installed, playbook):
    env = {**ENVIRONMENT, **galaxy.environment(home)}
    result = lab.exec(["nice", "ansible-playbook", "-vv", playbook], cwd=home, env=env)
    outcome = Outcome(result.returncode, result.stdout + result.stderr).succeeded()
    assert f"task path: {installed}/roles/cluster_dns/" in outcome.output
    assert "were answered correctly" in outcome.output
    return outcome


def test_default_scenario_on_the_oldest_releases(lab):
    subprocess.run([CHECKOUT / "scripts/make-venv", "oldest"], check=True)
    [manifest] = OLDEST.glob("lib/*/site-packages/ansible_collections/kubernetes/core/MANIFEST.json")
    claimed = yaml.safe_load((CHECKOUT / "galaxy.yml").read_text())["dependencies"]["kubernetes.core"]
    assert claimed.startswith(f">={json.loads(manifest.read_text())['collection_info']['version']},")
    lab.join("server")
    assert_passed(molecule(lab, "default", PATH=f"{OLDEST}/bin:{lab.environment()['PATH']}"))


def test_site_runs_from_the_tarball(lab, tmp_path):
    installed = galaxy.install(tmp_path, galaxy.build(tmp_path))
    # The scenario ended with an upgrade of k3s, so there is an image to follow.
    assert run_installed(lab, tmp_path, installed, "clusterdns.coredns.site").changed
    assert lab.get("deploy/coredns")["spec"]["template"]["spec"]["containers"][0]["image"].endswith(f":{lab.k3s.tag}")


@pytest.mark.thorough
def test_site_runs_from_a_git_url_alone_and_after_an_installer(lab, tmp_path):
    installed = galaxy.install(tmp_path, galaxy.git_url(tmp_path / "repository"))
    assert not (installed / "tests").exists()
    run_installed(lab, tmp_path, installed, "clusterdns.coredns.site")
    (tmp_path / "cluster.yml").write_text(AFTER_AN_INSTALLER)
    outcome = run_installed(lab, tmp_path, installed, "cluster.yml")
    assert "TASK [Install k3s]" in outcome.output
    assert not outcome.changed


@pytest.mark.thorough
def test_existing_scenario(lab):
    assert_passed(existing(lab, lab.inventory("xanmanning")), "Ask the Service for its own name")


def test_existing_scenario_does_not_pass_without_an_inventory(lab):
    outcome = existing(lab, "", "verify")
    assert outcome.status != 0
    assert "CLUSTER_DNS_INVENTORY" in outcome.output


def test_prepared_scenario_gives_redundant_dns_that_a_run_adopts_without_a_drop(lab, run, dns):
    lab.reset()
    assert_passed(molecule(lab, "prepared", **ENVIRONMENT))
    assert dns.placement == {"server1": 1}
    agent = lab.join("agent")
    dns.wait_for_rollout()
    assert (dns.placement, dns.owners) == (dict.fromkeys(lab.nodes, 2), {"coredns-ha"})
    dns.wait_for_answer("server1", agent, lab.node(agent).address, seconds=120)

    hosts = {"prepared.example.net": "192.0.2.77"}
    assert "cluster_dns_static_hosts was" in run.refusal(forgetful=True)
    counts, done = [], threading.Event()

    def watch():
        wait_for(lambda: counts.append(dns.spec["replicas"]) or done.is_set(), "the end of the run", 900, 0.2)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        with dns.no_lookup_lost():
            assert run.site(static_hosts=hosts).changed
            lab.restart("server1")
    finally:
        done.set()
        watcher.join()
    assert (set(counts), sum(dns.placement.values())) == ({4}, 4)
    assert dns.manifest_checksums() == {lab.get("addon/coredns-ha")["spec"]["checksum"]}
    assert not run.site(static_hosts=hosts).changed


def test_own_play_scenario(lab):
    assert_passed(molecule(lab, "own_play", **ENVIRONMENT))

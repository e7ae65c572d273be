"""The README's commands as they stand, in a fresh clone, for a reader who has nothing but Python and SSH."""

import os
import re
import subprocess

from lab import ssh
from lab.commands import SYSTEM_PATH
from lab.machine import CHECKOUT
from unit import galaxy

from integration.playbooks import Outcome

SHAPE = {"servers": 1, "agents": 1}
README = (CHECKOUT / "README.md").read_text()
INSTALL, FIRST_RUN, TESTS = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
(INVENTORY,) = re.findall(r"```ini\n(.*?)```", README, re.DOTALL)


def test_the_test_command_is_the_one_that_runs_these():
    assert f"exec {TESTS}" in (CHECKOUT / ".ci/run").read_text()


def test_the_first_run_is_on_the_first_screen():
    assert README[: README.index(FIRST_RUN) + len(FIRST_RUN)].count("\n") <= 30


def test_a_newcomer_gets_to_redundant_dns(lab, dns, tmp_path):
    clone, home = tmp_path / "clone", tmp_path / "home"
    galaxy.git_url(clone)
    home.mkdir()
    python = os.path.dirname(os.path.realpath(CHECKOUT / ".venv/bin/python"))
    reader = {"HOME": str(home), "PATH": f"{python}:{SYSTEM_PATH}", "LANG": "C.UTF-8"}
    # The machine's way to its package index stays. Without bytecode, pip takes seconds and not minutes.
    of_pip = {name: value for name, value in os.environ.items() if re.search("^PIP_|_proxy$", name, re.IGNORECASE)}
    script = f"{INSTALL}printenv PATH"
    installing = subprocess.run(
        ["bash", "-ec", script],
        env=reader | of_pip | {"PIP_NO_COMPILE": "0"},
        cwd=clone,
        text=True,
        capture_output=True,
    )
    assert installing.returncode == 0, installing.stdout + installing.stderr
    reader["PATH"] = installing.stdout.splitlines()[-1]

    addresses = {"192.0.2.11": lab.node("server1").address, "192.0.2.21": lab.node("agent1").address}
    (clone / "inventory.ini").write_text(re.sub(r"192\.0\.2\.\d+", lambda found: addresses[found[0]], INVENTORY))
    outcomes = []
    with lab.as_sudo_user(), dns.no_lookup_lost():
        # In place of the reader's own key and known hosts.
        access = ssh.inventory_variables(lab.cluster)
        reader["ANSIBLE_PRIVATE_KEY_FILE"] = access["ansible_ssh_private_key_file"]
        reader["ANSIBLE_SSH_COMMON_ARGS"] = access["ansible_ssh_common_args"]
        reader["ANSIBLE_SSH_CONTROL_PATH_DIR"] = access["ansible_control_path_dir"]
        for command in FIRST_RUN.splitlines():
            settings = [f"{name}={value}" for name, value in reader.items()]
            result = lab.exec(["nice", "env", "-i", *settings, "sh", "-c", command], cwd=clone)
            outcomes.append(Outcome(result.returncode, result.stdout + result.stderr))
            assert outcomes[-1].status == 0, outcomes[-1].output
            assert f"{home}/.ansible/collections/" in outcomes[-1].output

    preview, change, audit = (each.summary for each in outcomes)
    assert preview.startswith("This preview has no warnings. The change: replicas 1 → 2")
    assert "It is stored as revision 1." in change.splitlines()[0]
    assert "The audit passes." in audit.splitlines()[0]
    assert dns.placement == {"server1": 1, "agent1": 1}

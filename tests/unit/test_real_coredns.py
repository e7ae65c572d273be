"""CoreDNS has no way to validate a Corefile but to start with it."""

import os
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from lab.commands import SYSTEM_PATH
from lab.settings import Settings as LabSettings
from lab.tools import Tools
from unit.builders import render_corefile, settings
from unit.corefile_strategies import CA_FILE, corefile_variables
from unit.corpus import CORPUS, VARIABLES, edit
from unit.real_dns import certificate

pytestmark = pytest.mark.lab

SAMPLE_SIZE = 25
START_SECONDS = 90
OTHER_BINARY = os.environ.get("LAB_COREDNS")
# The namespaces have only loopback, and a /run and a resolv.conf of their own.
SCRIPT = f"""
set -e
ip link set lo up
account=/run/secrets/kubernetes.io/serviceaccount
mount --bind "$2/resolv.conf" /etc/resolv.conf
mount -t tmpfs none /run
mkdir -p $account "$(dirname {CA_FILE})"
[ -e /etc/resolv.conf ] || install -D "$2/resolv.conf" "$(readlink -m /etc/resolv.conf)"
echo dummy > $account/token
cp "$2/ca.crt" $account/ca.crt
cp "$2/ca.crt" {CA_FILE}
exec "$1" -conf /dev/stdin
"""


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Starts CoreDNS with a Corefile. Returns its output if it does not come up, or else None."""
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("namespaces need root")
    tools = Tools(LabSettings().kubernetes)
    tools.install()
    directory = tmp_path_factory.mktemp("coredns")
    (directory / "resolv.conf").write_text("nameserver 192.0.2.53\n")
    (directory / "ca.crt").write_bytes(certificate())
    environment = {"PATH": SYSTEM_PATH, "KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "6443"}
    command = ["unshare", "-nm", "sh", "-c", SCRIPT, "sh", OTHER_BINARY or tools["coredns"], directory]

    def run(corefile):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
            watchdog = threading.Timer(START_SECONDS, process.kill)
            watchdog.start()
            try:
                process.stdin.write(corefile)
                process.stdin.close()
                output = ""
                for line in process.stdout:
                    # It prints its version once every server block listens.
                    if line.startswith("CoreDNS-"):
                        return None
                    output += line
                return output
            finally:
                watchdog.cancel()
                process.kill()

    return run


def render(**variables):
    return render_corefile(settings(**variables), (1, 8, 4))


def test_generated_corefiles_start(start):
    corefiles = {render()}

    @hypothesis_settings(max_examples=SAMPLE_SIZE)
    @given(corefile_variables())
    def collect(variables):
        corefiles.add(render(**variables))

    collect()
    assert len(corefiles) > SAMPLE_SIZE / 2
    assert_all_start(start, corefiles)


def test_each_corefile_of_the_corpus_starts_with_all_settings(start):
    # The lab's CoreDNS is older than the cache's option "disable".
    texts = [text if OTHER_BINARY else re.sub(r".*disable .*\n", "", text) for text in CORPUS.values()]
    assert_all_start(start, [edit(text, **VARIABLES) for text in texts])


def assert_all_start(start, corefiles):
    # Each start idles for some seconds, waiting for the API that is not there.
    with ThreadPoolExecutor(max_workers=20) as pool:
        outputs = dict(zip(corefiles, pool.map(start, corefiles), strict=True))
    assert {corefile: output for corefile, output in outputs.items() if output is not None} == {}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("nonsense", "Unknown directive 'nonsense'"),
        ("hosts", "only be used once"),
        ("cache soon {\nbad\n}", "plugin/cache"),
    ],
)
def test_a_bad_corefile_is_detected(start, line, complaint):
    assert complaint in start(render().replace("ready\n", f"ready\n{line}\n"))

"""k3s_addon and k3s_manifest in one's own play. A server is a directory of the test."""

import json
import re

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._distributions.registry import plan_preparation
from ansible_collections.clusterdns.coredns.plugins.module_utils._observe.host import Host
from ansible_collections.clusterdns.coredns.plugins.module_utils._settings.settings import Settings
from integration.playbooks import write_play
from unit.hosts import reader
from unit.plays import Plays, kubeconfig
from unit.role_files import ROLES

ADDON, MANIFEST = "clusterdns.coredns.k3s_addon", "clusterdns.coredns.k3s_manifest"
IMAGE = {"cluster_dns_image": "rancher/mirrored-coredns-coredns:1.12.3"}
USE_CLUSTER_DNS = "clusterdns.coredns.cluster_dns instead"
OURS = "# Managed by clusterdns.coredns.\n"
DATA = "/var/lib/rancher/k3s/server"
SKIP, FILE = f"{DATA}/manifests/coredns.yaml.skip", f"{DATA}/manifests/coredns-ha.yaml"
CONFIG, KUBECONFIG = "/etc/rancher/k3s/config.yaml", "/etc/rancher/k3s/k3s.yaml"
DROP_IN = f"{CONFIG}.d/zz-clusterdns-coredns.yaml"
UNIT = "/etc/systemd/system/k3s.service"
PREPARED = {SKIP: OURS, FILE: OURS, DROP_IN: f"{OURS}disable+: [coredns]"}
(OF_THE_MANUAL,) = re.findall(r"```yaml\n(.*?)```", (ROLES.parent / "docs/tasks/new-k3s.md").read_text(), re.DOTALL)


def main_spec(role):
    return yaml.safe_load((ROLES / role / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]


def put(root, files):
    for path, text in files.items():
        (root / path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
        (root / path.lstrip("/")).write_text(text)


def plan(root, files, state="present", method="auto", read=None, **variables):
    put(root, files)
    host = Host(read or reader(root), {"inventory_hostname": "one", "group_names": [], **variables}, variables.get)
    states = {"addon": state, "manifest": state}
    return plan_preparation(host, Settings(k3s_disable_method=method), states, OURS if state == "present" else "")


def steps(planned):
    return {name for name, needed in planned["steps"].items() if needed}


@pytest.mark.parametrize(
    ("files", "state", "method", "expected"),
    [
        ({}, "present", "auto", {"skip", "write"}),
        ({}, "present", "config", {"skip", "disable", "write"}),
        ({CONFIG: "disable: coredns"}, "present", "config", {"skip", "write"}),
        ({SKIP: "", FILE: f"{OURS}older"}, "present", "auto", {"write"}),
        (PREPARED, "present", "auto", set()),
        (PREPARED, "present", "skip_file", {"enable"}),
        (PREPARED, "absent", "config", {"remove", "enable", "unskip"}),
        (dict.fromkeys(PREPARED, "mine: true"), "absent", "config", set()),
        ({}, "absent", "auto", set()),
    ],
)
def test_steps(tmp_path, files, state, method, expected):
    assert steps(plan(tmp_path, files, state, method)) == expected


def test_an_installer_that_wipes_the_manifests_gets_the_drop_in(tmp_path):
    assert "disable" in steps(plan(tmp_path, {}, group_names=["master"], apiserver_endpoint="192.0.2.1"))


@pytest.mark.parametrize(
    ("files", "variables"), [({CONFIG: "data-dir: /srv/k3s"}, {}), ({}, {"k3s_server_location": "/srv/k3s"})]
)
def test_the_files_go_into_the_data_directory_that_k3s_will_use(tmp_path, files, variables):
    assert plan(tmp_path, files, **variables)["manifests_dir"] == "/srv/k3s/server/manifests"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({FILE: "mine: true"}, "coredns-ha.yaml on one was not written by this collection"),
        ({f"{FILE}/inside.txt": ""}, "coredns-ha.yaml on one was not written by this collection"),
        ({DROP_IN: "mine: true"}, "zz-clusterdns-coredns.yaml on one was not written by this collection"),
        ({f"{CONFIG}.d/zzz.yaml": "disable: traefik"}, "would discard it"),
        ({CONFIG: "disable: 'traefik,'"}, "would uninstall our manifest"),
    ],
)
def test_what_is_in_the_way(tmp_path, files, words):
    with pytest.raises(DnsError, match=words):
        plan(tmp_path, files, method="config")


@pytest.mark.parametrize(
    ("files", "started", "joins"),
    [
        ({UNIT: "ExecStart=k3s server --cluster-init", f"{DATA}/tls/server-ca.crt": "a CA of one's own"}, False, False),
        ({KUBECONFIG: kubeconfig("ours")}, True, False),
        ({f"{DATA}/manifests/coredns.yaml": "# coredns"}, True, False),
        ({f"{DATA}/cred/passwd": ""}, True, False),
        ({CONFIG: "server: https://192.0.2.1:6443"}, False, True),
        ({UNIT: "ExecStart=k3s server --server https://192.0.2.1:6443"}, False, True),
        ({f"{UNIT}.env": "K3S_URL='https://192.0.2.1:6443'"}, False, True),
    ],
)
def test_signs_of_a_cluster(tmp_path, files, started, joins):
    planned = plan(tmp_path, files)
    assert (planned["has_started"], planned["joins"]) == (started, joins)


@pytest.mark.parametrize("role", ["k3s_addon", "k3s_manifest"])
def test_the_argument_spec_has_the_real_defaults(role):
    defaults = {}
    for name in (role, "cluster_dns"):
        defaults |= yaml.safe_load((ROLES / name / "defaults/main.yml").read_text())
    options = main_spec(role)["options"]
    assert f"{role}_state" in options
    assert {name: option.get("default") for name, option in options.items()}.items() <= defaults.items()


class Servers:
    """Two servers that Ansible reaches locally, each with a data directory of its own."""

    def __init__(self, directory):
        self.plays, self.directory, self.root = Plays(directory, ""), directory, directory / "servers"
        self.inventory = (
            "[server]\none\ntwo\n[server:vars]\nansible_connection=local\n"
            f"cluster_dns_k3s_data_dir={self.root}/{{{{ inventory_hostname }}}}\n"
        )

    @property
    def files(self):
        return {str(path.relative_to(self.root)): path.read_text() for path in self.root.rglob("*") if path.is_file()}

    def attempt(self, *options, more="", **play):
        path = write_play(self.directory, **{"hosts": "server", "roles": [MANIFEST], "vars": IMAGE, **play})
        return self.plays.attempt(self.inventory + more, *options, playbook=path)

    def example(self, text, *options):
        (self.directory / "example.yml").write_text(text)
        return self.plays.attempt(self.inventory, *options, playbook=self.directory / "example.yml")

    def refusal(self, *options, **play):
        before = self.files
        outcome = self.attempt(*options, **play)
        assert self.files == before
        return refusal(outcome)


def refusal(outcome):
    """Each server that refuses says why."""
    assert (outcome.status, outcome.changed) == (2, False), outcome.output
    return "\n".join(re.findall(r'"msg": (.*)', outcome.output))


@pytest.fixture
def servers(tmp_path):
    return Servers(tmp_path)


def on_both(files):
    return {f"{host}/server/manifests/{name}": text for host in ("one", "two") for name, text in files.items()}


def test_the_manifests_example_from_check_mode_to_an_adopted_cluster(servers, tmp_path):
    extra = ("-e", json.dumps({**IMAGE, "cluster_dns_replicas": 3}))
    servers.plays.attempt(servers.inventory, *extra, playbook="render").succeeded()
    rendered = on_both({path.name: path.read_text() for path in (tmp_path / "rendered").iterdir()})

    preview = servers.example(OF_THE_MANUAL, "--check", "--diff").succeeded()
    assert (preview.changed, "+  replicas: 3\n" in preview.output, servers.root.exists()) == (True, True, False)
    assert servers.example(OF_THE_MANUAL).succeeded().changed
    assert servers.files == rendered

    put(servers.root, {"one/server/cred/passwd": ""})
    assert not servers.attempt(*extra).succeeded().changed
    assert USE_CLUSTER_DNS in servers.refusal("-e", "k3s_addon_state=absent", roles=[ADDON])
    put(servers.root, {"one/server/manifests/coredns-ha.yaml": f"{OURS}as site.yml has it"})
    assert USE_CLUSTER_DNS in servers.refusal(*extra)


def test_the_other_examples_and_the_way_back(servers):
    skip = on_both({"coredns.yaml.skip": (ROLES / "k3s_addon/files/coredns.yaml.skip").read_text()})
    assert servers.example(main_spec("k3s_addon")["examples"]).succeeded().changed
    assert servers.files == skip
    assert servers.example(main_spec("k3s_manifest")["examples"]).succeeded().changed
    assert len(servers.files) == 4
    back = [{"role": MANIFEST, "k3s_manifest_state": "absent"}, {"role": ADDON, "k3s_addon_state": "absent"}]
    assert servers.attempt(roles=back, vars={}).succeeded().changed
    assert servers.files == {}


@pytest.mark.parametrize(
    ("play", "words"),
    [
        ({"vars": {}, "roles": [ADDON, MANIFEST]}, "Set cluster_dns_image"),
        ({"vars": {**IMAGE, "cluster_dns_replcias": 3}}, "Did you mean cluster_dns_replicas"),
        ({"vars": {**IMAGE, "k3s_manifests_state": "absent"}}, "k3s_manifests_state would be ignored"),
        ({"vars": {**IMAGE, "k3s_manifest_state": "absnet"}, "roles": [ADDON, MANIFEST]}, "not absnet"),
        ({"vars": {**IMAGE, "k3s_addon_state": "absent"}}, "Give both the same state"),
        ({"more": "[server]\ntwo cluster_dns_replicas=3\n"}, "The variables give two other files than one"),
        ({"serial": 1}, "This role has not read two"),
        ({"more": "[agent]\nthree ansible_connection=local\n", "hosts": "all"}, "three is not among the cluster's"),
    ],
)
def test_bad_input_changes_nothing(servers, play, words):
    assert words in servers.refusal(**play)


def test_a_file_of_yours_on_one_server_stops_all(servers):
    put(servers.root, {"two/server/manifests/coredns-ha.yaml": "mine: true"})
    assert "on two was not written by this collection" in servers.refusal()


@pytest.mark.parametrize("options", [(), ("--limit", "two")])
def test_a_server_that_is_to_join_a_running_one_even_where_errors_are_ignored(servers, options):
    put(servers.root, {"one/server/cred/passwd": ""})
    message = servers.refusal(*options, roles=[{"role": MANIFEST, "ignore_errors": True}], ignore_errors=True)
    assert USE_CLUSTER_DNS in message
    assert ("has not read one" if options else "has run on one, so a change to the files of two") in message


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({KUBECONFIG: kubeconfig("ours").replace("user: {}", "user: {token: SECRET}")}, USE_CLUSTER_DNS),
        ({CONFIG: "server: https://192.0.2.1:6443\ntoken: SECRET"}, "join a server that is not in this play"),
        ({CONFIG: "token: 'SECRET"}, "invalid YAML"),
        ({CONFIG: "service-cidr: 10.96.0.0/12"}, "Set cluster_dns_render_addresses"),
        ({CONFIG: "cluster-dns: 10.43.0.53"}, "Set cluster_dns_render_addresses"),
        ({CONFIG: "cluster-domain: example.internal"}, "Set cluster_dns_render_domain"),
    ],
)
def test_refusals_that_rest_on_k3s_own_files_show_no_credential(tmp_path, files, words):
    found = {"patterns": {}, "directories": {}}

    def read(request):
        answer = reader(tmp_path / "one")(request)
        found.update(answer | {kind: found[kind] | answer[kind] for kind in request})
        return answer

    # A first reading with a good config, since a bad one would end it before all paths are known.
    plan(tmp_path / "one", {}, read=read)
    put(tmp_path / "one", {**files, f"{UNIT}.env": "K3S_TOKEN=SECRET"})
    read({kind: list(found[kind]) for kind in ("patterns", "directories")})
    (tmp_path / "one.json").write_text(json.dumps({"value": found}))
    show = {"debug": {"var": "hostvars.one"}}
    tasks = [{"block": [{"import_role": {"name": MANIFEST}}], "always": [show]}]
    play = write_play(tmp_path, hosts="one", vars=IMAGE, tasks=tasks)
    outcome = Plays(tmp_path, "").attempt("one", "-vvvv", playbook=play)
    assert words in refusal(outcome)
    assert ('"__k3s_addon_plan": {' in outcome.output, "SECRET" in outcome.output) == (True, False)

"""Generated variables against an oracle: the API's own dry run of the plan. No pod runs.

An export that the real Helm or kubectl has applied must give those objects, and a reader must see the same changes.
SEEDS=100-200 in the environment tries other variables than the usual ones.
"""

import json
import os
from dataclasses import replace
from random import Random

import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._corefile.served import means_the_same
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.connecting import connect_with_kubeconfig
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow import exporting, planning
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.phases import Step
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.state import State
from ansible_collections.clusterdns.coredns.plugins.plugin_utils._exported_files import write_files
from lab.plain.helm import program, rke2
from unit import builders

from integration import accounts
from integration.twins import releases
from integration.twins.installers import Installer, Kubespray
from integration.twins.runs import Runs, some_variables
from integration.twins.sequence import clear, prepare

FIRST, LAST = map(int, os.environ.get("SEEDS", "1-3").split("-"))
SEEDS = range(FIRST, LAST + 1)
SYSTEM, REGISTRY = "kube-system", "registry.example"
HOST = {"static_hosts": {"nas.home": "192.0.2.7"}}
# One of these comes on top of the variables of the twins.
FURTHER = [
    {"resources": {"requests": {"cpu": "200m"}, "limits": {"cpu": None}}},
    {"stub_zones": {"corp.example": ["192.0.2.1", "192.0.2.2"], "10.in-addr.arpa": "192.0.2.1"}, "block_aaaa": True},
    {"static_hosts": {"*.apps.home": "192.0.2.8"}, "cache": {"serve_stale_seconds": 60}, "upstreams": "192.0.2.9"},
    {"corefile_blocks": "(quiet) {\n  errors\n}\na.example b.example {\n  import quiet\n  whoami # as typed\n}"},
    {"rewrites": [{"from": "old.example", "to": "svc.cluster.local", "match": "suffix"}], "lameduck_seconds": 12},
]


@pytest.fixture(scope="module")
def lab(keeper):
    lab = keeper.control_plane(admission_policies=True)
    prepare(lab)
    return lab


class Chart(Installer):
    """The lab's stand-in for the CoreDNS chart."""

    name, file = "coredns", "values.yaml"

    def own_values(self):
        return {"image": {"repository": "coredns/coredns", "tag": "1.12.1"}}

    def chart(self):
        return program.assemble(self._cluster, program.ChartRelease(self.name, "1.0.0", "1.12.1"))

    def begin(self, _random):
        self._upgrade({})

    def apply(self, directory):
        self._upgrade(self.exported_values(yaml.safe_load((directory / self.file).read_text())))
        if (objects := directory / "coredns-ha-objects.yaml").exists():
            self.run("kubectl", SYSTEM, "apply", f"--filename={objects}")

    def exported_values(self, document):
        return document

    def _upgrade(self, values):
        (own := self._cluster.directory / "own.json").write_text(json.dumps(self.own_values()))
        command = ["upgrade", "--install", self.name, str(self.chart()), f"--values={own}", "--values=-"]
        self.run("helm", SYSTEM, *command, "--force-conflicts", input=json.dumps(values))


class Rke2Chart(Chart):
    name, file = "rke2-coredns", "rke2-coredns-config.yaml"

    def own_values(self):
        servers = json.loads(json.dumps(program.default_values()["servers"]).replace("cluster.local ", ""))
        return {
            "global": {"systemDefaultRegistry": REGISTRY},
            "image": {"repository": "rancher/hardened-coredns"},
            "autoscaler": {"enabled": True, "image": f"{REGISTRY}/rancher/autoscaler"},
            "tolerations": rke2.TOLERATIONS,
            "servers": servers,
        }

    def apply(self, directory):
        super().apply(directory)
        # In place of the autoscaler, which does not run.
        floor = self.exported_values(yaml.safe_load((directory / self.file).read_text()))["autoscaler"]["min"]
        self.run("kubectl", SYSTEM, "scale", f"deployment/{self.name}-{self.name}", f"--replicas={floor}")

    def exported_values(self, document):
        assert document["spec"]["failurePolicy"] == "abort"
        return yaml.safe_load(document["spec"]["valuesContent"])


class Flux(Installer):
    """A stand-in: its label, and kubectl apply."""

    def begin(self, random):
        items = releases.first_release(random).objects()
        for item in items:
            item["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/name"] = "dns"
        self.install(SYSTEM, items)

    def _write(self, namespace, items, force):
        self.run("kubectl", SYSTEM, "apply", "--filename=-", input=yaml.safe_dump_all(items))

    def apply(self, directory):
        self.run("kubectl", SYSTEM, "apply", f"--kustomize={directory}")


def request(variables, **fields):
    return planning.Request(False, builders.settings(**variables), [], {}, False, builders.TEMPLATES, **fields)


def differences(api, asked):
    return planning.plan_with_dry_run(api, asked, planning.observe_situation(api, asked))[1]


def export(api, asked):
    state = State("export")
    exporting.write_down(Step(state, asked, lambda: api, print))
    return state.export


def unordered(value):
    """Without the checksums of the Corefile. Kustomize puts the items that it adds first."""
    if isinstance(value, list):
        return sorted(map(unordered, value), key=str)
    if isinstance(value, dict):
        kept = {key: unordered(each) for key, each in value.items() if "checksum" not in key and "sha256" not in key}
        return {key: each for key, each in kept.items() if each not in ({}, [], None)}
    return value


def apply(installer, files, directory):
    write_files(str(directory), files, check_mode=False)
    installer.apply(directory)


def exporting_to(directory, variables):
    return request(variables | {"render_dir": str(directory)}, only_looks=True, exporting=True)


def round_trip(lab, installer, variables, directory):
    api = connect_with_kubeconfig(str(lab.kubeconfig), None, None, None)
    asked = exporting_to(directory, variables)
    try:
        planned = differences(api, asked)
    except DnsError as error:
        pytest.skip(f"a run refuses these variables too: {error}")
    first = export(api, asked)
    apply(installer, first.files, directory)

    left_out = "".join(line for line in first.notes if "The files cannot carry" in line)
    for ref, before, after in (each for each in planned if each.before and str(each.ref) not in left_out):
        live = api.get(ref)
        if "Corefile" in before.get("data", {}):
            assert means_the_same(live["data"]["Corefile"], after["data"]["Corefile"]), live["data"]["Corefile"]
        else:
            assert unordered(live.get("spec")) == unordered(after.get("spec"))
    remaining = [str(each.ref) for each in differences(api, asked) if "-record-" not in each.ref.name]
    assert [each for each in remaining if each not in left_out] == []
    applied = {each.ref: api.get(each.ref) for each in planned if each.before}
    apply(installer, export(api, asked).files, directory)
    assert [unordered(api.get(ref).get(part)) for ref in applied for part in ("spec", "data")] == [
        unordered(obj.get(part)) for obj in applied.values() for part in ("spec", "data")
    ]
    return left_out


def generated_variables(random, seed):
    variables = some_variables(random) | FURTHER[seed % len(FURTHER)]
    # A change of mode waits for pods.
    return {name: value for name, value in variables.items() if name != "mode"}


@pytest.mark.parametrize("source", [Chart, Rke2Chart, Flux])
@pytest.mark.parametrize("seed", SEEDS)
def test_an_applied_export_gives_the_planned_objects_and_the_next_takes_nothing_back(lab, source, seed, tmp_path):
    random, installer = Random(f"{source.__name__} {seed}"), source(lab)
    variables = generated_variables(random, seed + (source is Chart) - 1)
    print(variables)
    clear(lab)
    installer.begin(random)
    left_out = lab.cluster.hub.network.call(lambda: round_trip(lab, installer, variables, tmp_path))
    assert not left_out or (source is not Flux and "patches" in variables), left_out


@pytest.mark.parametrize("source", [Chart, Rke2Chart, Flux])
@pytest.mark.parametrize("seed", SEEDS)
def test_an_export_depends_on_its_variables_and_not_on_the_exports_before_it(lab, source, seed, tmp_path):
    random, installer = Random(f"{source.__name__} {seed}"), source(lab)
    applied, unapplied = ({**HOST, **FURTHER[(seed + each) % len(FURTHER)]} for each in (0, 1))
    emptied = dict.fromkeys([*applied, *unapplied], "")
    clear(lab)
    installer.begin(random)

    def corefile_and_resources(api, variables):
        apply(installer, export(api, exporting_to(tmp_path, variables)).files, tmp_path)
        dns = planning.observe_situation(api, request({})).seen.dns
        return dns.corefile, dns.workload["spec"]["template"]["spec"]["containers"][0]["resources"]

    def play():
        api = connect_with_kubeconfig(str(lab.kubeconfig), None, None, None)
        first, between = (corefile_and_resources(api, each) for each in ({}, applied))
        write_files(str(tmp_path), export(api, exporting_to(tmp_path, emptied | unapplied)).files, check_mode=False)
        return first, between, corefile_and_resources(api, emptied)

    first, between, last = lab.cluster.hub.network.call(play)
    assert not means_the_same(between[0], first[0])
    assert means_the_same(last[0], first[0]), last[0]
    assert last[1] == first[1]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_reader_finds_the_changes_that_a_dry_run_finds(lab, seed, tmp_path):
    random, reader = Random(seed), accounts.kubeconfig_of_shipped_roles(lab, tmp_path, "audit")
    clear(lab)
    Kubespray(lab).install(SYSTEM, releases.first_release(random).objects())
    variables, others = (some_variables(random) | {"hold": bool(seed % 2), "distribution": "kubespray"} for _ in "12")

    def compare():
        apis = [connect_with_kubeconfig(each, None, None, None) for each in (str(lab.kubeconfig), reader)]
        try:
            Runs(lab).write(Runs(lab).plan(variables)[0])
            asked = [replace(request(each), only_looks=True) for each in (variables, others)]
            return [[list(map(str, differences(api, each))) for each in asked] for api in apis]
        except DnsError as error:
            pytest.skip(f"a run refuses these variables: {error}")

    by_dry_run, by_reading = lab.cluster.hub.network.call(compare)
    assert by_reading == by_dry_run
    assert by_dry_run[0] == []

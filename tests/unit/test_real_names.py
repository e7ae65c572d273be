"""Whole runs on a simulated cluster whose pods are the real CoreDNS. Each is refused, or keeps every name."""

import ipaddress
import os
import secrets

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref, ref_of
from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.questions import MOST_OWN_NAMES
from integration.sample import SEED
from lab.settings import Settings as LabSettings
from lab.tools import Tools
from lab.waiting import wait_for
from unit import sites
from unit.real_dns import WHO, RealDns
from unit.served_world import CORP, HABITS, LAN, OBJECTS, PUBLIC, RESOLVERS, Habit, World
from unit.simulation import LiveCluster

pytestmark = pytest.mark.lab

CASES = int(os.environ.get("CASES", "40"))
SEARCH = ("default.svc.cluster.local", "svc.cluster.local", "cluster.local")


class Cluster(LiveCluster):
    def __init__(self, world, start, monkeypatch):
        self.world, self._start, self.real = world, start, {}
        self.before_a_start = lambda: None
        custom = sites.system("ConfigMap", "coredns-custom")
        volumes = [{"name": name, "configMap": {"name": name}} for name in ("coredns", custom.name)]
        site = (
            sites.kubeadm(sites.members(1, 1)).with_pod(volumes=volumes).having(custom.new(data=world.files), *OBJECTS)
        )
        site = site.edited(names.CONFIG_MAP, {"data": {"Corefile": world.corefile}})
        super().__init__(site.but(optional_kinds={"networking.k8s.io/v1": {"Ingress"}}), monkeypatch)

    def running(self, corefile):
        with self.clock.turn:
            if corefile not in self.real:
                files = {f"custom/{key}": text for key, text in self.world.files.items()}
                self.before_a_start()
                objects = [self.objects[ref] for ref in map(ref_of, OBJECTS) if ref in self.objects]
                self.real[corefile] = self._start(files | {"Corefile": corefile}, objects)
            return self.real[corefile]

    def answer(self, sent, corefile, fails):
        return super().answer(sent, corefile, fails) if fails else self.running(corefile).exchange(sent)

    def metrics(self, node, corefile):
        return self.running(corefile).metrics() + super().metrics(node, corefile)

    def outcome(self, **variables):
        """The summary, or the reason for a refusal."""
        try:
            return self.run(**self.world.variables, **variables).closing_words()
        except DnsError as error:
            return f"FAILED: {error}"


@pytest.fixture
def cluster_of(tmp_path, monkeypatch, request):
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("namespaces need root")
    tools = Tools(LabSettings().kubernetes)
    tools.install()

    def start(files, objects):
        binary = os.environ.get("LAB_COREDNS") or tools["coredns"]
        real = RealDns(binary, tmp_path / secrets.token_hex(4), files, objects, RESOLVERS)
        request.addfinalizer(real.close)
        return real

    return lambda world: Cluster(world, start, monkeypatch)


def as_a_pod(real, name, kind):
    searched = [f"{name}.{each}" for each in SEARCH if name.count(".") < 5]
    return next(filter(None, (real.records(each, kind) for each in (*searched, name))), set())


def is_asked_for(variables, name, kind, old, new):
    """A wildcard takes the place of what a resolver said, but of no record that the cluster holds itself."""
    hosts, rules = variables.get("static_hosts", {}), variables.get("rewrites", [])
    of_a_resolver = any(name in each for each in RESOLVERS.values())
    return (
        name in hosts
        or (of_a_resolver and any(name.endswith(host[1:]) for host in hosts if host.startswith("*.")))
        or any(name == rule["from"] for rule in rules)
        or (kind == "AAAA" and variables.get("block_aaaa") and not new)
        or (kind == "PTR" and {each.rstrip(".") for each in old - new} <= hosts.keys())
    )


def unmet(real, world):
    """The settings that do not have their effect."""
    variables = world.variables
    zones = {"invalid": variables.get("upstreams"), **variables.get("stub_zones", {})}
    for zone, resolvers in ((zone, each) for zone, each in zones.items() if each):
        first = resolvers if isinstance(resolvers, str) else resolvers[0]
        if any(real.records(f"{WHO}{number}.{zone}", "PTR") != {f"{first}."} for number in range(8)):
            yield f"the resolver of {zone}"
    for host, given in variables.get("static_hosts", {}).items():
        for address in [given] if isinstance(given, str) else given:
            kind = "A" if ipaddress.ip_address(address).version == 4 else "AAAA"
            if as_a_pod(real, host.replace("*", "some"), kind) != {address}:
                yield host
    for rule in variables.get("rewrites", []):
        if as_a_pod(real, "web." * ("match" in rule) + rule["from"], "A") != {"10.96.1.1"}:
            yield rule["from"]
    if variables.get("block_aaaa") and real.records("www.public.example", "AAAA"):
        yield "the block of AAAA"
    if variables.get("log_queries"):
        real.records("logged.shop.pod.cluster.local", "A")
        wait_for(lambda: "logged.shop" in real.log, "the query in the log", 5, 0.02)


def judged(cluster):
    world, old = cluster.world, cluster.running(cluster.corefile)
    before = {each: old.records(*each.split()) for each in world.names}
    outcome = cluster.outcome()
    print(world.variables, world.files, *cluster.real, outcome, sep="\n")
    assert "an error of its own" not in outcome
    assert all(real.runs for real in cluster.real.values()), [real.log for real in cluster.real.values()]
    if outcome.startswith("FAILED"):
        assert (cluster.corefile, cluster.leftovers) == (world.corefile, [])
        return outcome
    new = cluster.running(cluster.corefile)
    after = {each: new.records(*each.split()) for each in world.names}
    changed = [each for each in before if before[each] and before[each] != after[each]]
    assert [
        each for each in changed if not is_asked_for(world.variables, *each.split(), before[each], after[each])
    ] == []
    assert list(unmet(new, world)) == []
    return outcome


def test_generated_runs_are_refused_or_keep_every_name_and_have_their_effect(cluster_of):
    refused = 0
    for seed in range(SEED, SEED + CASES):
        print(f"World {seed}")
        cluster = cluster_of(World.drawn(seed))
        refused += judged(cluster).startswith("FAILED")
        for real in cluster.real.values():
            real.close()
    print(f"{refused} of {CASES} were refused")
    assert refused < CASES * 0.6, "a product that refuses everything would pass too"


@pytest.mark.parametrize("habit", [Habit([]), *HABITS], ids=lambda habit: (habit.lines or habit.blocks)[:24])
def test_the_oracle_has_an_answer_for_each_of_its_names(cluster_of, habit):
    cluster = cluster_of(World.stock().add(habit))
    real = cluster.running(cluster.corefile)
    assert [each for each in cluster.world.names if not real.records(*each.split())] == []


@pytest.mark.parametrize(
    ("habit", "variables"),
    [
        (Habit([]), {"stub_zones": {"10.in-addr.arpa": CORP}}),
        (Habit([]), {"stub_zones": {"local": CORP}}),
        (HABITS[0], {"stub_zones": {"home.example": LAN}}),
        (HABITS[5], {"log_queries": True}),
        (Habit([]), {"upstreams": [LAN, PUBLIC]}),
    ],
)
def test_where_there_is_a_right_thing_it_is_done(cluster_of, habit, variables):
    assert "none lost its answer" in judged(cluster_of(World.stock(**variables).add(habit)))


@pytest.mark.parametrize("canary", [True, False])
def test_a_lost_name_stops_the_change_until_a_variable_lets_it_go(cluster_of, canary):
    cluster = cluster_of(World.stock(upstreams=PUBLIC, canary=canary))
    assert "shop.home.example A (NXDOMAIN)" in judged(cluster)
    assert not cluster.outcome(may_lose=["home.example", "grafana.lan"]).startswith("FAILED")


@pytest.mark.parametrize("canary", [True, False])
def test_what_leaves_the_cluster_meanwhile_raises_no_alarm_though_the_old_replicas_still_answer(cluster_of, canary):
    def churn():
        cluster.delete(Ref("Service", "web", "shop"))
        endpoint = {"addresses": ["10.244.1.7"], "hostname": "db-0", "conditions": {"ready": False}}
        cluster.edit(Ref("EndpointSlice", "db-1", "shop"), {"endpoints": [endpoint]})

    cluster = cluster_of(World.stock(log_queries=True, canary=canary))
    cluster.running(cluster.corefile)
    cluster.before_a_start = churn
    assert "none lost its answer" in cluster.outcome()
    assert not cluster.running(cluster.corefile).records("db-0.db.shop.svc.cluster.local", "A")


@pytest.mark.parametrize(
    ("habit", "variables", "words"),
    [
        (HABITS[7], {"static_hosts": {"pc.home.example": "198.51.100.77"}}, "server block in the key own0.server"),
        (HABITS[0], {"stub_zones": {"home.example": LAN}}, "web.shop.prod.home.example A (NXDOMAIN)"),
        (HABITS[4], {"static_hosts": {"x.apps.home.example": "198.51.100.77"}}, "apps.home.example' in own0.override"),
        (HABITS[5], {"static_hosts": {"web.shop": "198.51.100.77"}}, "search list finds web.shop.svc.cluster.local"),
        (Habit([], "template ANY ANY invalid {\n rcode NXDOMAIN\n}"), {"upstreams": LAN}, f"without asking {LAN}:53"),
    ],
)
def test_a_refusal_names_what_is_in_the_way(cluster_of, habit, variables, words):
    assert words in judged(cluster_of(World.stock(**variables).add(habit, is_imported=True)))


@pytest.mark.parametrize("restoring", [False, True])
def test_names_go_with_the_variables_that_brought_them(cluster_of, restoring):
    cluster = cluster_of(World.stock())
    hosts, rules = {"nas.lan": "198.51.100.77"}, [{"from": "git.lan", "to": "web.shop.svc.cluster.local"}]
    assert "FAILED" not in cluster.outcome(static_hosts=hosts, rewrites=rules, stub_zones={"corp.example": CORP})
    outcome = cluster.outcome(restoring=restoring)
    assert ("FAILED" in outcome, "takes names away" in outcome) == (False, False), outcome


def test_a_restore_goes_on_and_says_truly_what_it_takes_away(cluster_of):
    cluster = cluster_of(World.stock().add(Habit([], "log wiki.corp.example")))
    assert "FAILED" not in cluster.outcome(upstreams=CORP, may_lose=["public.example", "home.example", "lan"])
    outcome = cluster.outcome(restoring=True)
    assert ("takes names away: wiki.corp.example." in outcome, "none lost" in outcome) == (True, False), outcome


def test_each_new_host_is_asked_however_many_there_are(cluster_of):
    hosts = {f"pc{number}.lan": "198.51.100.77" for number in range(3 * MOST_OWN_NAMES)}
    cluster = cluster_of(World.stock(static_hosts=hosts))
    sampled = {each.name for each in cluster.start(static_hosts=hosts).run.probing.questions}
    shadowed = min(hosts.keys() - sampled)
    habit = Habit([], f"template IN A {shadowed} {{\n rcode NXDOMAIN\n}}")
    assert f"the static host {shadowed} fails" in judged(cluster_of(World.stock(static_hosts=hosts).add(habit)))


def test_a_host_gets_another_address_and_its_reverse_name_moves_with_it(cluster_of):
    cluster = cluster_of(World.stock())
    for address in "198.51.100.77", "198.51.100.78":
        assert "FAILED" not in cluster.outcome(static_hosts={"nas.lan": address})

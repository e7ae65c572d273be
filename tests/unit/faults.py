"""For each cause of a failing lookup: a diagnosis of a cluster with just that fault, its hop, and what it must say."""

import itertools
from datetime import UTC, datetime, timedelta

import dns.message
import dns.rrset
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import names
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref, ref_of
from unit.builders import NO_SERVICE, cluster, failure, nodes, probe, samples
from unit.sites import coredns, k3s, managed, system

ALL = [each.name for each in nodes()]
HEALTHY = k3s(cluster().taken_over()).running(*ALL)
RESOLVER = "192.0.2.53:53"
NO_OUTSIDE_NAME = failure("outside", key="*.invalid A outside", error="SERVFAIL")
CUT_OFF = {"failures": [*NO_SERVICE, failure("service_address")], "path": {"answering": []}}


def policy(namespace="default", **spec):
    usual = {"podSelector": {}, "policyTypes": ["Egress"]}
    return Ref("NetworkPolicy", "strict", namespace).new(spec=usual | spec), Ref("Namespace", namespace).new()


def seen_by_agent(*failures, pods=None, site=HEALTHY, **fields):
    return site.diagnose({"agent1": probe("agent1", *failures, **fields)}, {"agent1": pods or {}})


def resolver(error="", milliseconds=1, table="upstreams", **fields):
    outcome = {"address": RESOLVER, "key": NO_OUTSIDE_NAME["key"], "error": error, "milliseconds": milliseconds}
    return {table: {"one": outcome | {"rcode": "" if error else "NOERROR", "size": 100, "answers": []} | fields}}


def with_log(*lines, site=HEALTHY, seconds_ago=0):
    """With no age, one replica goes on writing these lines."""
    moment = datetime.now(UTC) - timedelta(seconds=seconds_ago)
    readings = itertools.count(step=0 if seconds_ago else 1)

    def log():
        time = (moment + timedelta(seconds=next(readings))).isoformat()
        return "".join(f"{time} {line}\n" for line in lines)

    return site.but(logs={"coredns-0": log})


def answering(site, **addresses):
    """The replica coredns-0 knows only these Services of the namespace default."""

    def reply(sent):
        message = dns.message.make_response(dns.message.from_wire(sent[2:]))
        name = message.question[0].name
        if records := {"kubernetes": ["10.96.0.1"], "kube-dns": ["10.43.0.10"], **addresses}.get(name[0].decode()):
            message.answer.append(dns.rrset.from_text_list(name, 5, "IN", "A", records))
        return message.to_wire(prepend_length=True)

    return site.but(listeners={("coredns-0", 53): reply})


def crowded(site, services, endpoints_each=100):
    endpoints = [{"addresses": ["10.0.0.1"]}] * endpoints_each
    slices = (Ref("EndpointSlice", f"s{n}", "default").new() | {"endpoints": endpoints} for n in range(services))
    return site.but(objects=site.objects | {ref_of(each): each for each in slices})


def counting(site=HEALTHY, others=None, **steps):
    """One replica's counters of responses, by rcode, rise by so much between any two readings."""
    readings = itertools.count()

    def page(_request):
        reading = next(readings)
        lines = [f'coredns_dns_responses_total{{rcode="{rcode}"}} {reading * step}' for rcode, step in steps.items()]
        lines += [f"{name} {reading * step}" for name, step in (others or {}).items()]
        return "\n".join(["HTTP/1.1 200 OK\r\n\r", *lines, ""]).encode()

    return site.but(listeners={("coredns-0", 9153): page})


def kube_dns():
    """GKE's, whose DNS is not CoreDNS."""
    containers = [{"name": name, "image": f"gke.example/k8s-dns-{name}:1.23.0"} for name in ("kube-dns", "dnsmasq")]
    ref = system("Deployment", "kube-dns")
    workload = coredns(ref, containers=containers, volumes=[])
    return managed().without(names.DEPLOYMENT, names.CONFIG_MAP).having(workload).running("agent1", "agent2", ref=ref)


def _unready():
    site = HEALTHY.running("server1")
    return site.edited(system("Pod", "coredns-0"), {"status": {"conditions": [{"type": "Ready", "status": "False"}]}})


def _without_udp():
    ports = [{"name": "dns", "port": 53, "protocol": "UDP", "targetPort": "dns-tcp"}]
    return HEALTHY.edited(names.SERVICE, {"spec": {"ports": ports}})


def _everywhere(*failures):
    return {node: probe(node, *failures) for node in ALL}


def _limited():
    return HEALTHY.with_container(resources={"limits": {"cpu": "100m"}}).running(*ALL)


LATE = Ref("Service", "late", "default").new(spec={"clusterIP": "10.43.7.7"})
ON_ITS_NODES_NETWORK = Ref("Pod", "ingress", "shop").new(spec={"hostNetwork": True})
BIG = failure("expected", key="big.example A expected", about="big.example A")
FLOODER = {"senders": [[["10.244.0.1"], 9e9], [["10.244.9.9"], 8e9]]}

FAULTS = {
    "search-step-failing": (
        lambda: seen_by_agent(path={"stumbles": [{"name": "*.invalid.lan", "type": "AAAA", "reply": "SERVFAIL"}]}),
        "pod",
        "On agent1, the AAAA query for any name below lan gets SERVFAIL.*musl",
    ),
    "host-network-dns": (
        lambda: HEALTHY.having(ON_ITS_NODES_NETWORK, Ref("Namespace", "shop").new()).diagnose(probe_namespace="shop"),
        "pod",
        "^Pod shop/ingress: .*ClusterFirstWithHostNet",
    ),
    "lookups-dropped": (
        lambda: seen_by_agent(pods={"failed_first_tries": 12, "path": {"samples": samples(12, server1=6, agent1=5)}}),
        "pod",
        r"^Node agent1: 12 of 48 \(25%\) UDP lookups from a pod on agent1 are lost.*firewall",
    ),
    "stale-view": (
        lambda: answering(HEALTHY.having(LATE)).diagnose(),
        "replica",
        "coredns-0 on server1 is stale: it denies late.default.svc.cluster.local.*delete pod coredns-0",
    ),
    "api-access-denied": (
        HEALTHY.but(denied=("endpointslices",)).diagnose,
        "replica",
        "may not list and watch endpointslices. Its ClusterRole system:coredns lacks that.*site.yml",
    ),
    "replica-throttled": (
        lambda: counting(_limited(), {"process_cpu_seconds_total": 1}).diagnose(),
        "replica",
        "coredns-0 uses .* of its CPU limit of 100m.*cpu: null",
    ),
    "replica-flooded": (
        lambda: counting(NXDOMAIN=9500, NOERROR=500).diagnose({"server1": probe("server1", path=FLOODER)}),
        "replica",
        "coredns-0 is flooded.*95% are NXDOMAIN.*busiest sender is a process on server1, with 8,0.*ndots",
    ),
    "unexplained-errors": (
        lambda: with_log('{"level":"error","msg":"the zone transfer broke"}').diagnose(),
        "replica",
        "1 time in coredns-0: .*the zone transfer broke.*kubectl -n kube-system logs coredns-0",
    ),
    "logged-name-failing": (
        lambda: seen_by_agent(failure("logged", about="lame.example A from the log")),
        "upstream",
        "for lame.example A from the log fail",
    ),
    "upstream-lossy": (
        lambda: seen_by_agent(path=resolver() | {"samples": samples(outside=80)}),
        "upstream",
        rf"resolver {RESOLVER} fails some .* 80 of 288 \(28%\) over UDP",
    ),
    "upstream-no-tcp": (
        lambda: seen_by_agent(
            NO_OUTSIDE_NAME | {"protocol": "tcp"}, path=resolver("Connection refused", table="upstreams_over_tcp")
        ),
        "upstream",
        f"resolver {RESOLVER} takes no queries over TCP",
    ),
    "upstream-oversized": (
        lambda: seen_by_agent(BIG, path=resolver(key=BIG["key"], size=2430, answers=["192.0.2.1"] * 150)),
        "upstream",
        "answers big.example with 150 records in 2,430 bytes.*cluster_dns_forward.transport",
    ),
    "memory-too-low": (
        lambda: crowded(HEALTHY, 1500).diagnose(),
        "replica",
        "150,000 endpoints, a starting pod needs about 21.Mi, but the limit is 170Mi.*raises it to 512Mi",
    ),
    "wrong-nameserver": (
        lambda: seen_by_agent(pods=CUT_OFF, site=HEALTHY.but(cluster_dns={"agent1": ["10.43.0.11"]})),
        "pod",
        "^Node agent1: .*told to ask 10.43.0.11.*is at 10.43.0.10",
    ),
    "wrong-cluster-domain": (
        HEALTHY.but(cluster_dns={"agent1": ["10.43.0.10"]}, cluster_domain="other.local").diagnose,
        "pod",
        "search other.local .*serves cluster.local",
    ),
    "search-wildcard": (
        lambda: seen_by_agent(path={"search": {"lan": {"answers": ["192.0.2.9"]}, "corp": {"answers": []}}}),
        "pod",
        "below lan, a search domain of agent1.*192.0.2.9",
    ),
    "pods-blocked": (
        lambda: seen_by_agent(pods=CUT_OFF, site=HEALTHY.having(*policy("kube-system"))),
        "pod",
        "Pods on agent1 .*subject to NetworkPolicy kube-system/strict",
    ),
    "policy-blocks-dns": (HEALTHY.having(*policy()).diagnose, "pod", "A pod in default .*default/strict"),
    "bridge-cuts-off-pods": (lambda: seen_by_agent(pods=CUT_OFF, unfiltered_bridge="cni0"), "pod", "br_netfilter"),
    "bridge-unfiltered": (
        lambda: seen_by_agent(unfiltered_bridge="cni0", site=HEALTHY.running("server1", "server2")),
        "pod",
        "On agent1, .*a replica there would",
    ),
    "conntrack-full": (
        lambda: seen_by_agent(*NO_SERVICE, pods=CUT_OFF, path={"conntrack": [131072, 131072]}),
        "pod",
        r"agent1 \(131072 of 131072\).*nf_conntrack_max",
    ),
    "service-port-mismatch": (lambda: _without_udp().diagnose(_everywhere(*NO_SERVICE)), "Service", "dns-tcp"),
    "stale-proxy-rules": (
        lambda: seen_by_agent(
            first_tries=24, failed_first_tries=7, path={"samples": samples(4, 3, server1=0, agent1=0)}
        ),
        "Service",
        "^Node agent1: .*7 of 24.*Restart kube-proxy",
    ),
    "proxy-not-running": (lambda: seen_by_agent(path={"proxy_health": 503}), "Service", "^Node agent1: kube-proxy"),
    "lookups-slow": (
        lambda: seen_by_agent(path={"latency": {"median": 400, "worst": 900}}),
        "Service",
        "400 ms from agent1",
    ),
    "no-ready-replica": (lambda: _unready().diagnose(_everywhere(*NO_SERVICE)), "replica", "coredns-0 on server1"),
    "pod-network-failing": (
        lambda: seen_by_agent(failure("replica", "server2")),
        "replica",
        "^Node agent1, Node server2: .*answers on its own node",
    ),
    "servfail-high": (lambda: counting(NOERROR=60, SERVFAIL=40).diagnose(), "replica", r"coredns-0 \(40%\)"),
    "upstream-failing": (
        lambda: seen_by_agent(NO_OUTSIDE_NAME, path=resolver("timed out")),
        "upstream",
        f"resolver {RESOLVER}, for outside names, fails the replicas on agent1",
    ),
    "upstream-slow": (lambda: seen_by_agent(path=resolver(milliseconds=900)), "upstream", f"{RESOLVER} takes 900 ms"),
    "stale-resolvers": (
        lambda: seen_by_agent(stale_replicas={"coredns-3": ["198.51.100.1:53"]}),
        "upstream",
        "still ask 198.51.100.1:53.*Run site.yml, or kubectl -n kube-system rollout restart deployment/coredns",
    ),
}

import contextlib
import random

import pytest
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.client import Question
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.prober import Probed
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.results import Check, replica_route, route_to
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.sampling import (
    fresh_question,
    sampler,
    take_samples,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.wire import Reply

FRESH, OUTSIDE = fresh_question("cluster.local"), Question("example.com", rcodes=("NXDOMAIN",), kind="outside")
REPLICA = replica_route({"pod": ["Pod", "a", "kube-system"], "node": "a", "address": "10.42.0.2", "port": 53}, "udp")
ROUTES = [route_to("10.43.0.10", "udp"), route_to("10.43.0.10", "tcp"), REPLICA]


def sampled(is_lost, checks=()):
    """By way and protocol, how many were sent and how many lost. Also the names that were asked."""
    names = []

    @contextlib.contextmanager
    def connect(route):
        def send(question):
            names.append(question.name)
            if is_lost(route):
                raise TimeoutError
            return Reply("NXDOMAIN", [])

        yield send

    zones = [(vars(OUTSIDE), {"udp": 20, "tcp": 5})]
    samples, _tries = take_samples(sampler(connect, 1), Probed(list(checks), [], ROUTES), FRESH, zones)
    return {(each["way"], each["protocol"]): (each["sent"], each["lost"]) for each in samples}, names


def test_no_name_is_asked_twice_and_the_replicas_only_after_a_loss():
    counts, names = sampled(lambda _route: False)
    assert counts == {
        ("service", "udp"): (48, 0),
        ("service", "tcp"): (48, 0),
        (OUTSIDE.key, "udp"): (20, 0),
        (OUTSIDE.key, "tcp"): (5, 0),
    }
    assert len(set(names)) == len(names)
    assert sampled(lambda route: route == ROUTES[0])[0]["replica", "udp"] == (24, 0)


def test_a_zone_that_is_known_to_fail_is_not_asked_again_by_that_protocol():
    failed = [Check(ROUTES[0], OUTSIDE, "timed out"), Check(REPLICA._replace(protocol="udp"), OUTSIDE, "timed out")]
    assert [key for key in sampled(lambda _route: False, failed)[0] if OUTSIDE.key in key] == [(OUTSIDE.key, "tcp")]


@pytest.mark.parametrize("protocol", ["udp", "tcp"])
def test_a_loss_of_one_in_ten_is_seen_99_times_in_100(protocol):
    chance = random.Random(1).random
    runs = [sampled(lambda route: route.protocol == protocol and chance() < 0.1)[0] for _ in range(1000)]
    assert sum(each["service", protocol][1] > 0 for each in runs) >= 990

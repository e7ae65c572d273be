"""A run waits for each node-local cache, which loads its Corefile some time after that was written."""

import pytest
from unit.sites import CACHE_CONFIG, kubespray, system

ZONE = {"stub_zones": {"corp.example": "192.0.2.1"}}


class Killed(BaseException):
    pass


class Cache:
    """One pod, whose log has the outcome of a new text after some seconds."""

    def __init__(self, dns, seconds=40, outcome="[INFO] Reloading complete"):
        self._dns, self._seconds, self._outcome = dns, seconds, outcome
        self.loaded, self._noticed, self.kills = self.written, None, 0
        owner, labels = {"kind": "DaemonSet", "name": "node-local-dns"}, {"k8s-app": "node-local-dns"}
        spec = {"nodeName": "agent1", "containers": [{"name": "node-cache", "image": "k8s-dns-node-cache"}]}
        dns.create(system("Pod", "cache").new(metadata={"labels": labels, "ownerReferences": [owner]}, spec=spec))
        dns.log = lambda pod, *_container, **_options: self._log() if pod.name == "cache" else ""
        dns.settle()

    @property
    def written(self):
        return self._dns.objects[CACHE_CONFIG]["data"]["Corefile"]

    def _log(self):
        if self.kills:
            self.kills -= 1
            raise Killed
        if self.written == self.loaded:
            return ""
        self._noticed = self._noticed or self._dns.clock.elapsed
        if self._dns.clock.elapsed < self._noticed + self._seconds:
            return ""
        self._noticed, self.loaded = None, self.written if "complete" in self._outcome else self.loaded
        return self._outcome


@pytest.mark.parametrize("kills", [0, 1])
def test_the_queries_come_after_the_reload_also_if_a_killed_run_wrote_the_text(live, kills):
    dns = live(kubespray())
    cache = Cache(dns)
    cache.kills = kills
    for _kill in range(kills):
        with pytest.raises(Killed):
            dns.run(**ZONE)
    play = dns.start(**ZONE).applied()
    assert "corp.example" in cache.loaded
    assert not play.to_the_end().problems


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [
        ({"seconds": 1000}, "the log of the cache on agent1 shows no reload"),
        ({"outcome": "[ERROR] Restart failed: unknown directive"}, "The cache on agent1 cannot load"),
    ],
)
def test_the_undo_needs_no_reload_of_a_cache_that_never_had_the_change(live, behaviour, words):
    dns = live(kubespray())
    cache = Cache(dns, **behaviour)
    failure = dns.run(**ZONE).failure
    assert (words in failure, "The last good state is back" in failure) == (True, True), failure
    assert (cache.written, dns.leftovers) == (cache.loaded, [])

"""A later release of k3s that changes more of its add-on than the image."""

from lab.waiting import wait_for

SHAPE = {"servers": 1, "agents": 1}


def test_k3ss_own_changes_follow_at_a_takeover_and_after_it(lab, run, dns):
    # The stand-in stages no other file, beside which this one would show as edited by hand.
    server, staged = lab.node("server1"), f"{lab.k3s.manifests}/coredns.yaml"
    later = server.read(staged).replace("170Mi", "256Mi")
    server.write(staged, later)
    wait_for(lambda: dns.container["resources"]["limits"] == {"memory": "256Mi"}, "k3s to apply its manifest")
    dns.wait_for_rollout()
    summary = run.site().summary
    assert ("k3s has changed its add-on" in summary, "Your changes" in summary) == (True, False)
    assert dns.container["resources"]["limits"] == {"memory": "256Mi"}

    latest = later.replace("256Mi", "300Mi").replace("cache 30", "cache 60").replace("prometheus.io/scrape", "scrape")
    server.write(staged, latest)
    with dns.no_lookup_lost():
        assert "Your changes" not in run.site().summary
    assert (dns.container["resources"]["limits"], "cache 60" in dns.corefile) == ({"memory": "300Mi"}, True)
    assert {"scrape", "prometheus.io/scrape"} & set(dns.service["metadata"]["annotations"]) == {"scrape"}

    server.run("rm", staged)
    assert not run.site().changed

    # The start stages the first release again.
    with dns.no_lookup_lost():
        lab.restart("server1")
        run.site()
    assert (dns.container["resources"]["limits"], "cache 30" in dns.corefile) == ({"memory": "170Mi"}, True)
    assert "configmap/coredns-ha-carried" not in dns.names("configmaps")

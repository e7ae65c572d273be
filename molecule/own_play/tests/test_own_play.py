testinfra_hosts = ["ansible://server"]


def test_add_on_stays_disabled(host):
    assert host.file("/etc/rancher/k3s/config.yaml.d/zz-clusterdns-coredns.yaml").contains("coredns")
    assert host.file("/var/lib/rancher/k3s/server/manifests").listdir() == []


def test_dns_is_as_the_play_set_it(kubectl_get, resolve):
    deployment = kubectl_get("deployment/coredns")
    assert deployment["status"]["readyReplicas"] == 3
    assert deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] == {"memory": "512Mi"}
    assert resolve("kubernetes.default.svc.cluster.local") == {"10.43.0.1"}

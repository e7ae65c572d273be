testinfra_hosts = ["ansible://server"]

MANIFESTS = "/var/lib/rancher/k3s/server/manifests"


def test_k3s_applied_our_manifest_and_never_its_own(host, kubectl_get):
    manifest = host.file(f"{MANIFESTS}/coredns-ha.yaml")
    applied = {addon["metadata"]["name"]: addon["spec"]["checksum"] for addon in kubectl_get("addons")["items"]}
    assert applied == {"coredns-ha": manifest.sha256sum}
    assert (manifest.user, manifest.mode) == ("root", 0o600)
    assert host.file(f"{MANIFESTS}/coredns.yaml").exists
    assert host.file("/etc/rancher/k3s/config.yaml.d").listdir() == []


def test_dns_is_as_the_variables_ask(kubectl_get, resolve):
    assert kubectl_get("deployment/coredns")["spec"]["replicas"] == 4
    assert resolve("kubernetes.default.svc.cluster.local") == {"10.43.0.1"}
    assert resolve("prepared.example.net") == {"192.0.2.77"}
    assert resolve("example.com") == {"192.0.2.10"}

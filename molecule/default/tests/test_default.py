testinfra_hosts = ["ansible://server"]

MANIFESTS = "/var/lib/rancher/k3s/server/manifests"


def test_server_has_the_manifest_that_k3s_applied(host, kubectl_get):
    manifest = host.file(f"{MANIFESTS}/coredns-ha.yaml")
    assert manifest.sha256sum == kubectl_get("addon/coredns-ha")["spec"]["checksum"]
    assert (manifest.user, manifest.mode) == ("root", 0o600)
    assert host.file(f"{MANIFESTS}/coredns.yaml.skip").exists


def test_every_node_still_has_its_replica(kubectl_get):
    pods = kubectl_get("pods", "--selector=k8s-app=kube-dns")["items"]
    nodes = kubectl_get("nodes")["items"]
    assert sorted(pod["spec"]["nodeName"] for pod in pods) == sorted(node["metadata"]["name"] for node in nodes)
    assert kubectl_get("deployment/coredns")["spec"]["strategy"]["rollingUpdate"] == {
        "maxUnavailable": 1,
        "maxSurge": 1,
    }


def test_dns_answers(resolve):
    assert resolve("kubernetes.default.svc.cluster.local") == {"10.43.0.1"}

"""The real Kubernetes client and kubernetes.core, whose private parts we use, against servers on the loopback."""

import base64
import contextlib
import json
import os
import socket
import sys
import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import kubernetes
import pytest
import yaml
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube import connecting
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Ref
from lab.pki import Authority
from unit import loopback

POD = Ref("Pod", "coredns-1", "kube-system")
TOKEN = {"token": "secret"}
KNOWS_SOCKS = hasattr(kubernetes.client.rest, "is_socks_proxy_url")
PLUGIN = """
import json, sys, time
seconds, status = float(sys.argv[1]), json.loads(sys.argv[2])
time.sleep(seconds)
if "clientKeyData" not in status:
    status["token"] = str(time.time_ns())
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}))
"""


class Site:
    """The kubeconfig names `api`. `other` is a second address of the same cluster."""

    def __init__(self, directory, servers):
        self.directory, self.authority = directory, Authority.create(directory / "ca.pem", "ca")
        self.start = lambda server: servers.enter_context(loopback.running(server))
        self.api, self.other = (self.start(loopback.api(self.authority, directory)) for _ in range(2))

    def kubeconfig(self, user=TOKEN, **cluster):
        """Without a user, it has a client certificate."""
        config = yaml.safe_load(self.authority.kubeconfig(self.api.url, "admin"))
        config["users"][0]["user"] = user or config["users"][0]["user"]
        config["clusters"][0]["cluster"] |= {key.replace("_", "-"): value for key, value in cluster.items()}
        (self.directory / "kubeconfig").write_text(yaml.safe_dump(config))
        return str(self.directory / "kubeconfig")

    def plugin(self, seconds=0, script=PLUGIN, **status):
        arguments = ["-c", script, str(seconds), json.dumps(status)]
        return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": arguments}}

    def proxy(self, server):
        server.allowed = {self.api.port, self.other.port}
        return self.start(server)


@pytest.fixture
def site(tmp_path, monkeypatch):
    environment = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    kubernetes.client.Configuration.set_default(None)
    with mock.patch.dict(os.environ, environment, clear=True), contextlib.ExitStack() as servers:
        yield Site(tmp_path, servers)


def by_variable(path, url=None):
    return connecting.connect_with_kubeconfig(path, None, url, None)


def by_environment(path, url=None):
    os.environ["K8S_AUTH_KUBECONFIG"] = path
    return connecting.connect_with_environment(url, None)


def by_option(path, url=None, **options):
    options = dict.fromkeys(connecting.with_connection_options({})) | {"kubeconfig": path, "host": url} | options
    return connecting.connect_by_options(SimpleNamespace(params=options))


def as_server(path, url):
    return connecting.connect_as_server(Path(path).read_text(), {url: lambda: url}, None)


each_way = pytest.mark.parametrize("connect", [by_variable, by_environment, by_option])


def use(api):
    assert api.version() == "v1.34.3"
    with api.tunnel(POD, 53) as connection:
        connection.settimeout(5)
        connection.sendall(b"hello")
        assert connection.recv(5) == b"hello"


def tokens(server):
    return [headers["authorization"] for _path, headers in server.seen]


@each_way
@pytest.mark.parametrize("login", ["token", "plugin", "certificate"])
def test_the_given_url_gets_every_request_and_the_port_forward(site, connect, login):
    user = {"token": TOKEN, "plugin": site.plugin(), "certificate": None}[login]
    use(connect(site.kubeconfig(user), site.other.url))
    assert (site.api.seen, site.other.seen[-1][0]) == ([], "/api/v1/namespaces/kube-system/pods/coredns-1/portforward")


@each_way
def test_it_still_does_when_the_token_is_renewed(site, connect):
    use(connect(site.kubeconfig(site.plugin(expirationTimestamp="2020-01-01T00:00:00Z")), site.other.url))
    assert site.api.seen == []
    assert len(set(tokens(site.other)[-3:])) == 3


def test_tls_is_verified_whatever_the_kubeconfig_of_the_environment_says(site):
    api = by_environment(site.kubeconfig(insecure_skip_tls_verify=True))
    use(api)
    stranger = loopback.api(Authority.create(site.directory / "stranger.pem", "stranger"), site.directory)
    site.api.tls = stranger.tls
    stranger.server_close()
    with pytest.raises(DnsError, match="CERTIFICATE_VERIFY_FAILED"):
        use(api)


def test_a_modules_options_win_over_its_kubeconfig(site):
    use(by_option(site.kubeconfig(), api_key="given", impersonate_user="mary"))
    assert set(tokens(site.api)) == {"Bearer given"}
    assert site.api.seen[0][1]["Impersonate-User"] == "mary"


def test_a_modules_kubeconfig_may_be_a_dictionary(site):
    proxy = site.proxy(loopback.http_proxy())
    use(by_option(yaml.safe_load(Path(site.kubeconfig(proxy_url=proxy.url)).read_text()), site.other.url))
    assert (site.api.seen, proxy.seen) == ([], [site.other.port] * 2)


def test_a_token_from_the_environment_needs_no_kubeconfig(site):
    (authority := site.directory / "ca.crt").write_text(site.authority.certificate)
    os.environ["K8S_AUTH_KUBECONFIG"] = str(site.directory / "missing")
    os.environ.update(K8S_AUTH_HOST=site.api.url, K8S_AUTH_API_KEY="awx", K8S_AUTH_SSL_CA_CERT=str(authority))
    use(connecting.connect_with_environment(site.other.url, None))
    assert (site.api.seen, set(tokens(site.other))) == ([], {"Bearer awx"})


@pytest.mark.parametrize("expiry", ["2099-01-01T00:00:00Z", "2020-01-01T00:00:00Z"], ids=["lasting", "short-lived"])
def test_a_plugin_may_take_longer_than_the_api(site, monkeypatch, expiry):
    monkeypatch.setattr(connecting, "CONNECT_SECONDS", 1)
    assert by_variable(site.kubeconfig(site.plugin(1.2, expirationTimestamp=expiry))).version()


def test_a_plugin_that_hangs_is_named(site, monkeypatch):
    monkeypatch.setattr(connecting, "LOGIN_SECONDS", 0.2)
    with pytest.raises(DnsError, match=r"exec plugin.* 0\.2 s"):
        by_variable(site.kubeconfig(site.plugin(script="import time; time.sleep(1); exit(1)")))


def test_a_plugin_that_fails_is_quoted(site):
    with pytest.raises(DnsError, match=r"exec.*The session has expired"):
        by_variable(site.kubeconfig(site.plugin(script="exit('The session has expired')")))
    assert site.api.seen == []


def test_a_plugin_that_is_not_installed_is_named(site):
    user = site.plugin()
    user["exec"]["command"] = str(site.directory / "cloud-login")
    with pytest.raises(DnsError, match=r"No such file.*cloud-login"):
        by_variable(site.kubeconfig(user))


def test_a_silent_api_does_not_get_a_plugins_time(site, monkeypatch):
    monkeypatch.setattr(connecting, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(DnsError, match=r"no answer in 0\.2 s"):
        by_variable(site.kubeconfig(None), f"https://127.0.0.1:{silent.getsockname()[1]}")


@each_way
@pytest.mark.parametrize("exempt", [{}, {"NO_PROXY": "*"}], ids=["alone", "beside NO_PROXY"])
def test_the_kubeconfigs_proxy_is_used_even_for_the_loopback(site, connect, exempt):
    os.environ.update(exempt)
    proxy = site.proxy(loopback.http_proxy())
    use(connect(site.kubeconfig(proxy_url=proxy.url), site.other.url))
    assert proxy.seen == [site.other.port] * 2


def test_so_is_a_modules_proxy_unless_its_own_option_exempts_the_api(site):
    proxy = site.proxy(loopback.http_proxy())
    use(by_option(site.kubeconfig(), proxy=proxy.url, no_proxy="127.0.0.1"))
    assert proxy.seen == []
    use(by_option(site.kubeconfig(), proxy=proxy.url))
    assert proxy.seen == [site.api.port] * 2


@pytest.mark.parametrize("connect", [by_variable, as_server])
def test_the_proxy_of_the_environment_is_not(site, connect):
    proxy = site.proxy(loopback.http_proxy())
    os.environ["HTTPS_PROXY"] = proxy.url
    use(connect(site.kubeconfig(), site.other.url))
    assert proxy.seen == []


def test_a_proxy_that_refuses_is_named_without_its_password(site):
    proxy = site.start(loopback.http_proxy())
    with pytest.raises(DnsError, match="407 Proxy Authentication Required") as refusal:
        by_variable(site.kubeconfig(proxy_url=proxy.url.replace("//", "//mary:hunter2@")))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.skipif(not KNOWS_SOCKS, reason="This client has no SOCKS.")
def test_a_socks_proxy_carries_requests_and_is_named_where_the_port_forward_fails(site):
    proxy = site.proxy(loopback.socks_proxy())
    api = by_variable(site.kubeconfig(proxy_url=proxy.url))
    assert (api.version(), proxy.seen) == ("v1.34.3", [site.api.port])
    with pytest.raises(DnsError, match="cannot do so through a SOCKS proxy"):
        use(api)


@pytest.mark.filterwarnings("ignore:SOCKS support")
def test_a_socks_proxy_is_named_where_the_libraries_lack_it(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "socks", None)
    monkeypatch.delitem(sys.modules, "urllib3.contrib.socks", raising=False)
    with pytest.raises(DnsError, match="PySocks" if KNOWS_SOCKS else "unsupported scheme socks5"):
        by_variable(site.kubeconfig(proxy_url=site.proxy(loopback.socks_proxy()).url))
    assert site.api.seen == []


@pytest.mark.parametrize("source", ["server", "kubeconfig", "plugin"])
def test_no_key_is_in_a_file_with_a_name(site, source):
    credential = site.authority.issue("admin")
    inline = {"client-certificate-data": credential.certificate, "client-key-data": credential.key}
    user = {key: base64.b64encode(text.encode()).decode() for key, text in inline.items()}
    if source == "plugin":
        user = site.plugin(clientCertificateData=credential.certificate, clientKeyData=credential.key)
    use((as_server if source == "server" else by_variable)(site.kubeconfig(user), site.other.url))
    assert [path for path in Path(tempfile.tempdir).iterdir() if "PRIVATE KEY" in path.read_text()] == []


def test_a_reply_that_comes_too_late_for_a_port_forward_is_not_reported(site, capsys):
    api, earlier = by_variable(site.kubeconfig()), set(threading.enumerate())
    with api.tunnel(POD, 53):
        started = set(threading.enumerate()) - earlier
    (relay,) = [thread for thread in started if "forward" in thread.name]
    threading.excepthook(threading.ExceptHookArgs([BrokenPipeError, BrokenPipeError(), None, relay]))
    assert capsys.readouterr().err == ""

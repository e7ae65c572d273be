"""From credentials to an Api. The one place that touches kubernetes.core."""

from __future__ import annotations

import contextlib
import copy
import functools
import logging
import os
import sys
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible_collections.kubernetes.core.plugins.module_utils.args_common import AUTH_ARG_SPEC
from ansible_collections.kubernetes.core.plugins.module_utils.k8s import client as core

from .._common.errors import DnsError
from .._common.threads import within
from .._common.yaml_io import load_documents
from .api import CONNECT_SECONDS, HAS_CLIENT, Api, WaitReporter
from .nameless_files import nameless_file
from .objects import Obj
from .ssh_tunnel import TUNNEL_SECONDS

with contextlib.suppress(ImportError):
    from kubernetes.config import kube_config
    from kubernetes.config.kube_config import ConfigNode, KubeConfigMerger

CLIENT_REQUIREMENT = "kubernetes>=28.1.0"
LOGIN_SECONDS = 60


def with_connection_options(options: Obj) -> Obj:
    return {**copy.deepcopy(AUTH_ARG_SPEC), **options}


def connect_by_options(module: AnsibleModule) -> Api:
    """Connect as kubernetes.core's own modules do."""
    _prepare()
    endpoint, connector = module.params["host"] or "the configured cluster", functools.partial(_client, module)
    return Api({endpoint: connector}, "Check the kubeconfig, context and host options.")


def connect_with_kubeconfig(path: str, context: str | None, url: str | None, report_wait: WaitReporter) -> Api:
    """With the user's file, and nothing from the environment."""
    _prepare(use_environment=False)
    connector = functools.partial(_client, kubeconfig=os.path.expanduser(path), context=context, host=url)
    return Api({url or path: connector}, "Check cluster_dns_kubeconfig, or set cluster_dns_api_url.", report_wait)


def connect_with_environment(url: str | None, report_wait: WaitReporter) -> Api:
    """With the K8S_AUTH_* variables, which is how AWX passes a Kubernetes credential."""
    _prepare()
    host = url or os.environ.get("K8S_AUTH_HOST")
    if not (host and os.environ.get("K8S_AUTH_API_KEY")) and not os.environ.get("K8S_AUTH_KUBECONFIG"):
        raise DnsError(
            "cluster_dns_use_k8s_auth is set, but the environment has neither K8S_AUTH_HOST and K8S_AUTH_API_KEY nor "
            "K8S_AUTH_KUBECONFIG.",
            "Attach a Kubernetes credential to the job.",
        )
    return Api(
        {host or "K8S_AUTH_KUBECONFIG": functools.partial(_client, host=host, validate_certs=True)},
        "Check the credential. TLS is always verified, so it must hold the cluster's certificate authority.",
        report_wait,
    )


def connect_as_server(kubeconfig: str, routes: dict[str, Callable[[], str]], report_wait: WaitReporter) -> Api:
    """With a server's kubeconfig, by the first route that works. Each route gives a URL."""
    _prepare(use_environment=False)

    def through(route: Callable[[], str]) -> Any:
        config, url = load_documents(kubeconfig)[0], within(TUNNEL_SECONDS, route)
        for entry in config["clusters"]:
            # Every API certificate holds this name, so TLS verifies through any tunnel or NAT.
            entry["cluster"].update({"server": url, "tls-server-name": "kubernetes"})
        return _client(kubeconfig=config)

    return Api(
        {name: functools.partial(through, route) for name, route in routes.items()},
        "Set cluster_dns_api_url to an address of the API that this controller can reach, or cluster_dns_kubeconfig "
        "to a kubeconfig that works here. The way through SSH needs a key, and a server that allows TCP forwarding.",
        report_wait,
    )


def _prepare(use_environment: bool = True) -> None:
    if not HAS_CLIENT:
        raise DnsError(
            f"The Python library {CLIENT_REQUIREMENT} is missing for {sys.executable}.",
            f"Install it there: {sys.executable} -m pip install '{CLIENT_REQUIREMENT}'",
        )
    # These would override explicit credentials, and may be another cluster's.
    for name in [name for name in os.environ if name.startswith("K8S_AUTH_") and not use_environment]:
        del os.environ[name]
    # The environment's proxy cannot reach a tunnel's end on this machine. The client's websockets read these too.
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if exempt != "*":
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = ",".join(filter(None, [exempt, "127.0.0.1", "localhost"]))
    # Private, but otherwise the key is in a file that a kill leaves behind.
    kube_config._create_temp_file_with_content = nameless_file


def _client(module: AnsibleModule | None = None, **given: object) -> Any:
    """The private steps of get_api_client, which itself sends a token to the kubeconfig's server in place of `host`."""
    options = core._create_auth_spec(module, **given)
    configuration = _log_in(options)
    if proxy := options.get("proxy") or _proxy_url(options):
        # It holds for any address, as in kubectl. With no exemption at all, the client takes the environment's.
        configuration.proxy, configuration.no_proxy = proxy, options.get("no_proxy") or "none.invalid"
    renew, configuration.refresh_api_key_hook = configuration.refresh_api_key_hook, None
    client = within(CONNECT_SECONDS, functools.partial(_greet, configuration, core._create_headers(module)))
    if renew and not options.get("api_key"):
        # The hook also resets the server, the proxy and TLS. So it gets a shallow copy, which shares only the token.
        client.configuration.refresh_api_key_hook = lambda current: renew(copy.copy(current))
    return client


def _greet(configuration: Any, headers: Obj) -> Any:
    try:
        client = core.create_api_client(configuration, **headers)
    except ModuleNotFoundError as error:
        raise DnsError(f"{error}. A SOCKS proxy needs the Python library PySocks") from error
    client.request("get", "/version", serialize=False).read()
    return client


def _log_in(options: Obj) -> Any:
    def stop(record: logging.LogRecord) -> bool:
        raise DnsError(f"the kubeconfig's exec plugin failed: {' '.join(record.getMessage().split())}")

    # The client only logs a plugin's failure, and would go on without credentials.
    logging.getLogger().addFilter(stop)
    try:
        return within(LOGIN_SECONDS, functools.partial(core._create_configuration, options))
    except TimeoutError as error:
        raise DnsError(f"the kubeconfig's exec plugin or auth provider gave {error}") from error
    finally:
        logging.getLogger().removeFilter(stop)


def _proxy_url(options: Obj) -> Any:
    """Of the kubeconfig's cluster. Older clients do not read it."""
    source = options.get("kubeconfig")
    # With a host and a token, kubernetes.core reads no kubeconfig.
    if not source or (options.get("host") and options.get("api_key")):
        return None
    config = ConfigNode("kubeconfig", source) if isinstance(source, dict) else KubeConfigMerger(source).config
    context = config["contexts"].get_with_name(options.get("context") or config["current-context"])["context"]
    return config["clusters"].get_with_name(context["cluster"])["cluster"].safe_get("proxy-url")

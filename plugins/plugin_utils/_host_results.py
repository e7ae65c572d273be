"""Collects what the hosts registered in earlier tasks of the cluster_dns role."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from ..module_utils._errors import DnsError
from ..module_utils._k3s.roster import LEFT_OUT, refuse_two_clusters
from ..module_utils._k3s.server import Server
from ..module_utils._run.state import Run
from ..module_utils._settings.settings import agreed_settings
from ._host_action import Vars, plain

_PROBE_FIELDS = ("node", "queries", "failures", "locality", "loopback_resolver", "problem", "expected_node")


class HostResults:
    def __init__(self, task_vars: Vars) -> None:
        self._task_vars = task_vars

    def registered(self, name: str, hosts: Iterable[str]) -> dict[str, Vars]:
        return {host: plain(self._task_vars["hostvars"][host].get(name, {})) for host in hosts}

    def probes(self, run: Run) -> dict[str, Vars]:
        return {
            host: {key: value for key, value in result.items() if key in _PROBE_FIELDS}
            for host, result in self.registered("__cluster_dns_probe", run.probe_hosts).items()
        }

    def file_problems(self, run: Run) -> str:
        results = [
            *self.registered("__k3s_manifest_result", run.manifest_files).items(),
            *self.registered("__k3s_addon_result", run.addon_files).items(),
        ]
        return "; ".join(
            dict.fromkeys(f"{host} {result['problem']}" for host, result in results if "problem" in result)
        )


class Surveys:
    """The settings, the servers and the credentials, after the checks that need no API."""

    def __init__(self, task_vars: Vars, selection: Vars) -> None:
        results = HostResults(task_vars).registered("__cluster_dns_survey", selection["members"])
        for host, result in results.items():
            if "settings" not in result:
                crash = f"The task that reads {host} failed: {result.get('msg')}"
                raise DnsError(result.get("bad_input", crash))
        self.settings = agreed_settings(
            {host: result["settings"] for host, result in results.items() if "server" in result},
            {host: result["settings"] for host, result in results.items() if "server" not in result},
        )

        def unsurveyed(host: str, names: list[str]) -> Server:
            dropped = host in task_vars["ansible_play_hosts_all"]
            return Server(host, names, "failed or was unreachable earlier in this play" if dropped else LEFT_OUT)

        self.servers = [
            Server(**results[host]["server"]) if host in results else unsurveyed(host, names)
            for host, names in selection["servers"].items()
        ]
        refuse_two_clusters(self.servers)
        self._started = [server for server in self.servers if server.has_started]
        if not self._started:
            reasons = [f"{server.host} {server.problem or 'has no kubeconfig of k3s'}" for server in self.servers]
            raise DnsError(
                f"No running k3s server was found: {'; '.join(reasons)}. Install k3s first, or mend the access."
            )
        self._kubeconfig = results[self._started[0].host]["kubeconfig"]

    def module_arguments(self, last_endpoint: str) -> Vars:
        own = self.settings["kubeconfig"]
        found = [] if own else [url for server in self._started for url in server.api_urls]
        urls = [self.settings["api_url"]] if self.settings["api_url"] else found
        return {
            "settings": self.settings,
            "servers": list(map(dataclasses.asdict, self.servers)),
            "credentials": "" if own else self._kubeconfig,
            "api_urls": sorted(dict.fromkeys(urls), key=lambda url: url != last_endpoint),
        }

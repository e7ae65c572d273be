"""Collects what the hosts registered in earlier tasks of the cluster_dns role."""

from __future__ import annotations

from collections.abc import Iterable

from ..module_utils._checks.verdict import Probes
from ..module_utils._common.errors import DnsError
from ..module_utils._observe.roster import LEFT_OUT
from ..module_utils._observe.selection import Selection
from ..module_utils._observe.server import Server
from ..module_utils._plan.file_plan import RoleCall
from ..module_utils._settings.settings import Settings, agreed_settings
from ._host_action import Vars, last_line, plain


def _registered(task_vars: Vars, name: str, hosts: Iterable[str]) -> dict[str, Vars]:
    return {host: plain(task_vars["hostvars"][host].get(name, {})) for host in hosts}


def probe_results(task_vars: Vars, hosts: Iterable[str]) -> Probes:
    return {host: each["probe"] for host, each in _registered(task_vars, "__cluster_dns_probe", hosts).items()}


def ending_of(task_vars: Vars, number: int) -> Vars:
    """How the run has ended on that cluster of a fleet. It is empty if it has not begun there."""
    return dict(plain(task_vars.get(f"__cluster_dns_ending_{number}", {})))


def server_failures(task_vars: Vars, call: RoleCall) -> dict[str, str]:
    """A role that fails before its task has registered nothing."""
    failures = {}
    for host, result in _registered(task_vars, f"{call.role}_result", call.servers).items():
        outcome = plain(task_vars["hostvars"][host]["__cluster_dns"].get("failure")) or result
        if not outcome or outcome.get("failed") or outcome.get("unreachable"):
            failures[host] = _what_happened(outcome)
    return failures


def _what_happened(result: Vars) -> str:
    return f"{'is unreachable' if result.get('unreachable') else 'failed'} ({last_line(result.get('msg', ''))})"


def _why_unread(survey: Vars) -> str:
    return f"cannot be read ({last_line(survey['bad_input'][0] if 'bad_input' in survey else survey.get('msg', ''))})"


class Surveys:
    """What the selected hosts have said about their variables and their files."""

    def __init__(self, task_vars: Vars, selection: Selection) -> None:
        self._results = _registered(task_vars, "__cluster_dns_survey", selection.members)
        self._dropped, self._unusable = task_vars["ansible_play_hosts_all"], selection.unusable
        self._problem = selection.problem
        self.servers = [self._server(host, names) for host, names in selection.servers.items()]
        self.unknown_names = [name for each in self._results.values() for name in each.get("unknown_names", [])]

    def settings(self) -> Settings:
        if self._problem:
            raise DnsError(*self._problem)
        for result in self._results.values():
            if "bad_input" in result:
                raise DnsError(*result["bad_input"])
        given = {host: result["settings"] for host, result in self._results.items() if "settings" in result}
        leaders = [host for host in given if "server" in self._results[host]] or list(given)[:1]
        if not leaders:
            host, result = next(iter(self._results.items()))
            raise DnsError(f"{host} {_why_unread(result)}.")
        agents = {host: given[host] for host in given if host not in leaders}
        return Settings(**agreed_settings({host: given[host] for host in leaders}, agents))

    def credentials(self, settings: Settings) -> str:
        has_own = settings.kubeconfig or settings.use_k8s_auth
        return "" if has_own else str(self._results[self._first_started().host]["kubeconfig"])

    def _server(self, host: str, names: list[str]) -> Server:
        if host in self._unusable:
            return Server(host, names, _why_unread({"msg": self._unusable[host]}))
        if host not in self._results:
            dropped = host in self._dropped
            return Server(host, names, "failed or was unreachable earlier in this play" if dropped else LEFT_OUT)
        result = self._results[host]
        return Server(**result["server"]) if "server" in result else Server(host, names, _why_unread(result))

    def _first_started(self) -> Server:
        for server in self.servers:
            if server.has_started:
                return server
        if not self.servers:
            raise DnsError(
                "The inventory names no server: it has no group server, master or kube_control_plane, and no host "
                "with k3s_control_node.",
                "Set cluster_dns_server_hosts to their group or names, or give cluster_dns_kubeconfig.",
            )
        reasons = [f"{server.host} {server.problem or 'has no admin kubeconfig'}" for server in self.servers]
        raise DnsError(
            f"No running server was found: {'; '.join(reasons)}.",
            "Install Kubernetes first, mend the access, or give cluster_dns_kubeconfig.",
        )

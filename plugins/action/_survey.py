"""Reads one host's settings and, on a server, its files. Whatever is wrong comes back as data."""

from __future__ import annotations

import dataclasses

from ..module_utils._common.errors import DnsError, HostProblem
from ..module_utils._distributions.registry import survey_server
from ..module_utils._observe.server import Server
from ..module_utils._settings.unknown_names import unknown_names
from ..plugin_utils._host_action import Action, Vars
from ..plugin_utils._ssh import ssh_command


class ActionModule(Action):
    def act(self, arguments: Vars, task_vars: Vars) -> Vars:
        try:
            settings = self.settings(task_vars)
        except DnsError as error:
            return {"changed": False, "bad_input": error.problem}
        result = {"changed": False, "settings": dataclasses.asdict(settings), "unknown_names": unknown_names(task_vars)}
        host = str(task_vars["inventory_hostname"])
        if host not in arguments["servers"]:
            return result
        server, kubeconfig = Server(host, arguments["servers"][host], ssh_command=ssh_command(self._connection)), ""
        try:
            server, kubeconfig = survey_server(server, self.host(task_vars, arguments.get("peer")), settings)
        except HostProblem as problem:
            server, result["skipped"] = dataclasses.replace(server, problem=problem.cause), True
        return {**result, **self.discovered, "server": dataclasses.asdict(server), "kubeconfig": kubeconfig}

"""The role's part in a run on a simulated cluster: it calls the engine, and does what that asks of the hosts."""

import os
from dataclasses import replace
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._change.lock import process_name
from ansible_collections.clusterdns.coredns.plugins.module_utils._common.errors import DnsError
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns import client
from ansible_collections.clusterdns.coredns.plugins.module_utils._dns.results import Check, route_to, tally
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.objects import Obj
from ansible_collections.clusterdns.coredns.plugins.module_utils._report.outcome import Outcome, conclude
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.engine import (
    Next,
    Returned,
    advance,
)
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.phases import Step
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.state import INSPECTIONS, Change, State
from unit.fake_api import Connection


class Play:
    """It has made its plan. Left anywhere, it is a run that was killed there."""

    def __init__(self, cluster: Any, purpose: str, check_mode: bool, variables: Obj) -> None:
        self._cluster = cluster
        request = cluster.site._request(purpose == "restore", variables)
        looks = {"only_looks": purpose in INSPECTIONS, "exporting": purpose == "export"}
        self._request = replace(request, check_mode=check_mode, operator="someone@controller", **looks)
        self.state = State(purpose, process_name(os.getpid()))
        self.next = Next("again")
        self.diffs = self.turn().diffs

    @property
    def run(self) -> Change:
        return self.state.change

    @property
    def problems(self) -> list[Any]:
        return self.state.problems

    @property
    def has_ended(self) -> bool:
        return not self.next.task_file

    def turn(self) -> Step:
        """One task on the controller, with only what a registered variable would bring it, and the hosts' before it."""
        cluster = self._cluster
        if self.next.task_file == "again":
            self._request = replace(self._request, servers=cluster.servers.surveyed())
        self.state = State.load(self.state.dump())
        step = Step(self.state, self._request, cluster.connect, lambda _text: None)
        self.next = advance(step, Returned(self._probes, cluster.servers.call))
        if self.next.failure:
            raise DnsError(self.next.failure)
        return step

    def through(self, phase: str) -> "Play":
        """Until that phase has been done, or the run has turned to its undo."""
        done = ""
        while done != phase and not self.has_ended and (self.state.phase != "undo" or phase == "undo"):
            done = self.state.phase
            self.turn()
        return self

    def applied(self) -> "Play":
        return self.through("apply")

    def failing(self, cause: str = "It failed.") -> "Play":
        """As if its present phase had."""
        self.state.problems.append(DnsError(cause).problem)
        self.state.phase = "undo"
        return self

    def to_the_end(self) -> "Play":
        while not self.has_ended:
            self.turn()
        return self

    def outcome(self) -> Outcome:
        return conclude(self.state, self._request.settings, self._request.check_mode)

    def closing_words(self) -> str:
        """The summary, or why the run fails."""
        try:
            return "\n".join(self.outcome().result["summary"])
        except DnsError as error:
            return f"FAILED: {error}"

    @property
    def failure(self) -> str:
        return self.closing_words() if self.problems else ""

    def _probes(self, hosts: list[str]) -> Obj:
        cluster, request = self._cluster, self.run.probing.request
        questions = [client.cluster_question(request["domain"], request["api_address"])]
        questions += [client.Question(**each) for each in request["questions"] if cluster.serving]

        def send(question: client.Question) -> Any:
            connection: Any = Connection(lambda sent: cluster.answer(sent, cluster.corefile, not cluster.serving))
            return client.ask_over_stream(connection, question, 1)

        checks = [
            Check(route_to("10.43.0.10", protocol), each, client.look_up(send, each, 1)["error"])
            for each in questions
            for protocol in ("udp", "tcp")
        ]
        return {host: tally(host, checks) | {"resolvers": [["192.0.2.53"]]} for host in hosts}

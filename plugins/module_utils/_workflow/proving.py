"""The queries of a change that the controller sends: to the canary, to the replicas and through probe pods."""

from __future__ import annotations

import dataclasses
import functools

from .._change.canary import NoCanary, Trial, run_canary
from .._change.waiting import Waiter
from .._checks import verdict
from .._checks.rollouts import crash_finding
from .._checks.verdict import Probes
from .._common.text import sentences, warning
from .._dns.client import BYPASS, NEW, ONLY_COMPARED, Question, cluster_question
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.objects import Obj, dig
from .._observe.port_forward import probe_through_api
from .._observe.probing import THROUGH_API, as_replica, probe_request
from .._observe.reading import read_nodes, read_pods, read_ready_replicas
from .._observe.status import assess, ready_replicas
from .._plan.canary_pod import canary_nodes
from .._settings.settings import Settings
from .comparing import Comparer
from .overseeing import Overseer
from .state import Change


class Prover:
    def __init__(self, api: Api, waiter: Waiter, run: Change, settings: Settings, overseer: Overseer) -> None:
        self._api, self._waiter, self._settings, self._overseer = api, waiter, settings, overseer
        self._run, self._plan, self._probing = run, run.plan, run.probing

    def look(self, undone: bool = False) -> None:
        """Where DNS runs now, and so what the next queries are."""
        api, run, plan, probing = self._api, self._run, self._plan, self._probing
        pods, nodes = read_pods(api, plan.refs), read_nodes(api)
        service = api.get(plan.reached_service)
        workload = api.get(plan.serving)
        if undone:
            workload = api.get(plan.refs.deployment) if dig(api.get(plan.refs.deployment), "spec", "replicas") else None
            workload = workload or api.get(plan.refs.daemon_set)
        status = assess(workload, service, pods, nodes, run.status.stacked_etcd)
        run.status = dataclasses.replace(status, pod_proxy=run.status.pod_proxy)
        run.crash = crash_finding(api, workload, pods, status)
        probing.hosts = {host: node for host, node in probing.hosts.items() if node not in status.lost_nodes}
        probing.pod_nodes = [node for node in probing.pod_nodes if node in status.ready_nodes]
        # In a change of mode the outgoing pods serve too, and need not know a new name.
        alone = all(workload and pod_state.belongs_to(pod, workload) for pod in ready_replicas(pods, nodes))
        asked = [each for each in probing.questions if each.rule != NEW or (alone and not undone)]
        if undone:
            asked = [each for each in asked if each.rule != ONLY_COMPARED or each.key not in run.gained_keys]
        questions = list(map(dataclasses.asdict, asked))
        probing.request = probe_request(plan.network, probing.request["node_names"], questions, service, pods, nodes)

    def look_after_undo(self) -> None:
        self.look(undone=True)
        self.ask_through_api()
        if self._run.undo and (self._run.undo.is_done or self._run.undo.is_stuck):
            self.ask_pods_again()

    def ask_through_api(self, even_with_hosts: bool = False) -> None:
        probing = self._probing
        is_needed = even_with_hosts or not probing.hosts
        probing.through_api = probe_through_api(self._api, probing.request, self._waiter.heartbeat) if is_needed else {}

    def ask_pods(self, nodes_before: Probes, with_routing: bool = False) -> None:
        """A name that fails on every node would only keep them waiting."""
        askers = verdict.results(nodes_before)
        failed = {(each.asker, each.key) for each in verdict.unanswered(nodes_before)}
        asked = [Question(**each) for each in self._probing.request["questions"]]
        # A cache passes on only the names of the variables, so it may never show another new one.
        if self._plan.network.has_cache:
            asked = [each for each in asked if each.is_wanted or each.rule != NEW]
        hopeful = [each for each in asked if not (askers and all((name, each.key) in failed for name in askers))]
        # Only the routing of the result is worth the time to measure it.
        request = self._probing.request | {
            "same_node_routing": with_routing and self._probing.request["same_node_routing"]
        }
        pods = dataclasses.replace(self._overseer.pods, _request=request)
        self._probing.of_pods = {**self._probing.of_pods, **pods.ask(self._probing.pod_nodes, hopeful)}

    def forget_pods(self) -> None:
        """Their results are out of date, also where no pod is asked again. Why a node had no pod still holds."""
        self._probing.of_pods = {node: each for node, each in self._probing.of_pods.items() if "problem" in each}

    def ask_pods_again(self, with_routing: bool = False) -> None:
        self.forget_pods()
        self.ask_pods(
            {name: each for name, each in self._run.baseline.items() if not each.get("from_pod")}, with_routing
        )

    def nodes_cut_off(self) -> set[str]:
        """Those whose pods have lost the Service, by their latest queries."""
        harm = verdict.regressions(self._run.baseline, dataclasses.replace(self._probing, hosts={}).results)
        return {each.node for each in harm if each.kind == "service"}

    def harm(self) -> str:
        """What the latest queries hold against the change, if anything."""
        baseline, probing = self._run.baseline, self._probing
        if verdict.results(probing.results):
            harm = verdict.regressions(baseline, probing.results)
            return verdict.outage(probing.results) or sentences(*verdict.describe(harm))
        self.ask_through_api(even_with_hosts=True)
        if "problem" in probing.through_api:
            return f"No host answered, and {THROUGH_API} {probing.through_api['problem']}"
        known = {each.key for each in verdict.failures(baseline) if each.kind not in ("service", "replica")}
        return sentences(*verdict.describe(each for each in verdict.failures(probing.results) if each.key not in known))

    def compare_before(self, of_nodes: Probes) -> None:
        """The canary stands for the new CoreDNS. Without one, the old answers are kept for after the rollout."""
        run = self._run
        if run.texts and run.probing.request["replicas"]:
            comparer = self._comparer()
            # A change of the cache's Corefile alone replaces no pod.
            following = self._overseer.require_followers() if run.places_pods else []
            has_run = (run.needs_canary or run.places_pods) and self._try_canary(of_nodes, comparer, following)
            if not (has_run and run.needs_canary):
                comparer.note_old_answers()

    def _try_canary(self, before: Probes, comparer: Comparer, following: list[str]) -> bool:
        api, plan, run = self._api, self._plan, self._run
        nodes = read_nodes(api)
        questions = [cluster_question(plan.network.domain, plan.network.api_address), *self._must_pass(before)]

        def serve(pod: Obj) -> None:
            if run.places_pods:
                self._overseer.let_serve(pod, following, questions if run.needs_canary else [])

        trial = Trial(
            template=dig(plan.desired(plan.serving), "spec", "template"),
            config=plan.converged(plan.refs.config, api.get(plan.refs.config), nodes) or {},
            service=plan.desired(plan.service),
            questions=questions,
            nodes=canary_nodes(
                plan.pod_spec, nodes, run.status.placement, run.oversight.steady or verdict.by_node(before)
            ),
            refs=plan.refs,
            is_examined=run.needs_canary,
            meanwhile=comparer.note_old_answers,
            judge=comparer.judge_canary,
            explain=comparer.in_the_way,
            serve=serve,
            make_room=self._overseer.pods.give_way,
        )
        try:
            run.tried_corefile = run_canary(api, self._waiter, trial)
        except NoCanary as reason:
            run.notes.append(sentences(f"No canary could try the change first: {reason}"))
            return False
        return True

    def check_incoming(self) -> None:
        """While two workloads serve, the Service may pick the outgoing pods for every query."""
        api, run, plan = self._api, self._run, self._plan
        workload, service = api.get(plan.serving) or {}, api.get(plan.reached_service)
        # A drain or somebody's restart may have replaced the replicas since the rollout.
        serving = read_ready_replicas(api, plan.refs)
        incoming = [as_replica(pod, service) for pod in serving if pod_state.belongs_to(pod, workload)]
        if run.texts and incoming:
            self._comparer().judge_replica(incoming[0])
        if incoming and len(incoming) == len(serving):
            return
        questions = list(map(dataclasses.asdict, self._must_pass(run.baseline)))
        request = run.probing.request | {"replicas": incoming, "questions": questions}
        result = probe_through_api(self._api, request, self._waiter.heartbeat)
        if "problem" in result:
            unasked = f"The new pods were not asked for your names: {THROUGH_API} {result['problem']}."
            run.notes.append(warning(f"{unasked} Run audit.yml, which asks them."))
        elif failed := [each for each in verdict.unanswered({THROUGH_API: result}) if each.kind != "replica"]:
            raise verdict.unverified(sentences(*verdict.describe(failed)))

    def _must_pass(self, before: Probes) -> list[Question]:
        """The port-forward takes only TCP, and CoreDNS passes a query on as it came. So TCP must have worked."""
        if not any("tcp" in each["protocols"] for each in verdict.results(before).values()):
            return []
        answered = verdict.answered_everywhere(before, (each.key for each in self._probing.questions))
        gets_out = all(each.key in answered for each in self._probing.questions if each.kind == "outside")
        deciding = (each for each in self._probing.questions if each.kind != BYPASS)
        return [each for each in deciding if (gets_out if each.rule == NEW else each.key in answered)]

    def _comparer(self) -> Comparer:
        as_a_pod = functools.partial(self._overseer.pods.ask_one_of, self._probing.pod_nodes)
        return Comparer(self._api, self._waiter, self._run, self._settings, as_a_pod)

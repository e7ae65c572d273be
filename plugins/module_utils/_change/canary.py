"""Tries a changed Corefile, image or pod template on one pod, which begins outside the Service.

If nothing speaks against it, it then serves one node, or a share of all where there is no same-node routing. It is
bound to its node and has no priority, so nothing is evicted for it.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .._checks.verdict import objection
from .._common.clock import seconds_since
from .._common.errors import ApiError, DnsError
from .._dns.client import Question
from .._dns.results import Check, Route
from .._kube import names
from .._kube import pods as pod_state
from .._kube.api import Api
from .._kube.dns_refs import USUAL, DnsRefs
from .._kube.marks import delete_if
from .._kube.objects import Obj, Ref, dig, labels_of, named, ref_of
from .._kube.progress import Progress, usual_start_seconds
from .._kube.services import dns_port, sends_to_unready
from .._observe.crashes import blame
from .._observe.installation import mounted_configs
from .._observe.port_forward import http_get, through_api
from .._observe.reading import read_objects
from .._plan.canary_pod import canary_config, canary_pod, without_requests
from .deviations import loaded_corefile
from .stalls import Stall
from .temporary import GRACE_SECONDS
from .waiting import Waiter

# A forwarding loop lets CoreDNS answer at first, and ends it about three seconds later.
TRIAL_SECONDS = 5
READY_SECONDS = 30
MOST_NODES = 3
# For the queries, which may have to outwait a cache.
_SPARE_SECONDS = 300


class NoCanary(Exception):
    """The change is to go on without one."""


class NoRoom(NoCanary):
    """It may not or cannot run there, which says nothing against the change."""


@dataclass(frozen=True)
class Trial:
    template: Obj
    config: Obj
    service: Obj | None
    questions: Sequence[Question]
    nodes: Sequence[str]
    refs: DnsRefs = USUAL
    # Whether it must pass those before it may serve.
    is_examined: bool = True
    # Is called with the pod's node, while the pod starts.
    meanwhile: Callable[[str], object] = lambda _node: None
    # Gets the pod and its port, and raises what speaks against it.
    judge: Callable[[Ref, int], None] = lambda _pod, _port: None
    # Words on what may be in the way of questions that have failed.
    explain: Callable[[Sequence[Question]], str] = lambda _questions: ""
    # Gets the pod when nothing has spoken against it.
    serve: Callable[[Obj], None] = lambda _pod: None
    # Frees a share of a quota that has denied it, if it can.
    make_room: Callable[[], object] = lambda: None


def run_canary(api: Api, waiter: Waiter, trial: Trial) -> str:
    """Returns the checksum of the Corefile that it has loaded, if its log says."""
    name = f"coredns-canary-{secrets.token_hex(3)}"
    config_ref, reason = Ref("ConfigMap", name, trial.refs.namespace), "no node that the pods may use can take it now"
    api.create_once(canary_config(config_ref, trial.config))
    try:
        labelled = not sends_to_unready(api.find("Service", trial.refs.namespace), labels_of(trial.template))
        config = api.get(config_ref) or {}
        for attempt, node in enumerate([*trial.nodes[:1], *trial.nodes[:MOST_NODES]]):
            ref = Ref("Pod", f"{name}-{attempt}", trial.refs.namespace)
            pod = canary_pod(
                ref, trial.template, config, node, int(waiter.seconds) + _SPARE_SECONDS, trial.refs, labelled
            )
            try:
                return _try(api, waiter, trial, without_requests(pod) if attempt else pod)
            except NoRoom as error:
                reason = str(error)
                if "exceeded quota" in reason:
                    trial.make_room()
            finally:
                delete_if(api, ref, _has_not_served, gracePeriodSeconds=GRACE_SECONDS)
        raise NoRoom(reason)
    except DnsError as error:
        raise DnsError(f"The canary pod failed, so the change was not made: {error.cause}", error.remedy) from error
    finally:
        delete_if(api, config_ref)


def _has_not_served(pod: Obj) -> bool:
    return labels_of(pod).get(names.TEMPORARY_LABEL) == names.CANARY


def _try(api: Api, waiter: Waiter, trial: Trial, pod: Obj) -> str:
    ref, container = ref_of(pod), pod_state.dns_container(pod["spec"])
    most_seconds = READY_SECONDS + dig(container, "readinessProbe", "initialDelaySeconds", default=0)
    stall = Stall(api)

    def look() -> Progress:
        now = api.get(ref) or pod_state.DELETED
        ready = pod_state.containers_are_ready(now)
        if dig(now, "status", "reason", default="").startswith("OutOf"):
            raise NoRoom(pod_state.trouble(now))
        since = dig(named(pod_state.container_states(now), container["name"]), "state", "running", "startedAt")
        found = Progress(ready, 0, pod_state.trouble(now), usual_start_seconds(now))
        if not (ready or pod_state.cannot_start(now)):
            found = stall.explained(found, now)
        if pod_state.cannot_start(now) or (since and not ready and seconds_since(since) > most_seconds):
            raise DnsError(found.obstacle, _remedy(api, trial, now))
        return found

    try:
        api.create_once(pod)
    except ApiError as error:
        raise NoRoom(error.cause) if error.is_denial else error from None
    if trial.is_examined:
        trial.meanwhile(pod_state.node_of(pod))
    try:
        waiter.until(look, "The canary's start")
    except DnsError as error:
        if trial.is_examined:
            raise
        # The rollout will say so too, and a pod that does not start harms nobody.
        raise NoCanary(error.cause) from error
    if trial.is_examined:
        _examine(api, waiter, trial, pod, look)
    loaded = loaded_corefile(api, pod)
    trial.serve(api.get(ref) or pod)
    return loaded


def _examine(api: Api, waiter: Waiter, trial: Trial, pod: Obj, look: Callable[[], Progress]) -> None:
    waiter.sleep(TRIAL_SECONDS)
    try:
        failed = _failed_queries(api, waiter, trial, pod)
    finally:
        # If the canary has died meanwhile, its own last words say more than a failed query.
        waiter.until(look, "The canary's start")
    if failed:
        waiter.sleep(1)
        look()
        raise objection(failed, trial.explain)
    trial.judge(ref_of(pod), dns_port(trial.service, pod["spec"]))


def _remedy(api: Api, trial: Trial, pod: Obj) -> str:
    """The fault may be in what the Corefile imports, which no variable would mend."""
    words = " ".join(
        dig(each, "state", "terminated", "message", default="") for each in pod_state.container_states(pod)
    )
    mounted = mounted_configs(trial.refs.deployment.new(spec={"template": trial.template}))
    return blame(words, read_objects(api, [ref for ref in mounted if ref != trial.refs.config]))


def _failed_queries(api: Api, waiter: Waiter, trial: Trial, pod: Obj) -> list[Check]:
    # The kubelet has tried the readiness probe already. It would try the liveness probe only after a minute.
    container = pod_state.dns_container(pod["spec"])
    if health := dig(container, "livenessProbe", "httpGet"):
        port = named(container.get("ports", []), health["port"]).get("containerPort", health["port"])
        http_get(api, ref_of(pod), port, health["path"])
    route = Route("the canary", "tcp", port=dns_port(trial.service, pod["spec"]))
    checks = through_api(api, ref_of(pod), waiter.heartbeat).ask([(route, trial.questions)])
    return [each for each in checks if each.error]

"""Real queries to single pods, through the API's port-forward."""

from __future__ import annotations

import contextlib
import functools
import http.client
from collections.abc import Callable, Iterator, Sequence

from .._common.errors import DnsError
from .._dns.client import Question, Send, ask_over_stream, cluster_question, look_up
from .._dns.prober import Sender, probe
from .._dns.results import Attempt, Check, ProbeRequest, Route, replica_route, tally
from .._dns.wire import Reply
from .._kube.api import Api
from .._kube.objects import Ref
from .probing import THROUGH_API

TIMEOUT_SECONDS = 3
# CoreDNS's forward plugin tries again by itself after this time.
_RETRY_MILLISECONDS = 2000
MOST_AT_ONCE = 16
MOST_REPLICAS = 16
# All replicas have the same Corefile, so a few speak for the rest.
MOST_ASKED_FOR_NAMES = 2
_QUESTIONS_PER_CONNECTION = 8
_MOST_HANG_UPS = 2


@contextlib.contextmanager
def connected(api: Api, pod: Ref, port: int, timeout: float = TIMEOUT_SECONDS) -> Iterator[Send]:
    """A way to send queries, also from several threads. A connection is used again unless a query has failed on it."""
    with contextlib.ExitStack() as tunnels:
        # The first is opened now, so that this does not count as a query's time.
        idle = [tunnels.enter_context(api.tunnel(pod, port))]

        def exchange(question: Question) -> Reply:
            try:
                connection = idle.pop()
            except IndexError:
                connection = tunnels.enter_context(api.tunnel(pod, port))
            reply = ask_over_stream(connection, question, timeout)
            idle.append(connection)
            return reply

        def send(question: Question) -> Reply:
            """CoreDNS hangs up if the first query takes two seconds to come, as it can through a slow API."""
            for _hang_up in range(_MOST_HANG_UPS):
                with contextlib.suppress(ConnectionError, ValueError):
                    return exchange(question)
            return exchange(question)

        yield send


def ask_pod(api: Api, pod: Ref, route: Route, questions: Sequence[Question]) -> list[Check]:
    """In turn over one connection, until one fails. Raises if the port cannot be forwarded."""
    with connected(api, pod, route.port) as send:

        def check(question: Question) -> Check:
            outcome = look_up(send, question, question.most_tries, pause=0.3)
            slow = outcome["failed_tries"] or outcome["milliseconds"] >= _RETRY_MILLISECONDS
            retried = bool(slow) and question.kind in ("service", "replica")
            return Check(route, question, outcome["error"], retried, outcome["answers"])

        checks: list[Check] = []
        while len(checks) < len(questions) and not any(each.error for each in checks):
            checks.append(check(questions[len(checks)]))
    # After one question has had to time out, others are likely to, so each of the rest gets its own connection.
    return checks + through_api(api, pod)._replace(per_call=1).ask([(route, questions[len(checks) :])])


def through_api(api: Api, pod: Ref, heartbeat: Callable[[], None] = lambda: None) -> Sender:
    return Sender(functools.partial(ask_pod, api, pod), MOST_AT_ONCE, _QUESTIONS_PER_CONNECTION, heartbeat)


def http_get(api: Api, pod: Ref, port: int, path: str) -> str:
    try:
        with api.tunnel(pod, port) as connection:
            connection.settimeout(TIMEOUT_SECONDS)
            client = http.client.HTTPConnection("localhost", port)
            client.sock = connection
            client.request("GET", path)
            response = client.getresponse()
            status, body = response.status, response.read()
    except (OSError, http.client.HTTPException) as error:
        raise DnsError(f"{path} on port {port} does not answer ({error})") from error
    if status != http.client.OK:
        raise DnsError(f"{path} on port {port} answers {status}")
    return body.decode(errors="replace")


def probe_through_api(api: Api, request: ProbeRequest, heartbeat: Callable[[], None] = lambda: None) -> Attempt:
    """Like a node's probe, but of the replicas alone. If none answers, the Service cannot either."""
    cluster, refusals = cluster_question(request["domain"], request["api_address"], "replica"), []

    def send(route: Route, questions: Sequence[Question]) -> list[Check]:
        try:
            return ask_pod(api, Ref(*route.replica_pod), route, questions)
        except DnsError as refusal:
            refusals.append(refusal.cause)
            return []

    routes = [replica_route(each, "tcp")._replace(family="") for each in request["replicas"][:MOST_REPLICAS]]
    sender = Sender(send, MOST_AT_ONCE, _QUESTIONS_PER_CONNECTION, heartbeat)
    questions = [Question(**each) for each in request["questions"]]
    checks, _repeats, working = probe(sender, cluster, routes, questions, most_asked=MOST_ASKED_FOR_NAMES)
    if refusals and not checks:
        return {"problem": f"cannot be used ({refusals[0]})"}
    if working:
        return tally(THROUGH_API, checks) | {"protocols": ["tcp"]}
    error = next((each.error for each in checks), "no DNS pod is ready")
    inferred = Check(Route("any pod", "tcp"), cluster_question(request["domain"], request["api_address"]), error)
    return tally(THROUGH_API, [*checks, inferred]) | {"queries": len(checks)}

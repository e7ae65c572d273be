"""Real queries to one pod, through the API's port-forward."""

from __future__ import annotations

import http.client

from .._api import Api
from .._dns.client import Question, ask_over_stream, look_up
from .._dns.wire import Reply
from .._kube.objects import Obj, ref_of

TRIES = 3
TIMEOUT_SECONDS = 3


def dns_error(api: Api, pod: Obj, question: Question) -> str:
    def send() -> Reply:
        with api.tunnel(ref_of(pod), 53) as connection:
            return ask_over_stream(connection, question, TIMEOUT_SECONDS)

    error = look_up(send, question, TRIES, pause=0.5)["error"]
    return f"the query for {question.name} failed ({error})" if error else ""


def http_error(api: Api, pod: Obj, port: int, path: str) -> str:
    try:
        with api.tunnel(ref_of(pod), port) as connection:
            connection.settimeout(TIMEOUT_SECONDS)
            client = http.client.HTTPConnection("localhost", port)
            client.sock = connection
            client.request("GET", path)
            status = client.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return f"{path} on port {port} does not answer ({error})"
    return "" if status == http.client.OK else f"{path} on port {port} answers {status}"

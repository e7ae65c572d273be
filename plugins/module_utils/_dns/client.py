"""Real queries, each from a new socket, and the questions by which cluster DNS is judged."""

from __future__ import annotations

import secrets
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .wire import Reply, decode_reply, encode_query

# A question's rule says how its failure counts. With none it is a fault, and a change's if the question passed before.
# The failure of an ONLY_COMPARED question is no fault in itself: the name need not have records, but must keep them.
ONLY_COMPARED = "only_compared"
# The change is meant to make a NEW question pass, so it is not asked before the change.
NEW = "new"
# A question of this kind need not pass. But if it does at CoreDNS, it must through a node-local cache too.
BYPASS = "bypass"
MOST_TRIES = 3


@dataclass(frozen=True)
class Question:
    # A leading "*." becomes a label that was never asked for, so that no cache can answer for a dead resolver.
    name: str
    type: str = "A"
    # Records that must be among the answers.
    expect: Sequence[str] = ()
    rcodes: Sequence[str] = ("NOERROR",)
    needs_records: bool = False
    # Suffixes that are tried before the bare name, as a pod's resolver does.
    search: Sequence[str] = ()
    # For the verdict: which sort of check it is, what the name stands for, and how its failure counts.
    kind: str = "name"
    about: str = ""
    rule: str = ""
    # Records of which one must be among the answers, and a name whose answer this one must share.
    any_of: Sequence[str] = ()
    like: str = ""
    # Whether a variable asks for it, so that it must also get through a node-local cache.
    is_wanted: bool = False
    most_tries: int = MOST_TRIES

    @property
    def key(self) -> str:
        """The same before a change and after it."""
        return " ".join(filter(None, [self.name, self.type, *self.expect, self.kind, self.rule]))

    def objection(self, reply: Reply) -> str:
        if reply.rcode not in self.rcodes:
            return reply.rcode
        if self.needs_records and not reply.answers:
            return f"no {self.type} record"
        if not set(self.expect) <= set(reply.answers) or (self.any_of and set(self.any_of).isdisjoint(reply.answers)):
            return (
                f"answered {', '.join(reply.answers) or 'nothing'} instead of {', '.join(self.expect or self.any_of)}"
            )
        return ""


Send = Callable[[Question], Reply]


def ask_over_stream(connection: socket.socket, question: Question, timeout: float) -> Reply:
    query = encode_query(question.name, question.type)
    connection.settimeout(timeout)
    connection.sendall(len(query).to_bytes(2, "big") + query)
    with connection.makefile("rb") as stream:
        return decode_reply(query, stream.read(int.from_bytes(stream.read(2), "big")))


def ask(server: str, protocol: str, question: Question, timeout: float = 1.0, port: int = 53) -> Reply:
    if protocol == "udp":
        query = encode_query(question.name, question.type)
        with socket.socket(socket.AF_INET6 if ":" in server else socket.AF_INET, socket.SOCK_DGRAM) as connection:
            connection.settimeout(timeout)
            connection.connect((server, port))
            connection.send(query)
            reply = decode_reply(query, connection.recv(65535))
        if not reply.truncated:
            return reply
    with socket.create_connection((server, port), timeout) as connection:
        return ask_over_stream(connection, question, timeout)


def look_up(send: Send, question: Question, tries: int, pause: float = 0.0) -> dict[str, Any]:
    """Try until the answer is right. `error` is empty if it was."""
    if question.name.startswith("*."):
        label = secrets.token_hex(6)
        question = replace(question, name=question.name.replace("*", label), like=question.like.replace("*", label))
    outcome: dict[str, Any] = {}
    for attempt in range(tries):
        if attempt:
            time.sleep(pause)
        started = time.monotonic()
        try:
            reply, error = _resolve(send, question)
        except (OSError, ValueError) as failure:
            reply, error = Reply("", []), str(failure) or type(failure).__name__
        outcome = {
            "rcode": reply.rcode,
            "answers": reply.answers,
            "aliases": list(reply.aliases),
            "size": reply.size,
            "error": error,
            "failed_tries": attempt + bool(error),
            "milliseconds": round((time.monotonic() - started) * 1000, 1),
        }
        # If a resolver says that the records are gone, to ask again would not bring them back.
        if not error or (question.rule == ONLY_COMPARED and reply.rcode in ("NOERROR", "NXDOMAIN")):
            break
    return outcome


def _resolve(send: Send, question: Question) -> tuple[Reply, str]:
    """The reply that a pod's resolver would take, and what is wrong with it."""
    for name in (*(f"{question.name}.{suffix}" for suffix in question.search), question.name):
        if (reply := send(replace(question, name=name))).answers:
            break
    error = question.objection(reply)
    if question.like and not error:
        model = send(replace(question, name=question.like)).answers
        # The records of an outside name may vary from one query to the next.
        if bool(model) != bool(reply.answers) or (".svc." in question.like and set(model) != set(reply.answers)):
            error = f"answered {', '.join(reply.answers) or 'nothing'}, unlike {question.like}"
    return reply, f"the search list finds {name} first, and {error}" if error and name != question.name else error


def address_question(name: str, address: str, kind: str) -> Question:
    return Question(name, "AAAA" if ":" in address else "A", (address,), kind=kind)


def cluster_question(domain: str, api_address: str, kind: str = "service") -> Question:
    """The one Service that every cluster has, with an address that is known."""
    return address_question(f"kubernetes.default.svc.{domain}", api_address, kind)

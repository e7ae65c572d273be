"""The walk through a search list, as the resolvers of glibc and musl make it.

Both ask for A and AAAA at each step. glibc goes on after most failures, if late. musl goes on only after NXDOMAIN, and
takes an NXDOMAIN for either type to mean that the name does not exist.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .._common.threads import side_by_side
from .client import MOST_TRIES, Question, Send, look_up
from .results import Check, PathFacts, Stumble

# No resolver has this name, so only a wildcard can answer for it below a search domain.
UNKNOWN_NAME = "invalid"
# A name with fewer dots is tried below each search domain first.
NDOTS = 5
_MOST_NAMES = 6
_ANSWERED = ("NOERROR", "NXDOMAIN")
NO_RECORDS, NO_SUCH_NAME = "NOERROR with no record", "NXDOMAIN"


def search_domains(namespace: str, domain: str) -> list[str]:
    """Those that every pod has, before its node's."""
    return [f"{namespace}.svc.{domain}", f"svc.{domain}", domain]


def examine_search_list(send: Send, domains: Sequence[str], checks: Sequence[Check]) -> PathFacts:
    """Walks it for a name that nobody has, and for names of `checks` that are known to have an IPv4 address."""
    failed = {each.question.name for each in checks if each.error}
    known = (each.question for each in checks if each.question.type == "A")
    names = [each.name for each in known if (each.expect or each.needs_records) and not each.name.startswith("*")]
    walks = [
        [*(f"{name}.{domain}" for domain in domains if name.count(".") < NDOTS), name]
        for name in [each for each in dict.fromkeys(names) if each not in failed][:_MOST_NAMES]
    ]
    # Some resolvers drop every query for AAAA.
    walks += [[name] for name in {each.question.name for each in checks if each.question.kind == "outside"} - failed]
    unknown = [[f"*.{UNKNOWN_NAME}.{domain}"] for domain in domains]
    found = side_by_side((functools.partial(_walk, send, each) for each in (*unknown, *walks)), 8)
    return {
        "search": {domain: {"answers": answers} for domain, (answers, _stumble) in zip(domains, found)},
        "stumbles": [stumble for _answers, stumble in found if stumble],
    }


def _walk(send: Send, steps: Sequence[str]) -> tuple[list[str], Stumble | None]:
    """The first addresses on the way, and the step at which a resolver would stop or stall without any."""
    found: list[str] = []
    denied: Stumble | None = None
    for name in (each for each in steps if len(each) < 240):
        four = _ask(send, name, "A")
        six = four if four["error"] else _ask(send, name, "AAAA")
        found = found or four["answers"]
        if six["error"]:
            return found, {"name": name, "type": "A" if four["error"] else "AAAA", "reply": six["rcode"] or "no answer"}
        if NO_SUCH_NAME not in (four["rcode"], six["rcode"]):
            return found, None if four["answers"] or six["answers"] else {
                "name": name,
                "type": "A",
                "reply": NO_RECORDS,
            }
        if four["answers"]:
            denied = {"name": name, "type": "AAAA", "reply": NO_SUCH_NAME}
    return found, denied


def _ask(send: Send, name: str, record_type: str) -> dict[str, Any]:
    return look_up(send, Question(name, record_type, rcodes=_ANSWERED), MOST_TRIES)

"""Conversion of the names that must resolve."""

from __future__ import annotations

import ipaddress
from typing import Any

from .._dns.search_list import NDOTS
from .._kube.objects import Obj
from .corefile_values import dns_name, ip_address
from .values import choice, integer, list_of, mapping, matching, text

MOST_EXPECTATIONS = 50
_TYPES = ("A", "AAAA", "CNAME", "NS", "PTR", "SOA", "SRV", "TXT")
_target_and_port = matching(r"\S+:[0-9]+", "a target and a port, as in db.example:5432")


def as_answered(record: Any, record_type: str, path: str) -> str:
    """A record as a reply spells it."""
    if record_type in ("A", "AAAA"):
        return ip_address(record, path)
    if record_type == "SRV":
        target, _colon, port = _target_and_port(record, path).rpartition(":")
        return f"{dns_name(target, path)}.:{integer(0, 65535)(port, path)}"
    return text(record, path) if record_type == "TXT" else dns_name(record, path) + "."


def _expectation(value: Any, path: str) -> Obj:
    given = mapping(value, path, ("name", "type", "answers")) if isinstance(value, dict) else {"name": value}
    name, answers = dns_name(given.get("name"), f"{path}.name"), given.get("answers") or []
    usual = "AAAA" if answers and ":" in str(answers) else "A"
    kind = choice(*_TYPES)(text(given.get("type") or usual, f"{path}.type").upper(), f"{path}.type")
    # A TXT record may hold the spaces and commas that separate other answers.
    answers = [answers] if kind == "TXT" and isinstance(answers, str) else answers
    records = list_of(lambda each, where: as_answered(each, kind, where), 16)(answers, f"{path}.answers")
    for record in records if kind in ("A", "AAAA") else ():
        wanted = "A" if ipaddress.ip_address(record).version == 4 else "AAAA"
        matching(wanted, f"{wanted} for the answer {record}; give each address family an entry")(kind, f"{path}.type")
    searched = not given["name"].strip().endswith(".") and name.count(".") < NDOTS and len(name) < 128
    return {"name": name, "type": kind, "answers": records, "searched": searched}


expectations = list_of(_expectation, MOST_EXPECTATIONS)

"""The questions by which cluster DNS is judged."""

from __future__ import annotations

import secrets

from .client import Question


def address_question(name: str, address: str) -> Question:
    return Question(name, "AAAA" if ":" in address else "A", (address,))


def cluster_question(domain: str, api_address: str) -> Question:
    """The one Service that every cluster has, with an address that is known."""
    return address_question(f"kubernetes.default.svc.{domain}", api_address)


def outside_question(name: str) -> Question | None:
    """A name that only an upstream can answer. "No such name" is an answer too."""
    # A name never asked before, so that the cache cannot answer for an upstream that is dead.
    name = f"{secrets.token_hex(6)}.invalid" if name == "auto" else name
    return None if name == "none" else Question(name, rcodes=("NOERROR", "NXDOMAIN"))

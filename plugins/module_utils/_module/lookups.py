"""The work of the dns_probe module."""

from __future__ import annotations

import functools
import itertools
from typing import Any

from .._common.threads import side_by_side
from .._dns.client import Question, ask, look_up
from .._settings import values
from .._settings.corefile_values import dns_name, ip_address
from .._settings.expectations import as_answered


def run_lookups(options: dict[str, Any]) -> dict[str, Any]:
    servers = values.list_of(ip_address, 100)(options["servers"], "servers")
    for name in ("servers", "protocols"):
        if not options[name]:
            values.reject(options[name], name, "a list with at least one entry")
    for name, most in (("port", 65535), ("count", 1000), ("tries", 10)):
        values.integer(1, most)(options[name], name)
    if not 0 < options["timeout"] <= 30:
        values.reject(options["timeout"], "timeout", "above 0 and at most 30")
    is_verbatim = options["type"] in ("SRV", "TXT")
    question = Question(
        name="." if options["name"] == "." else dns_name(options["name"], "name"),
        type=options["type"],
        expect=[each if is_verbatim else as_answered(each, options["type"], "expect") for each in options["expect"]],
        rcodes=[options["rcode"]],
        needs_records=options["rcode"] == "NOERROR",
    )

    def one(server: str, protocol: str) -> dict[str, Any]:
        send = functools.partial(ask, server, protocol, timeout=options["timeout"], port=options["port"])
        outcome = look_up(send, question, options["tries"])
        del outcome["aliases"]
        return {"server": server, "protocol": protocol, **outcome}

    targets = list(itertools.product(servers, options["protocols"])) * options["count"]
    lookups = side_by_side((functools.partial(one, *target) for target in targets), most=32)
    lost = [each for each in lookups if each["error"]]
    cause = "".join(f"; over {each['protocol'].upper()} to {each['server']}: {each['error']}" for each in lost[:1])
    return {
        "changed": False,
        "msg": f"{len(lost)} of {len(lookups)} lookups of {question.name} were lost{cause}",
        "sent": len(lookups),
        "failed_first_try": sum(each["failed_tries"] > 0 for each in lookups),
        "lost": len(lost),
        "lookups": lookups,
    }

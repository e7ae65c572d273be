"""Which of a node's pods send the most UDP datagrams. CoreDNS's own counters do not say who asks."""

from __future__ import annotations

import contextlib
import re
import time
from pathlib import Path

_SECONDS = 1
_MOST = 4
_OWN_ADDRESS = re.compile(r"\|-- (\S+)\n\s+/32 host LOCAL")


def busiest_senders() -> list[tuple[list[str], float]]:
    """The IPv4 addresses of each network namespace, and its datagrams a second."""
    namespaces = {}
    for directory in Path("/proc").glob("[0-9]*/net"):
        with contextlib.suppress(OSError):
            # The processes of one namespace share this file.
            namespaces[(directory / "snmp").stat().st_ino] = directory
    before = {each: _sent(each) for each in namespaces.values()}
    time.sleep(_SECONDS)
    rates = {each: (_sent(each) - count) / _SECONDS for each, count in before.items() if count}
    return [(_addresses(each), rates[each]) for each in sorted(rates, key=rates.__getitem__, reverse=True)[:_MOST]]


def _sent(directory: Path) -> int:
    with contextlib.suppress(OSError):
        columns, counts = (
            line.split() for line in re.findall(r"^Udp:.*", (directory / "snmp").read_text(), re.MULTILINE)
        )
        over_ipv6 = re.findall(
            r"Udp6OutDatagrams\s+(\d+)", "".join(each.read_text() for each in directory.glob("snmp6"))
        )
        return int(counts[columns.index("OutDatagrams")]) + sum(map(int, over_ipv6))
    return 0


def _addresses(directory: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return sorted(set(_OWN_ADDRESS.findall((directory / "fib_trie").read_text())) - {"127.0.0.1"})
    return []

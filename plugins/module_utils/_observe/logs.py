"""The errors in a DNS pod's log, whichever of its libraries has written them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from .._common.clock import seconds_since
from .._common.text import shortened
from .._kube.api import Api
from .._kube.objects import Obj, Ref

LOG_SECONDS = 600
# The Kubernetes client waits for up to a minute before it tries again, and so before it logs again.
RECENT_SECONDS = 120
_LOG_LINES = 2000
_MOST_ERRORS = 10
_LINE = re.compile(r"^(\d{4}-\S+) (.*)$", re.MULTILINE)
# A level in CoreDNS's form or in klog's, or a word that any format would use.
_TROUBLE = re.compile(
    r"^\[(ERROR|FATAL)\]|^[EF]\d{4} "
    r"|\b(ERROR|[Ee]rror(?!:<nil>)|[Ff]ailed|[Ff]atal|[Pp]anic|[Ff]orbidden|Unauthorized)\b"
)
_OF_A_QUERY = re.compile(r"plugin/errors: \d+ (\S+) (\w+): ")
# What differs between two errors of one cause: the level's mark and the time, the query, and the source port.
_PARTICULARS = re.compile(
    r"^\[\w+\] |^[A-Z]\d{4} [^\]]*\] |\S*reflector\.go:\d+: |(?<=plugin/errors: )\d+ \S+ \w+: |(?<= )\S+->"
)
_FAILED_ADDRESS = re.compile(r"\b(?:read|write|dial) (udp|tcp)\S* (?:\S+->)?(\S+:\d+): ")
# The loop plugin's own query at the start, which a cache sends before the Service has a pod.
_LOOP_CHECK = re.compile(r"plugin/errors: \d+ \d+\.\d+\.\S* HINFO: ")
_CLIENT = re.compile(r"^\[INFO\] \[?([0-9a-f.:]+)\]?:\d+ - ")


def read_log(api: Api, pod: Ref, container: str, seconds: int = LOG_SECONDS) -> list[tuple[str, str]]:
    """Each line with its time."""
    return _LINE.findall(api.log(pod, container, tailLines=_LOG_LINES, sinceSeconds=seconds, timestamps=True))


def is_error(line: str) -> bool:
    """A query's name may hold any word, and so does not count."""
    words = (each for each in line.split() if not (each.rstrip('"').endswith(".") and each.count(".") > 1))
    return bool(_TROUBLE.search(line) and _TROUBLE.search(" ".join(words)))


def gist(line: str) -> str:
    return shortened(_PARTICULARS.sub("", line), 300)


def errors_in(log: list[tuple[str, str]], earlier: str = "") -> list[Obj]:
    """Those of one cause count as one. They are `current` if any came after the time `earlier`."""
    found: dict[str, Obj] = {}
    for time, line in (each for each in log if is_error(each[1]) and not _LOOP_CHECK.search(each[1])):
        query, way = _OF_A_QUERY.search(line), _FAILED_ADDRESS.search(line)
        error = found.setdefault(text := gist(line), {"count": 0, "error": text})
        error["count"] += 1
        error |= {"is_current": time > earlier, "is_recent": seconds_since(time) < RECENT_SECONDS}
        error |= {"query": list(query.groups()) if query else [], "way": list(way.groups()) if way else []}
    return sorted(found.values(), key=lambda each: (not each["is_current"], -each["count"]))[:_MOST_ERRORS]


def failed_addresses(errors: list[Obj]) -> list[str]:
    """Each ADDRESS:PORT to which a query could not be passed on."""
    return sorted({each["way"][1] for each in errors if each["way"]})


def busiest_client(log: list[tuple[str, str]]) -> Iterator[str]:
    """The address that has sent most of the logged queries, if one has."""
    clients = Counter(found[1] for _time, line in log if (found := _CLIENT.match(line)))
    yield from (address for address, count in clients.most_common(1) if 2 * count > sum(clients.values()))

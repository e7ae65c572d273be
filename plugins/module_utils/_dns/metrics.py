"""What CoreDNS's counters say. Their names changed in 1.11, when the forward plugin got a proxy of its own."""

from __future__ import annotations

import http.client
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

METRICS_PORT = 9153
# CoreDNS counts this type apart and no client asks for it, so production traffic cannot blur the count.
MARKED_TYPE = "NSEC3"
_LABEL = re.compile(r'(\w+)="([^"]*)"')
_UPSTREAM_COUNTERS = {
    "request_duration_seconds_count": "answers",
    "request_duration_seconds_sum": "seconds",
    "healthcheck_failures_total": "failed_checks",
    "conn_cache_hits_total": "tries",
    "conn_cache_misses_total": "tries",
}
_UPSTREAM_COUNTS = (*_UPSTREAM_COUNTERS.values(), "errors", "nxdomains")
_ERRORS = ("SERVFAIL", "REFUSED")


def fetch_metrics(address: str) -> str:
    """Raises OSError or HTTPException."""
    connection = http.client.HTTPConnection(address, METRICS_PORT, timeout=2)
    try:
        connection.request("GET", "/metrics")
        return connection.getresponse().read().decode()
    finally:
        connection.close()


def total(page: str, name: str, **labels: str) -> float:
    return sum(value for _name, has, value in _samples(page, name) if labels.items() <= has.items())


def error_counts(page: str) -> dict[str, float]:
    """Every counter that is named after a failure, whichever plugin has it, and the failed requests to the API."""
    counts: dict[str, float] = defaultdict(float)
    for name, _labels, value in _samples(page, r"\w*(?:fail|error|panic|broken|reject)\w*_total"):
        counts[f"coredns_{name}"] += value
    for name, labels, value in _samples(page, r"\w*rest_client_requests_total|dns_responses_total"):
        outcome = labels.get("rcode") or labels.get("code", "")
        if outcome in ("SERVFAIL", "<error>", "401", "403") or outcome.startswith("5"):
            counts[f"coredns_{name} ({outcome})"] += value
    return dict(counts)


def of_process(page: str) -> dict[str, float]:
    """The bytes that Go's runtime holds, and the seconds of processor time that it has used."""
    found = {name: float(value) for name, value in re.findall(r"^((?:go|process)_\w+) (\S+)$", page, re.MULTILINE)}
    held = found.get("go_memstats_sys_bytes", 0) - found.get("go_memstats_heap_released_bytes", 0)
    return {"memory": held, "cpu": found.get("process_cpu_seconds_total", 0)}


def marked_queries(page: str) -> float:
    return total(page, "dns_requests_total", type=MARKED_TYPE)


def latency_bounds(page: str) -> dict[str, float]:
    """The milliseconds within which half of the queries were answered, and 99%, by CoreDNS's buckets."""
    buckets: Counter[float] = Counter()
    for _name, labels, value in _samples(page, "dns_request_duration_seconds_bucket"):
        buckets[float(labels["le"]) * 1000] += int(value)
    count = buckets.pop(math.inf, 0)
    shares = {"median": 0.5, "p99": 0.99} if count else {}
    bounds = {name: [bound for bound in buckets if buckets[bound] >= share * count] for name, share in shares.items()}
    return {name: min(each) for name, each in bounds.items() if each}


def by_upstream(page: str) -> dict[str, dict[str, float]]:
    """For each ADDRESS:PORT that was ever asked, the counts named above. `seconds` are those of its answers."""
    found: dict[str, dict[str, float]] = {}
    for name, labels, value in _samples(page, r"(?:forward|proxy)_\w+"):
        plugin, _, counter = name.partition("_")
        if "to" in labels:
            counts = found.setdefault(labels["to"], dict.fromkeys(_UPSTREAM_COUNTS, 0))
            if counter in _UPSTREAM_COUNTERS:
                counts[_UPSTREAM_COUNTERS[counter]] += value
            is_count = counter == ("responses_total" if plugin == "forward" else "request_duration_seconds_count")
            if is_count and labels.get("rcode") in _ERRORS:
                counts["errors"] += value
            if is_count and labels.get("rcode") == "NXDOMAIN":
                counts["nxdomains"] += value
    return found


def _samples(page: str, pattern: str) -> Iterator[tuple[str, dict[str, str], float]]:
    for name, labels, value in re.findall(rf"^coredns_({pattern})(?:{{(.*)}})? (\S+)$", page, re.MULTILINE):
        yield name, dict(_LABEL.findall(labels)), float(value)

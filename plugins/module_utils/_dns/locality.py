"""Whether the queries to the Service stay on the asker's node, by the counters of the replicas there.

Cilium, Antrea and OVN-Kubernetes may route a pod's queries otherwise than its node's, so there only a pod's result
counts as measured.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from .client import Question
from .metrics import MARKED_TYPE

# The counters are costly to read, so the queries go in batches. A node whose queries leave it drops out at the small
# ones, and so cannot add much to the count of another that measures at the same time.
BATCHES = (1, 1, 1, 1, 2, 2, 4, 8)
QUERIES = sum(BATCHES)
_ROUNDS = 4


def marked_question(domain: str) -> Question:
    """No cache on the way can answer it."""
    return Question(f"*.svc.{domain}", MARKED_TYPE, rcodes=("NOERROR", "NXDOMAIN"), most_tries=1)


def locality(all_stay_local: Callable[[], bool]) -> str:
    # One stray query proves little: the proxy may lag, or an old flow may still hold the source port.
    for attempt in range(_ROUNDS):
        time.sleep(min(attempt, 1))
        if all_stay_local():
            return "local"
    return "remote"


def are_counted(count: Callable[[], float], least: float) -> float:
    """The count if it has reached `least`, and else 0. CoreDNS counts a query only after it has replied."""
    for pause in (0, 0.02):
        time.sleep(pause)
        if (counted := count()) >= least:
            return counted
    return 0

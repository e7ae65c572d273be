"""The first run on stock k3s, by today's checkout and by an earlier release. It needs the machine to itself."""

import tempfile
from collections import defaultdict
from pathlib import Path

from lab import Lab, LabError, ssh
from lab.machine import CHECKOUT, ansible_environment

from bench import events, release
from bench.layouts import DEFAULT, STOCK
from bench.playbook import SITE, run_playbook
from bench.results import Results
from bench.settling import settle

BASELINE_COMMIT = "ff17c6f"
BASELINE, TODAY = "first_run.baseline", "first_run.today"
REPEATS = 5


def side_by_side(repeats: int, lab: Lab, results: Results) -> None:
    samples: dict[str, list[float]] = defaultdict(list)
    with release.unpacked(BASELINE_COMMIT) as baseline:
        # Taking turns spreads any drift of the machine over both. Today's goes last, as later parts build on it.
        for side, tree in [(BASELINE, baseline), (TODAY, CHECKOUT)] * repeats:
            for quantity, value in _measure(lab, tree).items():
                samples[f"{side}.{quantity}"].append(value)
                results.add_samples(f"{side}.{quantity}", samples[f"{side}.{quantity}"])


def _measure(lab: Lab, tree: Path) -> dict[str, float]:
    lab.reset()
    ssh.close_shared_connections(lab.cluster)
    settle(lab)
    STOCK.verify(lab)
    seconds = []
    # The Kubernetes client keeps its discovery cache in the temporary directory, and a first run has none.
    with tempfile.TemporaryDirectory() as empty:
        environment = {**ansible_environment(tree), "TMPDIR": empty}
        site = tree / SITE.relative_to(CHECKOUT)
        lookups = events.change(lab, lambda: seconds.append(run_playbook(lab, site, environment=environment).seconds))
    if not lookups.ended:
        raise LabError(f"DNS did not come to rest after {site}: {lookups}")
    DEFAULT.verify(lab)
    return {"seconds": seconds[0], "sent": lookups.sent, "failed": lookups.failed, "lost": lookups.lost}

"""A first run on stock k3s, while nodes do not keep up with the API."""

from lab import Lab, LabError

from bench import events
from bench.cluster_state import ClusterState
from bench.interruption import pause
from bench.layouts import DEFAULT, STOCK
from bench.playbook import run_playbook
from bench.results import Results

STOPPED_PROXY, API_AWAY = "stopped_proxy", "api_away"
# Long enough for the clients' pauses between tries to reach their maximum.
_AWAY_SECONDS = 90


def stopped_proxy(lab: Lab, results: Results) -> None:
    STOCK.establish(lab)
    victim = next(node for node in lab.agents if node not in ClusterState(lab).holders())

    def refused_run() -> None:
        if victim not in (message := run_playbook(lab, fails=True).failure):
            raise LabError(f"the run failed for another reason than the proxy on {victim}: {message}")

    with lab.kube_proxy_stopped(victim):
        results.add_event(STOPPED_PROXY, events.change(lab, refused_run))


def api_away(lab: Lab, results: Results) -> None:
    STOCK.establish(lab)
    with lab.api_away():
        pause(_AWAY_SECONDS)
    # Kubelets that lag would hold up the new pods, and so hide that the proxies do.
    lab.reconnect_nodes(proxies=False)
    results.add_event(API_AWAY, events.change(lab, lambda: run_playbook(lab)))
    DEFAULT.verify(lab)

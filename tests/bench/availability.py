"""The parts of the benchmark that count failed lookups."""

from dataclasses import replace

from lab import Lab

from bench import events
from bench.advice import copy_and_disable
from bench.layouts import DEFAULT, PER_NODE, STOCK, Layout
from bench.playbook import run_playbook
from bench.results import Results
from bench.settling import heal, settle

KUBEADM_PER_NODE = "kubeadm_per_node.loss"
NFTABLES = "nftables.loss"
EIGHT_NODES = "eight_nodes"
SIGNALS = {"killed": "SIGKILL", "hung": "SIGSTOP"}


def takeover(lab: Lab, results: Results) -> None:
    STOCK.establish(lab)
    measurement = events.change(lab, lambda: results.add_samples("takeover.seconds", [run_playbook(lab).seconds]))
    DEFAULT.verify(lab)
    results.add_event("takeover", measurement)


def advice(lab: Lab, results: Results) -> None:
    STOCK.establish(lab)
    results.add_event("advice", events.change(lab, lambda: copy_and_disable(lab)))


def row(layout: Layout, lab: Lab, results: Results) -> None:
    """Leaves a node cut off: to heal it takes time, which is wasted on a lab that is reset next."""
    layout.establish(lab)
    results.add_event(f"{layout.name}.rollout", events.rollout(lab))
    layout.establish(lab)
    results.add_event(f"{layout.name}.drain", events.drain(lab, events.choose_victim(lab)))
    layout.establish(lab)
    results.add_event(f"{layout.name}.loss", events.node_loss(lab, events.choose_victim(lab), layout.await_replacement))


def per_node(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    _change_mode(lab, results, "mode_there", PER_NODE)
    row(PER_NODE, lab, results)

    first = results.events["per_node.loss"].victim
    heal(lab, first)
    PER_NODE.verify(lab)  # Not establish(), which could run the playbook again.
    second = events.choose_victim(lab, but=first)
    results.add_event("second_loss", events.node_loss(lab, second, await_replacement=False))

    heal(lab, second)
    _change_mode(lab, results, "mode_back", DEFAULT)


def per_node_on_kubeadm(lab: Lab, results: Results) -> None:
    PER_NODE.establish(lab)
    results.add_event(KUBEADM_PER_NODE, events.node_loss(lab, events.choose_victim(lab), await_replacement=False))


def pod_faults(lab: Lab, results: Results) -> None:
    """On three nodes."""
    for layout in STOCK, replace(DEFAULT, pods=3):
        for fault, signal in SIGNALS.items():
            layout.establish(lab)
            results.add_event(f"{layout.name}.{fault}", events.signal_pod(lab, events.choose_victim(lab), signal))


def loss_with_nftables(lab: Lab, results: Results) -> None:
    DEFAULT.establish(lab)
    results.add_event(NFTABLES, events.node_loss(lab, events.choose_victim(lab), await_replacement=True))


def on_eight_nodes(lab: Lab, results: Results) -> None:
    STOCK.establish(lab)
    results.add_samples(f"{EIGHT_NODES}.seconds", [run_playbook(lab).seconds])
    replace(DEFAULT, pods=8).verify(lab)
    results.add_event(EIGHT_NODES, events.node_loss(lab, events.choose_victim(lab), await_replacement=True))


def _change_mode(lab: Lab, results: Results, name: str, layout: Layout) -> None:
    results.add_event(name, events.change(lab, lambda: layout.install(lab)))
    settle(lab)
    layout.verify(lab)

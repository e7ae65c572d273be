"""Starts a lab, runs site.yml under a live probe, cuts off a DNS node, and says what failed."""

import argparse
import sys
import time

from lab import Lab, LabError

from bench import events
from bench.interruption import INTERRUPTED_STATUS, stop_on_signals, temporary_lab
from bench.playbook import run_playbook
from bench.results import Measurement
from bench.settling import settle


def _say(text: str) -> None:
    print(text, flush=True)


def _take_over(lab: Lab) -> Measurement:
    settle(lab)
    _say(f"\n==> Running site.yml with no variables, while every node sends {events.RATE} lookups a second")
    measurement = events.change(lab, lambda: run_playbook(lab, show=True))
    _say(f"    {measurement}")
    return measurement


def _lose_a_node(lab: Lab) -> Measurement:
    victim = events.choose_victim(lab)
    _say(f"\n==> Cutting off {victim}, which runs a DNS pod. The others go on asking; this takes about 100 s")
    return events.node_loss(
        lab, victim, await_replacement=True, announce=lambda what, seconds: _say(f"    {seconds:3.0f} s  {what}")
    )


def _describe(title: str, phase: Measurement) -> None:
    _say(f"    {title} ({phase.seconds:.0f} s, from {len(phase.nodes)} nodes): {phase}")
    for name, node in phase.nodes.items():
        if node.failed_at:
            when = f"between {min(node.failed_at):.1f} s and {max(node.failed_at):.1f} s"
            _say(f"        {name}: {len(node.failed_at):,} failed and {node.lost:,} lost, {when}")


def _demonstrate() -> bool:
    start = time.monotonic()
    _say("==> Starting a lab of 3 servers and 2 agents, with the one DNS pod of stock k3s")
    with temporary_lab("demo") as lab:
        takeover = _take_over(lab)
        loss = _lose_a_node(lab)
        _say("\n==> Removing the lab")
    _say(f"\n==> Result, after {time.monotonic() - start:.0f} s")
    _describe("The run of site.yml", takeover)
    _describe(f"The loss of {loss.victim}", loss)
    _say("    A lookup fails if one try gets no right answer in 1 s. It is lost if a retry fails too.")
    passed = all(phase.ended and not phase.lost for phase in (takeover, loss))
    _say("\nNo lookup was lost." if passed else "\nFAILED: lookups were lost, or DNS did not come to rest.")
    return passed


def main() -> int:
    argparse.ArgumentParser(prog="python -m bench.demo", description=__doc__).parse_args()
    stop_on_signals()
    try:
        return 0 if _demonstrate() else 1
    except KeyboardInterrupt:
        print("\nInterrupted. The lab is removed.", file=sys.stderr)
        return INTERRUPTED_STATUS
    except LabError as error:
        print(f"demo: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())

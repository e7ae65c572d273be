"""What one task of a run hands to the next.

A failure travels in it as data. A failed `run_once` task would send only one host to a rescue, and an unreachable
host none, so the steps undo their own work and the run fails once, at its end.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from .._kube.objects import Obj


@dataclass
class Run:
    # What follows the plan: report (nothing to change), preview, change or restart.
    course: str = "report"
    plan: Obj = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    # The live objects among them.
    touched: list[str] = field(default_factory=list)
    needs_canary: bool = False
    lock_holder: str = ""
    endpoint: str = ""
    error: str = ""

    # Work for the hosts, before the next step on the controller.
    manifest_files: dict[str, list[Obj]] = field(default_factory=dict)
    addon_files: dict[str, list[Obj]] = field(default_factory=dict)
    restarts: list[Obj] = field(default_factory=list)
    # With the Node that each seems to be.
    probe_hosts: dict[str, str] = field(default_factory=dict)
    probe_request: Obj = field(default_factory=dict)

    # What the hosts found before the change.
    baseline: dict[str, Obj] = field(default_factory=dict)
    # Nodes that may get a replica which forwards to the node's own resolver file.
    resolver_nodes: list[str] = field(default_factory=list)
    # Whether the live objects may differ from the last good state.
    uncommitted: bool = False
    status: Obj = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

"""What one task of a run hands to the next.

Once a change has begun, a failure travels in it as data. A failed `run_once` task would send only one host to a
rescue, and an unreachable host none, so the role branches on `problems`, and the run fails once, at its end.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._common.codec import decode
from .._common.limits import HOST_SECONDS
from .._common.text import sentences
from .._kube.objects import Obj
from .._observe.probing import THROUGH_API
from .._plan.file_plan import RoleCall


@dataclass
class Run:
    # The role's task file that follows the plan: summary, preview, change, restart or findings.
    branch: str = "summary"
    distribution: str = ""
    plan: Obj = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    # What they come to, in a line, and those that only change whose an object is.
    headline: str = ""
    marked_only: list[str] = field(default_factory=list)
    # The live objects among them.
    touched: list[str] = field(default_factory=list)
    needs_canary: bool = False
    # Whether it may put a replica on a node, and whether it takes up what a killed run has left.
    places_pods: bool = False
    resumes: bool = False
    # Whether the pods are replaced even if their template stays, so that they get their nodes' new resolvers.
    renews: bool = False
    lock_holder: str = ""
    # The playbook's process, and how many hosts it works on at a time.
    process: str = ""
    forks: int = 1
    # See Api.
    endpoint: str = ""
    caught_up_at: float = 0
    # What went wrong and what came of it, each as a cause and a remedy.
    problems: list[Sequence[str]] = field(default_factory=list)
    # What an undo has come to: the objects that another writer keeps, or why it is stuck.
    undone: bool = False
    overruled: list[str] = field(default_factory=list)
    stuck: bool = False
    # Why replicas are crash-looping now, and the remedy.
    crash: Sequence[str] = ()
    # Likewise, if a policy is there but does not hold.
    unheld: Sequence[str] = ()

    # The hosts that the rest of the run needs.
    hosts: list[str] = field(default_factory=list)
    # With the Node that each seems to be.
    probe_hosts: dict[str, str] = field(default_factory=dict)
    is_sampled: bool = False
    probe_request: Obj = field(default_factory=dict)
    questions: list[Obj] = field(default_factory=list)
    # Where no host can send queries: the result of those sent through the API.
    api_probe: Obj = field(default_factory=dict)
    # The nodes to ask from a pod, that pod's image, and the latest results.
    pod_nodes: list[str] = field(default_factory=list)
    pod_source: Obj = field(default_factory=dict)
    pod_probes: dict[str, Obj] = field(default_factory=dict)
    # What was found before the change, and the DNS pods and their nodes at that time.
    baseline: dict[str, Obj] = field(default_factory=dict)
    old_pods: dict[str, str] = field(default_factory=dict)
    tried_corefile: str = ""
    # The questions that may owe their answer to a killed run's change.
    gained_keys: list[str] = field(default_factory=list)
    # The nodes that may get a replica; those of them whose resolvers it would use; and see Plan.resolver_nodes.
    places: list[str] = field(default_factory=list)
    forwarding: list[str] = field(default_factory=list)
    resolver_nodes: dict[str, list[str]] = field(default_factory=dict)
    status: Obj = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # What an audit or a diagnosis has found through the API.
    audit: Obj = field(default_factory=dict)

    def probes(self, of_hosts: Mapping[str, Obj]) -> dict[str, Obj]:
        """The latest results of all who have asked."""
        from_pods = {f"a pod on {node}": result for node, result in self.pod_probes.items()}
        return {**({THROUGH_API: self.api_probe} if self.api_probe else of_hosts), **from_pods}

    def host_seconds(self, stage: str = "", probing: bool = False) -> int:
        """The longest that the hosts can take for a stage of files and for their queries."""
        turns = math.ceil(len(self.probe_hosts) / self.forks)
        return (
            sum(decode(RoleCall, call).longest_seconds for call in self.plan["files"].get(stage, []))
            + probing * turns * HOST_SECONDS
        )

    @property
    def result(self) -> Obj:
        """For cluster_dns_result."""
        return {
            "changed": bool(self.changes),
            "distribution": self.distribution,
            "replicas": self.status["wanted"],
            "service_addresses": self.probe_request["service_addresses"],
        }

    @property
    def failure(self) -> str:
        return sentences(*(part for problem in self.problems for part in problem))

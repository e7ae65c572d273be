"""What one task of a run hands to the next. No process lives across tasks, so it travels in a registered variable."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from .._change.followers import Oversight
from .._checks.finding import Finding
from .._checks.hops.evidence import Evidence
from .._checks.outlook import Prospects
from .._checks.verdict import Probes
from .._common.codec import decode, encode
from .._common.errors import Problem
from .._dns.client import Question
from .._dns.results import Attempt, ProbeRequest, Unprobed
from .._dns.sightings import Sighting
from .._kube.objects import Obj, Ref
from .._observe.chronicle import Entry
from .._observe.observation import Network
from .._observe.probing import THROUGH_API
from .._observe.revisions import Revision
from .._observe.status import Status
from .._plan.file_plan import RoleCall
from .._plan.plan import Plan

INSPECTIONS = ("audit", "diagnose", "drill", "export", "status")


@dataclass
class Probing:
    """Who is to send which queries, and the latest results."""

    questions: list[Question]
    request: ProbeRequest
    # Each host with the Node that it seems to be.
    hosts: dict[str, str] = field(default_factory=dict)
    is_sampled: bool = False
    # The nodes to ask from a pod, and that pod's image.
    pod_nodes: list[str] = field(default_factory=list)
    pod_source: Obj = field(default_factory=dict)
    of_hosts: Probes = field(default_factory=dict)
    of_pods: Probes = field(default_factory=dict)
    # Stands in where no host can send queries.
    through_api: Attempt = field(default_factory=Unprobed)

    @property
    def results(self) -> Probes:
        of_hosts = {host: result for host, result in self.of_hosts.items() if host in self.hosts}
        of_pods = {f"a pod on {node}": result for node, result in self.of_pods.items()}
        return {**({THROUGH_API: self.through_api} if self.through_api else of_hosts), **of_pods}


@dataclass
class Run:
    """What a change and an inspection both know of the cluster."""

    distribution: str
    status: Status
    crash: Finding | None
    probing: Probing
    # The nodes that may get a replica, and those of them whose own resolvers it would use.
    places: list[str]
    forwarding: list[str]
    notes: list[str]


class Intent(NamedTuple):
    """A change in words: a line for each part, and one for the whole."""

    lines: list[str]
    headline: str = ""


@dataclass
class Texts:
    """A Corefile and the files beside it, by key, before a change and after it."""

    old: dict[str, str]
    new: dict[str, str]
    is_of_cache: bool = False
    # What was answered under the old ones.
    names_to_keep: list[Question] = field(default_factory=list)


@dataclass
class Change(Run):
    plan: Plan
    intent: Intent
    is_preview: bool = False
    # The live objects that it writes.
    touched: list[str] = field(default_factory=list)
    needs_canary: bool = False
    # Empty unless the old answers and the new are still to be compared. Those of CoreDNS come first.
    texts: list[Texts] = field(default_factory=list)
    # The queries that were compared, if none has lost its answer.
    compared: int = 0
    places_pods: bool = False
    # Whether it takes up what a killed run has left.
    resumes: bool = False
    # Whether the pods are replaced even if their template stays, so that they get their nodes' new resolvers.
    renews: bool = False
    # The queries before the change, and the DNS pods of that time with their nodes.
    baseline: Probes = field(default_factory=dict)
    old_pods: dict[str, str] = field(default_factory=dict)
    # The checksums of the Corefiles that those have loaded, and of the canary's.
    old_corefiles: list[str] = field(default_factory=list)
    tried_corefile: str = ""
    oversight: Oversight = field(default_factory=Oversight)
    # The questions that may owe their answer to a killed run's change.
    gained_keys: list[str] = field(default_factory=list)
    undo: UndoOutcome | None = None
    # The number under which it was stored.
    revision: int = 0
    # Set if a policy is there but does not hold.
    unheld: Problem | None = None


@dataclass
class UndoOutcome:
    # Neither is set if the change had not begun.
    is_done: bool = False
    is_stuck: bool = False
    # The objects in which another writer's later values stay.
    overruled: list[str] = field(default_factory=list)


@dataclass
class Inspection(Run):
    version: str
    # Empty if no CoreDNS was found.
    workload: str
    # Those that rest on no query.
    findings: list[Finding] = field(default_factory=list)
    # See Plan.resolver_nodes.
    resolver_nodes: dict[str, list[str]] = field(default_factory=dict)
    prospects: Prospects | None = None
    evidence: Evidence | None = None
    # For a status: the main settings of the live objects in words, and the revisions, oldest first.
    live: dict[str, str] = field(default_factory=dict)
    revisions: list[Revision] = field(default_factory=list)


@dataclass
class Export(Run):
    # By name. A file without a text is removed, if an earlier export has left it.
    files: dict[str, str]
    summary: list[str]


@dataclass
class Drill(Run):
    version: str
    workload: Ref
    # That of all the pods behind the Service.
    selector: str
    network: Network
    events: list[str]
    # The probe pods' names follow from it.
    round_id: str
    # Why a node has no probe pod.
    troubles: dict[str, str] = field(default_factory=dict)
    started_at: str = ""
    sightings: dict[str, Sighting] = field(default_factory=dict)
    latency: dict[str, Obj] = field(default_factory=dict)
    chronicle: list[Entry] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def causes_events(self) -> bool:
        return set(self.events) != {"watch"}


@dataclass
class State:
    # The role's entry point: site, restore, or one of INSPECTIONS.
    purpose: str
    # The playbook's process, and how many hosts it works on at a time.
    process: str = ""
    forks: int = 1
    phase: str = "plan"
    run: Run | None = None
    # What went wrong, and what came of it. A run goes on after a failure, to undo it, and fails once, at its end.
    problems: list[Problem] = field(default_factory=list)
    # Set from the moment at which the run tries to take the lock.
    lock_holder: str = ""
    # The API's address that answered last.
    endpoint: str = ""
    # The variables of a revision that take the place of the run's own, if there is a sentence that says so.
    variables: Obj = field(default_factory=dict)
    recalled: str = ""
    # In a phase on the servers: the calls that are left, and what has failed, by server.
    calls: list[RoleCall] = field(default_factory=list)
    failed_servers: dict[str, str] = field(default_factory=dict)

    @property
    def change(self) -> Change:
        return cast(Change, self.run)

    @property
    def inspection(self) -> Inspection:
        return cast(Inspection, self.run)

    @property
    def drill(self) -> Drill:
        return cast(Drill, self.run)

    @property
    def export(self) -> Export:
        return cast(Export, self.run)

    @property
    def restarts_servers(self) -> bool:
        return isinstance(self.run, Change) and bool(self.run.plan.files.restart)

    def dump(self) -> str:
        return json.dumps(encode(self))

    @classmethod
    def load(cls, text: str) -> State:
        return decode(cls, json.loads(text))

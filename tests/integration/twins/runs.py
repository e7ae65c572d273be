"""The collection's plan and writes, without the steps that need pods."""

import functools
from random import Random
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._change.hold_proof import await_effect
from ansible_collections.clusterdns.coredns.plugins.module_utils._change.waiting import Waiter
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.connecting import connect_with_kubeconfig
from ansible_collections.clusterdns.coredns.plugins.module_utils._kube.marks import delete_if
from ansible_collections.clusterdns.coredns.plugins.module_utils._workflow.planning import (
    Request,
    observe_situation,
    plan_with_dry_run,
)
from lab import Lab
from lab.kube import Object
from unit import builders

from integration.twins.releases import ENVIRONMENT, TOLERATIONS


def _pod_patch(**pod: Any) -> Object:
    return {"kind": "Deployment", "spec": {"template": {"spec": pod}}}


_OWN_FILES = _pod_patch(
    volumes=[{"name": "ours", "configMap": {"name": "ours"}}],
    containers=[{"name": "coredns", "volumeMounts": [{"name": "ours", "mountPath": "/etc/ours"}]}],
)
_OWN_ENVIRONMENT = _pod_patch(
    containers=[{"name": "coredns", "env": [ENVIRONMENT[0], {"name": "GOMAXPROCS", "value": "2"}]}]
)
_ANNOTATIONS = {"annotations": {"team": 'a "b" \\ \n é'}}
_METADATA = [
    {"kind": "Deployment", "spec": {"minReadySeconds": 3, "template": {"metadata": _ANNOTATIONS}}},
    {"kind": "Service", "metadata": _ANNOTATIONS},
]
# A run takes a few of these groups, and one choice from each.
_CHOICES: list[list[Object]] = [
    [{"mode": "per_node"}, {"replicas": 2}, {"min_replicas": 3}],
    [{"max_surge": 3}, {"max_unavailable": 0}, {"max_surge": 0}],
    [
        {"resources": {"limits": {"memory": "0.5Gi"}}},
        {"resources": {"limits": {"cpu": "500m"}, "requests": {"cpu": 0.2}}},
        {"resources": {"requests": {"memory": "150Mi"}, "limits": {"memory": "170Mi"}}},
        {"resources": {"limits": {"memory": None}}},
    ],
    [{"image": "registry.example/coredns:v1.11.2"}, {"image": "registry.example/coredns:v1.13.1"}],
    [{"tolerations": TOLERATIONS[:1]}, {"tolerations": TOLERATIONS[:2], "node_loss_toleration_seconds": 10}],
    [{"node_selector": {"disk": "ssd"}}, {"node_selector": {"kubernetes.io/os": "linux"}}],
    [{"static_hosts": {"nas.home": "192.0.2.7"}}, {"log_queries": True}, {"stub_zones": {"corp.example": "192.0.2.1"}}],
    [
        {"patches": [_OWN_ENVIRONMENT]},
        {"patches": _METADATA},
        {"patches": [_OWN_FILES], "corefile_lines": "import /etc/ours/extra"},
    ],
]


def some_variables(random: Random) -> Object:
    groups = random.sample(_CHOICES, random.randint(0, 5))
    return {name: value for group in groups for name, value in random.choice(group).items()}


class Runs:
    """Call it from inside the hub's network namespace."""

    def __init__(self, lab: Lab, **variables: Any) -> None:
        self._api, self._variables = connect_with_kubeconfig(str(lab.kubeconfig), None, None, None), variables

    def plan(self, variables: Object, restoring: bool = False) -> tuple[Any, list[str]]:
        """Raises DnsError for a refusal."""
        request = Request(
            restoring, builders.settings(**self._variables | variables), [], {}, False, builders.TEMPLATES
        )
        plan, differences = plan_with_dry_run(self._api, request, observe_situation(self._api, request))
        return plan, list(map(str, differences))

    def write(self, plan: Any) -> None:
        for ref in filter(plan.desired, plan.scope):
            self._api.update(ref, functools.partial(plan.converged, ref))
        for ref in (ref for ref in plan.scope if not plan.desired(ref)):
            delete_if(self._api, ref)
        problem = await_effect(self._api, Waiter(30), plan)
        assert problem is None, problem

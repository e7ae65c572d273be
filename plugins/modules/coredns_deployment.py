#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: coredns_deployment
short_description: Enforce the replica count and rollout strategy of CoreDNS
version_added: 0.1.0
description:
  - Sets the replica count and the rollout strategy of a Deployment on any cluster, and touches no other field
    of it.
  - Refuses a count or strategy with which a rollout could never finish, and a O(max_unavailable) that could stop all
    of several replicas at once.
  - Refuses objects that a newer release of this collection wrote, and any change during a run of the role.
  - In the role's per-node mode the Deployment stays at 0, so O(replicas) and O(min_replicas) have no effect. The
    strategy, the wait and RV(ready_replicas) are then those of the DaemonSet, and a note says so.
  - Works on a Deployment that belongs to Helm, Flux or Argo CD, with a note that they may reset the change.
  - Never fights an autoscaler in the Deployment's namespace. A cluster-proportional-autoscaler gets the floor in its
    ConfigMap, or is pinned there for O(replicas). A HorizontalPodAutoscaler gets either value as its floor. A higher
    floor of the autoscaler's own stays.
  - Frees a rollout that is stuck because required anti-affinity leaves no room for an extra pod. Without
    O(max_unavailable), a live value of 0 that deadlocks becomes 1. If only the old pods have the rule, the value is 1
    for the length of that rollout, and Pending pods that the scheduler does not try again are deleted.
  - Waits until every pod is updated and ready. Pods on nodes that are not ready are not waited for.
author: clusterdns.coredns maintainers (!UNKNOWN)
extends_documentation_fragment:
  - clusterdns.coredns._deployment
  - kubernetes.core.k8s_auth_options
attributes:
  check_mode:
    description: The API validates the change by dry run. Nothing is written or waited for.
    support: full
  diff_mode:
    description: Shows the count and the strategy before and after.
    support: full
options:
  replicas:
    description: Exactly this many pods, from 1 to 1000. Mutually exclusive with O(min_replicas).
    type: raw
  min_replicas:
    description: At least this many pods. A higher live count is kept.
    type: raw
  max_unavailable:
    description:
      - How many pods a rollout may stop before their replacements are ready, as a number or a percentage.
      - V(auto) is 1, or 0 for a single replica. Left as it is by default.
    type: raw
  max_surge:
    description:
      - How many extra pods a rollout may start, as a number or a percentage.
      - V(auto) is 1. Left as it is by default.
    type: raw
  wait:
    description: Whether to wait for the rollout.
    type: bool
    default: true
  wait_timeout:
    description: Seconds after which the task fails, naming the pod that is not ready and the reason.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Keep at least three replicas, with a strategy that cannot deadlock
  clusterdns.coredns.coredns_deployment:
    kubeconfig: ~/.kube/config
    context: production
    min_replicas: 3
    max_unavailable: auto
    max_surge: auto

- name: Wait for a rollout that something else began, on a k3s server and with its own credentials
  clusterdns.coredns.coredns_deployment:
    kubeconfig: /etc/rancher/k3s/k3s.yaml
    wait_timeout: 120
  become: true

- name: Give a token to all modules of the action group
  module_defaults:
    group/clusterdns.coredns.api:
      host: https://192.0.2.1:6443
      api_key: "{{ vault_kubernetes_token }}"
      ca_cert: cluster-ca.crt
  block:
    - name: Keep exactly two replicas
      clusterdns.coredns.coredns_deployment:
        replicas: 2
"""

RETURN = r"""
replicas:
  description: The count that the Deployment now asks for.
  returned: success
  type: int
ready_replicas:
  description: How many pods are ready.
  returned: success
  type: int
max_unavailable:
  description: The value now in force; null under the Recreate strategy.
  returned: success
  type: raw
max_surge:
  description: The value now in force; null under the Recreate strategy.
  returned: success
  type: raw
autoscaler:
  description: The object that owns the count, or an empty string.
  returned: success
  type: str
notes:
  description: What was done beyond the options given, such as freeing a stuck rollout.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._common.entry import run_module
from ..module_utils._kube.connecting import connect_by_options, with_connection_options
from ..module_utils._kube.objects import Ref
from ..module_utils._kube.scale import Wanted
from ..module_utils._kube.strategy import refuse_standstill
from ..module_utils._module.enforce import enforce
from ..module_utils._settings import values

PARSERS: dict[str, values.Parser[Any]] = {
    "replicas": values.replica_count,
    "min_replicas": values.replica_count,
    "max_unavailable": values.amount,
    "max_surge": values.amount,
}


def work(module: AnsibleModule) -> dict[str, Any]:
    given = module.params
    wanted = Wanted(**{name: parse(given[name], name) for name, parse in PARSERS.items() if given[name] is not None})
    refuse_standstill(wanted.max_unavailable, wanted.max_surge)
    seconds = values.integer(1, 86400)(given["wait_timeout"], "wait_timeout") if given["wait"] else None
    ref = Ref(
        "Deployment", values.object_name(given["name"], "name"), values.object_name(given["namespace"], "namespace")
    )
    return enforce(connect_by_options(module), ref, wanted, module.check_mode, seconds)


def main() -> None:
    options = {
        "name": {"type": "str", "default": "coredns"},
        "namespace": {"type": "str", "default": "kube-system"},
        **{name: {"type": "raw"} for name in PARSERS},
        "wait": {"type": "bool", "default": True},
        "wait_timeout": {"type": "int", "default": 300},
    }
    exclusive = [("replicas", "min_replicas")]
    module = AnsibleModule(with_connection_options(options), mutually_exclusive=exclusive, supports_check_mode=True)
    run_module(module, work)


if __name__ == "__main__":
    main()

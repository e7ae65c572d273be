#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: coredns_info
short_description: Read the state of a cluster's DNS
version_added: 0.1.0
description:
  - Reports the CoreDNS workload, its pods, its Service and its Corefile, on any cluster. It only reads.
  - A ready pod is no proof that DNS works. Use M(clusterdns.coredns.dns_probe) for that.
author: clusterdns.coredns maintainers (!UNKNOWN)
extends_documentation_fragment:
  - clusterdns.coredns._deployment
  - kubernetes.core.k8s_auth_options
attributes:
  check_mode:
    description: The module never changes anything.
    support: full
  diff_mode:
    description: There is nothing to show.
    support: N/A
"""

EXAMPLES = r"""
- name: Read the admin kubeconfig of a k3s server
  ansible.builtin.slurp:
    src: /etc/rancher/k3s/k3s.yaml
  become: true
  no_log: true
  register: admin

- name: Read the state of cluster DNS with it, from the controller
  clusterdns.coredns.coredns_info:
    kubeconfig: "{{ admin.content | b64decode | from_yaml }}"
    host: https://{{ ansible_host }}:6443
  delegate_to: localhost
  register: dns

- name: Require a finished rollout
  ansible.builtin.assert:
    that: dns.rollout_complete
"""

RETURN = r"""
kubernetes_version: {description: The version of the API server., returned: success, type: str}
exists: {description: Whether there is such a workload., returned: success, type: bool}
mode:
  description: V(spread) for a Deployment; V(per_node) for a DaemonSet beside a Deployment at 0.
  returned: when it exists
  type: str
replicas: {description: How many pods there should be., returned: when it exists, type: int}
ready_replicas: {description: How many are ready., returned: when it exists, type: int}
max_unavailable: {description: Of the rollout strategy., returned: when it exists, type: raw}
max_surge: {description: Of the rollout strategy., returned: when it exists, type: raw}
image: {description: The image of the first container., returned: when it exists, type: str}
resources: {description: Its requests and limits., returned: when it exists, type: dict}
rollout_complete: {description: Whether every pod is updated and ready., returned: when it exists, type: bool}
rollout_obstacle: {description: What an unfinished rollout waits for., returned: when it exists, type: str}
addon: {description: The k3s Addon that owns the workload; empty if none does., returned: when it exists, type: str}
corefile: {description: The Corefile that the pods mount., returned: when it exists, type: str}
pods:
  description: The pods, each with C(name), C(node), C(addresses), C(ready) and C(trouble).
  returned: when it exists
  type: list
  elements: dict
service:
  description:
    - The Service in front of the pods, with C(name), C(uid), C(addresses) and C(traffic_distribution).
    - Of several, it is the one that pods are told to ask, directly or through a node-local cache.
  returned: when it exists
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._common.entry import run_module
from ..module_utils._kube.connecting import connect_by_options, with_connection_options
from ..module_utils._module.info import read_info
from ..module_utils._settings.values import object_name


def work(module: AnsibleModule) -> dict[str, Any]:
    name, namespace = (object_name(module.params[option], option) for option in ("name", "namespace"))
    return {"changed": False, **read_info(connect_by_options(module), name, namespace)}


def main() -> None:
    options = {"name": {"type": "str", "default": "coredns"}, "namespace": {"type": "str", "default": "kube-system"}}
    run_module(AnsibleModule(with_connection_options(options), supports_check_mode=True), work)


if __name__ == "__main__":
    main()

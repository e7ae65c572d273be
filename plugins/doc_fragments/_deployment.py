"""Options that the modules share. Private: it may change in any release."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: The name of the Deployment.
    type: str
    default: coredns
  namespace:
    description: Its namespace.
    type: str
    default: kube-system
requirements:
  - kubernetes >= 28.1.0, the Python client, where the task runs
"""

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _advance
short_description: Take a run one phase further
description:
  - Private to the role C(clusterdns.coredns.cluster_dns). It may change or go in any release.
author: clusterdns.coredns maintainers (!UNKNOWN)
options:
  selection: {description: The cluster's hosts., type: dict, required: true}
  purpose: {description: The entry point of the role. It begins a run., type: str}
  results: {description: What each role for the servers has last returned., type: dict}
"""

EXAMPLES = "\n- {name: Use the role, ansible.builtin.include_role: {name: clusterdns.coredns.cluster_dns}}\n"

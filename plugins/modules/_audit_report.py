#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _audit_report
short_description: Show an audit's findings, and write its report
description:
  - Private to the role C(clusterdns.coredns.cluster_dns). It may change or go in any release.
author: clusterdns.coredns maintainers (!UNKNOWN)
options:
  run: {description: The state of the run., type: dict, required: true}
"""

EXAMPLES = r"""
- name: Use the role instead
  ansible.builtin.include_role:
    name: clusterdns.coredns.cluster_dns
"""

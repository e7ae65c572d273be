#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _prepare
short_description: Plan the files of a k3s server that has not started
description: [Private to the roles C(k3s_addon) and C(k3s_manifest). It may change or go in any release.]
author: clusterdns.coredns maintainers (!UNKNOWN)
options: {states: {description: The wanted state of C(addon) and of C(manifest)., type: dict, required: true}}
"""

EXAMPLES = "\n- {name: Use the role, ansible.builtin.include_role: {name: clusterdns.coredns.k3s_manifest}}\n"

#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _on_host
short_description: Read a server's files, or see cluster DNS from a node
description:
  - Private to the role C(clusterdns.coredns.cluster_dns). It may change or go in any release.
  - It is a JSONARGS module, and brings the few files that it needs. To pack and to load AnsibleModule would take
    three times as long as the work, on every host.
author: clusterdns.coredns maintainers (!UNKNOWN)
options:
  archive: {description: "A zip file of the collection's code for hosts, in base64.", type: str, required: true}
  function: {description: The function in it to call., type: str, required: true}
  request: {description: Its argument., type: dict, required: true}
"""

EXAMPLES = "\n- {name: Use the role, ansible.builtin.include_role: {name: clusterdns.coredns.cluster_dns}}\n"

import base64
import json
import pkgutil
import sys
import tempfile

ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


def main() -> None:
    if not ARGUMENTS.startswith("{"):  # ansible-test runs the file as it stands.
        return
    given = json.loads(ARGUMENTS)
    try:
        # A file without a name, so that a kill leaves none behind.
        with tempfile.TemporaryFile(buffering=0) as archive:
            archive.write(base64.b64decode(given["archive"]))
            sys.path.insert(0, f"/proc/self/fd/{archive.fileno()}")
            result = {"changed": False, "value": pkgutil.resolve_name(given["function"])(given["request"])}
    except OSError as error:
        result = {"failed": True, "msg": str(error)}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()

"""A stand-in for systemctl, with the verbs that people and Ansible use on one service."""

import argparse
import sys
from pathlib import Path

from lab.errors import LabError
from lab.guest import control

NOT_RUNNING = 3


def main() -> int:
    parser = argparse.ArgumentParser(prog="systemctl", description=__doc__)
    verbs = ["start", "stop", "restart", "is-active", "is-enabled", "show", "cat", "daemon-reload"]
    parser.add_argument("verb", choices=verbs)
    parser.add_argument("unit", nargs="?", default="")
    parser.add_argument("-p", "--property", action="append", default=[])
    parser.add_argument("--value", action="store_true")
    parser.add_argument("-q", "--quiet", action="store_true")
    parser.add_argument("-l", "--full", "--no-pager", action="store_true", help="has no effect")
    options = parser.parse_intermixed_args()
    if options.verb == "daemon-reload":  # Unit files are read at every start.
        return 0
    if not options.unit:
        parser.error("name a unit")

    properties = control.request(control.SOCKET, options.verb, options.unit.removesuffix(".service"))
    if options.verb == "show":
        wanted = [name for names in options.property for name in names.split(",")] or properties
        for name in filter(properties.__contains__, wanted):
            print(properties[name] if options.value else f"{name}={properties[name]}")
    elif options.verb == "is-active":
        if not options.quiet:
            print(properties["ActiveState"])
        return 0 if properties["ActiveState"] == "active" else NOT_RUNNING
    elif properties["LoadState"] != "loaded":
        raise LabError(f"Unit {properties['Id']} not found.")
    elif options.verb == "is-enabled" and not options.quiet:
        print(properties["UnitFileState"])
    elif options.verb == "cat":
        print(f"# {properties['FragmentPath']}\n{Path(properties['FragmentPath']).read_text()}", end="")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except LabError as error:
        sys.exit(str(error))

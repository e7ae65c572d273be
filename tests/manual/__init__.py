"""Generates the variable reference from the role's argument specs."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/variables.md"

INTRODUCTION = """\
<!-- Generated from roles/cluster_dns/meta/argument_specs.yml by "make docs". -->

# Variables

None is required. Set them for all servers alike: in `group_vars`, in the play, or with `-e`.

- Numbers and booleans may be strings, as `-e` and INI inventories give them. A list or mapping may be JSON text, and a
  list of words may be separated by commas. An empty value means the default.
- Some variables [stop the run](revisions.md) if they were in force and are undefined now.
- A wrong value, a near miss of one of these names, or a value that differs between servers stops the run before any
  change. Other names with the same prefix, such as `cluster_dns_ip`, are ignored, and one warning lists them.

| Variable, or ↳ its key | Default | Meaning |
| --- | --- | --- |
"""


def variables_page() -> str:
    specs = yaml.safe_load((ROOT / "roles/cluster_dns/meta/argument_specs.yml").read_text())
    rows = []
    for name, option in specs["argument_specs"]["main"]["options"].items():
        rows.append(_row(f"`{name}`", option))
        rows += [_row(f"↳ `{key}`", each) for key, each in option.get("options", {}).items()]
    return INTRODUCTION + "".join(rows)


def _row(name: str, option: dict[str, Any]) -> str:
    def shown(value: object) -> str:
        return f"`{json.dumps(value).replace(chr(34), '')}`"

    choices = ", ".join(map(shown, option.get("choices", [])))
    default = "" if option.get("default") in (None, [], {}) else shown(option["default"])
    meaning = re.sub(r"C\(([^()]*)\)", r"`\1`", option["description"])
    meaning += f" It is one of {choices}." if choices else ""
    return f"| {name} | {'required' if option.get('required') else default} | {meaning} |\n"

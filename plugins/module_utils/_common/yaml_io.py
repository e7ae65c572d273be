"""YAML in and out. The import is guarded so that a missing library gets a message with the remedy."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.common.yaml import SafeLoader

# The Kubernetes client depends on PyYAML, so the message about the missing client covers it.
with contextlib.suppress(ImportError):
    import yaml


# Go's YAML parser takes more words for booleans and numbers (y, n, 1e3) than PyYAML quotes by itself.
_MAY_BE_TYPED = re.compile(r"[yn]|[-+.0-9][-+._0-9a-fox]*", re.IGNORECASE)
# This quotes more than it must, but a manifest that changed its spelling would be written and applied again.
_QUOTED_IN_FILES = re.compile(r"[yYnN]|[-+.0-9].*")


@dataclass(frozen=True)
class OneLine:
    """A mapping or a list that is dumped in flow style."""

    value: Any


def _dumper(quote: str, quoted: re.Pattern[str], unsafe: Iterable[str] = ()) -> Any:
    """Text with one of the `unsafe` marks gets the tag that keeps Ansible from templating it."""

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def represent_text(dumper: Any, text: str) -> Any:
        style = "|" if "\n" in text else quote if quoted.fullmatch(text) else None
        tag = "!unsafe" if any(mark in text for mark in unsafe) else "tag:yaml.org,2002:str"
        return dumper.represent_scalar(tag, text, style=style)

    def represent_one_line(dumper: Any, wrapped: OneLine) -> Any:
        node = dumper.represent_data(wrapped.value)
        node.flow_style = True
        return node

    Dumper.add_representer(str, represent_text)
    Dumper.add_representer(OneLine, represent_one_line)
    return Dumper


def dump_documents(objects: Iterable[Any]) -> str:
    return yaml.dump_all(
        objects, Dumper=_dumper('"', _QUOTED_IN_FILES), explicit_start=True, sort_keys=True, width=1 << 20
    )


def dump_inline(value: Any) -> str:
    """On one line, so that it can be copied from a message. Ansible would print a backslash before a double quote."""
    return str(yaml.dump(value, Dumper=_dumper("'", _MAY_BE_TYPED), default_flow_style=True, width=1 << 20)).strip()


def load_yaml(text: str, typed: bool = True) -> list[Any]:
    """Every document. Dates stay text, as they do for Kubernetes; without `typed`, all scalars do."""
    kinds = ("timestamp", "value") if typed else ("timestamp", "value", "bool", "int", "float", "null")

    # libyaml, like Go's parser, takes tabs where PyYAML's own does not.
    class Loader(SafeLoader):  # type: ignore[misc]
        pass

    for kind in kinds:
        Loader.add_constructor(f"tag:yaml.org,2002:{kind}", Loader.construct_scalar)
    return list(yaml.load_all(text, Loader))


def load_documents(text: str) -> list[dict[str, Any]]:
    """The objects of a manifest, lists unfolded. Text that is no YAML has none."""
    try:
        documents = [each for each in load_yaml(text) if isinstance(each, dict)]
    except yaml.YAMLError:
        return []
    return [item for each in documents for item in each.get("items") or [each] if isinstance(item, dict)]


def dump_variables(variables: dict[str, Any]) -> str:
    """For a file of Ansible's, which would take CoreDNS's double braces for a template."""
    dumper = _dumper('"', _QUOTED_IN_FILES, unsafe=("{{", "{%", "{#"))
    return str(yaml.dump(variables, Dumper=dumper, sort_keys=False, width=1 << 20))

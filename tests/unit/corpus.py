"""Corefiles in the shapes of the installers, each also as people type it, and a value for each variable."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible_collections.clusterdns.coredns.plugins.module_utils._plan.corefile import edit_corefile
from unit.builders import settings

SHAPES = {path.name: path.read_text() for path in sorted(Path(__file__).with_name("corefiles").iterdir())}
TYPINGS: dict[str, Callable[[str], str]] = {
    "as installed": str,
    "tabs": lambda text: re.sub(r"(?m)^ +", lambda indent: "\t" * -(-len(indent.group()) // 4), text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "comments": lambda text: re.sub(r"(?m)^( +)(forward|cache|health)(.*)", r"\1# Ask {us} first.\n\1\2\3 # why", text),
    "no final newline": str.rstrip,
}
CORPUS = {f"{shape}, {name}": typed(text) for shape, text in SHAPES.items() for name, typed in TYPINGS.items()}
VARIABLES: dict[str, Any] = {
    "lameduck_seconds": 7,
    "upstreams": ["192.0.2.1", "192.0.2.2"],
    "stub_zones": {"corp.example": "192.0.2.3", "two.example": "192.0.2.4"},
    "forward": {"policy": "round_robin", "max_concurrent": 50, "transport": "tcp"},
    "static_hosts": {"nas.k8s.local": ["192.0.2.7", "2001:db8::7"], "*.apps.example": "192.0.2.80"},
    "rewrites": [{"from": "api.corp.example", "to": "kubernetes.default.svc.cluster.local"}],
    "block_aaaa": True,
    "cache": {"seconds": 60, "prefetch": 5, "serve_stale_seconds": 600},
    "log_queries": True,
    "corefile_lines": "# Refuses ANY.\nany",
    "corefile_blocks": "lan:53 {\n\twhoami\n}",
}


def edit(text: str, port: int = 53, **variables: Any) -> str:
    return edit_corefile(text, settings(**variables), "cluster.local", (), port)

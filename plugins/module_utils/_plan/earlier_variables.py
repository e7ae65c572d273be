"""The guarded variables of a run that stored no revision, as far as a plan would take away what that run wrote."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence

from .._common.errors import DnsError
from .._corefile.model import Directive
from .._corefile.own_names import HOST, REWRITE, SUFFIX_REWRITE, ZONE, OwnName, own_names
from .._corefile.served import Corefile, keys_of
from .._dns.resolvers import RESOLVER_FILES
from .._kube import names
from .._kube.list_items import by_item
from .._kube.merge import Edit, matches_stored, put, value_at
from .._kube.objects import Obj
from .._observe.observation import Observation
from .._settings.settings import Settings
from .corefile_forwarding import MOST_IN_FLIGHT
from .plan import Plan

# Defaults and the variables with a structure write these.
_OTHERS_PLUGINS = ("health", "cache", "log", "hosts")
_REPEATABLE = ("forward", "import", "rewrite", "template")
_AAAA_BLOCK = ["template", "IN", "AAAA"]
_DEFAULT_OPTIONS = (["policy", "sequential"], ["max_concurrent", str(MOST_IN_FLIGHT)])
_TRANSPORTS = {"force_tcp": "tcp", "prefer_udp": "udp"}


def earlier_variables(edits: Sequence[Edit], seen: Observation, plan: Plan, settings: Settings) -> Obj:
    """`edits` are what the earlier run made of the ConfigMap and the Deployment."""
    is_per_node = seen.dns.workload != seen.installed and plan.serving == plan.refs.deployment
    found: Obj = {"mode": "per_node"} if is_per_node else {}
    if resources := _resources(edits, seen, plan):
        found["resources"] = resources
    for edit in (each for each in edits if each.path == names.COREFILE_PATH and "corefile" not in settings.given):
        # One that cannot be read serves no name.
        with contextlib.suppress(DnsError):
            found |= _of_corefile(edit.was, edit.now, plan.corefile, plan.network.port)
    return found


def _resources(edits: Sequence[Edit], seen: Observation, plan: Plan) -> Obj:
    ours = [each for each in by_item(edits) if each.path[-3:-2] == ["resources"]]
    # A run raises the limit by itself, and never lowers it again.
    if value_at(seen.installed, names.RAISED_LIMIT):
        ours = [each for each in ours if each.path[-2:] != ["limits", "memory"]]
    planned, resources = plan.desired(plan.refs.deployment), dict[str, Obj]()
    for each in ours:
        resources.setdefault(each.path[-2], {})[each.path[-1]] = each.now
    return {} if all(matches_stored(value_at(planned, each.path), each.now) for each in ours) else resources


def _of_corefile(base: str, ours: str, planned: str, port: int) -> Obj:
    others = {each for text in (base, planned) for each in own_names(text, {}, port)}
    written, *rest = (Corefile.read(text, port) for text in (ours, base, planned))
    heads = "\n".join(" ".join(each.words) for each in written.walk()).replace("\\", "")
    named = [each for each in own_names(ours, {}, port) if _is_in_our_spelling(each, heads)]
    found = _of_names([each for each in named if each not in others])
    main, *other_mains = (each.block_for(".") or Directive() for each in (written, *rest))
    if options := dict(_forward_options(written, rest)):
        found["forward"] = options
    lines = _only_in(main, other_mains)
    if any(each.words == _AAAA_BLOCK for each in lines):
        found["block_aaaa"] = True
    lines = [each for each in lines if not _is_from_other_variables(each, named)]
    zones = {".", *(each.name for each in named if each.kind == ZONE)}
    known = {tuple(block.words) for each in rest for block in each.body}
    blocks = [each for each in written.body if tuple(each.words) not in known]
    blocks = [each for each in blocks if not zones.intersection(key.zone for key in keys_of(each))]
    # The other variables cannot change a plugin that the block has anyway.
    if any(other_mains[-1].find(each.name) and each.name not in _REPEATABLE for each in lines):
        return {"corefile": ours}
    texts = {"corefile_lines": "".join(map(str, lines)), "corefile_blocks": "".join(map(str, blocks))}
    return found | {name: text.strip() for name, text in texts.items() if text}


def _is_in_our_spelling(named: OwnName, heads: str) -> bool:
    """Any other has come from a variable of free text."""
    if named.name == ".":
        return named.targets != RESOLVER_FILES[:1]
    if named.kind == ZONE:
        return all(re.search(r":\d+$", each) for each in named.targets)
    if named.kind == HOST:
        return not named.name.startswith("*.") or f"template IN AAAA {named.name[2:]}" in heads
    return bool(re.search(rf"^rewrite stop\b.*\s?.*{re.escape(named.name)}", heads, re.MULTILINE))


def _only_in(block: Directive, others: Sequence[Directive]) -> list[Directive]:
    known = {each.meaning for other in others for each in other.body}
    return [each for each in block.body if each.meaning not in known]


def _is_from_other_variables(line: Directive, named: Sequence[OwnName]) -> bool:
    text = str(line).replace("\\", "")
    has_name = any(each.name != "." and each.name.removeprefix("*.") in text for each in named)
    return has_name or line.name in _OTHERS_PLUGINS or line.words == _AAAA_BLOCK or line.words[:2] == ["forward", "."]


def _forward_options(written: Directive, others: Sequence[Directive]) -> Iterator[tuple[str, str]]:
    ours, known = (
        [option.words for text in texts for each in text.walk() if each.name == "forward" for option in each.body]
        for texts in ([written], others)
    )
    for name, *values in (words for words in ours if words not in (*known, *_DEFAULT_OPTIONS)):
        if name in _TRANSPORTS:
            yield "transport", _TRANSPORTS[name]
        elif name in ("policy", "max_concurrent") and values:
            yield name, values[0]


def _of_names(lost: Sequence[OwnName]) -> Obj:
    found: Obj = {}
    for kind, name, targets in lost:
        if kind in (REWRITE, SUFFIX_REWRITE):
            rule = {"from": name, "to": targets[0], "match": "exact" if kind == REWRITE else "suffix"}
            found.setdefault("rewrites", []).append(rule)
        else:
            path = ["upstreams"] if name == "." else ["static_hosts" if kind == HOST else "stub_zones", name]
            found = put(found, path, list(targets))
    return found

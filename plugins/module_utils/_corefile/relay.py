"""A second server block on the loopback address, through which a block's forwarded queries go.

It does what one block cannot do in every release of CoreDNS. It lets a stub zone send rewritten names back to the
cluster's block, without a kubernetes plugin of its own. It gives a stub zone only the names that the cluster lacks.
And it gives outside names a cache apart from the cluster's.
"""

from __future__ import annotations

from .model import Directive, directive
from .served import Corefile, keys_of

LOOPBACK = "127.0.0.1"
# With one port for both, a name that the cluster's block passes on could come back to it.
BACK_TO_CLUSTER_PORT, OUTSIDE_PORT = 5363, 5364


def catch_all(block: Directive) -> Directive | None:
    """The forward that takes all of its names."""
    zones = [["."], [key.zone for key in keys_of(block)]]
    return next((each for each in block.body if each.name == "forward" and each.words[1:2] in zones), None)


def relay_of(corefile: Corefile, block: Directive) -> Directive | None:
    targets = (catch_all(block) or Directive()).words[2:]
    ports = [port for port in (BACK_TO_CLUSTER_PORT, OUTSIDE_PORT) if targets == [f"{LOOPBACK}:{port}"]]
    keys = [_keys(corefile, block, port) for port in ports]
    return next((each for each in corefile.body if each.words in keys), None)


def add_relay(corefile: Corefile, block: Directive, forward: Directive, port: int) -> Directive:
    keys = " ".join(_keys(corefile, block, port))
    relay = listen(corefile, keys, directive(forward.head, *forward.body), after=block)
    # Its health check would only measure the upstreams a second time.
    block.replace(forward, directive(f"forward . {LOOPBACK}:{port}", "max_fails 0"))
    return relay


def listen(corefile: Directive, keys: str, forward: Directive, after: Directive) -> Directive:
    block = directive(keys, f"bind {LOOPBACK}", "errors", forward)
    corefile.insert(block, next(iter(corefile.body[corefile.body.index(after) + 1 :]), None))
    return block


def _keys(corefile: Corefile, block: Directive, port: int) -> list[str]:
    return [f"{zone}:{port}" for zone in corefile.zones_of(block)]

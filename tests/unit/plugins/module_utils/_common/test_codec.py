import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ansible_collections.clusterdns.coredns.plugins.module_utils._common.codec import decode, encode


class Pair(NamedTuple):
    name: str
    values: list[int]


@dataclass
class Base:
    pairs: dict[str, list[Pair]] = field(default_factory=dict)
    maybe: Pair | None = None
    free: dict[str, Any] = field(default_factory=dict)


@dataclass
class Derived(Base):
    inner: Base | None = None


def test_every_value_comes_back_with_its_own_class():
    value = Derived({"a": [Pair("b", [1])]}, Pair("c", []), {"__class__": ["a user's key"]}, Derived())
    found = decode(Base, json.loads(json.dumps(encode(value))))
    assert (found, type(found.pairs["a"][0]), type(found.maybe)) == (value, Pair, Pair)

"""Dataclasses and named tuples to JSON's values and back, by their type hints. Only the controller uses it."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")
# Names a dataclass's own class, which may be a subclass of the one in the hint.
_CLASS = "__class__"
_hints = functools.cache(get_type_hints)


def encode(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        fields = {each.name: encode(getattr(value, each.name)) for each in dataclasses.fields(value)}
        return {_CLASS: type(value).__name__, **fields}
    if isinstance(value, (list, tuple)):
        return list(map(encode, value))
    return {key: encode(each) for key, each in value.items()} if isinstance(value, dict) else value


def decode(kind: type[T], data: Any) -> T:
    result: T = _decode(kind, data)
    return result


def _decode(kind: Any, data: Any) -> Any:
    if not isinstance(data, (list, dict)):
        return data
    arguments = get_args(kind)
    if type(None) in arguments:
        return _decode(arguments[0], data)
    if get_origin(kind) and isinstance(data, list):
        return [_decode(arguments[0], each) for each in data]
    if get_origin(kind) and isinstance(data, dict):
        return {key: _decode(arguments[-1], each) for key, each in data.items()}
    if hasattr(kind, "_fields"):
        return kind(*map(_decode, _hints(kind).values(), data))
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(data, dict):
        kind = next(each for each in (kind, *kind.__subclasses__()) if each.__name__ == data[_CLASS])
        return kind(**{name: _decode(_hints(kind)[name], each) for name, each in data.items() if name != _CLASS})
    return data

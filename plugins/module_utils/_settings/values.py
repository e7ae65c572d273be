"""Conversion of single values. Strings from `-e` and INI inventories mean the same as typed values."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeVar

from ansible.module_utils.parsing.convert_bool import boolean

from .._common.errors import DnsError
from .._common.text import shortened
from .._kube.strategy import AUTO, Amount

T = TypeVar("T")
# Takes a value and the name to blame for it.
Parser = Callable[[Any, str], T]

MOST_REPLICAS = 1000


def reject(value: Any, path: str, expected: str) -> NoReturn:
    raise DnsError(f"{path} is {shortened(json.dumps(value))}, but must be {expected}.")


def _whole(value: Any) -> int | None:
    found = re.fullmatch(r"([+-]?[0-9]{1,12})(\.0+)?", str(value).strip())
    return int(found.group(1)) if found else None


def integer(least: int, most: int) -> Parser[int]:
    def parse(value: Any, path: str) -> int:
        number = _whole(value)
        if number is None or not least <= number <= most:
            reject(value, path, f"a whole number from {least} to {most}")
        return number

    return parse


replica_count = integer(1, MOST_REPLICAS)


def percentage(value: Any, path: str) -> int:
    return integer(1, 1000)(value.strip().removesuffix("%") if isinstance(value, str) else value, path)


def amount(value: Any, path: str) -> Amount:
    if str(value).strip().lower() == AUTO:
        return AUTO
    percent = str(value).strip().endswith("%")
    number = _whole(str(value).strip().removesuffix("%"))
    if number is None or not 0 <= number <= (100 if percent else MOST_REPLICAS):
        reject(value, path, f"auto, a whole number from 0 to {MOST_REPLICAS}, or a percentage from 0% to 100%")
    return f"{number}%" if percent else number


def flag(value: Any, path: str) -> bool:
    try:
        return bool(boolean(value))
    except TypeError:
        reject(value, path, "true or false")


def flag_or_auto(value: Any, path: str) -> bool | str:
    try:
        return AUTO if str(value).strip().lower() == AUTO else flag(value, path)
    except DnsError:
        reject(value, path, "auto, true or false")


def text(value: Any, path: str) -> str:
    if not isinstance(value, str):
        reject(value, path, "text")
    return value.strip()


def matching(pattern: str, expected: str) -> Parser[str]:
    def parse(value: Any, path: str) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value.strip()):
            reject(value, path, expected)
        return value.strip()

    return parse


object_name = matching(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", "the name of a Kubernetes object")


def choice(*choices: str) -> Parser[str]:
    return matching("|".join(choices), f"{', '.join(choices[:-1])} or {choices[-1]}")


def structure(value: Any) -> Any:
    """`-e name='{"a": 1}'` arrives as text."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with contextlib.suppress(ValueError):
            return json.loads(value)
    return value


def mapping(value: Any, path: str, keys: Collection[str] = ()) -> dict[str, Any]:
    value = structure(value)
    if not isinstance(value, dict):
        reject(value, path, "a mapping")
    for key in value:
        if keys and key not in keys:
            raise DnsError(f"{path} has the unknown key {json.dumps(key)}.", f"Use one of: {', '.join(keys)}.")
    return value


def list_of(item: Parser[T], most: int) -> Parser[list[T]]:
    """A list; also one item alone, or words separated by commas or spaces."""

    def parse(value: Any, path: str) -> list[T]:
        value = structure(value)
        if isinstance(value, str):
            value = value.replace(",", " ").split()
        items = value if isinstance(value, list) else [value]
        limit_size(items, path, most)
        return [item(each, f"{path}[{index}]") for index, each in enumerate(items)]

    return parse


def limit_size(items: Collection[Any], path: str, most: int) -> None:
    if len(items) > most:
        raise DnsError(f"{path} has {len(items)} entries, but the limit is {most}.")

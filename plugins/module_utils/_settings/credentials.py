"""Finds credentials in the variables that take free text: a plugin's key in a Corefile, or one in a pod's env."""

from __future__ import annotations

import re
from typing import Any

from .values import structure

_WORD = r"[\w-]*(?:secret|passw|token|credential|(?:access|api|private)[_-]?key)[\w-]*"
# An option with its value, or a URL with a password.
_IN_TEXT = re.compile(rf"(?:^|{{)[ \t]*{_WORD}[ \t]+[^\s{{]|://[^\s/:@]+:[^\s/@]+@", re.IGNORECASE | re.MULTILINE)
_AS_FLAG = re.compile(rf"--?{_WORD}=\S", re.IGNORECASE)


def holds_credential(value: Any) -> bool:
    """A reference to a Secret is none."""
    value = structure(value)
    if isinstance(value, dict):
        is_named_so = value.get("value") and re.fullmatch(_WORD, str(value.get("name")), re.IGNORECASE)
        return bool(is_named_so) or any(map(holds_credential, value.values()))
    if isinstance(value, list):
        return any(map(holds_credential, value))
    return bool(_IN_TEXT.search(str(value)) or _AS_FLAG.match(str(value)))

"""The collection's own version, which a test keeps equal to that in galaxy.yml."""

from __future__ import annotations

VERSION = "0.3.0"

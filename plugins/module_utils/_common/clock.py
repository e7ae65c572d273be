"""Times as the Kubernetes API writes them."""

from __future__ import annotations

from datetime import datetime, timezone


def timestamp(whole_seconds: bool = False) -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ" if whole_seconds else "%Y-%m-%dT%H:%M:%S.%fZ")


def epoch_seconds(time: str) -> float:
    return datetime.fromisoformat(time.replace("Z", "+00:00")).timestamp()


def seconds_since(time: str) -> float:
    return datetime.now(timezone.utc).timestamp() - epoch_seconds(time)

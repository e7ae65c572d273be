"""A real Kubernetes cluster in namespaces of one Linux machine. docs/development/lab.md is the manual."""

from typing import TYPE_CHECKING

from lab.errors import LabError
from lab.waiting import wait_for

if TYPE_CHECKING:
    from lab.lab import Lab

__all__ = ["Lab", "LabError", "wait_for"]


def __getattr__(name: str) -> "type[Lab]":
    # Imported on demand: the small programs on every node share this package and should start quickly.
    if name == "Lab":
        from lab.lab import Lab

        return Lab
    raise AttributeError(name)

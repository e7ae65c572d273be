"""Limits that the controller and the hosts must agree on."""

from __future__ import annotations

# The time for one call to one host.
HOST_SECONDS = 60

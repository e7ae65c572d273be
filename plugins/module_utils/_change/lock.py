"""Keeps two runs from interleaving. No process lives across tasks, so it is a Lease.

A step renews it every few seconds, and ends by making it cover the longest that the hosts can take until the next.
"""

from __future__ import annotations

import os
import secrets
import socket
import time
from collections.abc import Callable
from pathlib import Path

from .._common.clock import seconds_since, timestamp
from .._common.errors import DnsError, LockLost
from .._kube import names
from .._kube.api import Api
from .._kube.marks import delete_if, marked, refuse_taken_name
from .._kube.objects import Obj, annotations_of, dig

LEASE_SECONDS = 40
RENEW_SECONDS = 3
WATCH_SECONDS = 10


def new_holder() -> str:
    return f"{os.environ.get('USER', 'someone')}@{socket.gethostname()} ({secrets.token_hex(3)})"


def process_name(pid: int) -> str:
    """Containers may share a host's name, and still have process numbers of their own."""
    return f"{socket.gethostname()} {Path('/proc/self/ns/pid').resolve().name} {pid}"


def _has_ended(process: str, own: str) -> bool:
    """Only a run on the same controller can tell. One in our own process is an earlier use of the role."""
    controller, _space, pid = process.rpartition(" ")
    if not pid.isdigit() or controller != own.rpartition(" ")[0]:
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return process == own


def _holder_of(lease: Obj | None) -> str:
    return str(dig(lease, "spec", "holderIdentity", default=""))


def _busy(holder: str) -> DnsError:
    return DnsError(f"Another run is changing this cluster's DNS: {holder}.", "Run again when it has finished.")


class Lock:
    def __init__(self, api: Api, holder: str, process: str = "") -> None:
        self._api, self._holder, self._process = api, holder, process
        self._renewed = float("-inf")

    def acquire(self, report_progress: Callable[[str], object] = lambda _text: None) -> bool:
        """Stop for a run that is alive; outwait one that was killed. Returns whether there was one."""
        found = self._api.get(names.LOCK)
        refuse_taken_name(found)
        abandoned = found["spec"] if found and _holder_of(found) != self._holder else None
        if abandoned:
            remaining = abandoned["leaseDurationSeconds"] - max(0, seconds_since(abandoned["renewTime"]))
            if _has_ended(annotations_of(found).get(names.PROCESS_ANNOTATION, ""), self._process):
                remaining = 0
            if remaining > LEASE_SECONDS:
                raise DnsError(
                    _busy(abandoned["holderIdentity"]).cause,
                    f"Run again when it has finished. If it was killed, wait {remaining:.0f} s or delete {names.LOCK}.",
                )
            report_progress(f"Waiting to see whether the run of {abandoned['holderIdentity']} is still alive")
            # The other controller's clock may be wrong, and a step can outlive its playbook.
            end = time.monotonic() + max(WATCH_SECONDS, remaining)
            while time.monotonic() < end:
                time.sleep(1)
                if dig(self._api.get(names.LOCK), "spec") != abandoned:
                    raise _busy(abandoned["holderIdentity"])

        def take(lease: Obj | None) -> Obj:
            if lease and _holder_of(lease) != self._holder and lease["spec"] != abandoned:
                raise _busy(_holder_of(lease))
            return self._fresh()

        self._api.update(names.LOCK, take)
        return abandoned is not None

    def renew(self) -> None:
        if time.monotonic() - self._renewed > RENEW_SECONDS:
            self.cover(0)

    def cover(self, host_seconds: int) -> None:
        def extend(lease: Obj | None) -> Obj:
            if _holder_of(lease) != self._holder:
                raise LockLost("This run paused for so long that another took its place. Run again to see the state.")
            return self._fresh(host_seconds)

        self._api.update(names.LOCK, extend)
        self._renewed = time.monotonic()

    def release(self) -> None:
        delete_if(self._api, names.LOCK, lambda lease: _holder_of(lease) == self._holder)

    def _fresh(self, host_seconds: int = 0) -> Obj:
        seconds = LEASE_SECONDS + host_seconds
        spec = {"holderIdentity": self._holder, "leaseDurationSeconds": seconds, "renewTime": timestamp()}
        return marked(names.LOCK.new(metadata={"annotations": {names.PROCESS_ANNOTATION: self._process}}, spec=spec))

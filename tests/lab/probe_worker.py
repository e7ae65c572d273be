"""Sends a probe's lookups from one node, until its standard input closes. Prints the outcome as JSON."""

import json
import random
import resource
import selectors
import socket
import sys
import time
from collections import deque
from dataclasses import dataclass
from functools import lru_cache

import dns.exception
import dns.message

TIMEOUT = 1.0


@dataclass
class Lookup:
    index: int
    time: float
    failure: str = ""  # Why the first try failed.
    lost: bool = False


@dataclass
class Attempt:
    lookup: Lookup
    socket: socket.socket
    id: bytes
    deadline: float


@lru_cache(maxsize=256)
def fault_of(response: bytes, expected: str) -> str:
    """What is wrong with a response, given without its id. Responses repeat, so few need parsing."""
    try:
        message = dns.message.from_wire(b"\0\0" + response)
    except dns.exception.DNSException:
        return "malformed response"
    records = [str(record) for group in message.answer for record in group]
    return "" if records == [expected] else f"wrong answer: {message.rcode().name} {records}"


class Prober:
    def __init__(self, server: str, name: str, expected: str) -> None:
        self._server = server
        self._expected = expected
        self._question = dns.message.make_query(name, "AAAA" if ":" in expected else "A").to_wire()[2:]
        self._selector = selectors.DefaultSelector()
        self._attempts: deque[Attempt] = deque()  # In order of deadline.
        self.sent = 0
        self.failed: list[Lookup] = []

    def run(self, rate: float, seconds: float) -> bool:
        """Returns whether it was told to stop before its time ran out."""
        self._selector.register(sys.stdin, selectors.EVENT_READ)
        start, told_to_stop = time.monotonic(), False
        while True:
            # The schedule is fixed, so lookups that hang do not thin out the ones that follow.
            sending = not told_to_stop and self.sent < rate * seconds
            wake_times = [start + self.sent / rate] if sending else []
            if self._attempts:
                wake_times.append(self._attempts[0].deadline)
            if not wake_times:
                return told_to_stop
            now = time.monotonic()
            for key, _ in self._selector.select(max(0, min(wake_times) - now)):
                if key.data:
                    self._receive(key.data)
                else:
                    self._selector.unregister(sys.stdin)
                    told_to_stop = True
            # Judged by the time before the poll, so that a stall of this process is not taken for a time-out.
            self._expire(now)
            if sending and time.monotonic() >= start + self.sent / rate:
                self._send(Lookup(self.sent, time.time()))
                self.sent += 1

    def _send(self, lookup: Lookup) -> None:
        family = socket.AF_INET6 if ":" in self._server else socket.AF_INET
        channel = socket.socket(family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        attempt = Attempt(lookup, channel, random.randbytes(2), time.monotonic() + TIMEOUT)
        self._selector.register(channel, selectors.EVENT_READ, attempt)
        self._attempts.append(attempt)
        try:
            channel.connect((self._server, 53))
            channel.send(attempt.id + self._question)
        except OSError as error:
            self._finish(attempt, str(error.strerror))

    def _receive(self, attempt: Attempt) -> None:
        try:
            response = attempt.socket.recv(4096)
        except BlockingIOError:
            return
        except OSError as error:
            self._finish(attempt, str(error.strerror))
            return
        if response[:2] == attempt.id:  # Anything else is a late reply to an earlier user of the port.
            self._finish(attempt, fault_of(response[2:], self._expected))

    def _expire(self, now: float) -> None:
        while self._attempts:
            attempt = self._attempts[0]
            is_open = attempt.socket.fileno() >= 0
            if is_open and attempt.deadline > now:
                return
            self._attempts.popleft()
            if is_open:
                self._finish(attempt, "timeout")

    def _finish(self, attempt: Attempt, fault: str) -> None:
        self._selector.unregister(attempt.socket)
        attempt.socket.close()
        lookup = attempt.lookup
        if fault and lookup.failure:
            lookup.lost = True
        elif fault:
            lookup.failure = fault
            self.failed.append(lookup)
            self._send(lookup)


def main() -> None:
    server, name, expected, rate, seconds = sys.argv[1:]
    # In an outage, two seconds' worth of sockets are open at once.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    prober = Prober(server, name, expected)
    print("ready", flush=True)
    complete = prober.run(float(rate), float(seconds))
    failures = [
        {"index": lookup.index, "time": lookup.time, "reason": lookup.failure, "lost": lookup.lost}
        for lookup in sorted(prober.failed, key=lambda lookup: lookup.index)
    ]
    print(json.dumps({"complete": complete, "sent": prober.sent, "failures": failures}))


if __name__ == "__main__":
    main()

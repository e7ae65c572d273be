"""Load from a node's client pod, by Debian's dnsperf."""

import contextlib
import os
import platform
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from lab import client_pod, tools
from lab.cluster import Node
from lab.errors import LabError

_LIBRARIES = ["libldns3", "libnghttp2-14"]


@dataclass
class Load:
    """It is filled in when the load has ended."""

    sent: int = 0
    per_second: float = 0
    milliseconds: list[float] = field(default_factory=list)


@contextlib.contextmanager
def running(
    node: Node,
    server: str,
    names: Iterable[str],
    seconds: int,
    rate: int = 0,
    in_flight: int = 100,
    timed: bool = False,
) -> Iterator[Load]:
    """It asks the names over and over, until the block ends or the time is up. With no rate, as fast as it can."""
    files, load = tools.unpacked("dnsperf", *_LIBRARIES), Load()
    environment = {**os.environ, "LD_LIBRARY_PATH": str(files / f"usr/lib/{platform.machine()}-linux-gnu")}
    with tempfile.NamedTemporaryFile("w") as queries, tempfile.TemporaryFile("w+") as output:
        queries.writelines(f"{name} A\n" for name in names)
        queries.flush()
        options = ["-s", server, "-d", queries.name, "-l", str(seconds), "-q", str(in_flight), "-t", "3", "-c", "10"]
        options += ["-Q", str(rate)] * bool(rate) + ["-v"] * timed
        command = [*client_pod.network(node).enter, str(files / "usr/bin/dnsperf"), *options]
        with subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process:
            try:
                yield load
            finally:
                process.send_signal(signal.SIGINT)
        output.seek(0)
        text = output.read()
    if not (found := re.search(r"Queries sent: +(\d+).*Queries per second: +([\d.]+)", text, re.DOTALL)):
        raise LabError(f"dnsperf gave no figures: {text[-2000:]}")
    load.sent, load.per_second = int(found[1]), float(found[2])
    load.milliseconds = [1000 * float(each) for each in re.findall(r"^> \w+ \S+ A ([\d.]+)$", text, re.MULTILINE)]

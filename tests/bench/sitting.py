"""When, on what and with which versions the benchmark ran."""

import os
import platform
import re
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from lab.settings import Settings


def describe_sitting() -> dict[str, str]:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = ".".join(platform.release().split(".")[:2])
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "hardware": f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory:.0f} GiB of memory, Linux {kernel}",
        "software": f"Kubernetes {Settings.kubernetes}, ansible-core {version('ansible-core')}, "
        f"Python {platform.python_version()}",
        "load": f"{os.getloadavg()[0]:.1f}",
    }

"""Shows what a module on the controller is waiting for. The module itself cannot print."""

from __future__ import annotations

import contextlib
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ansible import constants
from ansible.utils.display import Display

INTERVAL_SECONDS = 10


@contextlib.contextmanager
def progress_lines() -> Iterator[str]:
    """Gives the path of a file whose content is shown now and then."""
    done, started = threading.Event(), time.monotonic()

    def show(path: Path) -> None:
        while not done.wait(INTERVAL_SECONDS):
            if text := path.read_text(errors="replace"):
                Display().display(f"  {time.monotonic() - started:.0f} s: {text}")

    with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP) as file:
        watcher = threading.Thread(target=show, args=[Path(file.name)], daemon=True)
        watcher.start()
        try:
            yield file.name
        finally:
            done.set()
            watcher.join()

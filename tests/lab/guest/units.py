"""Reads the part of a systemd unit that says how to run a service."""

import shlex
import signal
from dataclasses import dataclass, field
from pathlib import Path

DIRECTORIES = [Path("/etc/systemd/system"), Path("/run/systemd/system")]


@dataclass
class Unit:
    command: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    notifies: bool = False
    restart_seconds: float = 0.1
    kill_signal: signal.Signals = signal.SIGTERM


def find(name: str) -> Path | None:
    return next((path for directory in DIRECTORIES if (path := directory / f"{name}.service").exists()), None)


def load(path: Path) -> Unit:
    text, unit = path.read_text().replace("%N", path.stem), Unit()
    from_files: dict[str, str] = {}
    for line in text.replace("\\\n", " ").splitlines():
        key, _, value = line.strip().partition("=")
        match key:
            case "ExecStart":
                unit.command = shlex.split(value)
            case "Environment":
                unit.environment |= _assignments(value)
            case "EnvironmentFile":
                file = Path(value.removeprefix("-"))
                if file.exists() or not value.startswith("-"):
                    from_files |= _assignments(file.read_text())
            case "Type":
                unit.notifies = value == "notify"
            case "RestartSec":
                unit.restart_seconds = float(value.removesuffix("s"))
            case "KillSignal":
                unit.kill_signal = signal.Signals[value]
    unit.environment |= from_files
    return unit


def _assignments(text: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in shlex.split(text, comments=True) if "=" in word)

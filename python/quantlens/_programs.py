"""Finds and starts the two programs."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path


class QuantLensError(Exception):
    """What the program said when it refused."""


def _path_of(program: str) -> Path:
    return Path(os.environ.get("QUANTLENS_PROGRAMS") or Path(__file__).parent / "programs/bin") / program


def _environment() -> dict[str, str]:
    """So that `--on` finds the runtimes that are installed beside this module."""
    return {"QUANTLENS_PYTHON": sys.executable, **os.environ}


def run(
    program: str, arguments: list[str], scratch: Path, also_fine: int = 0
) -> subprocess.CompletedProcess[str]:
    finished = subprocess.run(
        [os.fspath(_path_of(program)), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=_environment(),
    )
    if finished.returncode in (0, also_fine):
        return finished
    message = finished.stderr.replace(f"{scratch}{os.sep}", "").strip()
    _, named, own = message.rpartition(f"{program}: ")
    if finished.returncode < 0 or not message:
        raise QuantLensError(f"{program} ended with status {finished.returncode}. {message}".strip())
    raise QuantLensError(own if named else message)


def _become(program: str) -> None:
    path = os.fspath(_path_of(program))
    os.execve(path, [path, *sys.argv[1:]], _environment())


def become_command() -> None:
    _become("quantlens-cli")


def become_window() -> None:
    _become("quantlens")

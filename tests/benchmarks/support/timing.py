"""Runs each contender as a process of its own, pinned to the cores it is given."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).resolve().parents[3] / "build/bench"


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    cpu_seconds: float


def run_once(command: list[Any], cores: int) -> Cost:
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, chosen)
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {command}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime)


def measure(label: str, command: list[Any], cores: int = 1, repeats: int = 3) -> Cost:
    """The fastest run. A child starts with its parent's peak memory, so the caller must stay small."""
    cost = min(run_once(command, cores) for _ in range(repeats))
    times = f"{cost.seconds:6.2f} s ({cost.cpu_seconds:6.2f} s of CPU)"
    print(f"{label:52}{times} {cost.peak_bytes / 2**20:6.0f} MiB", flush=True)
    return cost


def compare_command(
    cli: Path, folder: Path, suffix: str, threads: int = 1, inputs: str = "inputs"
) -> list[Any]:
    files = [folder / f"float.{suffix}", folder / f"int8.{suffix}", "--inputs", folder / f"{inputs}.npz"]
    return [cli, "compare", *files, "--threads", str(threads), "--json", folder / f"{inputs}-{threads}.json"]

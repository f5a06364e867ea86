"""Runs a command and measures it."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

PRODUCT = [sys.executable, "-m", "orchestrator"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float


def measure(command: Sequence[object], folder: Path, expect: int = 0) -> Measured:
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=folder, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != expect:
            output.seek(0)
            raise SystemExit(
                f"{command} exited with {process.returncode}:\n{output.read()[-3000:]}"
            )
    return Measured(seconds, usage.ru_maxrss / 1024)


def median(take: Callable[[], float], repeats: int) -> float:
    return statistics.median(take() for _ in range(repeats))


def report(work: str, ours: float, peers: dict[str, float]) -> None:
    ratios = "".join(
        f"; {name} {seconds:.2f} s ({seconds / ours:.2f}x)" for name, seconds in peers.items()
    )
    print(f"{work}: orchestrate {ours:.2f} s{ratios}", flush=True)

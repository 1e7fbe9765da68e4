"""Times rival functions in turn, so that a slow spell of the machine falls on all alike."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.machine import product_rate

# Rounds go on for this many seconds, within these numbers.
SECONDS, FEWEST_ROUNDS, MOST_ROUNDS = 2, 3, 25


def compare(title: str, rivals: Mapping[str, Callable[[], Any]], flop: float = 0) -> None:
    """Prints each rival's median, its ratio to the first's, its first call and its process's peak memory.

    Args:
        rivals: One that works in another process has that `pid`.
        flop: In the first rival's matrix products.
    """
    firsts = [seconds(function) for function in rivals.values()]
    rounds, start = [], time.perf_counter()
    while len(rounds) < (MOST_ROUNDS if time.perf_counter() - start < SECONDS else FEWEST_ROUNDS):
        rounds.append([_with_peak(function) for function in rivals.values()])
    times, peaks = np.array(rounds).transpose(2, 1, 0)
    medians = np.median(times, axis=1)
    print(title + (f", at {flop / medians[0] / product_rate():.0%} of the product rate" if flop else ""))
    for name, median, first, peak in zip(rivals, medians, firsts, peaks.max(axis=1), strict=True):
        show(name, median, medians[0], f"first call {first:5.1f} s, peak {peak / 1e9:.1f} GB")


def show(name: str, time: float, ours: float, rest: str = "") -> None:
    print(f"  {name:34} {1000 * time:10.1f} ms {time / ours:7.2f}x   {rest}", flush=True)


def seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def run_process(arguments: list[str], program: str = sys.executable) -> tuple[float, int]:
    """Returns the time and peak memory of a new process."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([program, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:  # The system's own figure would start from this process's memory.
            peak = max(peak, _peak(process.pid))
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start, peak


def _peak(pid: int) -> int:
    return 1024 * sum(map(int, re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())))


def _with_peak(function: Callable[[], Any]) -> tuple[float, int]:
    pid = getattr(function, "pid", os.getpid())
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
    return seconds(function), _peak(pid)

"""Timing that the benchmarks against peers share. Every figure is a median, in nanoseconds."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def time_call(call: Callable[[], object], runs: int) -> float:
    call()
    times = []
    for _ in range(runs):
        start = time.perf_counter_ns()
        call()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times)


def time_for(call: Callable[[], object], seconds: float) -> float:
    """Times as many calls as take about that long."""
    return time_call(call, max(3, round(seconds * 1e9 / time_call(call, 1))))


def time_sluice(command: Sequence[str], environment: Mapping[str, str]) -> float:
    """`command` runs sluice-run with --benchmark."""
    run = subprocess.run(
        command, env={**os.environ, **environment}, stdout=subprocess.PIPE, check=True
    )
    return float(json.loads(run.stdout)["median_ns"])


def save_inputs(inputs: Sequence[NDArray[np.float32]], folder: Path) -> list[str]:
    """Returns the flags that pass them to sluice-run."""
    for i, array in enumerate(inputs):
        np.save(folder / f"in{i}.npy", array)
    return [f"--input={folder}/in{i}.npy" for i in range(len(inputs))]


def judge(rounds: Sequence[Sequence[float]]) -> str:
    """Formats rounds that each hold Sluice's time and then its peer's times, in microseconds."""
    ours, *peers = (statistics.median(times) for times in zip(*rounds, strict=True))
    ratio = ours / min(peers)
    ratios = [first / min(others) for first, *others in rounds]
    return (
        "".join(f"{value / 1000:10.1f}" for value in (ours, *peers))
        + f"{ratio:8.2f}  {min(ratios):.2f}-{max(ratios):.2f}"
        + f"  no slower: {'met' if ratio <= 1 else 'not met'}"
    )

"""Times rival functions in turn, so that a slow spell of the machine falls on all alike."""

import time
from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf


def clouds(batch: int, count: int) -> tf.Tensor:
    return tf.constant(np.random.default_rng(count).normal(size=(batch, count, 3)), tf.float32)


def compare(title: str, rivals: Mapping[str, Callable[[], object]], rounds: int = 7) -> None:
    """Prints each rival's median, its ratio to the first rival's, and its first call, which compiles."""
    seconds = np.array([[_time(function) for function in rivals.values()] for _ in range(rounds + 1)])
    medians = np.median(seconds[1:], axis=0)
    print(title)
    for name, first, median in zip(rivals, seconds[0], medians, strict=True):
        print(
            f"  {name:28} {1000 * median:9.1f} ms {median / medians[0]:6.1f}x   first call {first:.1f} s",
            flush=True,
        )


def _time(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
